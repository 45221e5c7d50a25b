"""Selectors from examples of the values that they should give.

Find the examples' elements, find the smallest record around them that repeats, then choose the
simplest selectors that pick out that record's peers and the same values inside each.
"""

from __future__ import annotations  # Shift-Tab help would evaluate names that are not imported.

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from turbohtml import Element

from .. import markup
from ..errors import InputError, nearest
from ..values import Row
from . import naming
from .fields import Fields
from .selectors import Context, in_order, selector
from .tree import is_inline, squash, text_of

if TYPE_CHECKING:
    import pandas as pd

    from .page import Page

_SAMPLE = 60  # Records on which candidate selectors are compared.
_UNSEEN = "script, style, template, noscript"


@dataclass(frozen=True, slots=True)
class _Spot:
    """Where an example stands: in an element's text, or in one of its attributes."""

    element: Element
    attribute: str | None = None
    rank: int = 0  # Lower is likelier to be what the user saw.


type _Peer = dict[_Spot | None, Element]  # Under None a record, and under a spot its counterpart.


class _Record(NamedTuple):
    group: dict[str, _Spot]
    element: Element
    peers: list[_Peer]


class Suggestion(dict[str, Any]):
    """`each` and `fields`, ready for `crawl(url, **suggestion)`. `df` is what they give here."""

    rows: list[Row]

    @property
    def df(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows)

    def _repr_html_(self) -> str:
        each = f"each={self['each']!r}, " if self["each"] else ""
        call = f"crawl(url, {each}fields={self['fields']!r})"
        return markup.card(
            markup.title(markup.count(len(self.rows), "row"), "on this page"),
            markup.html(t'<div class="note"><code>{call}</code></div>'),
            markup.grid(list(self["fields"]), [list(row.values()) for row in self.rows[:6]]),
        )


def suggest(page: Page, examples: Mapping[str, Any]) -> Suggestion:
    if not examples:
        raise InputError('Give a value that you see on the page: page.suggest(title="…")')
    elements = [e for e in page.document.iter_elements() if not e.matches(_UNSEEN)]
    texts = [_normal(e.text) if len(e) < 200 else "" for e in elements]
    spots = {name: _spots(page, elements, texts, name, value) for name, value in examples.items()}
    groups = list(islice(_groups(spots), 6))
    best = _most_repeated(record for group in groups for record in _records(page, group))
    each, fields = _selectors(page, best) if best else (None, _fields(groups[0], page.document, []))
    suggestion = Suggestion(each=each, fields=fields)
    suggestion.rows = Fields(each, fields)(page, page.S)
    return suggestion


def _normal(text: str) -> str:
    return "".join(text.split()) if len(text) < 5000 else ""


def _spots(
    page: Page, elements: list[Element], texts: list[str], name: str, value: Any
) -> list[_Spot]:
    wanted = _normal(str(value))
    if not wanted:
        raise InputError(f"The example for {name!r} is empty")
    exact = [e for e, text in zip(elements, texts, strict=True) if text == wanted]
    spots = [_Spot(_holder(e), rank=2 * e.matches("head *, nav *")) for e in _innermost(exact)]
    ending = wanted.rstrip("/").rpartition("/")[2][-4:]
    for element in elements:
        for attribute in element.attrs:
            text = element.attr(attribute) or ""
            is_link = attribute in ("href", "src") and "://" in wanted and ending in text
            if attribute not in ("class", "style", "name", "id") and (
                _normal(text) == wanted or (is_link and page.absolute(text) == wanted)
            ):
                spots.append(_Spot(element, attribute, 1 + 2 * element.matches("head *, nav *")))
    if not spots:
        lower = wanted.lower()
        holding = [e for e, text in zip(elements, texts, strict=True) if lower in text.lower()]
        spots = [_Spot(e, rank=len(e.text) // len(wanted)) for e in _innermost(holding)]
    if not spots:
        close = nearest(str(value), {squash(e.text)[:200] for e in elements[:5000] if len(e) == 1})
        hint = f" The nearest text is {close!r}." if close else ""
        raise InputError(
            f"{name}={value!r} is not on {page.url}.{hint} If a script adds it, use render=True"
        )
    return spots


def _innermost(elements: list[Element]) -> list[Element]:
    outer = {element.parent for element in elements}
    return [element for element in elements if element not in outer]


def _holder(element: Element) -> Element:
    """Return the element that holds a value in every record. Others may not link or stress it."""
    text = _normal(element.text)
    wrappers = [element]
    for outer in _chain(element)[1:8]:
        if _normal(outer.text) != text or not (is_inline(outer) or outer.tag in ("td", "th")):
            break
        wrappers.append(outer)
    named = [e for e in wrappers if e.attr("class") and e.tag not in ("td", "th")]
    return (named or wrappers)[-1]


def _chain(element: Element) -> list[Element]:
    """Return an element and its ancestors, from the inside out."""
    return [element, *(node for node in element.ancestors if isinstance(node, Element))]


def _groups(spots: dict[str, list[_Spot]]) -> Iterator[dict[str, _Spot]]:
    """Yield one spot for each example, those that stand closest together first."""
    under: dict[str, dict[Element, list[_Spot]]] = {name: {} for name in spots}
    for name, options in spots.items():
        for spot in sorted(options, key=lambda spot: spot.rank):
            for element in _chain(spot.element):
                under[name].setdefault(element, []).append(spot)
    rarest = min(spots, key=lambda name: len(spots[name]))
    scored: list[tuple[bool, int, int, int, dict[str, _Spot]]] = []
    for anchor in spots[rarest][:200]:
        chain = _chain(anchor.element)
        for variant in range(3 if len(spots[rarest]) < 4 else 1):
            group, reach = {rarest: anchor}, 0
            for name in (name for name in spots if name != rarest):
                height, options = _nearby(chain, under[name], variant)
                is_later = list(spots).index(name) > list(spots).index(rarest)
                group[name] = _closest(options, chain[max(height - 1, 0)], group, is_later=is_later)
                reach = max(reach, height)
            size = len(chain[reach].text) if len(spots) > 1 else 0
            rank = sum(spot.rank for spot in group.values())
            if all(group != other for *_, other in scored[-2:]):
                scored.append((_overlaps(group), size, rank, len(scored), group))
    for *_, group in sorted(scored):
        yield {name: group[name] for name in spots}


def _nearby(
    chain: list[Element], under: dict[Element, list[_Spot]], skip: int
) -> tuple[int, list[_Spot]]:
    """Return the spots that come into reach on the way up a chain, past the first `skip` lots."""
    lots: list[tuple[int, list[_Spot]]] = []
    seen: set[_Spot] = set()
    for height, element in enumerate(chain):
        if len(lots) <= skip and len(under.get(element, ())) > len(seen):
            lots.append((height, [spot for spot in under[element] if spot not in seen]))
            seen.update(under[element])
    return lots[-1]


def _overlaps(group: dict[str, _Spot]) -> bool:
    """Whether one text was found inside another, which more likely mentions it than is it."""
    texts = [spot.element for spot in group.values() if spot.attribute is None]
    return any(outer in _chain(inner)[1:] for inner in texts for outer in texts)


def _closest(
    options: list[_Spot], branch: Element, taken: dict[str, _Spot], *, is_later: bool
) -> _Spot:
    """Prefer a spot that no other example has, in `branch` or else in its nearest sibling."""
    options = [spot for spot in options if spot not in taken.values()] or options
    after, before = (
        islice((node for node in side if isinstance(node, Element)), 3)
        for side in (branch.next_siblings, branch.previous_siblings)
    )
    sides = (after, before) if is_later else (before, after)  # People give values in reading order.
    near = [branch, *(e for pair in zip_longest(*sides) for e in pair)]
    return min(
        options[:200],
        key=lambda spot: min((near.index(e) for e in _chain(spot.element) if e in near), default=9),
    )


def _records(page: Page, group: dict[str, _Spot]) -> Iterator[_Record]:
    """Yield the ways to see a group's spots as one record among others."""
    chains = [_chain(spot.element) for spot in group.values()]
    shared = [element for element in chains[0] if all(element in chain for chain in chains)]
    options = [shared[0]]
    if is_inline(shared[0]):
        # A link or a phrase is known by the block around it, unless that holds several.
        block = next(
            element for element in shared if not is_inline(element) or element is shared[-1]
        )
        blocks = [e.closest(block.tag) for e in naming.alike(page.document, shared[0])]
        if len(blocks) < 1.5 * len(set(blocks)) or blocks.count(block) < 2:
            options = [block]
    elif all(chain[0] is not shared[0] for chain in chains):
        # The record may be a run of siblings, like <dt> and <dd>, known by the first of them.
        options.append(in_order(chain[chain.index(shared[0]) - 1] for chain in chains)[0])
    for element in options:
        yield _Record(group, element, _peers(page, element, list(group.values())))


def _most_repeated(records: Iterable[_Record]) -> _Record | None:
    """The records come likeliest first, so a later one has to repeat far more to win."""
    best, needed = None, 1.0
    for record in records:
        whole = sum(len(peer) > len(set(record.group.values())) for peer in record.peers)
        if whole > needed:
            best, needed = record, 2.0 * whole
    return best


def _selectors(page: Page, record: _Record) -> tuple[str, dict[str, str]]:
    group, element, peers = record
    spots = list(group.values())
    if len(spots) == 1 and element is spots[0].element:
        element, peers = _widen(element, peers)
    parts = [naming.path(element, spot.element) for spot in spots if spot.element is not element]
    each = naming.for_all(page.document, element, [peer[None] for peer in peers], parts)
    return each, _fields(group, element, peers[:: len(peers) // _SAMPLE + 1])


def _peers(page: Page, record: Element, spots: list[_Spot]) -> list[_Peer]:
    """Return the records like `record` that have its values, or most of them."""
    paths = {spot: selector(naming.path(record, spot.element)) for spot in spots}
    peers = []
    for other in naming.alike(page.document, record):
        found: _Peer = {
            spot: element
            for spot, path in paths.items()
            if (element := path.first(other)) is not None and _has_value(element, spot)
        }
        if len(found) * 2 > len(spots) or (spots[0] in found and _is_itemised(other)):
            peers.append(found | {None: other})
    return peers


def _is_itemised(element: Element) -> bool:
    """Whether an element is a record by its markup, even where most of its values are missing."""
    return bool(element.attr("class")) or element.tag in ("article", "dt", "li")


def _has_value(element: Element, spot: _Spot) -> bool:
    return spot.attribute is None or element.attr(spot.attribute) is not None


def _widen(record: Element, peers: list[_Peer]) -> tuple[Element, list[_Peer]]:
    """Grow a record of one value to the element that repeats, so that fields can be added."""
    while True:
        parents = [_chain(peer[None])[:2][-1] for peer in peers]
        if len(set(parents)) < len(parents) or not isinstance(record.parent, Element):
            return record, peers
        record = record.parent
        peers = [peer | {None: parent} for peer, parent in zip(peers, parents, strict=True)]


def _fields(group: dict[str, _Spot], record: Context, peers: list[_Peer]) -> dict[str, str]:
    fields = {}
    for name, spot in group.items():
        pairs = [(peer[None], peer.get(spot)) for peer in peers]
        css = naming.for_one(record, spot.element, pairs)
        attribute = spot.attribute or _whole_text(spot, pairs)
        fields[name] = f"{css.removeprefix(':scope')}@{attribute}" if attribute else css
    return fields


def _whole_text(spot: _Spot, pairs: list[tuple[Element, Element | None]]) -> str | None:
    """Return "title" if that holds in full a text that other records cut short."""
    if spot.element.attr("title") != text_of(spot.element):
        return None
    cut = any(e is not None and text_of(e).endswith(("...", "…")) for _, e in pairs)
    return "title" if cut else None
