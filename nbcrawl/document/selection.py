"""`$`: jQuery-style selections over a page."""

from __future__ import annotations  # Shift-Tab help would evaluate names that are not imported.

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from pyquery import PyQuery
from pyquery.pyquery import no_default
from turbohtml import Element, Text
from turbohtml.etree import ElementView

from .. import markup
from ..values import Callback, Via
from .editing import Editable
from .preview import describe, preview
from .selectors import Context, in_order, selector, siblings
from .tree import fragment, text_of

if TYPE_CHECKING:
    from .page import Page

_STOCK_ATTR = vars(PyQuery)["attr"].pget
_URL_ATTRIBUTES = ("href", "src", "action")


class Selection(Editable):
    """Elements of a page. Call it with a CSS selector to select inside them.

    It has every method of pyquery, such as `text()`, `attr(name)`, `items()` and `eq(n)`, and
    `follow()` to crawl its links.
    """

    __slots__ = ("_page", "_parent")
    parser = namespaces = None
    _is_document = False

    def __init__(self, page: Page, items: Any, parent: Any = no_default) -> None:
        list.extend(self, items)
        self._page = page
        self._parent = parent

    @classmethod
    def of_document(cls, page: Page) -> Self:
        root = page.document.root
        selection = cls(page, [] if root is None else [ElementView(root)])
        selection._is_document = True
        return selection

    def _copy(self, items: Any, parent: Any = no_default) -> Selection:
        return Selection(self._page, items if isinstance(items, list) else [items], parent)

    def _of(self, elements: list[Element]) -> Selection:
        return Selection(self._page, map(ElementView, elements), self)

    def __call__(self, what: Any, context: Any = None) -> Selection:
        """Select by CSS inside this selection, or wrap an element or a string of HTML."""
        if not isinstance(what, str):
            return self._copy([] if what is None else what, self)
        if what.lstrip().startswith("<"):
            return self._of([node for node in fragment(what) if isinstance(node, Element)])
        return (self if context is None else self(context)).find(what)

    def find(self, css: Any) -> Selection:
        """Select the matches inside these elements."""
        if not isinstance(css, str):
            return self.find("*").filter(css)
        if css == "":
            return self._of([])
        contexts: list[Context] = [self._page.document] if self._is_document else [*self._nodes()]
        found = selector(css).find(contexts)
        if not found and self:
            self._page.misses[css] = None
        return self._of(found)

    def items(self, css: str | None = None) -> Iterator[Selection]:
        """Yield each element, or each match of `css` inside them, as a selection of its own."""
        page = self._page
        for item in self.find(css) if css else self:
            yield Selection(page, (item,), self)

    def _filter_only(
        self, css: Any, elements: list[Any], reverse: bool = False, unique: bool = False
    ) -> Selection:
        """The step that all of pyquery's traversals end in."""
        nodes = [item.node for item in elements if isinstance(item, ElementView)]
        nodes = in_order(nodes) if reverse else list(dict.fromkeys(nodes))
        if isinstance(css, str):
            nodes = selector(css).filter(nodes)
        elif css is not None:
            wanted = set(self(css)._nodes())
            nodes = [node for node in nodes if node in wanted]
        return self._of(nodes)

    def filter(self, test: Any) -> Selection:
        """Keep the elements that match a selector, or pass a function of `(index, element)`."""
        if callable(test) and not isinstance(test, PyQuery):
            return super().filter(test)  # type: ignore[no-any-return]
        return self._filter_only(test, self)

    def not_(self, test: Any) -> Selection:
        matched = set(self.filter(test))
        return self._copy([item for item in self if item not in matched], self)

    def has_class(self, name: str) -> bool:
        return any(element.has_class(name) for element in self._nodes())

    def closest(self, css: str | None = None) -> Selection:
        chains = (self._filter_only(css, [item, *item.iterancestors()]) for item in self)
        return self._filter_only(None, [chain[0] for chain in chains if chain])

    def next_until(self, css: str, filter_: str | None = None) -> Selection:
        run = siblings(self._nodes(), until=selector(css).filter)
        return self._filter_only(filter_, self._of(run))

    def _next_all(self) -> Selection:
        return self._of(siblings(self._nodes()))

    def _prev_all(self) -> Selection:
        return self._of(siblings(self._nodes(), before=True))

    def contents(self) -> Selection:
        children = [child for element in self._nodes() for child in element.children]
        return self._copy(
            [
                child.data if isinstance(child, Text) else ElementView(child)
                for child in children
                if isinstance(child, Text | Element)
            ],
            self,
        )

    def text(self, value: Any = no_default, *, squash_space: bool = True, **breaks: str) -> Any:
        """Return the text without scripts and styles, with a line per block; or set it."""
        if value is not no_default:
            for element in self._nodes():
                element.text = str(value)
            return self
        if len(self) == 1 and squash_space and not breaks and type(self[0]) is ElementView:
            return text_of(self[0].node)
        read: Callable[[Element], str] = text_of if squash_space else lambda node: node.text
        text = " ".join(read(i.node) if isinstance(i, ElementView) else str(i) for i in self)
        return text.replace("\n", breaks.get("block_symbol") or breaks.get("sep_symbol") or "\n")

    def html(self, value: Any = no_default, *, escape: bool = True, method: str = "html") -> Any:
        """Return the HTML inside the first element, or set it in all."""
        if value is not no_default:
            content = str(value or "")
            return self.empty().append(content)
        if not self or isinstance(self[0], str):
            return self[0] if self else None
        element = self[0].node
        if not escape and element.select_one("*") is None:
            return element.text
        return element.inner_xml if method == "xml" else element.inner_html

    def outer_html(self, method: str = "html") -> str | None:
        return self[0].node.html if self else None

    @property
    def attr(self) -> _Attributes:
        """`attr(name)` reads the first element's attribute; `attr(name, value)` sets it in all."""
        return _Attributes(self)

    @attr.setter
    def attr(self, values: dict[str, str]) -> None:
        _STOCK_ATTR(self, values)

    @property
    def base_url(self) -> str:
        return self._page.base_url

    @property
    def encoding(self) -> str:
        return self._page.encoding

    def make_links_absolute(self, base_url: str | None = None) -> Self:
        for name in _URL_ATTRIBUTES:
            for element in (self.filter(f"[{name}]") + self.find(f"[{name}]"))._nodes():
                element.attrs[name] = self._page.absolute(element.attr(name) or "", base_url)
        return self

    def hrefs(self) -> list[str]:
        """Return the links as written: each element's own, or else those in or around it."""
        found: list[str] = []
        for element in self._nodes():
            own = element.attr("href")
            if own is None and element.tag in ("img", "iframe", "frame", "source", "embed"):
                own = element.attr("src")
            if own is not None:
                found.append(own)
            else:
                around = filter(None, [element.closest("a[href]")])
                links = element.select("a[href], area[href]") or around
                found += [link.attr("href") or "" for link in links]
        return found

    def follow(
        self, callback: Callback | None = None, carry: Mapping[str, Any] | None = None
    ) -> None:
        """Crawl these links. `carry` is added to the rows of the pages that they lead to."""
        self._page.queue(self.hrefs(), Via.SELECTED, callback, carry)

    def preview(self, height: int = 480) -> markup.Html:
        """Show the page with these elements highlighted. It runs no script and loads nothing."""
        return preview(self._page.document, self._nodes(), self._page.url, height)

    def __str__(self) -> str:
        return "".join(i.node.html if isinstance(i, ElementView) else str(i) for i in self)

    def __repr__(self) -> str:
        shown = [
            f"<{describe(i.node)}>" if isinstance(i, ElementView) else repr(i) for i in self[:20]
        ]
        return f"[{', '.join(shown)}{f', … {len(self):,} in all' if len(self) > 20 else ''}]"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        shown = [
            (describe(item.node), text_of(item.node), _attributes(item))
            if isinstance(item, ElementView)
            else ("", item, "")
            for item in self[:8]
        ]
        more = f"the first {len(shown)}" if len(self) > len(shown) else ""
        heading = markup.title(markup.count(len(self), "match", "matches"), more)
        if not shown:
            return markup.card(heading)
        header = ["element", "text", *["attributes"] * any(row[2] for row in shown)]
        return markup.card(heading, markup.grid(header, [row[: len(header)] for row in shown]))

    spider = follow
    hasClass = has_class
    nextUntil = next_until
    outerHtml = outer_html
    __html__ = __unicode__ = __str__


def _attributes(item: ElementView) -> str:
    return " ".join(f'{name}="{value}"' for name, value in item.items() if name != "class")


class _Attributes:
    """pyquery's `attr`, which is called, indexed or dotted, without its new class on each use."""

    __slots__ = ("_selection",)
    _selection: Selection

    def __init__(self, selection: Selection) -> None:
        object.__setattr__(self, "_selection", selection)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _STOCK_ATTR(self._selection, *args, **kwargs)

    def __delitem__(self, name: str) -> None:
        self._selection.remove_attr(name)

    __getattr__ = __getitem__ = __setattr__ = __setitem__ = __call__
    __delattr__ = __delitem__
