"""One request on its way, and the watchdog that cuts it off."""

import contextlib
import math
import socket
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..values import Form

_thread = threading.local()


@dataclass(slots=True, eq=False)
class Flight:
    """A request, and how far a worker has got with it."""

    url: str
    max_bytes: int
    referrer: str | None = None
    form: Form | None = None
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    any_type: bool = True  # False: read the body only if it may be HTML.
    truncate: bool = False  # Keep what fits in `max_bytes`, instead of failing.

    sent_at: float | None = None  # When the server got it, as nearly as we know. Not yet: None.
    deadline: float = math.inf
    public_only: bool = False
    sock: socket.socket | None = None
    is_cut: bool = False

    def hold(self, sock: socket.socket) -> None:
        """Name the socket that the worker is about to block on."""
        self.sock = sock
        if self.is_cut:
            raise TimeoutError

    def cut(self) -> None:
        """Wake the worker. Only a shutdown does that: closing a socket leaves a read blocked."""
        self.is_cut = True
        if (sock := self.sock) is not None:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)  # Not TLS's own, which unwraps.


def current() -> Flight | None:
    """Return this thread's flight. Connections get it here, as requests passes them nothing."""
    return getattr(_thread, "flight", None)


class Watchdog:
    """Holds each flight to a deadline for the whole request. A socket's timeout is per read."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._flights: set[Flight] = set()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="nbcrawl-watchdog", daemon=True)
        self._thread.start()

    def begin(self, flight: Flight, now: float) -> None:
        flight.deadline = now + self._timeout
        _thread.flight = flight
        self._flights.add(flight)
        if self._closed.is_set():
            flight.cut()

    def end(self, flight: Flight) -> None:
        flight.sock = _thread.flight = None
        self._flights.discard(flight)

    def _watch(self) -> None:
        # Every flight has the same timeout, so one that begins during a wait is never due in it.
        wait = self._timeout
        while not self._closed.wait(wait):
            now, wait = time.monotonic(), self._timeout
            for flight in self._flights.copy():
                if flight.deadline <= now:
                    flight.cut()
                else:
                    wait = min(wait, flight.deadline - now)

    def close(self) -> None:
        self._closed.set()
        for flight in self._flights.copy():
            flight.cut()
        self._thread.join()
