"""Rate, latency and time left, worked out from one snapshot after another."""

from collections import deque
from typing import NamedTuple

from ..engine.snapshot import Snapshot

_WINDOW = 5.0  # Seconds that a reading looks back.
_POINTS = 120


class _Totals(NamedTuple):
    seconds: float
    pages: int
    requests: int
    latency: float


class Meter:
    def __init__(self) -> None:
        self._recent: deque[_Totals] = deque()
        self._readings = 0
        self._every = 1
        self.rate = self.latency = 0.0
        self.seconds_left: float | None = None
        self.history: list[tuple[float, float]] = []  # Rate and latency, over the whole crawl.

    def read(self, snapshot: Snapshot) -> None:
        stats = snapshot.stats
        now = _Totals(stats["seconds"], stats["pages"], stats["requests"], snapshot.latency)
        self._recent.append(now)
        while len(self._recent) > 2 and now.seconds - self._recent[1].seconds > _WINDOW:
            self._recent.popleft()
        then = self._recent[0]
        if now.seconds <= then.seconds:
            return
        self.rate = (now.pages - then.pages) / (now.seconds - then.seconds)
        if now.requests > then.requests:
            self.latency = (now.latency - then.latency) / (now.requests - then.requests)
        pace = self.rate or now.pages / now.seconds
        self.seconds_left = stats["pending"] / pace if pace else None
        self._readings += 1
        if self._readings % self._every == 0:
            self.history.append((self.rate, self.latency))
            if len(self.history) > _POINTS:
                self.history, self._every = self.history[::2], self._every * 2
