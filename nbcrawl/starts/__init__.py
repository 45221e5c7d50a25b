"""Start URLs, in whichever form the user has them."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import urls
from ..errors import InputError
from ..values import Link, Row, Via
from .lists import read_list

_WHAT = "start is a URL, a list of URLs or a DataFrame with a 'url' column"


@dataclass(slots=True)
class Starts:
    links: list[Link] = field(default_factory=list)
    blank: int = 0
    hash_routed: str = ""  # One whose fragment a script would take for its path.
    logins: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)

    def refuse_hash_routes(self) -> None:
        """Fragments are dropped, so a rendered page would silently show another view."""
        if self.hash_routed:
            raise InputError(
                f"{self.hash_routed} names its view after '#', which a crawl leaves out. Start "
                "without it, and use actions=lambda tab: tab.evaluate(\"location.hash = '…'\")"
            )

    def add(self, start: Any) -> None:
        for text, carry in _entries(start):
            if _is_missing(text):
                self.blank += 1
                continue
            if not isinstance(text, str):
                raise InputError(f"{text!r} is not a URL: {_WHAT}")
            if re.search("#[/!]", text):
                self.hash_routed = urls.without_userinfo(text)
            url, login = urls.start_url(text)
            self.links.append(Link(url, Via.START, carry=carry))
            if login is not None:
                self.logins[urls.origin(url)] = login


def _entries(start: Any) -> Iterator[tuple[Any, Row | None]]:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(start, pandas.DataFrame):
        named = [name for name in start.index.names if name and name not in start.columns]
        frame = start.reset_index(named) if named else start
        yield from _carried(frame.to_dict("records"), list(frame.columns))
    elif isinstance(start, os.PathLike):
        yield from _entries(read_list(Path(start)))
    elif isinstance(start, Mapping):
        yield from _carried([start], list(start))
    elif isinstance(start, Iterable) and not isinstance(start, str | bytes):
        for item in start:
            yield from _entries(item)
    else:
        yield start, None


def _carried(rows: Iterable[Mapping[Any, Any]], columns: list[Any]) -> Iterator[tuple[Any, Row]]:
    named = [name for name in columns if str(name).strip().lower() == "url"]
    if not named:
        raise InputError(f"There is no 'url' column among {columns}: rename the one with the URLs")
    column = "url" if "url" in named else named[0]
    for row in rows:
        yield row[column], {name: value for name, value in row.items() if name != column}


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    pandas = sys.modules.get("pandas")
    return value is None or bool(pandas and value is pandas.NA) or value != value
