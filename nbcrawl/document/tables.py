"""HTML tables as frames of text, laid out as a browser lays them out."""

import re
from collections.abc import Container, Iterable
from itertools import groupby, pairwise, takewhile
from typing import TYPE_CHECKING

from turbohtml import Element

from ..errors import InputError
from .tree import text_of

if TYPE_CHECKING:
    import pandas as pd

type _Grid = list[list[Element | None]]

MAX_CELLS = 10_000_000
_SPAN = re.compile(r"\s*\+?0*(\d{1,9})")
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def frame(table: Element, *, keep_hidden: bool) -> pd.DataFrame:
    import pandas as pd

    hidden = {
        element
        for element in (() if keep_hidden else table.select("[hidden], [style*=none i]"))
        if element.attr("hidden") is not None or _NOT_DISPLAYED.search(element.attr("style") or "")
    }

    def text(cell: Element | None) -> str | None:
        return None if cell is None else text_of(cell, hidden)

    grid = _lay_out(table, hidden)
    titles = list(takewhile(_is_banner, grid))
    headed = _header_rows(grid[len(titles) :])
    if not headed and not all(map(_is_header, titles)):
        titles = []  # A wide first row of a table with no header is data.
    header, body = grid[len(titles) :][:headed], grid[len(titles) + headed :]
    names = _names([[text(row[n]) for row in header] for n in range(len(grid[0]) if grid else 0)])
    result = pd.DataFrame(
        {name: pd.array([text(row[n]) for row in body], "str") for n, name in enumerate(names)}
    )
    captions = [table.select_one(":scope > caption"), *(row[0] for row in titles)]
    if caption := " ".join(filter(None, map(text, captions))):
        result.attrs["caption"] = caption
    if rows := sum(element.tag == "tr" for element in hidden):
        result.attrs["hidden_rows"] = rows
    return result


def _children(parent: Element, *tags: str) -> list[Element]:
    return [node for node in parent.children if isinstance(node, Element) and node.tag in tags]


def _lay_out(table: Element, hidden: Container[Element]) -> _Grid:
    """Return a rectangle in which a cell stands in every place that it spans."""
    grid: _Grid = []
    starts: set[int] = set()
    filled = 0
    for group in (g for tag in ("thead", "tbody", "tfoot") for g in _children(table, tag)):
        rows = [row for row in _children(group, "tr") if row not in hidden and group not in hidden]
        lines: _Grid = [[] for _ in rows]
        for number, (row, line) in enumerate(zip(rows, lines, strict=True)):
            column = 0
            for cell in _children(row, "td", "th"):
                if cell in hidden:
                    continue
                while column < len(line) and line[column] is not None:
                    column += 1
                starts.add(column)
                width, height = cell.attr("colspan"), cell.attr("rowspan")
                if width is None and height is None and column == len(line):
                    line.append(cell)
                    continue
                across = min(_span(width) or 1, 1000)
                covered = lines[number : number + (_span(height) or len(lines))]
                filled += (column + across) * len(covered)
                _check(filled)
                for other in covered:
                    other.extend([None] * (column - len(other)))
                    other[column : column + across] = [cell] * across
        grid += [line for line in lines if line]
    # A column in which no cell begins has no width in a browser: `colspan="100%"` adds none.
    columns = sorted(starts)
    _check(len(columns) * len(grid))
    return [[line[n] if n < len(line) else None for n in columns] for line in grid]


def _check(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"A table spans more than {MAX_CELLS:,} cells")


def _span(value: str | None) -> int:
    match = _SPAN.match(value or "")
    return int(match[1]) if match else 1


def _is_banner(row: list[Element | None]) -> bool:
    return len(row) > 1 and all(cell is row[0] for cell in row)


def _header_rows(grid: _Grid) -> int:
    if declared := sum(1 for _ in takewhile(_is_in_thead, grid)):
        return declared
    count = sum(1 for _ in takewhile(_is_header, grid))
    # The header ends at a group's title. If every cell is a <th>, it ends where spans do.
    for number, (upper, lower) in enumerate(pairwise(grid[:count]), 1):
        if _is_banner(lower) or (len(set(upper)) == len(upper) and set(upper).isdisjoint(lower)):
            return number if count == len(grid) or _is_banner(lower) else count
    return count


def _is_in_thead(row: list[Element | None]) -> bool:
    return all(cell is None or cell.matches("thead > tr > *") for cell in row)


def _is_header(row: list[Element | None]) -> bool:
    """A corner among headings is often an empty <td>. After a lone heading, one is data."""
    cells = [cell for cell in row if cell is not None]
    named = [cell for cell in cells if cell.tag == "th" or cell.text.strip()]
    is_labelled_blank = len(named) == 1 < len(cells) and named[0] is cells[0]
    return _is_in_thead(row) or (
        bool(named)
        and not is_labelled_blank
        and all(cell.tag == "th" and cell.attr("scope") != "row" for cell in named)
    )


def _names(columns: Iterable[list[str | None]]) -> list[str]:
    """Join each column's header cells from the top down, and make the names distinct."""
    names: dict[str, None] = {}
    for number, parts in enumerate(columns):
        name = " ".join(part.replace("\n", " ") for part, _ in groupby(parts) if part)
        unique, repeat = name or str(number), 1
        while unique in names:
            repeat += 1
            unique = f"{name or number} {repeat}"
        names[unique] = None
    return list(names)
