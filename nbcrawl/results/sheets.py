"""The tables of a result, by name, and the columns of those that nbcrawl fills itself."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .columns import as_text
from .conversion import Miss

if TYPE_CHECKING:
    import pyarrow as pa

ROWS, PAGES, ERRORS, LINKS = "rows", "pages", "errors", "links"
DESCRIPTIONS = "descriptions"  # A row per page, which stands in if nothing else gives rows.
TABLE = "table:"  # The prefix of a route's own table.


class PageEntry(NamedTuple):
    url: str
    outcome: str
    status: int | None = None
    redirect_to: str | None = None
    depth: int = 0
    referrer: str | None = None
    attempts: int = 0
    from_cache: bool = False
    fetched_at: int | None = None  # In microseconds.
    elapsed: float | None = None
    bytes: int | None = None
    content_type: str | None = None
    canonical: str | None = None
    error: str | None = None


class ErrorEntry(NamedTuple):
    url: str | None
    kind: str  # "callback" or "conversion"
    error: str
    column: str | None = None
    text: str | None = None
    traceback: str | None = None


class LinkEntry(NamedTuple):
    page_url: str
    url: str
    text: str
    nofollow: bool


_ENTRIES = {PAGES: PageEntry._fields, ERRORS: ErrorEntry._fields, LINKS: LinkEntry._fields}
_TYPES = {"status": "int64", "depth": "int64", "attempts": "int64", "bytes": "int64",
          "elapsed": "double", "from_cache": "bool", "nofollow": "bool"}  # fmt: skip


def holds_rows(sheet: str) -> bool:
    return sheet not in _ENTRIES


def log_table(sheet: str, entries: Sequence[tuple[Any, ...]]) -> pa.Table:
    import pyarrow as pa

    columns = {}
    for index, name in enumerate(_ENTRIES[sheet]):
        values = [entry[index] for entry in entries]
        kind = pa.timestamp("us", "UTC") if name == "fetched_at" else _TYPES.get(name, "string")
        try:
            columns[name] = pa.array(values, kind)
        except UnicodeEncodeError:
            columns[name] = pa.array(map(as_text, values), kind)
    return pa.table(columns)


def missed(table: pa.Table, misses: Sequence[Miss]) -> pa.Table:
    """Return the entries of `errors` for a table's values that did not convert."""
    pages = table["page_url"].to_pylist() if misses else []
    entries = [
        ErrorEntry(as_text(pages[miss.row]), "conversion", miss.reason, miss.column, miss.text)
        for miss in misses
    ]
    return log_table(ERRORS, entries)
