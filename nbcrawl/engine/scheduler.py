"""Which request goes next. A host waits; a thread never does."""

import heapq
import math
from collections import deque
from dataclasses import dataclass, field
from itertools import count

from .. import urls
from ..fetching.flight import Flight
from ..settings import Settings
from ..values import Failure
from .throttle import Pace, Throttle
from .visit import Visit

_AT_ONCE = 100  # Hosts beyond these begin only when the others leave room, to keep connections.


@dataclass(slots=True, eq=False)
class Host:
    name: str
    throttle: Throttle
    queue: deque[Visit] = field(default_factory=deque)
    active: int = 0
    requests: int = 0
    retrying: int = 0
    latest: Flight | None = None  # In flight, and perhaps still connecting.
    refusal: Failure | None = None  # Why no more requests are made.
    is_begun: bool = False
    is_asleep: bool = False
    line: dict[Host, None] | None = None


class Scheduler:
    """Serves the host with the fewest requests in flight, so a stalled one holds few threads."""

    def __init__(
        self, settings: Settings, paces: dict[str, Pace], backoffs: dict[str, float]
    ) -> None:
        self._settings = settings
        self._paces = paces
        self._backoffs = backoffs
        self.hosts: dict[str, Host] = {}
        self.active = 0
        # Hosts that have work: those with nothing in flight, the new, then by requests in flight.
        self._lines: list[dict[Host, None]] = [{} for _ in range(min(settings.per_host, 3) + 1)]
        self._timers: list[tuple[float, int, Host, Visit | None]] = []
        self._sequence = count()

    def host(self, url: str) -> Host:
        name = urls.host(url)
        if name not in self.hosts:
            throttle = Throttle(self._settings, self._paces.setdefault(name, Pace()))
            throttle.backoff = self._backoffs.get(name, 0.0)
            self.hosts[name] = Host(name, throttle, is_begun=len(self.hosts) < _AT_ONCE)
        return self.hosts[name]

    def add(self, host: Host, visit: Visit, *, first: bool = False) -> None:
        (host.queue.appendleft if first else host.queue.append)(visit)
        if host.line is None:
            self._line_up(host)

    def retry(self, host: Host, visit: Visit, at: float) -> None:
        host.retrying += 1
        heapq.heappush(self._timers, (at, next(self._sequence), host, visit))

    def next(self, now: float) -> tuple[Host, Visit] | None:
        """Return a request that may start now. Call `started` for it."""
        while self._timers and self._timers[0][0] <= now:
            self._wake(*heapq.heappop(self._timers)[2:])
        if self.active >= self._settings.concurrency:
            return None
        for line in self._lines:
            while line:
                host = next(iter(line))
                due = self._due(host, now)
                if due <= now:
                    return host, host.queue.popleft()
                host.is_asleep = True
                self._line_up(host)
                heapq.heappush(self._timers, (due, next(self._sequence), host, None))
        return None

    def _wake(self, host: Host, retried: Visit | None) -> None:
        if retried is None:
            host.is_asleep = False
        else:
            host.retrying -= 1
            host.queue.appendleft(retried)
        self._line_up(host)

    def _due(self, host: Host, now: float) -> float:
        """The delay runs from when the server got the last request, not from when it set off."""
        throttle = host.throttle
        if host.latest is not None and throttle.gap:
            if host.latest.sent_at is None:
                return now + throttle.gap
            throttle.pace.last_start = max(throttle.pace.last_start, host.latest.sent_at)
        return throttle.due()

    def started(self, host: Host, flight: Flight, now: float) -> None:
        host.throttle.start(now)
        host.latest, host.is_begun = flight, True
        host.active += 1
        host.requests += 1
        self.active += 1
        self._line_up(host)

    def landed(self, host: Host, flight: Flight, now: float) -> None:
        pace = host.throttle.pace
        pace.last_start = max(pace.last_start, flight.sent_at or now)
        if host.latest is flight:
            host.latest = None
        host.active -= 1
        self.active -= 1
        self._line_up(host)

    def refuse(self, host: Host, failure: Failure) -> list[Visit]:
        """Make no more requests to a host. Return the visits that were waiting for it."""
        host.refusal = failure
        dropped = [*host.queue, *(v for _, _, h, v in self._timers if h is host and v is not None)]
        self._timers = [timer for timer in self._timers if timer[2] is not host]
        heapq.heapify(self._timers)
        host.queue.clear()
        host.retrying = 0
        self._line_up(host)
        return dropped

    def _line_up(self, host: Host) -> None:
        if host.line is not None:
            del host.line[host]
            host.line = None
        if host.queue and not host.is_asleep and host.active < self._settings.per_host:
            place = min(host.active + 1, len(self._lines) - 1) if host.active else not host.is_begun
            host.line = self._lines[place]
            host.line[host] = None

    def next_time(self) -> float:
        return self._timers[0][0] if self._timers else math.inf
