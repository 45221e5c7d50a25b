"""Everything that a crawl produced."""

from __future__ import annotations  # Shift-Tab help would evaluate names that are not imported.

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from .. import markup, urls
from ..document.page import Page
from ..errors import CrawlError, unknown
from ..values import Response
from . import audit, exports, sheets
from .columns import to_frame
from .conversion import Conversion
from .folder import Folder, Saved
from .parts import ORDER
from .report import Report

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

type _Path = str | os.PathLike[str]


class Source(Protocol):
    names: list[str]

    def read(self, name: str) -> pa.Table: ...


class Result:
    """A crawl's rows (`df`), the fate of every URL (`pages`) and what went wrong (`errors`)."""

    def __init__(
        self, source: Source, report: Report, stored: Callable[[str], Response | None]
    ) -> None:
        self.source = source
        self.report = report
        self._stored = stored

    @property
    def stats(self) -> dict[str, Any]:
        return self.report.stats

    @property
    def complete(self) -> bool:
        """False if the crawl was interrupted, stopped or ended by an error."""
        return self.report.complete

    @cached_property
    def df(self) -> pd.DataFrame:
        return self._labelled(self.source.read(sheets.ROWS))

    def empty_frame(self) -> pd.DataFrame:
        """Return the columns of `df` without loading its rows from their folder."""
        assert isinstance(self.source, Saved)
        return self._labelled(self.source.columns())

    def _labelled(self, rows: pa.Table) -> pd.DataFrame:
        frame = to_frame(rows)
        frame.attrs["nbcrawl"] = {"stats": self.stats, "complete": self.complete}
        return frame

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The rows of routes that have `table=`, by that name."""
        names = self.source.names
        return {n.removeprefix(sheets.TABLE): to_frame(self.source.read(n)) for n in names}

    @cached_property
    def pages(self) -> pd.DataFrame:
        """One row for each URL that the crawl took on, with its outcome."""
        return to_frame(self.source.read(sheets.PAGES))

    @cached_property
    def errors(self) -> pd.DataFrame:
        """Exceptions in callbacks, values that did not convert, and the like."""
        return to_frame(self.source.read(sheets.ERRORS))

    @cached_property
    def links(self) -> pd.DataFrame:
        """The link graph, if the crawl had `links=True`."""
        return to_frame(self.source.read(sheets.LINKS))

    def page(self, url: str) -> Page:
        """Reopen a page from the cache, with no request."""
        address = urls.start_url(url)[0]
        for _ in range(20):
            response = self._stored(address)
            if response is None or response.body is None:
                break
            if response.status // 100 != 3 or "location" not in response.headers:
                return Page(response)
            address = urls.address(response.headers["location"], address)
        raise CrawlError(
            f"{address} is not in the cache: it was not read, or the crawl had cache=False. "
            "fetch(url) gets it again"
        )

    def broken_links(self) -> pd.DataFrame:
        """Return each link that led to an error, with its page and its text."""
        if not self.report.has_links:
            raise CrawlError("broken_links() needs the link graph: crawl with links=True")
        return audit.broken_links(self.links, self.pages)

    def diff(self, older: Result | pd.DataFrame, key: str | Sequence[str]) -> pd.DataFrame:
        """Return the rows that were added, removed or changed since an older result."""
        return audit.diff(self.df, older.df if isinstance(older, Result) else older, key)

    def to_parquet(self, folder: _Path) -> None:
        """Write every table into a folder, which `nbcrawl.load` and `pandas.read_parquet` read."""
        import pyarrow as pa

        target = Folder(folder)
        target.prepare()
        try:
            parts = []
            for name in (
                sheets.ROWS,
                sheets.PAGES,
                sheets.ERRORS,
                sheets.LINKS,
                *self.source.names,
            ):
                table = self._current(name)
                numbered = table.append_column(ORDER, pa.arange(0, len(table)))
                parts.append(target.stage(name, numbered, {}))
            target.publish(parts, Conversion(None, None), self.report)
        finally:
            target.clear_work()

    def _current(self, sheet: str) -> pa.Table:
        """Return a table as the user sees it now: they may have edited its frame."""
        import pyarrow as pa

        frames = {sheets.TABLE + name: f for name, f in vars(self).get("tables", {}).items()}
        frame = vars(self).get("df") if sheet == sheets.ROWS else frames.get(sheet)
        if frame is None:
            return self.source.read(sheet)
        return pa.Table.from_pandas(
            exports.with_index(frame), preserve_index=False
        ).replace_schema_metadata()

    def to_csv(self, path: _Path, table: str | None = None) -> None:
        """Write the rows, or one of `tables`. Text that would be a formula gets a leading `'`."""
        if table is not None and table not in self.tables:
            raise unknown("table", table, self.tables)
        exports.to_csv(self.df if table is None else self.tables[table], Path(path).expanduser())

    def to_excel(self, path: _Path) -> None:
        """Write a workbook with the rows, the tables, the pages and the errors."""
        frames = [
            ("rows", self.df),
            *self.tables.items(),
            ("pages", self.pages),
            ("errors", self.errors),
        ]
        exports.to_excel(
            [(name, exports.with_index(frame)) for name, frame in frames], Path(path).expanduser()
        )

    def to_warc(self, path: _Path) -> None:
        """Write the crawl's responses from the cache as a web archive."""
        answered = self.pages.loc[self.pages["status"].notna(), "url"].unique()
        exports.to_warc(map(self._stored, answered), Path(path).expanduser())

    def __repr__(self) -> str:
        return self.report.text()

    def _repr_html_(self) -> str:
        shown = []
        if self.stats["rows"] <= 1_000_000:
            for name, frame in {"df": self.df, **self.tables}.items():
                if len(frame):
                    head = frame.iloc[:5, :8]
                    shown += [
                        markup.label(f"{name} · {markup.count(len(frame), 'row')}"),
                        markup.grid(list(map(str, head.columns)), head.itertuples(index=False)),
                    ]
        return self.report.html(*shown)
