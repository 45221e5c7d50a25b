"""The tree that a browser builds, and the text that it shows."""

import html
import re
from collections.abc import Container

import turbohtml
from turbohtml import Document, Element, Node, Text

_SOURCE = frozenset({"script", "style", "template"})
_SILENT = _SOURCE | {"noscript", "iframe", "noembed", "noframes", "desc"}
_VERBATIM = frozenset({"pre", "textarea", "listing", "xmp", "plaintext"})
_BLOCKS = _VERBATIM - {"textarea"} | frozenset(
    """address article aside blockquote body caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li
    main menu nav ol optgroup option p search section summary table tbody td tfoot th thead title
    tr ul""".split()  # noqa: SIM905
)
_NOT_PLAIN = _SILENT | _VERBATIM | _BLOCKS | {"br"}
_ANY_VERBATIM = ",".join(sorted(_SOURCE | _VERBATIM))
_BARE_AMPERSAND = re.compile(
    r"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos|#\w+);)(\w+;)?"
)
_SPACES = re.compile(r"[ \t\n\r]+")


def parse(markup: str) -> Document:
    document = turbohtml.parse(markup, positions=False, allow_declarative_shadow_roots=False)
    # A browser shows a declared shadow root, and keeps other templates out of the document.
    for template in document.select("template"):
        if template.attr("shadowrootmode"):
            template.replace_with(*fragment(template.inner_html))
    for template in document.select("template"):
        template.text = template.inner_html
    return document


def parse_xml(markup: str) -> Document | None:
    """Read what was served as XML, where `<script/>` is empty. None if it is not well-formed."""
    try:
        document = turbohtml.parse_xml(_BARE_AMPERSAND.sub(_repaired, markup.lstrip()))
    except turbohtml.HTMLParseError:
        return None
    if document.root is None or document.root.tag != "html":
        return document
    return parse(f"<!doctype html>{document.root.html}".replace("</br>", ""))


def _repaired(match: re.Match[str]) -> str:
    """Feeds and XHTML use HTML's entities, and bare ampersands, which XML does not allow.
    CDATA becomes ordinary text."""
    is_cdata = match[0].startswith("<")
    return html.escape(match[0][9:-3] if is_cdata else html.unescape(match[0]))


def fragment(markup: str, context: str = "template") -> list[Node]:
    return list(turbohtml.parse_fragment(markup, context, positions=False).children)


def is_inline(element: Element) -> bool:
    return element.tag not in _BLOCKS


def squash(text: str) -> str:
    """Collapse whitespace as a browser does outside `<pre>`."""
    if "\n" in text or "  " in text or "\t" in text:
        text = _SPACES.sub(" ", text)
    return text.strip()


def text_of(element: Element, hidden: Container[Element] = ()) -> str:
    """Return an element's text: a line per block, without scripts, styles and `hidden`."""
    if element.closest(_ANY_VERBATIM) is not None:
        return _lines(element, hidden, verbatim=True)
    for inner in element.iter_elements():
        if inner.tag in _NOT_PLAIN or inner in hidden:
            return _lines(element, hidden, verbatim=False)
    return squash(element.text)


def _lines(element: Element, hidden: Container[Element], *, verbatim: bool) -> str:
    lines: list[str] = []
    pieces: list[str] = []

    def end_line(*, even_if_empty: bool = False) -> None:
        line = "".join(pieces)
        line = line.removesuffix("\n") if verbatim else squash(line)
        if line or even_if_empty:
            lines.append(line)
        pieces.clear()

    # A stack, since pages nest deeper than Python recurses. A bool ends a block, and says whether
    # the text after it is verbatim.
    stack: list[Node | bool] = [*reversed(list(element.children))]
    while stack:
        node = stack.pop()
        if isinstance(node, Text):
            pieces.append(node.data)
        elif isinstance(node, bool):
            end_line()
            verbatim = node
        elif isinstance(node, Element) and (tag := node.tag) not in _SILENT and node not in hidden:
            if tag == "title" and node.matches("svg title"):
                continue
            if tag == "br":
                end_line(even_if_empty=True)
            elif tag in _BLOCKS:
                end_line()
                stack.append(verbatim)
                verbatim = verbatim or tag in _VERBATIM
            stack.extend(list(node.children)[::-1])
    end_line()
    return "\n".join(lines).strip("\n")
