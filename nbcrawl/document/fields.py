"""`each` and `fields`: rows described by selectors."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from turbohtml import Document, Element

from ..errors import InputError
from ..values import Row
from .selection import Selection
from .selectors import Context, selector
from .tree import text_of

if TYPE_CHECKING:
    from .page import Page

type _Reader = Callable[[Page, Context], Any]

_ATTRIBUTE = re.compile(r"(.*?)\s*(?<!\\)@([\w:.-]+)\s*", re.DOTALL)


def split(spec: str) -> tuple[str, str | None]:
    """Cut `css@attribute` in two. An empty selector means the row's own element."""
    match = _ATTRIBUTE.fullmatch(spec)
    css, attribute = match.groups() if match else (spec, None)
    return css.strip() or ":scope", attribute


class Fields:
    """A callback that makes one row for each match of `each`, or one for the page."""

    def __init__(self, each: str | None, fields: Mapping[str, Any] | None) -> None:
        if fields is None:
            fields = {"text": ""}
        if not isinstance(fields, Mapping) or not fields:
            raise InputError(f'fields must be a dict like {{"title": "h1"}}, not {fields!r}')
        self.each = each
        self.specs = dict(fields)
        self._each = None if each is None else selector(each)
        self._readers = [(name, _reader(name, spec)) for name, spec in fields.items()]

    def __call__(self, page: Page, S: Selection) -> list[Row]:
        readers = self._readers
        return [{name: read(page, at) for name, read in readers} for at in self.contexts(page)]

    def contexts(self, page: Page) -> list[Context]:
        return [*self._each.find([page.document])] if self._each else [page.document]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Fields, (self.each, self.specs)


def _reader(name: str, spec: Any) -> _Reader:
    if callable(spec):
        return lambda page, at: spec(page.S if isinstance(at, Document) else page.S._of([at]))
    many = isinstance(spec, list | tuple) and len(spec) == 1
    text = spec[0] if many else spec
    if not isinstance(text, str):
        raise InputError(
            f'The field {name!r} must be "css", "css@attribute", ["css"] or a function, '
            f"not {spec!r}"
        )
    css, attribute = split(text)
    try:
        compiled = selector(css)
    except InputError as error:
        raise InputError(f"In the field {name!r}, {error}") from None

    def read_first(page: Page, at: Context) -> str | None:
        element = compiled.first(at)
        return None if element is None else value_of(page, element, attribute)

    def read_all(page: Page, at: Context) -> list[str]:
        values = (value_of(page, element, attribute) for element in compiled.find([at]))
        return [value for value in values if value is not None]

    return read_all if many else read_first


def value_of(page: Page, element: Element, attribute: str | None) -> str | None:
    if attribute is None:
        return text_of(element)
    value = element.attr(attribute)
    if value is None or attribute.lower() not in ("href", "src"):
        return value
    return page.absolute(value) if value.strip() else None


class PerMatch:
    """A callback that calls another once for each match of a selector."""

    def __init__(self, each: str, callback: Callable[..., Iterator[Any]]) -> None:
        selector(each)
        self.each = each
        self.callback = callback

    def __call__(self, page: Page, S: Selection) -> Iterator[Any]:
        return (self.callback(page, item) for item in S(self.each).items())


def describe_page(page: Page) -> Row:
    """The row of a page when there is nothing else to extract."""
    title = page.document.select_one("title:not(svg title)")
    description = page.document.select_one("meta[name=description i]")
    return {
        "title": None if title is None else text_of(title),
        "description": None if description is None else description.attr("content"),
        "canonical": page.canonical,
    }
