"""Files of URLs: one a line, or a table as a spreadsheet saves it."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

from w3lib.encoding import html_to_unicode

from .. import urls
from ..errors import InputError
from ..values import Row

type _Line = tuple[int, list[str]]  # A line's number, and its cells.

_FULL = re.compile(r"\W{0,2}[a-z]{3,5}:/+\S", re.IGNORECASE)
_BARE = re.compile(
    r"(?:(?:[\w-]+\.)+[^\W\d_]{2,}(?::\d+)?|(?:[\d.]{7,}|localhost):\d+)(?:[/?#]\S*)?"
)
_SEVERAL = re.compile(r"[\s,;]https?://|[,;][^/]*\s")
_HEADINGS = ("url", "urls", "link", "links", "website", "address")
_MISSING = ("", "n/a", "#n/a", "na", "nan", "null", "none", "-")
_DELIMITERS = ",;\t|"


def read_list(path: Path) -> list[Row]:
    try:
        return parse_list(path.expanduser().read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None


def parse_list(data: bytes, name: str) -> list[Row]:
    """Return a row for each URL, with the table's other columns as text."""
    if data.startswith((b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{name} is not a text file. Save it as CSV")
    text = html_to_unicode(None, data)[1].rstrip("\x1a\0")
    lines = max((_lines(text, delimiter) for delimiter in _delimiters(text, name)), key=_fitness)
    first = next((n for n, (_, cells) in enumerate(lines) if any(map(_is_url, cells))), None)
    if first is None:
        raise InputError(f"{name} has no URLs")
    header, body = _header(lines, first)
    column = _url_column(header, body, name)
    rows, has_odd_quotes = [], text.count('"') % 2
    for number, cells in body:
        if has_odd_quotes and any("\n" in cell and "://" in cell for cell in cells):
            raise InputError(f"{name} has a quotation mark that is never closed")
        if cells == header:  # Files that were joined repeat it.
            continue
        named = {_title(header, n): cell or None for n, cell in enumerate(cells) if n != column}
        url = cells[column] if column < len(cells) else ""
        url = "" if url.lower() in _MISSING else url
        try:
            if "\n" in url or _SEVERAL.search(url.partition("?")[0]):
                raise InputError(f"{url!r} is more than a URL. Give the file a header with 'url'")
            if url:
                urls.start_url(url)
        except InputError as error:
            raise InputError(f"{name}, line {number}: {error}") from None
        rows.append(named | {"url": url})
    unused = {key for row in rows for key in row} - {k for row in rows for k, v in row.items() if v}
    return [
        {k: v for k, v in row.items() if k in (*header, "url") or k not in unused} for row in rows
    ]


def _delimiters(text: str, name: str) -> list[str]:
    """Return those to try. The empty one takes whole lines: a URL may hold any of the others."""
    lines = [line.strip() for line in text.splitlines()[:50] if line.strip()]
    has_heading = any(
        not _is_url(line) and re.search(r"[,;|]", line) and line[0] != "#" for line in lines
    )
    is_table = has_heading or name.lower().endswith((".csv", ".tsv")) or '"' in "".join(lines)
    is_one_column = lines and (lines[0].lower() in _HEADINGS or all(map(_is_one_url, lines)))
    if is_one_column and not any(line.startswith('"') for line in lines):
        is_table = False
    return [*_DELIMITERS] if is_table else ["", "\t"]


def _is_one_url(line: str) -> bool:
    """Whether a line's `;` and `|` belong to its URL, as in `/cart;jsessionid=1`."""
    first, *rest = line.split(";")
    has_parameters = all(re.fullmatch(r"\w+=[^\s,]*", part) for part in rest)
    return has_parameters and bool(re.fullmatch(r"https?://[^\s,|=]+(?:=[^\s,]*)?", first))


def _lines(text: str, delimiter: str) -> list[_Line]:
    source = io.StringIO(text, newline=None)
    if delimiter:
        reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
        try:
            found = [(reader.line_num, row) for row in reader]
        except csv.Error:
            return []
    else:
        found = [(n, [re.sub(r"\s+#.*", "", line)]) for n, line in enumerate(source, 1)]
    lines = [
        (number, [cell.strip().strip("\u200b\ufeff") for cell in cells]) for number, cells in found
    ]
    return [
        (number, cells)
        for number, cells in lines
        if any(cells) and not (re.match(r"#(?!N/A)|sep=", cells[0]) and not _is_numbered(cells))
    ]


def _is_numbered(cells: list[str]) -> bool:
    """Whether a line that begins with `#` is a table's row or header, and not a comment."""
    return len(cells) > 1 and (cells[0] == "#" or any(map(_is_url, cells[1:])))


def _fitness(lines: list[_Line]) -> tuple[int, bool, int]:
    """The right delimiter gives lines of one width, more than one cell wide, with whole URLs."""
    sample = [cells for _, cells in lines[:200]]
    width, alike = Counter(map(len, sample)).most_common(1)[0] if sample else (0, 0)
    named = any(cell.lower() in _HEADINGS for cells in sample[:20] for cell in cells)
    return (alike * 2 > len(sample) and width > 1) + 2 * named, alike == len(sample), alike


def _is_url(cell: str) -> bool:
    return bool(_FULL.match(cell) or _BARE.fullmatch(cell))


def _header(lines: list[_Line], first: int) -> tuple[list[str], list[_Line]]:
    """Return the header and the lines below it. Above it may stand a title."""
    for index, (_, cells) in enumerate(lines[: first + 1]):
        if any(cell.lower() in _HEADINGS for cell in cells) and (
            index < first or "url" in map(str.lower, cells)
        ):
            return cells, lines[index + 1 :]
    column = next(n for n, cell in enumerate(lines[first][1]) if _is_url(cell))
    for index in reversed(range(first)):  # Between them may be rows that have no URL.
        cells = lines[index][1]
        if len(cells) >= len(lines[first][1]) and cells[column].lower() not in _MISSING:
            return cells, lines[index + 1 :]
    return [], lines[first:]


def _url_column(header: list[str], body: list[_Line], name: str) -> int:
    titles = [cell.lower() for cell in header]
    if "url" in titles:
        return titles.index("url")
    for test in (_FULL.match, _is_url):
        counts = Counter(n for _, cells in body for n, cell in enumerate(cells) if test(cell))
        likely = [n for n, times in counts.items() if times * 2 > max(counts.values())]
        if len(likely) == 1:
            return likely[0]
        if likely:
            columns = " and ".join(repr(_title(header, n)) for n in likely)
            raise InputError(f"{name} has URLs in both {columns}. Name the one to crawl 'url'")
    raise InputError(f"{name} has no URLs")


def _title(header: list[str], index: int) -> str:
    title = header[index] if index < len(header) else ""
    return title if title and title not in header[:index] else f"{title or 'column'} {index + 1}"
