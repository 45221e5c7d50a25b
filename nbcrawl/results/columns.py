"""Python values as Arrow columns that survive parquet, and those as pandas columns.

A column whose values share a type gets that type. Any other becomes text, with lists and dicts
as JSON, so that no value is rounded or dropped.
"""

import datetime as dt
import enum
import functools
import json
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..values import Row

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

EXACT_IN_FLOAT = 2**53
_NONE = type(None)
_PLAIN = frozenset({_NONE, bool, int, float, str, bytes, list, dict, Decimal, dt.date, dt.time,
                    dt.datetime, dt.timedelta})  # fmt: skip


class _Mixed(Exception):
    """The values have no one type that holds them all."""


def pool() -> pa.MemoryPool:
    """Return where to put rows. Arrow's own choice takes huge pages, which are slow to clear."""
    import pyarrow as pa

    return pa.system_memory_pool()


def to_table(rows: Sequence[Row], first: Sequence[str] = ()) -> pa.Table:
    """Make a table of every key of every row, with `first` first and `page_url` last."""
    import pyarrow as pa

    names = dict.fromkeys(chain(first, chain.from_iterable(dict.fromkeys(map(tuple, rows)))))
    ordered = sorted(names, key=lambda name: name == "page_url")
    columns: dict[str, pa.Array] = {}
    for name in ordered:
        title = as_text(name) or ""
        while title in columns:  # As when the keys 1 and "1" are both used.
            title += "_"
        columns[title] = to_array([row.get(name) for row in rows])
    return pa.table(columns)


def to_array(values: list[Any]) -> pa.Array:
    import pyarrow as pa

    try:
        return _typed(values, nested=False)
    except _Mixed, RecursionError, ValueError, OverflowError, pa.ArrowException:
        return pa.array([as_text(_plain(value)) for value in values], pa.string())


def _typed(values: list[Any], *, nested: bool) -> pa.Array:
    import pyarrow as pa

    kinds = set(map(type, values))
    if not kinds <= _PLAIN or (float in kinds and not kinds <= {float, _NONE}):
        values = list(map(_plain, values))
        kinds = set(map(type, values))
    has_gaps = _NONE in kinds
    kinds.discard(_NONE)
    if kinds == {str}:
        return pa.array(values, pa.string(), memory_pool=pool())
    if int in kinds and kinds <= {int, float}:
        return _numbers(values, floats=float in kinds, strict=nested and has_gaps)
    if kinds == {list}:
        return _lists(values)
    if kinds == {dict}:
        return _structs(values)
    if dt.datetime in kinds and kinds <= {dt.date, dt.datetime}:
        return _moments(values)
    if (len(kinds) > 1 and kinds != {int, Decimal}) or not kinds <= _PLAIN:
        raise _Mixed
    return pa.array(values, from_pandas=kinds == {float})


def _numbers(values: list[Any], *, floats: bool, strict: bool) -> pa.Array:
    """`strict` is for integers beside gaps in a list, which pandas reads back as floats."""
    import pyarrow as pa

    if floats or strict:
        if any(type(value) is int and abs(value) > EXACT_IN_FLOAT for value in values):
            raise _Mixed
        return pa.array(values, pa.float64() if floats else pa.int64())
    try:
        return pa.array(values, pa.int64())
    except OverflowError:
        return pa.array(values, pa.decimal128(38, 0))


def _lists(values: list[Any]) -> pa.Array:
    import pyarrow as pa
    import pyarrow.compute as pc

    items = _typed(list(chain.from_iterable(filter(None, values))), nested=True)
    lengths = pa.array([0, *(len(value or ()) for value in values)], pa.int32())
    gaps = pa.array([value is None for value in values], pa.bool_())
    return pa.ListArray.from_arrays(pc.cumulative_sum_checked(lengths), items, mask=gaps)


def _structs(values: list[Any]) -> pa.Array:
    """Only dicts with the same keys: parquet would give each the keys of all the others."""
    import pyarrow as pa

    keys = next(value for value in values if value is not None).keys()
    alike = all(value is None or value.keys() == keys for value in values)
    if not (keys and alike and all(type(key) is str for key in keys)):
        raise _Mixed
    fields = [_typed([value and value[key] for value in values], nested=True) for key in keys]
    gaps = pa.array([value is None for value in values], pa.bool_())
    return pa.StructArray.from_arrays(fields, list(keys), mask=gaps)


def _moments(values: list[Any]) -> pa.Array:
    import pyarrow as pa

    moments = [dt.datetime.combine(v, dt.time()) if type(v) is dt.date else v for v in values]
    aware = {moment.tzinfo is not None for moment in moments if moment is not None}
    if len(aware) > 1:
        raise _Mixed
    return pa.array(moments, pa.timestamp("us", "UTC" if True in aware else None))


def _plain(value: Any) -> Any:
    """Turn values such as NumPy's and pandas' into built-in ones, and NaN into None."""
    if type(value) in _PLAIN:
        return None if type(value) is float and math.isnan(value) else value
    import numpy as np
    import pandas as pd

    if value is pd.NA or value is pd.NaT:
        return None
    match value:
        case enum.Enum():
            return _plain(value.value)
        case np.datetime64() | pd.Timestamp():
            return None if pd.isna(value) else pd.Timestamp(value).to_pydatetime(warn=False)
        case pd.Timedelta():
            return value.to_pytimedelta()
        case np.generic() | np.ndarray() | pd.Series() | pd.Index():
            return _plain(value.tolist())
        case str():
            return "".join(value)
        case Mapping():
            return dict(value)
        case set() | frozenset():
            return sorted(value, key=str)
        case list() | tuple() | range():
            return list(value)
    return value


def as_text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, list | dict):
        try:
            text = json.dumps(value, ensure_ascii=False, default=_jsonable)
        except TypeError, ValueError, RecursionError:
            text = repr(value)
    else:
        text = value.isoformat() if isinstance(value, dt.date) else str(value)
    # Half a surrogate pair is no character, and UTF-8 cannot hold it.
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def _jsonable(value: Any) -> Any:
    plain = _plain(value)
    return as_text(value) if plain is value else plain


def text_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    import pyarrow as pa

    return pa.array([as_text(value) for value in column.to_pylist()], pa.string())


def without_null_types(table: pa.Table) -> pa.Table:
    import pyarrow as pa

    return table.cast(pa.schema({field.name: definite(field.type) for field in table.schema}))


def definite(kind: pa.DataType) -> pa.DataType:
    """Make whatever has no values at all text, as selectors give it. This holds at every depth,
    since Arrow breaks a list of nulls that it casts to one."""
    import pyarrow as pa

    if pa.types.is_list(kind):
        return pa.list_(definite(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct({field.name: definite(field.type) for field in kind})
    return pa.string() if kind == pa.null() else kind


def to_frame(table: pa.Table) -> pd.DataFrame:
    import pandas as pd

    columns = {name: _series(table[name]) for name in table.column_names}
    return pd.DataFrame(columns, copy=False)


@functools.cache
def warm_up() -> None:
    """Import and set up what the first frame of a process needs."""
    to_frame(without_null_types(to_table([{"text": "", "list": [""]}])))


def _series(column: pa.ChunkedArray) -> pd.Series:
    import pandas as pd
    import pyarrow as pa

    if pa.types.is_nested(column.type):
        return pd.Series(column.to_pylist(), dtype=object)
    if column.type in (pa.string(), pa.large_string()):
        return pd.Series(column, dtype="str")
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    series: pd.Series = column.to_pandas(types_mapper=nullable.get if column.null_count else None)
    return series.copy()  # Arrow's own memory is read-only.
