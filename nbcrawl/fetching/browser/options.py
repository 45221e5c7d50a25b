"""How a page is to be rendered."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...fingerprint import fingerprint
from ...values import Failure, Response


@dataclass(frozen=True)
class Rendering:
    wait_for: str | None = None
    actions: Callable[[Any], object] | None = None
    screenshot: bool = False

    @cached_property
    def variant(self) -> str:
        """A name for the cache, which changes when the page would be rendered otherwise."""
        return "rendered-" + fingerprint(self.wait_for, self.actions, self.screenshot)


@dataclass(frozen=True, slots=True)
class Job:
    response: Response
    rendering: Rendering
    deliver: Callable[[Response | Failure | BaseException], object]
