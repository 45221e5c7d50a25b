"""One host's pace. Times are passed in, so nothing here reads a clock or waits."""

import email.utils
import math
import random
from dataclasses import dataclass

from ..markup import duration
from ..settings import Settings
from ..values import Response

LONGEST_WAIT = 600
OVERLOADED = (429, 503)


@dataclass(slots=True)
class Pace:
    """What one crawl leaves for the next on the same host, so that a loop of them is polite too."""

    last_start: float = -math.inf
    paused_until: float = -math.inf
    floor: float = 0.0  # What robots.txt asked for after the last start.


@dataclass(slots=True)
class Throttle:
    settings: Settings
    pace: Pace
    floor: float = 0.0  # From robots.txt.
    floor_source: str = ""
    backoff: float = 0.0
    _fast_run: int = 0
    _spread: float = 0.0

    @property
    def delay(self) -> float:
        return max(self.settings.delay, self.floor) + self.backoff

    @property
    def gap(self) -> float:
        return self.delay + self._spread

    def due(self) -> float:
        return max(self.pace.last_start + max(self.gap, self.pace.floor), self.pace.paused_until)

    def start(self, now: float) -> None:
        self.pace.last_start, self.pace.floor = now, self.floor
        self._spread = self.settings.jitter and random.uniform(0, self.settings.jitter)

    def observe(self, elapsed: float, status: int | None) -> None:
        settings = self.settings
        if elapsed > settings.throttle_after or status in OVERLOADED:
            self.backoff = min(self.backoff + settings.throttle_step, settings.max_backoff)
            self._fast_run = 0
        elif self.backoff and status is not None:
            self._fast_run += 1
            if self._fast_run >= settings.throttle_recover:
                self.backoff = max(round(self.backoff - settings.throttle_step, 9), 0.0)
                self._fast_run = 0

    def pause(self, seconds: float, now: float) -> None:
        self.pace.paused_until = max(self.pace.paused_until, now + seconds)

    def reason(self, now: float) -> str:
        """Say what a host that is not due is waiting for."""
        if self.pace.paused_until > now:
            return f"Retry-After, {math.ceil(self.pace.paused_until - now)} s left"
        if self.backoff:
            return f"Backing off, {duration(self.delay)} between requests"
        if self.floor > self.settings.delay:
            return f"{self.floor_source} {duration(self.floor)}"
        return f"Delay {duration(self.delay)}"


def retry_after(response: Response) -> float | None:
    """Return the seconds that an overloaded server asks for."""
    if response.status not in OVERLOADED:
        return None
    value = response.headers.get("retry-after", "").partition("\n")[0].strip()
    if value.replace(".", "", 1).isdecimal():
        return min(float(value), 1e9)
    until = _timestamp(value)
    # By the server's own clock, if it gives it: ours may differ.
    now = _timestamp(response.headers.get("date", "")) or response.fetched_at
    return None if until is None else max(until - now, 0.0)


def _timestamp(text: str) -> float | None:
    parts = email.utils.parsedate_tz(text)
    try:
        return None if parts is None else float(email.utils.mktime_tz((*parts[:9], parts[9] or 0)))
    except ValueError, OverflowError:
        return None
