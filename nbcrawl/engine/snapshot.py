"""A crawl at one moment, for whatever draws its progress."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..markup import clip
from .scheduler import Host
from .tally import Tally

MAX_HOSTS = 8


@dataclass(frozen=True, slots=True)
class HostState:
    name: str
    requests: int
    queued: int
    active: int
    delay: float
    backoff: float
    doing: str
    is_held_back: bool  # By the server, as opposed to the user's own settings.

    @property
    def interest(self) -> tuple[bool, bool, int]:
        busy = self.queued + self.active
        return self.is_held_back and busy > 0, busy > 0, self.queued


@dataclass(frozen=True, slots=True)
class Snapshot:
    stats: dict[str, Any]
    latency: float  # Summed over all requests so far.
    hosts: tuple[HostState, ...]  # The few that most deserve a look.
    host_count: int
    rows: tuple[dict[str, str], ...]
    failures: tuple[tuple[str, str], ...]
    is_paused: bool = False


type Observer = Callable[[Snapshot], None]


def take(
    tally: Tally, hosts: Iterable[Host], pending: int, seconds: float, now: float, *, paused: bool
) -> Snapshot:
    everyone = list(hosts)
    shown = heapq.nlargest(
        MAX_HOSTS,
        everyone,
        key=lambda h: (_is_busy(h) and _is_held_back(h, now), _is_busy(h), len(h.queue)),
    )
    rows = tuple(
        {str(name): clip(value) for name, value in list(row.items())[:6]}
        for row in tally.ledger.latest
    )
    return Snapshot(
        tally.stats(seconds) | {"pending": pending},
        tally.latency,
        tuple(_state(host, now) for host in shown),
        len(everyone),
        rows,
        tuple(tally.failures),
        paused,
    )


def _is_busy(host: Host) -> bool:
    return bool(host.queue or host.active or host.retrying)


def _is_held_back(host: Host, now: float) -> bool:
    throttle = host.throttle
    return bool(
        throttle.backoff
        or throttle.floor > throttle.settings.delay
        or throttle.pace.paused_until > now
    )


def _state(host: Host, now: float) -> HostState:
    throttle = host.throttle
    if host.refusal is not None:
        doing = host.refusal.reason
    elif (host.queue or host.retrying) and throttle.due() > now:
        doing = throttle.reason(now)
    elif host.active:
        doing = f"{host.active} in flight"
    else:
        doing = "Waiting to retry" if host.retrying else "Next in line" if host.queue else "Idle"
    return HostState(
        host.name, host.requests, len(host.queue) + host.retrying, host.active, throttle.delay,
        throttle.backoff, doing, _is_held_back(host, now),
    )  # fmt: skip
