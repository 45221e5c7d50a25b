"""CSV, Excel and WARC files. Each is written whole or not at all, and text stays text."""

import datetime as dt
import http
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from ..document.files import replacing
from ..errors import CrawlError, InputError, require
from ..values import Response
from ..version import __version__
from .columns import as_text

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_PLAIN_NUMBER = r"-(?:\d[\d.,]*%?)?"
_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT = 1_048_575, 16_384, 32_767


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that the user has set holds one of the columns."""
    return frame.reset_index() if any(frame.index.names) else frame


def to_csv(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        # Excel needs the BOM to read UTF-8.
        write_csv(with_index(frame), draft, encoding="utf-8-sig")


def write_csv(frame: pd.DataFrame, target: Path | BinaryIO, encoding: str) -> None:
    import pandas as pd

    def as_safe_text(column: pd.Series) -> pd.Series:
        if column.dtype == object:
            column = column.map(as_text, na_action="ignore").astype("str")
        if not pd.api.types.is_string_dtype(column):
            return column
        risky = column.str.contains(_FORMULA) & ~column.str.fullmatch(_PLAIN_NUMBER)
        return column.mask(risky, "'" + column)

    safe = pd.DataFrame({n: as_safe_text(frame.iloc[:, n]) for n in range(frame.shape[1])})
    header = list(as_safe_text(pd.Series(map(str, frame.columns), dtype="str")))
    # With CRLF as the line's end, a lone CR in a value is quoted too.
    safe.to_csv(target, index=False, header=header, encoding=encoding, lineterminator="\r\n")


def to_excel(frames: Sequence[tuple[str, pd.DataFrame]], path: Path) -> None:
    xlsxwriter = require("xlsxwriter", "export")
    with replacing(path) as draft, xlsxwriter.Workbook(draft, {"constant_memory": True}) as book:
        bold = book.add_format({"bold": True})
        styles = [book.add_format({"num_format": f}) for f in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")]
        taken: set[str] = set()
        for name, frame in frames:
            if len(frame) > _MAX_ROWS or frame.shape[1] > _MAX_COLUMNS:
                raise InputError(
                    f"{name} has more rows or columns than Excel holds: use to_parquet"
                )
            sheet = book.add_worksheet(_sheet_name(name, taken))
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, max(frame.shape[1] - 1, 0), 22)
            for place, title in enumerate(frame.columns):
                sheet.write_string(0, place, str(title), bold)
            cells = frame.astype(object).where(frame.notna(), None)
            for number, row in enumerate(cells.to_numpy().tolist(), 1):
                for place, value in enumerate(row):
                    if value is not None and _write_cell(sheet, number, place, value, styles):
                        raise InputError(
                            f"Row {number} of {name} has more than {_MAX_TEXT:,} characters in "
                            f"{frame.columns[place]!r}, which Excel would cut: use to_parquet"
                        )


def _sheet_name(name: str, taken: set[str]) -> str:
    base = re.sub(r"[\[\]:*?/\\']", "_", name)[:27] or "table"
    unique = next(
        n for n in (base, *(f"{base} {i}" for i in range(2, 999))) if n.lower() not in taken
    )
    taken.add(unique.lower())
    return unique


def _write_cell(sheet: Any, row: int, column: int, value: Any, styles: list[Any]) -> Any:
    """Write a value as what it is, or as text if Excel would change it. Truthy if it was cut."""
    match value:
        case bool():
            return sheet.write_boolean(row, column, value)
        case int() | Decimal() if len(str(value).strip("-")) <= 15:
            return sheet.write_number(row, column, value)
        case float() if math.isfinite(value):
            return sheet.write_number(row, column, value)
        case dt.datetime() if value.year > 1900:
            moment = value.astimezone(dt.UTC).replace(tzinfo=None) if value.tzinfo else value
            return sheet.write_datetime(row, column, moment, styles[moment.time() != dt.time()])
        case dt.date() if value.year > 1900:
            return sheet.write_datetime(row, column, value, styles[0])
    text = as_text(value) or ""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass it on as XML.
        return sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    return sheet.write_string(row, column, text)


def to_warc(responses: Iterable[Response | None], path: Path) -> None:
    warcio = require("warcio", "export")
    with replacing(path) as draft, draft.open("wb") as file:
        writer = warcio.WARCWriter(file, gzip=path.suffix == ".gz")
        info = {"software": f"nbcrawl/{__version__}", "format": "WARC File Format 1.0"}
        writer.write_record(writer.create_warcinfo_record(path.name, info))
        written = 0
        for response in responses:
            if response is not None and response.body is not None:
                _write_record(warcio, writer, response)
                written += 1
        if not written:
            raise CrawlError("to_warc writes pages from the cache, which has none of this crawl's")


def _write_record(warcio: Any, writer: Any, response: Response) -> None:
    # The body is stored decoded, so the headers must describe it as it is now.
    stated = response.headers | {"content-length": str(response.size)}
    stated.pop("transfer-encoding", None)
    if response.rendering:
        stated["content-type"] = "text/html; charset=utf-8"
    lines = [(name.title(), line) for name, value in stated.items() for line in value.split("\n")]
    phrase = http.HTTPStatus(response.status).phrase if response.status in http.HTTPStatus else ""
    headers = warcio.StatusAndHeaders(f"{response.status} {phrase}", lines, protocol="HTTP/1.1")
    date = dt.datetime.fromtimestamp(response.fetched_at, dt.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    with response.open() as body:
        record = writer.create_warc_record(
            response.url, "response", body, response.size,
            http_headers=headers, warc_headers_dict={"WARC-Date": date},
        )  # fmt: skip
        writer.write_record(record)
