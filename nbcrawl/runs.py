"""One run of a plan, from its `start` event to its result."""

import dataclasses
import time
from collections.abc import Callable
from functools import partial

from . import progress
from .cell import current_cell
from .cluster.rounds import Cluster
from .document.page import Page
from .document.rendering import Screenshot
from .engine.callbacks import Caller
from .engine.control import Control
from .engine.events import Event, by_default
from .engine.loop import Engine, start_leads
from .engine.plan import Plan
from .engine.tally import Tally
from .errors import CrawlError, warn
from .fetching.browser.options import Rendering
from .fetching.cache.reuse import Occasion
from .fetching.cache.stores import read_one
from .fetching.credentials import Account
from .fingerprint import fingerprint
from .results import sheets
from .results.folder import Folder
from .results.ledger import Ledger
from .results.result import Result, Source
from .settings import Settings
from .values import Link, Response, Via

_latest: Run | None = None
_made_in_cell: dict[str, set[str]] = {}


def last() -> Result:
    """Return the result of the latest crawl, finished or not."""
    if _latest is None:
        raise CrawlError("There has been no crawl in this process yet")
    return _latest.result


def occasion(starts: list[Link], *, is_crawl: bool) -> Occasion:
    name, cell = fingerprint(is_crawl, *(link.url for link in starts)), current_cell()
    if cell not in _made_in_cell:
        _made_in_cell.clear()
    made = _made_in_cell.setdefault(cell, set())
    is_repeat = name in made
    if cell:
        made.add(name)
    return Occasion(name if is_crawl else "", cell, is_repeat)


class Run:
    def __init__(self, plan: Plan, *, wants_rows: bool = False) -> None:
        """Everything that can be checked before the first request is checked here."""
        self.plan = plan
        self._wants_rows = wants_rows
        settings = plan.settings
        self.control = Control()
        self.engine: Engine | None = None
        conversion = plan.conversion()
        self._cluster = None if settings.client is None else Cluster(plan)
        self._folder = self._cluster.folder if self._cluster else None
        if settings.out is not None:
            self._folder = self._folder or Folder(settings.out)
            self._folder.prepare()
        self.tally = Tally(Ledger(conversion, plan.columns, self._folder))
        self.tally.figures.skipped["blank"] = plan.blank_starts
        self._began = time.monotonic()
        self._result: Result | None = None

    def become_latest(self) -> None:
        global _latest
        _latest = self

    @property
    def result(self) -> Result:
        """The result or, while the crawl runs, what it has so far."""
        if self._result is not None:
            return self._result
        report = self.tally.report(time.monotonic() - self._began, complete=False, wants_rows=False)
        return Result(self.tally.ledger.read(), report, self._stored())

    def execute(self, display: progress.Display | None = None) -> Result:
        complete = False
        try:
            try:
                self._fire("start")
                with self.control.deferring_interrupts():
                    self._crawl(display)
            finally:
                self._fire("stop")
            if not self.control.is_stopped:
                if error := self.tally.fatal_error():
                    raise error
                complete = True
        finally:
            self._result = self._conclude(complete=complete)
            if display is not None:
                display.finish(self._result.report)
        return self._result

    def warn(self) -> None:
        if problems := self.result.report.problems:
            warn("\n".join(problems))

    def _crawl(self, display: progress.Display | None) -> None:
        observer = display.update if display else None
        if self._cluster is not None:
            self._cluster.run(self.tally, self.control, observer)
        else:
            camera = partial(_photograph, self.plan.settings, self.plan.account)
            self.engine = Engine(self.plan, self.tally, self.control, camera=camera)
            self.engine.run(start_leads(self.plan), observer)

    def _fire(self, name: str) -> None:
        event = Event(name, self.plan.starts[0].url)
        order = -1 if name == "start" else 2**61
        caller = Caller(self.control, self.tally, strict=self.plan.settings.strict)
        for handler in self.plan.events.for_url(name, event.url) or [by_default]:
            given = caller.call(handler, event.url, event)
            if not isinstance(given, list):
                self.tally.log_error(order, given)
            elif given:
                rows = [{"page_url": event.url} | row for row in given]
                self.tally.ledger.add_rows(sheets.ROWS, order, rows)

    def _conclude(self, *, complete: bool) -> Result:
        ledger, folder = self.tally.ledger, self._folder
        seconds = time.monotonic() - self._began
        report = self.tally.report(seconds, complete=complete, wants_rows=self._wants_rows)
        report.has_links = self.plan.settings.links
        tables = ledger.read()
        source: Source = tables
        if folder is None:
            if complete:
                tables.review(report)
        elif complete:
            source = ledger.publish(folder, report, self._cluster.map if self._cluster else map)
            folder.clear_work(everyones=True)
        elif not folder.holds_complete_result():  # Half a result must not replace a whole one.
            try:
                source = ledger.publish(folder, report)
            except OSError as error:
                report.problems.append(f"Cannot write to {folder.location}: {error}")
        return Result(source, report, self._stored())

    def _stored(self) -> Callable[[str], Response | None]:
        cache, keys = self.plan.settings.cache, self.tally.keys
        return lambda url: read_one(cache, url + keys.get(url, ""))


def one_page(settings: Settings, account: Account, url: str) -> Page:
    pages: list[Page] = []
    starts = [Link(url, Via.START)]
    plan = Plan(
        alone(settings), starts, account, occasion=occasion(starts, is_crawl=False), is_crawl=False
    )
    plan.callback = lambda page, S: pages.append(page)
    Run(plan).execute()
    return pages[0]


def alone(settings: Settings) -> Settings:
    """Keep how pages are fetched, and drop what is done with them."""
    return dataclasses.replace(
        settings, follow=False, sitemaps=False, include=(), exclude=(), max_pages=None,
        max_depth=None, page_robots=False, types=None, links=False, out=None, client=None,
        strict=True,
    )  # fmt: skip


def _photograph(settings: Settings, account: Account, url: str, how: Rendering) -> Screenshot:
    """Render a page again, this time with its images."""
    wanted = dataclasses.replace(
        settings, wait_for=how.wait_for, actions=how.actions, screenshot=True
    )
    return one_page(wanted, account, url).screenshot
