"""Why a selector found nothing, and what would match instead."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

from ..errors import InputError, nearest
from .fields import split
from .selectors import Context, selector, tokens
from .tree import text_of

if TYPE_CHECKING:
    from .page import Page

_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #main, #content, app-root, [ng-app], [data-reactroot]"
)


def looks_script_rendered(page: Page) -> bool:
    """Whether the page has scripts and little else, or an empty place for them to fill."""
    body = page.document.select_one("body")
    scripts = page.document.select("script:not([type*=json i])")
    if page.response.rendering or body is None or not scripts:
        return False
    hollow = any(not text_of(mount) for mount in body.select(_MOUNT_POINTS))
    return hollow or len(text_of(body, set(body.select("noscript, nav, header, footer")))) < 100


def nearest_selector(spec: str, contexts: Sequence[Context]) -> str | None:
    """Return the smallest change to `css` or `css@attribute` that gives a value."""
    css, attribute = split(spec)
    contexts = contexts[:50]
    for candidate in _repairs(css, contexts):
        try:
            found = selector(candidate).find(contexts)
        except InputError:
            continue
        shown = "" if candidate == ":scope" else candidate
        if attribute is None:
            if any(map(text_of, found[:50])):
                return candidate
            continue
        names = {name for element in found for name in element.attrs}
        if close := attribute if attribute in names else nearest(attribute, names):
            return f"{shown}@{close}"
        if inner := next(
            filter(None, (e.select_one(f"[{_escape(attribute)}]") for e in found)), None
        ):
            return f"{shown} {inner.tag}@{attribute}".strip()
    return None


def _escape(name: str) -> str:
    return re.sub(r"[:.]", r"\\\g<0>", name)


def _repairs(css: str, contexts: Sequence[Context]) -> Iterator[str]:
    """Yield selectors like `css`, the likeliest to be meant first."""
    yield css
    names = _names(contexts)
    parts = list(tokens(css))
    options = [_respellings(part, names) for part in parts]
    yield "".join(
        choices[0] if choices else part for part, choices in zip(parts, options, strict=True)
    )
    for index, choices in enumerate(options):
        for choice in choices:
            yield "".join([*parts[:index], choice, *parts[index + 1 :]])
    yield re.sub(r"\s*>\s*", " ", css)
    if selector(css).filter([c for c in contexts if hasattr(c, "tag")]):  # type: ignore[misc]
        yield ":scope"
    for index in range(len(parts)):
        yield "".join(parts[:index] + parts[index + 1 :]).strip()
    for part, choices in reversed(list(zip(parts, options, strict=True))):
        yield from (part, *choices)


def _names(contexts: Sequence[Context]) -> Counter[str]:
    """Count the tags, classes and ids that are there, spelled as selectors."""
    names: Counter[str] = Counter()
    for context in contexts:
        for element in context.iter_elements():
            names[element.tag] += 1
            names.update(f".{name}" for name in (element.attr("class") or "").split())
            if name := element.attr("id"):
                names[f"#{name}"] += 1
    return names


def _respellings(part: str, names: Counter[str]) -> list[str]:
    if part in names or not re.fullmatch(r"[.#]?[\w-]+", part):
        return []
    word = part.lstrip(".#")
    common = [name for name, _ in names.most_common(3000)]
    same = [name for name in common if name.lstrip(".#").lower() == word.lower()]
    longer = [name for name in common if len(word) > 2 and word.lower() in name.lower()]
    close = get_close_matches(part, common, 3, 0.75)
    return [
        *same,
        *close,
        *longer[:3],
        *get_close_matches(part, common, 3, 0.5 if len(part) < 4 else 0.7),
    ]
