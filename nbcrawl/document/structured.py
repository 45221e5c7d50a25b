"""The data that a page declares about itself."""

import contextlib
import json
import re
from typing import Any

from turbohtml import Document

# Old templates hide a script's text from browsers that are long gone.
_WRAPPER = re.compile(r"^(?:\s|//|/\*|\*/|<!--|<!\[CDATA\[)+")
_NEXT_VALUE = re.compile(r"[\s,;]*(?=[\[{])")
_OPEN_GRAPH = ("og:", "article:", "book:", "music:", "product:", "profile:", "video:")


def read(document: Document, base_url: str) -> dict[str, Any]:
    return {
        "json_ld": _json_ld(document),
        "microdata": [json.loads(item.json()) for item in document.microdata(base_url)],
        "opengraph": _open_graph(document),
    }


def _json_ld(document: Document) -> list[Any]:
    items: list[Any] = []
    decoder = json.JSONDecoder(strict=False)  # Line breaks inside strings are common.
    for script in document.select("script[type*='ld+json' i]"):
        text, end = _WRAPPER.sub("", script.text), 0
        with contextlib.suppress(ValueError, RecursionError):
            while start := _NEXT_VALUE.match(text, end):
                value, end = decoder.raw_decode(text, start.end())
                items += value if isinstance(value, list) else [value]
    return items


def _open_graph(document: Document) -> dict[str, str]:
    found: dict[str, str] = {}
    for meta in document.select("meta[content]"):
        name = meta.attr("property") or meta.attr("name") or ""
        if name.startswith(_OPEN_GRAPH):
            found.setdefault(name, meta.attr("content") or "")  # The protocol prefers the first.
    return found
