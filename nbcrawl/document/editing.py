"""pyquery's methods that change the tree, done on turbohtml's nodes instead of lxml's."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

from pyquery import PyQuery
from pyquery.pyquery import no_default
from turbohtml import Element, Node, Text
from turbohtml.etree import ElementView

from .tree import fragment


class Editable(PyQuery):  # type: ignore[misc]
    """The half of `Selection` that edits."""

    def _nodes(self) -> list[Element]:
        return [item.node for item in self if isinstance(item, ElementView)]

    def _with_content(self, value: Any) -> Iterator[tuple[Element, list[Node]]]:
        """Pair each element with nodes to insert. The first gets the originals, others copies."""
        if isinstance(value, str):
            nodes = fragment(value)
        elif isinstance(value, ElementView):
            nodes = [value.node]
        elif isinstance(value, list):
            nodes = [Text(item) if isinstance(item, str) else item.node for item in value]
        else:
            raise TypeError(f"Expected HTML, a selection or an element, not {value!r}")
        for index, element in enumerate(self._nodes()):
            yield element, [copy.deepcopy(node) for node in nodes] if index else nodes

    def append(self, value: Any) -> Self:
        for element, nodes in self._with_content(value):
            element.extend(nodes)
        return self

    def prepend(self, value: Any) -> Self:
        for element, nodes in self._with_content(value):
            for index, node in enumerate(nodes):
                element.insert(index, node)
        return self

    def before(self, value: Any) -> Self:
        for element, nodes in self._with_content(value):
            element.insert_before(*nodes)
        return self

    def after(self, value: Any) -> Self:
        for element, nodes in self._with_content(value):
            element.insert_after(*nodes)
        return self

    def replace_with(self, value: Any | Callable[[int, ElementView], Any]) -> Self:
        if isinstance(value, PyQuery):
            value = str(value)
        for index, item in enumerate(self):
            new = value(index, item) if callable(value) else value
            self._copy(item).before(new).remove()
        return self

    def wrap(self, value: str) -> Self:
        self[:] = [ElementView(_wrap([element], value)) for element in self._nodes()]
        return self

    def wrap_all(self, value: str) -> Self:
        if self:
            self[:] = [ElementView(_wrap(self._nodes(), value))]
        return self

    def empty(self) -> Self:
        for element in self._nodes():
            element.clear()
        return self

    def remove(self, expr: Any = no_default) -> Self:
        """Remove these elements or, given a selector, the matches among and in them."""
        doomed = self if expr is no_default else self.filter(expr) + self.find(expr)
        for element in doomed._nodes():
            element.extract()
        return self

    def clone(self) -> Any:
        return self._copy([ElementView(copy.deepcopy(element)) for element in self._nodes()])

    def xhtml_to_html(self) -> Self:
        """Return the selection: its tags have no namespace to begin with."""
        return self

    remove_namespaces = xhtml_to_html
    replaceWith = replace_with
    wrapAll = wrap_all


def _wrap(elements: list[Element], markup: str) -> Element:
    wrapper = next(node for node in fragment(markup) if isinstance(node, Element))
    if elements[0].parent is not None:
        elements[0].insert_before(wrapper)
    inner = wrapper
    while (child := inner.select_one("*")) is not None:
        inner = child
    inner.extend(elements)
    return wrapper
