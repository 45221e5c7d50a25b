"""`types=`: text to numbers and dates, with each column read by one convention.

A column is first surveyed for values that can be read only one way, then converted. The two steps
are apart so that a result in many parts is settled by all of them.
"""

import datetime as dt
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..errors import InputError, unknown
from ..values import Row
from . import dates, numbers
from .columns import text_array
from .numbers import Readings

if TYPE_CHECKING:
    import pyarrow as pa

# What a column has shown, each with a value that showed it: "first" and "second" for the two
# conventions, "ambiguous", and "zoned" for a time with an offset.
type Evidence = dict[str, str]

_KINDS: dict[Any, str] = {
    float: "float", int: "int", bool: "bool", str: "str", dt.date: "date", dt.datetime: "datetime",
}  # fmt: skip
_KINDS |= {name: name for name in _KINDS.values()}
_NOUNS = {"float": "a number", "int": "a whole number", "bool": "yes or no", "date": "a date",
          "datetime": "a date and time"}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Miss:
    """A value that did not convert."""

    row: int
    column: str
    text: str
    reason: str


class Conversion:
    def __init__(self, types: Mapping[str, Any] | None, locale: str | None) -> None:
        self.kinds: dict[str, str] = {}
        for name, kind in (types or {}).items():
            if not isinstance(kind, str | type) or kind not in _KINDS:
                raise InputError(f"types[{name!r}]: {unknown('type', kind, set(_KINDS.values()))}")
            self.kinds[name] = _KINDS[kind]
        self._locale = locale and _checked(locale)
        self._surveyed: dict[str, dict[str, Readings]] = {}

    def prepared(self, rows: list[Row]) -> list[Row]:
        """Keep floats from being read again as a page's text, where their column also has text."""
        for name, kind in self.kinds.items():
            if kind in ("float", "int") and any(isinstance(row.get(name), float) for row in rows):
                rows = [r | {name: numbers.spelled(r[name])} if name in r else r for r in rows]
        return rows

    def survey(self, table: pa.Table) -> dict[str, Evidence]:
        self._surveyed = {}
        evidence = {}
        for name in self.kinds.keys() & set(table.column_names):
            readings = self._surveyed[name] = self._readings(name, table[name])
            evidence[name] = _evidence(readings)
        return evidence

    def doubts(self, evidence: Mapping[str, Evidence]) -> list[str]:
        """Name each column that stays text because nothing settles how to read it."""
        return [
            f"The column {name!r} is left as text: {self._doubt(name, found['ambiguous'])}."
            for name, found in evidence.items()
            if self._is_unsettled(name, found)
        ]

    def convert(
        self, table: pa.Table, evidence: Mapping[str, Evidence]
    ) -> tuple[pa.Table, list[Miss]]:
        misses: list[Miss] = []
        for index, name in enumerate(table.column_names):
            if name in self.kinds:
                column = self._column(
                    name, table[name].combine_chunks(), evidence.get(name, {}), misses
                )
                table = table.set_column(index, name, column)
        self._surveyed = {}
        return table, sorted(misses, key=lambda miss: miss.row)

    def _reader(self, kind: str) -> Callable[[str], Readings]:
        if kind in ("date", "datetime"):
            return functools.partial(dates.read_date, locale=self._locale, keep_time=kind != "date")
        return {"float": numbers.read_float, "int": numbers.read_int}.get(kind, numbers.read_bool)

    def _readings(self, name: str, column: pa.Array | pa.ChunkedArray) -> dict[str, Readings]:
        import pyarrow as pa
        import pyarrow.compute as pc

        if pa.types.is_list(column.type):
            return self._readings(name, pc.list_flatten(column))
        kind, known = self.kinds[name], self._surveyed.get(name, {})
        if kind == "str":
            return {}
        read = self._reader(kind)
        if pa.types.is_string(column.type):
            texts = (text for text in column.unique().to_pylist() if text and not text.isspace())
            return {text: known.get(text) or read(text) for text in texts}
        # Values that are numbers or dates already are spelled by Python, which leaves no doubt.
        spelled = {t: read(t).first for t in text_array(column).unique().to_pylist() if t}
        return {text: Readings(value, value) for text, value in spelled.items()}

    def _convention(self, name: str, evidence: Evidence) -> str | None:
        if self._locale and self.kinds[name] in ("float", "int"):
            from babel.numbers import get_decimal_symbol

            return "second" if get_decimal_symbol(self._locale) == "," else "first"
        if self._locale and (given := dates.convention(self._locale)):
            return given
        shown = [side for side in ("first", "second") if side in evidence]
        return shown[0] if len(shown) == 1 else None

    def _is_unsettled(self, name: str, evidence: Evidence) -> bool:
        return "ambiguous" in evidence and self._convention(name, evidence) is None

    def _doubt(self, name: str, text: str) -> str:
        if self.kinds[name] in ("float", "int"):
            return (
                f'{text!r} is ambiguous. Give locale="en" for a decimal point, or "de" for a comma'
            )
        return (
            f'{text!r} is ambiguous. Give locale="en_GB" for day first, or "en_US" for month first'
        )

    def _column(
        self, name: str, column: pa.Array, evidence: Evidence, misses: list[Miss]
    ) -> pa.Array:
        import pyarrow as pa
        import pyarrow.compute as pc

        if pa.types.is_list(column.type):
            inner: list[Miss] = []
            items = self._column(name, column.flatten(), evidence, inner)
            rows = pc.list_parent_indices(column).to_pylist()
            misses += [Miss(rows[miss.row], name, miss.text, miss.reason) for miss in inner]
            return pa.ListArray.from_arrays(column.offsets, items, mask=column.is_null())
        kind = self.kinds[name]
        texts = column if pa.types.is_string(column.type) else text_array(column)
        if kind == "str":
            return texts
        values, reasons = self._values(name, self._readings(name, column), evidence)
        spelled = texts.to_pylist()
        if reasons:
            misses += [Miss(n, name, t, reasons[t]) for n, t in enumerate(spelled) if t in reasons]
        if self._is_unsettled(name, evidence):
            return texts
        moment = pa.timestamp("us", "UTC" if "zoned" in evidence else None)
        target = {"float": pa.float64(), "int": pa.int64(), "bool": pa.bool_()}.get(kind, moment)
        return pa.array([values.get(text) for text in spelled], target)

    def _values(
        self, name: str, readings: Mapping[str, Readings], evidence: Evidence
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Return what each text means, and why some mean nothing."""
        side = self._convention(name, evidence)
        values, reasons = {}, {}
        for text, reading in readings.items():
            if side is not None:
                value = getattr(reading, side)
            elif _is_ambiguous(reading):
                reasons[text] = self._doubt(name, text)
                continue
            else:
                value = next((v for v in (reading.likely, *reading) if v is not None), None)
            if value is None:
                where = f" in the locale {self._locale}" if self._locale else ""
                reasons[text] = f"{text!r} is not {_NOUNS[self.kinds[name]]}{where}"
            elif "zoned" in evidence and value.tzinfo is None:
                reasons[text] = f"{text!r} has no time zone, unlike {evidence['zoned']!r}"
            else:
                values[text] = value
        return values, reasons


def _is_ambiguous(reading: Readings) -> bool:
    first, second, likely = reading
    return first is not None and second is not None and first != second and likely is None


def _evidence(readings: Mapping[str, Readings]) -> Evidence:
    evidence: Evidence = {}
    for text, reading in readings.items():
        first, second, likely = reading
        if likely is not None:
            evidence.setdefault("first" if likely == first else "second", text)
        elif (first is None) != (second is None):
            evidence.setdefault("first" if second is None else "second", text)
        elif _is_ambiguous(reading):
            evidence.setdefault("ambiguous", text)
        if getattr(first or second, "tzinfo", None):
            evidence.setdefault("zoned", text)
    return evidence


def _checked(locale: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(locale.replace("-", "_")))
    except ValueError, UnknownLocaleError:
        raise InputError(f"locale={locale!r} is not a locale. Write it like en_GB or de") from None
