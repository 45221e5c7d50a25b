"""Parts of one table, written at different times, and the schema that holds them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .columns import EXACT_IN_FLOAT, definite, pool, text_array
from .conversion import Evidence
from .sheets import holds_rows

if TYPE_CHECKING:
    import pyarrow as pa

ORDER = "\0order"  # A column that no user's row can have.


@dataclass(frozen=True, slots=True)
class Part:
    sheet: str
    path: str
    schema: pa.Schema
    evidence: dict[str, Evidence]
    huge: frozenset[str]  # Columns with integers that a float would round.


def describe(sheet: str, path: str, table: pa.Table, evidence: dict[str, Evidence]) -> Part:
    import pyarrow as pa
    import pyarrow.compute as pc

    def is_huge(column: pa.ChunkedArray) -> bool:
        while pa.types.is_list(column.type):
            column = pc.list_flatten(column)
        if pa.types.is_struct(column.type):
            return any(map(is_huge, column.flatten()))
        if not (pa.types.is_integer(column.type) or pa.types.is_decimal(column.type)):
            return False
        return any(abs(end or 0) > EXACT_IN_FLOAT for end in pc.min_max(column).as_py().values())

    huge = frozenset(name for name in table.column_names if is_huge(table[name]))
    return Part(sheet, path, table.schema, evidence, huge)


def common_schema(parts: Sequence[Part]) -> pa.Schema:
    """Return every column of every part, each with a type that loses nothing."""
    import pyarrow as pa

    kinds: dict[str, dict[pa.DataType, None]] = {}
    huge: set[str] = set()
    last = "page_url" if all(holds_rows(part.sheet) for part in parts) else ""
    for part in parts:
        huge |= part.huge
        for field in part.schema:
            kinds.setdefault(field.name, {})[field.type] = None
    names = sorted(kinds, key=lambda name: (name == ORDER, name == last))
    found = {name: _common(kinds[name], huge=name in huge) for name in names}
    return pa.schema({n: pa.string() if k is None else definite(k) for n, k in found.items()})


def _common(kinds: Iterable[pa.DataType], *, huge: bool) -> pa.DataType | None:
    """Return the type that holds all of these, if there is one."""
    import pyarrow as pa

    ordered = [kind for kind in kinds if kind != pa.null()] or [pa.null()]
    kinds = set(ordered)
    if len(kinds) == 1:
        return ordered[0]
    if kinds == {pa.int64(), pa.float64()} and not huge:
        return pa.float64()
    if kinds in ({pa.date32(), pa.timestamp("us")}, {pa.int64(), pa.decimal128(38, 0)}):
        return max(kinds, key=lambda kind: kind.bit_width)
    if all(map(pa.types.is_decimal, kinds)):
        return pa.decimal256(76, max(kind.scale for kind in kinds))
    if all(map(pa.types.is_list, kinds)):
        inner = _common((kind.value_type for kind in ordered), huge=huge)
        return None if inner is None else pa.list_(inner)
    if all(map(pa.types.is_struct, kinds)) and len({frozenset(k.names) for k in kinds}) == 1:
        fields = {
            name: _common((kind.field(name).type for kind in ordered), huge=huge)
            for name in ordered[0].names
        }
        return None if any(kind is None for kind in fields.values()) else pa.struct(fields)
    return None


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    import pyarrow as pa

    def column(field: pa.Field) -> pa.Array:
        if field.name not in table.column_names:
            return pa.nulls(len(table), field.type)
        found = table[field.name]
        if field.type == pa.string() and found.type != field.type:
            return text_array(found)
        return found.cast(field.type)

    return pa.table([column(field) for field in schema], schema=schema)


def common_evidence(parts: Iterable[Part]) -> dict[str, Evidence]:
    merged: dict[str, Evidence] = {}
    for part in parts:
        for name, evidence in part.evidence.items():
            merged[name] = evidence | merged.get(name, {})
    return merged


def in_order(table: pa.Table) -> pa.Table:
    """Sort by the column of numbers, and drop it. Entries with one number keep their order."""
    import pyarrow.compute as pc

    orders, table = table[ORDER].to_numpy(), table.drop_columns([ORDER])
    if (orders[:-1] <= orders[1:]).all():
        return table
    return pc.take(table, orders.argsort(kind="stable"), memory_pool=pool())
