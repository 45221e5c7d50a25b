"""Watching for columns that stay empty, and saying why at the end."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ..document import health
from ..document.fields import Fields, split
from ..document.page import Page
from ..document.selectors import Context
from ..values import Callback, Response, Row
from .tally import Figures

_SAMPLED = frozenset({1, 2, 3, 8, 32, 128})  # The first pages are often only indexes.
_MAX_COLUMNS = 20


@dataclass(frozen=True, slots=True)
class _Sample:
    response: Response
    callback: Callback
    misses: list[str]


class Checkup:
    """Keeps a few pages for each empty column. The column "" stands for having no rows at all."""

    def __init__(self, figures: Figures) -> None:
        self._figures = figures
        self._filled: dict[str, set[str]] = {}
        self._times: Counter[tuple[str, str]] = Counter()
        self._samples: dict[tuple[str, str], list[_Sample]] = {}

    def observe(self, sheet: str, rows: Sequence[Row], page: Page, callback: Callback) -> None:
        filled = self._filled.setdefault(sheet, set())
        empty = set() if rows or filled else {""}
        for row in rows:
            if not row.keys() <= filled:
                for name, value in row.items():
                    blank = value is None or (isinstance(value, str | list) and not value)
                    (empty if blank else filled).add(name)
        for name in empty - filled:
            if (sheet, name) in self._samples or len(self._samples) < _MAX_COLUMNS:
                samples = self._samples.setdefault((sheet, name), [])
                self._times[sheet, name] += 1
                if self._times[sheet, name] in _SAMPLED:
                    samples.append(_Sample(page.response, callback, list(page.misses)))

    def conclude(self) -> None:
        figures = self._figures
        figures.filled = {(sheet, name) for sheet, names in self._filled.items() for name in names}
        for key, samples in sorted(self._samples.items(), key=lambda item: str(item[0])):
            sheet, name = key
            if key not in figures.filled and (name or not self._filled[sheet]):
                explained = [_explain(name, sample) for sample in samples]
                if text := max(explained, key=lambda found: found[0])[1]:
                    figures.findings[key] = text


def _explain(column: str, sample: _Sample) -> tuple[float, str]:
    """Return how near a working selector comes on this page, and what to tell the user."""
    page, callback = Page(sample.response), sample.callback
    said = f"The column {column!r} is empty in every row." if column else ""
    contexts: list[Context] = [page.document]
    each = getattr(callback, "each", None)
    specs = [each] if each and not column else sample.misses
    if column and isinstance(callback, Fields):
        spec = callback.specs[column]
        spec = spec[0] if isinstance(spec, list | tuple) else spec
        specs, contexts = [spec] if isinstance(spec, str) else specs, callback.contexts(page)
    elif column:
        specs = sorted(specs, key=lambda css: str(column).lower() not in css.lower())
    if not (specs or column):
        said = f"The callback gave none for {page.url}."
    elif not specs and not isinstance(callback, Fields):
        return 0, ""  # No selector missed: the callback means it to be empty.
    nearness = 0.0
    for spec in specs[:2]:
        said += f" {spec!r} finds nothing on {page.url}."
        if (near := health.nearest_selector(spec, contexts)) and near != spec:
            said += f" The nearest selector that does is {near!r}."
            nearness = max(nearness, SequenceMatcher(None, spec, near).ratio())
        elif each and column and split(spec)[0] != ":scope" and page.S(split(spec)[0]):
            said += f" It has matches, but not inside each={each!r}."
    if page.response.is_html and health.looks_script_rendered(page):
        said += " The page looks script-rendered: try render=True."
    return nearness, said.strip()
