"""The `nbcrawl` shell command."""

import dataclasses
import os
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import demo, options
from .api import crawl_result
from .document.files import replacing
from .errors import CrawlError, CrawlWarning, InputError, require
from .fetching.cache.upkeep import cache_info, clear_cache
from .results import exports
from .results.result import Result
from .starts.lists import parse_list
from .version import __version__

_EXAMPLE = "nbcrawl demo --each article.book --field 'title=h3 a@title' -o books.parquet"


def _parser() -> options.Parser:
    parser = options.Parser("nbcrawl", "Crawl a site into a file.", _EXAMPLE)
    parser.add_argument(
        "-o", "--output", metavar="FILE",
        help="a .parquet, .csv, .xlsx or .warc file, or a folder. Default: print CSV",
    )  # fmt: skip
    parser.add_argument("--cache-info", action="store_true", help="show the cache's size, and exit")
    parser.add_argument(
        "--clear-cache", action="store_true", help="delete the named hosts' pages, or all, and exit"
    )
    parser.add_argument("--version", action="version", version=f"nbcrawl {__version__}")
    return parser


def main(words: list[str] | None = None) -> int:
    """Return 0 if the rows were written, 1 if the crawl failed, and 2 for bad input."""
    try:
        parser = _parser()
        given = parser.read(sys.argv[1:] if words is None else words)
        if given.keys() & {"cache_info", "clear_cache"}:
            _upkeep(given)
        else:
            _crawl(parser, given)
    except KeyboardInterrupt:
        print("nbcrawl: interrupted. The same command continues the crawl.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 0
    except (CrawlError, OSError) as error:
        print(f"nbcrawl: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def _upkeep(given: dict[str, Any]) -> None:
    cache = given.get("cache", True)
    if "clear_cache" in given:
        deleted = sum(clear_cache(host, cache) for host in given.get("start") or [None])
        print(f"Pages deleted: {deleted:,}")
    print(cache_info(cache))


def _crawl(parser: options.Parser, given: dict[str, Any]) -> None:
    output = given.pop("output", None)
    write = _writer(output)
    if given.get("cache") is False and ".warc" in (output or "").lower():
        raise InputError("A WARC file is written from the cache, so it cannot go with --no-cache")
    if given.get("start") == ["demo"] and not given.keys() & {"each", "field", "follow"}:
        given = demo.BOOKS | given
    if given.get("start") == ["-"]:
        given["start"] = parse_list(sys.stdin.buffer.read(), "The standard input")
    asked = options.request(parser, given)
    with warnings.catch_warnings(record=True, action="always", category=CrawlWarning) as raised:
        result = crawl_result(asked.start, None, asked.each, asked.fields, asked.settings)
    if output or "out" not in asked.settings:
        write(result)
    report = dataclasses.replace(result.report, problems=[str(w.message) for w in raised])
    print(report.text().replace("nbcrawl.last() returns", "-o FOLDER saves"), file=sys.stderr)


def _writer(output: str | None) -> Callable[[Result], None]:
    """Choose how to write, so that a bad name fails before the crawl and not after it."""
    if output is None or output == "-":
        return lambda result: exports.write_csv(result.df, sys.stdout.buffer, "utf-8")
    path = Path(output).expanduser()
    existing = next(folder for folder in path.absolute().parents if folder.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write {output}: {existing} is not a writable folder")
    name = re.sub(r"(\.csv|\.warc)\.gz$", r"\1", path.name.lower())
    if path.is_dir() or output.endswith("/") or "." not in name:
        return lambda result: result.to_parquet(path)
    if name.endswith(".parquet"):
        return lambda result: _to_parquet_file(result, path)
    if name.endswith(".csv"):
        return lambda result: result.to_csv(path)
    if name.endswith((".xlsx", ".warc")):
        require("xlsxwriter", "export")
        return lambda result: (result.to_excel if name.endswith("x") else result.to_warc)(path)
    raise InputError(f"Cannot write {output}: use .parquet, .csv, .xlsx, .warc or a folder")


def _to_parquet_file(result: Result, path: Path) -> None:
    with replacing(path) as draft:
        result.df.to_parquet(draft)
