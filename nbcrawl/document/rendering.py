"""What a browser adds to a page: the JSON that it loaded, and its picture."""

import base64
from dataclasses import dataclass
from typing import Any

from ..values import Response


@dataclass(frozen=True, slots=True)
class Loaded:
    """One JSON response that a rendered page asked for."""

    url: str
    status: int
    data: Any

    def json(self) -> Any:
        return self.data


class Screenshot(bytes):
    """The bytes of a PNG file."""

    __slots__ = ()

    def _repr_png_(self) -> bytes:
        return bytes(self)

    def __repr__(self) -> str:
        return "<screenshot>"


def loaded(response: Response) -> list[Loaded]:
    return [Loaded(**item) for item in (response.rendering or {}).get("responses", ())]


def screenshot(response: Response) -> Screenshot:
    return Screenshot(base64.b64decode((response.rendering or {}).get("screenshot", "")))
