"""Where a crawl's rows and logs collect: in memory or, with `out=`, on their way to parquet."""

import copy
import dataclasses
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..values import Row
from . import sheets
from .columns import to_table, without_null_types
from .conversion import Conversion
from .folder import Folder, Mapper, Saved
from .parts import ORDER, Part, in_order
from .report import Report

if TYPE_CHECKING:
    import pyarrow as pa

_PART_ENTRIES = 30_000
_PART_CHARACTERS = 32 * 2**20


@dataclasses.dataclass(slots=True)
class _Sheet:
    entries: list[Any] = dataclasses.field(default_factory=list)
    orders: list[int] = dataclasses.field(default_factory=list)


class Ledger:
    """Entries come with a number, and are sorted by it when read."""

    def __init__(
        self, conversion: Conversion, columns: Sequence[str], folder: Folder | None = None
    ) -> None:
        self._conversion = conversion
        self._columns = columns  # Those of `rows` if it stays empty.
        self._folder = folder
        self._sheets = {sheets.ROWS: _Sheet()}
        self._held = self._held_text = 0
        self._moving = threading.Lock()  # A job's rows are read while its thread writes parts.
        self.parts: list[Part] = []
        self.rows = self.descriptions = self.errors = 0
        self.latest: deque[Row] = deque(maxlen=5)

    def add(self, sheet: str, order: int, entries: Sequence[Any]) -> None:
        target = self._sheets.get(sheet) or self._sheets.setdefault(sheet, _Sheet())
        target.entries += entries
        target.orders += [order] * len(entries)
        self.errors += len(entries) * (sheet == sheets.ERRORS)
        self._held += len(entries)

    def add_rows(self, sheet: str, order: int, rows: Sequence[Row]) -> None:
        self.add(sheet, order, rows)
        if sheet == sheets.DESCRIPTIONS:
            self.descriptions += len(rows)
        else:
            self.rows += len(rows)
        self.latest.extend(rows[-5:])
        if self._folder is not None:
            self._held_text += sum(_weight(row.values()) for row in rows)

    def spill(self, *, everything: bool = False) -> None:
        """With a folder, write out what is held once it is enough for a part."""
        due = everything or self._held >= _PART_ENTRIES or self._held_text >= _PART_CHARACTERS
        if self._folder is None or not due:
            return
        for name, sheet in list(self._sheets.items()):
            if sheet.entries:
                table = self._table(name)
                evidence = self._conversion.survey(table) if sheets.holds_rows(name) else {}
                part = self._folder.stage(name, table, evidence)
                with self._moving:
                    self.parts.append(part)
                    self._sheets[name] = _Sheet()
        self._held = self._held_text = 0

    def publish(self, folder: Folder, report: Report, each: Mapper = map) -> Saved:
        """Make everything collected the result in a folder."""
        self.spill(everything=True)
        parts = [part for part in self.parts if part.sheet != sheets.DESCRIPTIONS]
        if self.stands_in:
            described = (part for part in self.parts if part.sheet == sheets.DESCRIPTIONS)
            parts += [dataclasses.replace(part, sheet=sheets.ROWS) for part in described]
        if all(part.sheet != sheets.ROWS for part in parts):
            parts.append(folder.stage(sheets.ROWS, self._table(sheets.ROWS), {}))
        return folder.publish(parts, self._conversion, report, each)

    @property
    def stands_in(self) -> bool:
        """Whether the pages' descriptions are the result, as nothing else has given rows."""
        return bool(self.descriptions) and not self.rows

    def _table(self, name: str) -> pa.Table:
        import pyarrow as pa

        sheet = self._sheets.get(name, _Sheet())
        orders = sheet.orders[:]  # A job's thread may be adding. It adds the entries first.
        entries = sheet.entries[: len(orders)]
        if sheets.holds_rows(name):
            table = to_table(
                self._conversion.prepared(entries), () if entries else [*self._columns, "page_url"]
            )
        else:
            table = sheets.log_table(name, entries)
        return table.append_column(ORDER, pa.array(orders, pa.int64()))

    def read(self) -> Tables:
        """Return what has been collected so far, the parts already written included."""
        return Tables(self)

    def _whole(self, name: str) -> pa.Table:
        with self._moving:
            table = self._table(name)
            parts = [part for part in self.parts if part.sheet == name]
        if self._folder is not None and parts:
            table = self._folder.gather(parts, table)
        return in_order(table)


class Tables:
    """A ledger's sheets as finished tables, each built when first asked for."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._conversion = copy.copy(ledger._conversion)
        self._built: dict[str, pa.Table] = {}
        self._missed: list[pa.Table] = []
        self._doubts: list[str] = []
        names = dict.fromkeys([*ledger._sheets, *(part.sheet for part in ledger.parts)])
        self.names = [name for name in names if name.startswith(sheets.TABLE)]

    def read(self, name: str) -> pa.Table:
        import pyarrow as pa

        if name not in self._built:
            ledger = self._ledger
            stands_in = name == sheets.ROWS and ledger.stands_in
            table = ledger._whole(sheets.DESCRIPTIONS if stands_in else name)
            if sheets.holds_rows(name):
                table = self._converted(table)
            elif name == sheets.ERRORS:
                self._convert_all()
                table = pa.concat_tables([table, *self._missed])
            self._built[name] = table
        return self._built[name]

    def _converted(self, table: pa.Table) -> pa.Table:
        evidence = self._conversion.survey(table)
        self._doubts += self._conversion.doubts(evidence)
        converted, misses = self._conversion.convert(table, evidence)
        if misses:
            self._missed.append(sheets.missed(table, misses))
        return without_null_types(converted)

    def _convert_all(self) -> list[pa.Table]:
        return [self.read(name) for name in (sheets.ROWS, *self.names)]

    def review(self, report: Report) -> None:
        """Build the tables of rows, and add to a report what is wrong with their columns."""
        columns = {name for table in self._convert_all() for name in table.column_names}
        examples = [table["error"][0].as_py() for table in self._missed]
        misses = sum(map(len, self._missed))
        report.add_conversion(self._conversion.kinds, columns, self._doubts, misses, examples)


def _weight(values: Iterable[Any]) -> int:
    """Estimate the characters in some values."""
    return sum(
        len(value) if isinstance(value, str | bytes)
        else 50 * len(value) + _weight(value.values() if isinstance(value, dict) else value)
        if isinstance(value, list | dict) else 8
        for value in values
    )  # fmt: skip
