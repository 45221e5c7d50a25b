"""Selectors from examples of the values that they should give.

Find the examples' elements, find the smallest record around them that repeats, then choose the
simplest selectors that pick out that record's peers and the same values inside each.
"""

from __future__ import annotations  # Shift-Tab help would evaluate names that are not imported.

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from turbohtml import Element

from .. import markup
from ..errors import InputError, nearest
from ..values import Row
from . import naming
from .fields import Fields
from .selectors import Context, in_order, selector
from .tree import squash, text_of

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
    found = next(filter(None, (_repeating(page, group) for group in groups)), None)
    each, fields = found or (None, _fields(groups[0], page.document, []))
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
    spots = [_Spot(e, rank=2 * e.matches("head *, nav *")) for e in _innermost(exact)]
    ending = wanted.rstrip("/").rpartition("/")[2][-4:]
    for element in elements:
        for attribute in element.attrs:
            text = element.attr(attribute) or ""
            is_link = attribute in ("href", "src") and "://" in wanted and ending in text
            if attribute not in ("class", "style") and (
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
    scored: list[tuple[int, int, int, dict[str, _Spot]]] = []
    for anchor in spots[rarest][:200]:
        chain, group = _chain(anchor.element), {rarest: anchor}
        reach = 0
        for name in spots.keys() - {rarest}:
            height, holder = next((n, e) for n, e in enumerate(chain) if e in under[name])
            group[name] = _closest(under[name][holder], chain[max(height - 1, 0)], group)
            reach = max(reach, height)
        size = len(chain[reach].text) if len(spots) > 1 else 0
        scored.append((size, sum(spot.rank for spot in group.values()), len(scored), group))
    for *_, group in sorted(scored):
        yield {name: group[name] for name in spots}


def _closest(options: list[_Spot], branch: Element, taken: dict[str, _Spot]) -> _Spot:
    """Prefer a spot that no other example has, in the next few siblings of `branch`."""
    options = [spot for spot in options if spot not in taken.values()] or options
    near = list(islice((n for n in branch.next_siblings if isinstance(n, Element)), 3))
    if len(options) > 3:
        options = [
            spot for spot in options if any(e in near for e in _chain(spot.element))
        ] or options
    return options[0]


def _repeating(page: Page, group: dict[str, _Spot]) -> tuple[str, dict[str, str]] | None:
    """Return `each` and `fields` for the smallest record that holds the spots and repeats."""
    chains = [_chain(spot.element) for spot in group.values()]
    shared = [element for element in chains[0] if all(element in chain for chain in chains)]
    options = [shared[0]]
    if all(chain[0] is not shared[0] for chain in chains):
        # The record may be a run of siblings, like <dt> and <dd>, known by the first of them.
        branches = {chain[chain.index(shared[0]) - 1] for chain in chains}
        options.append(in_order(branches)[0])
    best: tuple[Element, list[dict[_Spot | None, Element]]] | None = None
    for record in options:
        peers = _peers(page, record, list(group.values()))
        if len(peers) > (1 if best is None else 1.5 * len(best[1])):
            best = record, peers
    if best is None:
        return None
    record, peers = best
    if record is group[next(iter(group))].element and len(group) == 1:
        record, peers = _widen(record, peers)
    each = naming.for_all(page.document, record, [peer[None] for peer in peers])
    return each, _fields(group, record, peers[:: len(peers) // _SAMPLE + 1])


def _peers(page: Page, record: Element, spots: list[_Spot]) -> list[dict[_Spot | None, Element]]:
    """Return the records like `record`: under None each itself, under a spot its counterpart."""
    paths = {spot: selector(naming.path(record, spot.element)) for spot in spots}
    peers = []
    for other in naming.alike(page.document, record):
        found: dict[_Spot | None, Element] = {
            spot: element
            for spot, path in paths.items()
            if (element := path.first(other)) is not None and _has_value(element, spot)
        }
        if len(found) * 2 > len(spots) or (found and other.attr("class") and spots[0] in found):
            peers.append(found | {None: other})
    return peers


def _has_value(element: Element, spot: _Spot) -> bool:
    return spot.attribute is None or element.attr(spot.attribute) is not None


def _widen(
    record: Element, peers: list[dict[_Spot | None, Element]]
) -> tuple[Element, list[dict[_Spot | None, Element]]]:
    """Grow a record of one value to the element that repeats, so that fields can be added."""
    while True:
        parents = [_chain(peer[None])[:2][-1] for peer in peers]
        if len(set(parents)) < len(parents) or not isinstance(record.parent, Element):
            return record, peers
        record = record.parent
        peers = [peer | {None: parent} for peer, parent in zip(peers, parents, strict=True)]


def _fields(
    group: dict[str, _Spot], record: Context, peers: list[dict[_Spot | None, Element]]
) -> dict[str, str]:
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
