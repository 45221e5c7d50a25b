"""Short selectors for given elements, built from names that are likely to last."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise

from turbohtml import Document, Element

from .selectors import Context, selector

_NAME = re.compile(r"[A-Za-z_][\w-]*")
# Classes that mark one record's state or place, and the utility and generated ones that change
# with every redesign.
_VOLATILE = re.compile(
    r"(?:^|[-_])(?:odd|even|first|last|active|current|selected|featured|alt)(?:$|[-_])|\d{2}|^(?:is|has)-"
)
_STYLING = re.compile(r"^(?:[mp][trblxy]?|[wh]|col|text|bg|d|flex|grid|font|css|sc|jsx)-|^flex$")
_MARKERS = ("itemprop", "data-testid", "data-test", "data-label", "property", "rel")


def _classes(element: Element) -> list[str]:
    names = (element.attr("class") or "").split()
    stable = [name for name in names if _NAME.fullmatch(name) and not _VOLATILE.search(name)]
    return sorted(stable, key=lambda name: bool(_STYLING.search(name)))[:4]


def _tag(element: Element) -> str:
    return element.tag.replace(":", r"\:") if re.fullmatch(r"[\w:-]+", element.tag) else "*"


def _parent(element: Element) -> Element | None:
    return element.parent if isinstance(element.parent, Element) else None


def _siblings(element: Element) -> list[Element]:
    family = element.parent.children if element.parent else [element]
    return [node for node in family if isinstance(node, Element) and node.tag == element.tag]


def _place(element: Element) -> str:
    return f"{_tag(element)}:nth-of-type({_siblings(element).index(element) + 1})"


def _names(element: Element) -> list[str]:
    """Return the ways to name an element by itself, the most telling first."""
    tag, classes = _tag(element), _classes(element)
    marks = [
        f'{tag}[{name}="{value}"]'
        for name in (*_MARKERS, *["name"] * (tag != "a"))  # An anchor's name is its alone.
        if re.fullmatch(r"[\w :.-]+", value := element.attr(name) or "")
    ]
    named = [f"{tag}.{name}" for name in classes]
    return [*named, *marks, tag, *([f"{tag}.{'.'.join(classes)}"] if len(classes) > 1 else [])]


def _id(element: Element) -> list[str]:
    name = element.attr("id") or ""
    return [f"#{name}"] if _NAME.fullmatch(name) and not re.search(r"\d{2}", name) else []


def _step(element: Element) -> str:
    """Name an element among its siblings: by a class or mark that is its alone, else by place."""
    siblings = _siblings(element)
    if len(siblings) == 1:
        return _tag(element)
    unique = (
        n for n in _names(element) if not any(s.matches(n) for s in siblings if s is not element)
    )
    return next(unique, _place(element))


def path(record: Context, element: Element) -> str:
    """Spell out every step from a record to an element inside it or in a later sibling."""
    steps: list[str] = []
    node: Element | None = element
    while node is not None and node is not record:
        if node.parent is record.parent:
            between = [n for n in node.previous_siblings if isinstance(n, Element)]
            hops = [*reversed(between[: between.index(record)]), node]  # type: ignore[arg-type]
            return " ".join([*(f"+ {_tag(hop)}" for hop in hops), *reversed(steps)])
        steps.append(f"> {_step(node)}")
        node = _parent(node)
    joined = " ".join(reversed(steps))
    return joined.removeprefix("> ") if isinstance(record, Document) else joined or ":scope"


def alike(document: Document, record: Element) -> list[Element]:
    """Return the elements that play the same part in the page as `record`."""
    parent = _parent(record)
    if parent is None or record.tag in ("body", "head"):
        return [record]
    classes = _classes(record)
    if classes:
        twins = document.select(f"{_tag(record)}.{'.'.join(classes)}")
        family = [other for other in _siblings(record) if other.has_class(classes[0])]
        if len(family) > 1:
            twins += document.select(f"{_lineage(parent)} > {_tag(record)}.{classes[0]}")
        if record.tag in ("tr", "li") and classes[0][-1].isdigit():  # It numbers a group of rows.
            twins += _siblings(record)
        if len(set(twins)) > 1 and not _STYLING.search(classes[0]):
            return list(dict.fromkeys(twins))
    own = _step(record) if record.tag in ("td", "th") or classes else _tag(record)
    if classes and ":nth" in own:
        own = _tag(record)
    # The items of a list within a list are of one kind, if nothing tells them apart.
    lists = [parent]
    for inner, outer in pairwise(_ancestors(parent)):
        if inner is lists[-1].parent and inner.tag in ("li", "dd") and outer.tag == parent.tag:
            lists.append(outer)
    is_outline = not classes and (len(lists) > 1 or record.tag == "li")
    found = document.select(f"{_lineage(lists[-1])} {'' if is_outline else '>'} {own}")
    if (table := record.closest("table")) is not None and record.tag in ("tr", "td", "th"):
        header = functools.cache(_header)
        found = [other for other in found if header(other.closest("table")) == header(table)]
    return found


def _header(table: Element | None) -> str:
    row = table and table.select_one("tr:has(> th):not(:has(> td))")
    return "".join(row.text.split()) if row else ""


def _lineage(element: Element) -> str:
    """Describe the way down to an element by tags, and by classes that siblings do not vary."""
    steps: list[str] = []
    node: Element | None = element
    while node is not None and len(steps) < 12:
        siblings = _siblings(node)[:50]
        if node.tag == "td" and len(siblings) > 1 and len(node.select("*")) < 8:
            steps.append(_step(node))
        elif len(siblings) > 2:
            shared = [c for c in _classes(node) if sum(s.has_class(c) for s in siblings) > 1]
            steps.append(".".join([_tag(node), *(shared or _classes(node))[:1]]))
        else:
            steps.append(".".join([_tag(node), *_classes(node)[:1]]))
        node = _parent(node)
    return " > ".join(reversed(steps))


def _ancestors(element: Element, stop: Context | None = None) -> Iterator[Element]:
    while (parent := _parent(element)) is not None and parent is not stop and parent.tag != "html":
        yield (element := parent)


def for_all(
    document: Document, record: Element, peers: Sequence[Element], parts: Sequence[str]
) -> str:
    """Return the simplest selector whose matches come closest to the peers, which have `parts`."""
    wanted = set(peers)
    own = list(dict.fromkeys([*_names(record), _step(record)]))
    parent = _parent(record)
    anchors = [n for a in islice(_ancestors(record), 6) for n in (*_id(a), *_names(a))]
    if (table := record.closest("table")) is not None:
        headings = [
            h for th in table.select("th")[:4] if re.fullmatch(r"[\w ]+", h := th.text.strip())
        ]
        anchors += [f'table:has(th:contains("{heading}"))' for heading in headings]
    candidates = [
        *(name for name in own if name != record.tag or record.tag == "article"),
        *(f"{anchor} {name}" for anchor in anchors for name in own),
        *(f"{anchor} > {name}" for anchor in (_names(parent) if parent else ()) for name in own),
        *(f"{anchor} > {_tag(parent)} > {own[0]}" for anchor in anchors if parent),
        *own,
        *([f"{_lineage(parent)} > {name}" for name in own] if parent else ()),
    ]

    def likeness(css: str) -> float:
        found = set(selector(css).find([document]))
        return len(found & wanted) / len(found | wanted) if record in found else 0

    best = _first_best(candidates, likeness)
    # What is left over, such as a header row, may lack something that every record has.
    parts = [*(_names(child)[0] for child in record.select("*")[:6]), *parts]
    narrowed = [f"{css}:has({part})" for css in (best, own[0]) for part in parts]
    return _first_best([best, *narrowed], likeness)


def for_one(
    record: Context, element: Element, pairs: Sequence[tuple[Element, Element | None]]
) -> str:
    """Return the simplest selector that gives `element` in `record`, and the like in its peers."""
    spelled = path(record, element)
    if element is record:
        return spelled
    own = [name[name.index(".") :] if _is_class(name) else name for name in _names(element)]
    own += [*_names(element), _step(element), _place(element)]
    above = list(islice(_ancestors(element, record), 4))
    anchors = [name for a in above for name in (*_names(a), _step(a))]
    if not pairs:
        own, anchors = _id(element) + own, [name for a in above for name in _id(a)] + anchors
    # A bare tag says little, and may be first in the record by chance.
    vague = element.tag in ("a", "b", "div", "i", "li", "p", "span", "td", "dd")
    candidates = [
        *(name for name in own if not (vague and name == element.tag) and ":nth" not in name),
        *(_labelled(element) if not pairs else ()),
        *(f"{a} {name}" for a in anchors if _is_telling(a) and ":nth" not in a for name in own[:1]),
        *(name for name in own if name != "td"),
        *(f"{anchor} {name}" for anchor in anchors for name in own),
    ]
    if spelled.startswith("+"):
        hop = spelled.partition(" >")[0]
        candidates = [f"{hop} {css}" for css in candidates]

    def likeness(css: str) -> float:
        compiled = selector(css)
        if compiled.first(record) is not element:
            return 0
        return (1 + sum(compiled.first(peer) is other for peer, other in pairs)) / (1 + len(pairs))

    return _first_best([*candidates, spelled], likeness)


def _is_class(name: str) -> bool:
    return "." in name and "[" not in name


def _is_telling(name: str) -> bool:
    return name not in ("div", "span", "p", "td", "tr", "tbody", "li", "ul", "body")


def _labelled(element: Element) -> list[str]:
    """Name a value by the label before it, which holds where a page has more or fewer rows."""
    label = next((n for n in element.previous_siblings if isinstance(n, Element)), None)
    if label is None or label.tag not in ("th", "dt", "td", "label", "b", "strong"):
        return []
    text = label.text.strip()
    if not re.fullmatch(r"[^\n\"\\]{1,40}", text):
        return []
    return [f'{label.tag}:contains("{text}") + {_tag(element)}']


def _first_best(candidates: Sequence[str], likeness: Callable[[str], float]) -> str:
    best, top = candidates[-1], 0.0
    for css in dict.fromkeys(candidates):
        score = likeness(css)
        if score > top:
            best, top = css, score
        if score == 1:
            break
    return best
