"""One round of one share: the ordinary engine, run inside a Dask task."""

import dataclasses
import pickle
import time
import zlib
from dataclasses import dataclass, field
from http.cookiejar import Cookie
from typing import Any

from .. import urls
from ..engine.control import Control
from ..engine.loop import Engine
from ..engine.memory import Memory
from ..engine.plan import Plan
from ..engine.snapshot import Snapshot
from ..engine.tally import Tally
from ..engine.throttle import Pace
from ..engine.visit import Lead, Trail
from ..errors import CrawlError
from ..results.ledger import Ledger
from .journal import Journal, Leads, Record, RoundId, entry
from .shipping import dumps

_TRAIL_KEPT = 50
_signals: dict[str, str] = {}  # By crawl: "pause" or "stop".


def signal(topic: str, value: str) -> None:
    """Runs on every worker when the user pauses, resumes or stops."""
    _signals[topic] = value


class Shares:
    """Start hosts are dealt out in turn, and any other host goes by its name."""

    def __init__(self, plan: Plan, count: int) -> None:
        hosts = dict.fromkeys(urls.host(link.url) for link in plan.starts)
        self._dealt = {host: number % count for number, host in enumerate(hosts)}
        self._count = count

    def of(self, host: str) -> int:
        return self._dealt[host] if host in self._dealt else zlib.crc32(host.encode()) % self._count

    def deal(self, leads: Leads) -> dict[int, Leads]:
        dealt: dict[int, Leads] = {}
        for url, lead in leads:
            dealt.setdefault(self.of(urls.host(url)), []).append((url, lead))
        return dealt


@dataclass(slots=True)
class Round:
    id: RoundId
    shares: int
    plan: bytes = field(repr=False)
    leads: Leads = field(repr=False)
    consumed: list[RoundId]
    budget: int | None
    moved_to: set[str]
    cookies: list[Cookie] = field(repr=False)  # From the round before. They are never written down.
    journal: Journal
    topic: str


def crawl_round(packed: bytes) -> bytes:
    """Return the round's record and cookies. It is safe to run again after a worker has died."""
    try:
        round: Round = pickle.loads(packed)
        plan: Plan = pickle.loads(round.plan)
    except Exception as error:
        raise CrawlError(f"A worker cannot load the crawl's callbacks: {error!r}") from error
    record = round.journal.read(entry("done", round.id))
    return dumps((record, []) if record else _crawl(round, plan))


def _crawl(round: Round, plan: Plan) -> tuple[Record, list[Cookie]]:
    share, journal = round.id[0], round.journal
    shares = Shares(plan, round.shares)
    memory = _recall(round)
    plan.account.cookies = [*plan.account.cookies, *round.cookies]
    tally = Tally(Ledger(plan.conversion(), plan.columns, journal.folder))
    control = Control()
    engine = Engine(
        plan, tally, control, memory=memory, budget=round.budget,
        owns=lambda host: shares.of(host) == share,
    )  # fmt: skip
    engine.run(round.leads, _Reporter(round, control).report)
    frontier, ledger = engine.frontier, tally.ledger
    ledger.spill(everything=True)
    leads = [*frontier.handed_over, *frontier.give_up_reserve()]
    record = Record(
        round.id, round.consumed, not frontier.open,
        # A password is never written down, so its form cannot be handed over.
        shares.deal([(u, _portable(lead)) for u, lead in leads if not _has_secret(lead)]),
        ledger.parts, ledger.rows, ledger.descriptions, ledger.errors,
        (round.budget or 0) - (frontier.budget or 0), tally.latency, tally.figures,
        memory.seen.moved_to, tally.succeeded,
        {name: (_sendable(error), n) for name, (error, n) in tally.unproven.items()},
    )  # fmt: skip
    if record.is_whole:
        hosts = engine.supply.scheduler.hosts
        memory.backoffs |= {name: host.throttle.backoff for name, host in hosts.items()}
        memory.seen.pages = {k: v for k, v in memory.seen.pages.items() if isinstance(k, str)}
        _shift(memory, time.time() - time.monotonic())
        journal.write(entry("memory", round.id), memory)
        journal.write(entry("done", round.id), record)
    return record, engine.supply.credentials.cookies.trusted()


def _recall(round: Round) -> Memory:
    (share, number), journal = round.id, round.journal
    memory: Memory = journal.read(entry("memory", (share, number - 1))) or Memory(paces={})
    _shift(memory, time.monotonic() - time.time())
    memory.seen.moved_to |= round.moved_to
    if journal.read(entry("begun", round.id)):  # An earlier try may have sent a request just now.
        for host in {*memory.paces, *(urls.host(url) for url, _ in round.leads)}:
            memory.paces.setdefault(host, Pace()).last_start = time.monotonic()
    journal.write(entry("begun", round.id), True)
    return memory


def _shift(memory: Memory, seconds: float) -> None:
    """Paces are in monotonic time, which means nothing on another machine."""
    for pace in memory.paces.values():
        pace.last_start += seconds
        pace.paused_until += seconds


def _has_secret(lead: Lead) -> bool:
    return lead.asked_with is not None and bool(lead.asked_with.secret)


def _portable(lead: Lead) -> Lead:
    pages: list[str] = []
    trail = lead.trail
    while trail is not None and len(pages) < _TRAIL_KEPT:
        page, trail = trail
        pages.append(page)
    short: Trail = None
    for page in reversed(pages):
        short = page, short
    return dataclasses.replace(lead, trail=short, route=None)


def _sendable(error: Exception) -> Exception:
    try:
        pickle.loads(dumps(error))
    except Exception:
        return CrawlError("\n".join([repr(error), *error.__notes__]))
    return error


class _Reporter:
    """Sends snapshots to the client, and passes its signals on to the engine."""

    def __init__(self, round: Round, control: Control) -> None:
        from distributed import get_worker

        self._round, self._control = round, control
        self._worker: Any = get_worker()
        self._key = self._worker.get_current_task()

    def report(self, snapshot: Snapshot) -> None:
        wanted = _signals.get(self._round.topic)
        # Dask cannot end a running task. It only marks it, as when the client has been killed.
        task = self._worker.state.tasks.get(self._key)
        if wanted == "stop" or task is None or task.state == "cancelled":
            self._control.stop()
        self._control.is_paused = wanted == "pause"
        self._worker.log_event(self._round.topic, pickle.dumps((self._round.id, snapshot)))
