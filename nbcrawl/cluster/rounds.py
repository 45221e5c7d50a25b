"""The client's side: deal the hosts out, and pass links between shares until none are left.

A share has at most one task at a time, so a host's pace needs no coordination. Shares do not wait
for each other: one with new links goes again as soon as a worker's thread is free.
"""

import contextlib
import dataclasses
import heapq
import math
import pickle
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from http.cookiejar import Cookie
from typing import Any

from ..document.fields import Fields, PerMatch
from ..engine.control import Control
from ..engine.loop import TICK, start_leads
from ..engine.plan import Plan
from ..engine.snapshot import MAX_HOSTS, Observer, Snapshot
from ..engine.tally import Tally
from ..errors import InputError
from ..fetching.cache.reuse import HOUR
from ..fetching.credentials import Credentials, digest
from ..fingerprint import fingerprint
from ..results.folder import Folder
from . import share as worker_side
from .journal import Journal, Leads, Record, RoundId
from .share import Round, Shares
from .shipping import dumps

_SHARES_PER_THREAD = 4  # Enough that a huge host's share holds back few others.
_STARTS: RoundId = (-1, 0)
_SUMMED = ("rows", "pages", "cached", "failed", "blocked", "pending", "requests")


class Cluster:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._client = plan.settings.client
        self._identity = Credentials(plan.settings, plan.account).identity()
        self._pack(0.0)  # A callback that cannot be sent fails here, before anything is written.
        name = digest((_fingerprint(plan), self._identity))
        self.folder = Folder(plan.settings.out or "", name[:16])
        self._journal = Journal(self.folder, digest(("journal", name)))
        self._topic = f"nbcrawl-{uuid.uuid4().hex}"
        self._inboxes: dict[int, dict[RoundId, Leads]] = {}
        self._rounds: Counter[int] = Counter()
        self._running: dict[int, tuple[Any, int]] = {}  # By share: a future and its budget.
        self._live: dict[RoundId, Snapshot] = {}
        self._cookies: dict[int, list[Cookie]] = {}
        self._moved_to: set[str] = set()
        self._pages_left = plan.settings.max_pages or math.inf
        self._threads = 1

    def _pack(self, since: float) -> bytes:
        plan = self._plan
        sent = dataclasses.replace(
            plan,
            settings=dataclasses.replace(plan.settings, client=None),
            occasion=dataclasses.replace(plan.occasion, name="", since=since),
            identity=self._identity,
        )
        try:
            return dumps(sent)
        except Exception as error:
            raise InputError(
                f"The crawl cannot be sent to the workers: {error}. A callback, a variable that it "
                "uses, or a setting holds something that cannot be pickled"
            ) from error

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return list(
            self._client.gather([self._client.submit(function, i, pure=False) for i in items])
        )

    def run(self, tally: Tally, control: Control, observer: Observer | None) -> None:
        self._tally, self._control = tally, control
        self._count_threads()
        self._begin()
        self._client.subscribe_topic(self._topic, self._hear)
        began, next_tick, paused = time.monotonic(), 0.0, False
        try:
            while not control.is_stopped and (self._submit() or control.is_paused):
                control.serve(TICK)
                if paused != control.is_paused:
                    paused = control.is_paused
                    self._signal("pause" if paused else "")
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + TICK
                    self._count_threads()
                    if observer is not None:
                        observer(self._snapshot(time.monotonic() - began))
        finally:
            self._end()
        for inbox in self._inboxes.values() if not control.is_stopped else ():
            for url, lead in (item for leads in inbox.values() for item in leads):
                tally.skip(url, "max_pages")
                tally.log_hops(lead.hops)

    def _count_threads(self) -> None:
        self._threads = max(sum(self._client.nthreads().values()), 1)

    def _begin(self) -> None:
        """Take up an unfinished crawl's journal, or start a new one."""
        settings = self._plan.settings
        note = None if settings.resume is False else self._journal.read("crawl")
        is_recent = note and settings.max_age is None and time.time() - note["alive"] < HOUR
        if not (note and (is_recent or settings.resume)):
            self.folder.clear_work()
            note = {"shares": _SHARES_PER_THREAD * self._threads, "since": time.time()}
        self._note = note
        self._stay_alive()
        self._packed = self._pack(note["since"])
        for share, leads in (
            Shares(self._plan, note["shares"]).deal(start_leads(self._plan)).items()
        ):
            self._inboxes[share] = {_STARTS: leads}
        records = self._journal.records()
        for record in records:
            self._count(record)
        for record in records:
            for source in record.consumed:
                del self._inboxes[record.id[0]][source]

    def _stay_alive(self) -> None:
        self._note["alive"] = time.time()
        self._journal.write("crawl", self._note)

    def _submit(self) -> bool:
        """Give free threads the shares that have links waiting. Return whether any is at work."""
        if time.time() - self._note["alive"] > 60:
            self._stay_alive()
        waiting = [s for s, inbox in self._inboxes.items() if inbox and s not in self._running]
        waiting.sort(key=self._rounds.__getitem__)
        while waiting and self._pages_left and len(self._running) < self._threads:
            if self._control.is_paused:
                break
            limited = self._pages_left < math.inf
            budget = math.ceil(self._pages_left / len(waiting)) if limited else 0
            self._pages_left -= budget
            share = waiting.pop(0)
            inbox, self._inboxes[share] = self._inboxes[share], {}
            round = Round(
                (share, self._rounds[share]), self._note["shares"], self._packed,
                [item for source in sorted(inbox) for item in inbox[source]], list(inbox),
                budget or None, self._moved_to, self._cookies.get(share, []), self._journal,
                self._topic,
            )  # fmt: skip
            key = f"{self._topic}-{share}-{round.id[1]}"
            future = self._client.submit(worker_side.crawl_round, dumps(round), key=key)
            self._running[share] = future, budget
            future.add_done_callback(
                lambda _, s=share: self._control.inbox.put(partial(self._land, s))
            )
        return bool(self._running)

    def _land(self, share: int) -> None:
        future, budget = self._running.pop(share)
        record, self._cookies[share] = pickle.loads(future.result())
        self._pages_left += budget
        self._count(record)

    def _count(self, record: Record) -> None:
        tally, ledger = self._tally, self._tally.ledger
        share, number = record.id
        self._rounds[share] = max(self._rounds[share], number + 1)
        self._pages_left = max(self._pages_left - record.pages_used, 0)
        self._moved_to |= record.moved_to
        for target, leads in record.handed.items():
            self._inboxes.setdefault(target, {})[record.id] = leads
        ledger.parts += record.parts
        ledger.rows += record.rows
        ledger.descriptions += record.descriptions
        ledger.errors += record.errors
        tally.figures.add(record.figures)
        tally.latency += record.latency
        tally.succeeded |= record.succeeded
        tally.unproven = record.unproven | tally.unproven

    def _signal(self, value: str) -> None:
        self._client.run(worker_side.signal, self._topic, value, on_error="ignore")

    def _end(self) -> None:
        """Stop the workers, and take the rows that they have so far."""
        if self._running:
            self._signal("stop")
            deadline = time.monotonic() + 3
            for share, (future, _) in list(self._running.items()):
                with contextlib.suppress(Exception):  # The crawl is ending with a cause of its own.
                    future.result(max(deadline - time.monotonic(), 0.01))
                    self._land(share)
                future.cancel()
            self._stay_alive()
        self._client.unsubscribe_topic(self._topic)

    def _hear(self, event: tuple[float, bytes]) -> None:
        id, snapshot = pickle.loads(event[1])
        self._control.inbox.put(partial(self._live.__setitem__, id, snapshot))

    def _snapshot(self, seconds: float) -> Snapshot:
        heard = list(self._live.values())
        live = [s for (share, n), s in self._live.items() if n == self._rounds[share]]
        self._live = {id: s for id, s in self._live.items() if id[1] >= self._rounds[id[0]] - 1}
        stats = self._tally.stats(seconds)
        stats |= {name: stats[name] + sum(s.stats[name] for s in live) for name in _SUMMED}
        stats["pending"] += sum(
            len(ls) for inbox in self._inboxes.values() for ls in inbox.values()
        )
        hosts = heapq.nlargest(
            MAX_HOSTS, (h for s in live for h in s.hosts), key=lambda h: h.interest
        )
        return Snapshot(
            stats, self._tally.latency + sum(s.latency for s in live), tuple(hosts),
            sum(s.host_count for s in live), tuple(row for s in heard for row in s.rows)[-5:],
            tuple(failure for s in heard for failure in s.failures)[-4:], self._control.is_paused,
        )  # fmt: skip


def _fingerprint(plan: Plan) -> str:
    """Finished shares are skipped only if they would give the same rows again."""
    settings, callback = plan.settings, plan.callback
    code: Any = callback
    if isinstance(callback, Fields):
        specs = [(n, tuple(s) if isinstance(s, list) else s) for n, s in callback.specs.items()]
        code = callback.each, tuple(specs)
    elif isinstance(callback, PerMatch):
        code = callback.each, callback.callback
    scope = ("follow", "sitemaps", "aliases", "include", "exclude", "max_pages", "max_depth",
             "robots", "page_robots", "types", "locale", "links", "render", "wait_for")  # fmt: skip
    return fingerprint(
        code, settings.actions, settings.content_processor,
        repr([getattr(settings, name) for name in scope]),
        repr([(link.url, link.carry) for link in plan.starts]),
        *((r.hosts, repr(r.pattern.source), r.callback, r.table, r.render, r.wait_for, r.actions)
          for r in plan.routes.all),
        *((h.event, repr(h.pattern), h.function) for h in plan.events.handlers),
        *plan.events.overrides.values(),
    )  # fmt: skip
