"""CSS selectors with jQuery's additions, on top of turbohtml's engine.

turbohtml answers standard CSS in one call. A selector that uses `:contains`, `:eq` and the like
is cut into steps, each either standard CSS or a filter of the elements found so far.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import cast

from turbohtml import Document, Element, SelectorSyntaxError

from ..errors import InputError
from .tree import squash

type Context = Element | Document
type Filter = Callable[[list[Element]], list[Element]]

_PROBE = Element("p")
_INPUT_TYPES = ("checkbox", "file", "image", "password", "radio", "reset", "submit", "hidden")
_SHORTHANDS = {f":{kind}": f":is(input[type={kind} i])" for kind in _INPUT_TYPES} | {
    ":text": ":is(input[type=text i], input:not([type]))",
    ":button": ":is(button, input[type=button i])",
    ":input": ":is(input, select, textarea, button)",
    ":header": ":is(h1, h2, h3, h4, h5, h6)",
    ":selected": ":is(option[selected])",
    ":parent": ":not(:empty)",
}
_SLICES = {
    ":first": slice(1), ":last": slice(-1, None), ":even": slice(0, None, 2),
    ":odd": slice(1, None, 2),
}  # fmt: skip
_INDEXED: dict[str, Callable[[int], slice]] = {
    ":eq": lambda n: slice(n, n + 1 or None),
    ":gt": lambda n: slice(n + 1, None) if n != -1 else slice(0),
    ":lt": slice,
}
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_TOKEN = re.compile(
    rf"\s*[>+~,]\s*|\s+|\[(?:{_QUOTED}|[^\]\"'])*\]|::?[\w-]+"
    r"|[.#]?(?:\\[0-9a-fA-F]{1,6}\s?|\\.|[^\s>+~,\[:()\\.#])+"
)
_PARENTHESIS = re.compile(rf"(?<=[(=\s])(?:{_QUOTED})|\\.|[()]")
_ATTRIBUTE = re.compile(r"\[\s*@?([\w:-]+)\s*(?:([!~|^$*]?=)\s*(.*?)(\s+[is])?\s*)?\]", re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Step:
    combinator: str  # Empty for a step that only narrows what was found.
    css: str = "*"
    narrow: Filter | None = None


class Selector:
    """A compiled selector. Get one from `selector`."""

    def __init__(self, css: str) -> None:
        self._groups = [_steps(group) for group in _groups(css)]
        self._anywhere = self._inside = ""
        if all(_is_standard(steps) for steps in self._groups):
            self._inside = ",".join(_join(steps, ":scope") for steps in self._groups)
            if all(steps[0].combinator == " " for steps in self._groups):
                self._anywhere = ",".join(_join(steps, "") for steps in self._groups)
                if all(len(steps) == 1 for steps in self._groups):
                    self._inside = self._anywhere
        # turbohtml looks one selector up in an index, but walks the whole tree for a list of them.
        self._indexed = [_join(steps, "") for steps in self._groups] if self._anywhere else []
        self._is_self = css.strip() == ":scope"

    def find(self, contexts: Sequence[Context]) -> list[Element]:
        """Return the matches inside the contexts, once each, in document order."""
        if self._is_self:
            return [_element(context) for context in contexts]
        if len(contexts) == 1:
            context = contexts[0]
            if isinstance(context, Document) and 1 < len(self._indexed) <= 6:
                found = [matches for css in self._indexed if (matches := context.select(css))]
                return found[0] if len(found) == 1 else in_order(chain.from_iterable(found))
            if css := self._anywhere if isinstance(context, Document) else self._inside:
                return context.select(css)
        return in_order(found for steps in self._groups for found in _walk(steps, contexts))

    def first(self, context: Context) -> Element | None:
        css = self._anywhere if isinstance(context, Document) else self._inside
        if css and not self._is_self:
            return context.select_one(css)
        return next(iter(self.find([context])), None)

    def filter(self, elements: list[Element]) -> list[Element]:
        """Return those of the elements that match."""
        if self._anywhere:
            return [element for element in elements if element.matches(self._anywhere)]
        matched: set[Element] = set()
        for steps in self._groups:
            if any(step.combinator for step in steps[1:]):
                matched.update(_walk(steps, list({_top(element) for element in elements})))
            else:
                matched.update(_walk([_Step("", steps[0].css), *steps[1:]], elements))
        return [element for element in elements if element in matched]


@lru_cache(maxsize=2048)
def selector(css: str) -> Selector:
    if not isinstance(css, str):
        raise InputError(f"A selector must be text, not {css!r}")
    try:
        return Selector(css)
    except ValueError as error:
        reason = str(error)
        if css.lstrip(".(").startswith("/"):
            reason = "it looks like XPath"
        elif "::text" in css or "::attr" in css:
            reason = 'in fields, write "css" for the text and "css@name" for an attribute'
        raise InputError(f"{css!r} is not a CSS selector: {reason}") from None


def in_order(elements: Iterable[Element]) -> list[Element]:
    unique = list(dict.fromkeys(elements))
    if len(unique) < 2:
        return unique
    try:
        return cast("list[Element]", unique[0].xpath("$nodes", nodes=unique))
    except ValueError:  # Elements of several trees have no order among them.
        return unique


def siblings(
    elements: Iterable[Element], *, before: bool = False, until: Filter | None = None
) -> list[Element]:
    """Return the elements after, or before, any of these. Each is passed only once."""
    found: dict[Element, None] = {}
    for element in elements:
        for node in element.previous_siblings if before else element.next_siblings:
            if isinstance(node, Element):
                if node in found or (until and until([node])):
                    break
                found[node] = None
    return list(found)


def tokens(css: str) -> Iterator[str]:
    """Cut a selector into simple selectors and combinators, which join up to it again."""
    position = 0
    while position < len(css):
        match = _TOKEN.match(css, position)
        if match is None:
            raise ValueError(f"cannot read it from {css[position:]!r}")
        end = match.end()
        if match[0].startswith(":") and css.startswith("(", end):
            end = _closing(css, end)
        yield css[position:end]
        position = end


def _closing(css: str, start: int) -> int:
    depth = 0
    for match in _PARENTHESIS.finditer(css, start):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if not depth:
            return match.end()
    raise ValueError("a bracket is not closed")


def _groups(css: str) -> list[list[str]]:
    groups: list[list[str]] = [[]]
    for token in tokens(css.strip()):
        if token.strip() == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def _steps(group: list[str]) -> list[_Step]:
    if len(group) > 1 and group[0] == ":scope" and group[1].strip() in ("", ">", "+", "~"):
        group = group[1:]
    steps: list[_Step] = []
    combinator, css = " ", ""
    for token in group:
        if token.strip() in ("", ">", "+", "~"):
            if css:
                steps.append(_Step(combinator, css))
            elif combinator.strip():
                raise ValueError("two combinators follow each other")
            combinator, css = token.strip() or " ", ""
        elif isinstance(part := _translate(token), str):
            css += part
        else:
            steps += [_Step(combinator, css or "*"), _Step("", narrow=part)]
            combinator, css = "", ""
    if css:
        steps.append(_Step(combinator, css))
    elif combinator:
        raise ValueError("it is empty or ends too early")
    for step in steps:
        if not _is_css(step.css):
            raise ValueError(f"cannot read {step.css!r}")
    return steps


def _is_css(css: str) -> bool:
    try:
        _PROBE.matches(css)
    except SelectorSyntaxError:
        return False
    return True


def _translate(token: str) -> str | Filter:
    """Return a simple selector as standard CSS or, if it has no such form, as a filter."""
    if attribute := _ATTRIBUTE.fullmatch(token):
        name, operator, value, case = attribute.groups("")
        if operator and not value.startswith(("'", '"')):
            value = f'"{value}"'
        css = f"[{name.replace(':', r'\:')}{operator.lstrip('!')}{value}{case}]"
        return f":not({css})" if operator == "!=" else css
    name, _, argument = token.removesuffix(")").partition("(")
    if token in _SHORTHANDS:
        return _SHORTHANDS[token]
    if token in _SLICES or name in _INDEXED:
        cut = _SLICES.get(token) or _INDEXED[name](int(argument))
        return lambda elements: elements[cut]
    if name == ":contains":
        text = argument.strip()
        if re.fullmatch(_QUOTED, text):
            text = re.sub(r"\\(.)", r"\1", text[1:-1])
        return lambda elements: [
            e for e in elements if text in (raw := e.text) or text in squash(raw)
        ]
    if name in (":not", ":has", ":is", ":where") and not _is_css(f":has({argument})"):
        return _nested(name, Selector(argument))
    return token


def _nested(name: str, inner: Selector) -> Filter:
    def without(elements: list[Element]) -> list[Element]:
        matched = set(inner.filter(elements))
        return [element for element in elements if element not in matched]

    if name == ":has":
        return lambda elements: [e for e in elements if inner.first(e) is not None]
    return without if name == ":not" else inner.filter


def _is_standard(steps: list[_Step]) -> bool:
    return steps[0].combinator in " >" and all(step.narrow is None for step in steps)


def _join(steps: list[_Step], scope: str) -> str:
    return (scope + "".join(f" {step.combinator} {step.css}" for step in steps)).strip()


def _walk(steps: list[_Step], contexts: Sequence[Context]) -> list[Element]:
    found = cast("list[Element]", list(contexts))
    for step in steps:
        if step.narrow:
            found = step.narrow(found)
        elif step.combinator == "~":
            found = in_order(e for e in siblings(map(_element, found)) if e.matches(step.css))
        elif step.combinator:
            found = in_order(match for context in found for match in _along(step, context))
        else:
            found = [element for element in found if element.matches(step.css)]
    return found


def _along(step: _Step, context: Context) -> list[Element]:
    if step.combinator == " ":
        return context.select(step.css)
    start = _element(context)
    nodes = start.children if step.combinator == ">" else start.next_siblings
    elements = (node for node in nodes if isinstance(node, Element))
    reach = 1 if step.combinator == "+" else None
    return [element for element in islice(elements, reach) if element.matches(step.css)]


def _element(context: Context) -> Element:
    return cast("Element", context.root) if isinstance(context, Document) else context


def _top(element: Element) -> Context:
    return cast("Context", [element, *element.ancestors][-1])
