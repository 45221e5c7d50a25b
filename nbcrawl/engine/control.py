"""Pausing, stopping and interrupting a crawl at points where its state is whole."""

import queue
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class Control:
    def __init__(self) -> None:
        # Calls for the crawl's thread to make. None only wakes it. Safe in a signal handler.
        self.inbox: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self.is_paused = False
        self.is_stopped = False
        self.in_user_code = False

    def pause(self, paused: bool) -> None:
        self.is_paused = paused
        self.inbox.put(None)

    def stop(self) -> None:
        self.is_stopped = True
        self.inbox.put(None)

    def serve(self, wait: float) -> None:
        """Make the calls that have come in, after waiting up to `wait` seconds for the first."""
        try:
            if wait > 0 and (call := self.inbox.get(timeout=wait)):
                call()
        except queue.Empty:
            return
        while not self.inbox.empty():
            if call := self.inbox.get():
                call()

    @contextmanager
    def deferring_interrupts(self) -> Iterator[None]:
        """Let Ctrl-C through at once in the user's code. In ours it waits its turn in the inbox."""
        previous: Any = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or not callable(previous):
            yield
            return
        due: list[int] = []

        def deliver() -> None:
            if due:
                previous(due.pop(), None)

        def handle(number: int, frame: FrameType | None) -> None:
            if self.in_user_code:
                self.in_user_code = False
                previous(number, frame)
            else:
                due[:] = [number]
                self.inbox.put(deliver)

        signal.signal(signal.SIGINT, handle)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
        deliver()
