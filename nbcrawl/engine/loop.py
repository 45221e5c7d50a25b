"""The crawl's loop. Its thread owns all state; a worker makes one request and returns a value."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..results import sheets
from ..results.columns import warm_up
from ..results.sheets import PageEntry
from ..values import Outcome, Via
from . import snapshot
from .callbacks import Caller
from .control import Control
from .events import Event, by_default
from .frontier import Frontier
from .handling import Camera, Handling
from .memory import Memory
from .plan import Plan
from .snapshot import Observer, Snapshot
from .supply import Supply
from .tally import Tally
from .visit import Lead, Role

TICK = 0.25


def start_leads(plan: Plan) -> list[tuple[str, Lead]]:
    plain = Lead(Via.START)
    # A column of the user's own keeps its values beside an extracted one of the same name.
    renamed = {name: f"{name}_start" for name in plan.columns}

    def lead(carry: Mapping[str, Any]) -> Lead:
        return Lead(Via.START, carry={renamed.get(k, k): v for k, v in carry.items()})

    return [(start.url, lead(start.carry) if start.carry else plain) for start in plan.starts]


class Engine:
    def __init__(
        self, plan: Plan, tally: Tally, control: Control, *, memory: Memory | None = None,
        budget: int | None = None, owns: Callable[[str], bool] | None = None,
        camera: Camera | None = None,
    ) -> None:  # fmt: skip
        """`memory`, `budget` and `owns` are for one share of a crawl on a cluster."""
        self._is_alone = memory is None
        memory = memory or Memory()
        self._plan, self._tally, self._control = plan, tally, control
        self.frontier = Frontier(plan, tally, memory.seen, budget or plan.settings.max_pages, owns)
        self.supply = Supply(
            plan, self.frontier, tally, memory, control.inbox, self._configure_browser
        )
        caller = Caller(control, tally, strict=plan.settings.strict)
        self._handling = Handling(plan, self.frontier, self.supply, tally, caller, camera)

    def run(self, leads: Iterable[tuple[str, Lead]], observer: Observer | None) -> None:
        stopped = True
        try:
            for url, lead in leads:
                self.frontier.admit(url, lead)
            self._step(time.monotonic())
            if self._plan.is_crawl and self.supply.scheduler.active:
                warm_up()  # pandas is slow to import. Do that while the first request is out.
            self._loop(observer)
        except Exception, SystemExit:
            stopped = False
            raise
        finally:
            self._close(stopped=stopped)

    def _loop(self, observer: Observer | None) -> None:
        frontier, control = self.frontier, self._control
        began = next_tick = wake = time.monotonic()
        while frontier.open and not control.is_stopped:
            control.serve(min(wake, next_tick) - time.monotonic())  # Decide on each arrival.
            now = time.monotonic()
            if now >= next_tick:
                next_tick = now + TICK
                if observer is not None:
                    observer(self._snapshot(now - began, now))
            wake = math.inf if control.is_paused or control.is_stopped else self._step(now)

    def _step(self, now: float) -> float:
        """Start what may start, and handle one page. Return when there is more to do."""
        frontier, supply = self.frontier, self.supply
        visit = frontier.next_ready()
        if not (visit and supply.shelf.is_full):
            # Stored pages are read in runs and then handled in runs. Taking turns page by page is
            # a tenth slower, as each half pushes the other out of the processor's caches.
            if not (visit and visit.is_stored):
                supply.take_in()  # robots.txt, then the cache.
            supply.dispatch(time.monotonic())
        if visit := visit or frontier.next_ready():
            self._handling.handle(visit)
            self._tally.ledger.spill()
            return now
        return now if frontier.intake else supply.next_time()

    def _snapshot(self, seconds: float, now: float) -> Snapshot:
        hosts, paused = self.supply.scheduler.hosts.values(), self._control.is_paused
        return snapshot.take(self._tally, hosts, self.frontier.open, seconds, now, paused=paused)

    def _close(self, *, stopped: bool) -> None:
        frontier, tally = self.frontier, self._tally
        self.supply.close(finished=not frontier.open, stopped=stopped)
        tally.figures.oldest_cached = self.supply.cache.oldest
        if self.supply.cache.problem:
            tally.figures.examples["cache"] = self.supply.cache.problem
        if self._is_alone:  # On a cluster, another round may have places for them.
            for visit in frontier.reserve:
                if visit.lead.role is Role.PAGE:
                    tally.skip(visit.url, "max_pages")
            frontier.seen.pages.clear()  # The largest thing in memory, and the frame needs room.
        for visit in frontier.unfinished():
            lead = visit.lead
            tally.log_hops(hop for hop in lead.hops if hop.url != visit.url)
            if lead.role is Role.PAGE and not visit.is_repeat:
                entry = PageEntry(
                    visit.url, Outcome.PENDING.value, None, None, lead.depth, lead.referrer
                )
                tally.ledger.add(sheets.PAGES, visit.order, (entry,))
                tally.figures.outcomes[Outcome.PENDING] += 1
        if not frontier.open:
            self._handling.checkup.conclude()

    def _configure_browser(self, browser: Any) -> None:
        """Runs on the browser's thread. An exception here ends the crawl."""
        event = Event("browser_init", self._plan.starts[0].url, browser=browser)
        for handler in self._plan.events.for_url(event.name, event.url) or [by_default]:
            handler(event)
