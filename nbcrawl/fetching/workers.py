"""The threads that make requests."""

import queue
import threading
import time
from collections.abc import Callable

from .. import urls
from ..values import Failure, Response
from .flight import Flight
from .transport import Transport

type Deliver = Callable[[Response | Failure], object]


class Workers:
    """A pool that grows to the number of flights in the air. Its owner decides how many that is.

    Its threads are daemons, since one inside a DNS look-up cannot be woken.
    """

    def __init__(self, transport: Transport, per_host: int | None) -> None:
        """With `per_host`, flights from several owners share each host's places."""
        self._transport = transport
        self._per_host = per_host
        self._places: dict[str, threading.Semaphore] = {}
        self._jobs: queue.SimpleQueue[tuple[Flight, Deliver] | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._idle: list[None] = []

    def submit(self, flight: Flight, deliver: Deliver) -> None:
        self._jobs.put((flight, deliver))
        try:
            self._idle.pop()
        except IndexError:
            thread = threading.Thread(target=self._work, name="nbcrawl-worker", daemon=True)
            thread.start()
            self._threads.append(thread)

    def _work(self) -> None:
        while job := self._jobs.get():
            flight, deliver = job
            if self._per_host is None:
                reply = self._transport.send(flight)
            else:
                place = threading.Semaphore(self._per_host)
                with self._places.setdefault(urls.host(flight.url), place):
                    reply = self._transport.send(flight)
            self._idle.append(None)
            deliver(reply)
            del job, flight, deliver, reply  # An idle thread keeps no body alive.

    def close(self) -> None:
        self._transport.close()
        for _ in self._threads:
            self._jobs.put(None)
        deadline = time.monotonic() + 0.4
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
