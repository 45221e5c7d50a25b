"""What a rendered page loads, fetched by the crawler's own transport under its rules."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial

from ... import urls
from ...settings import Settings
from ...values import REDIRECTS, Failure, Form, Outcome, Response
from ..flight import Flight
from ..transport import Transport
from ..workers import Deliver, Workers

_OURS = frozenset({"user-agent", "accept-encoding", "host", "content-length", "connection"})
_MAX_IN_FLIGHT = 16
_MAX_KEPT = 64 * 2**20


class Relay:
    def __init__(
        self,
        settings: Settings,
        transport: Transport,
        workers: Workers,
        objection: Callable[[str], str],
        in_scope: Callable[[str], bool],
    ) -> None:
        self._settings = settings
        self._guard = transport.guard
        self._workers = workers
        self._objection = objection
        self.in_scope = in_scope
        self.cookies = transport.credentials.cookies
        self.user_agent = transport.credentials.user_agent
        # Interception turns the browser's own cache off, so scripts and styles are kept here.
        self._kept: dict[str, Response] = {}
        self._kept_bytes = 0
        self._waiting: deque[tuple[Flight, Deliver]] = deque()
        self._in_flight = 0
        self._lock = threading.Lock()

    def load(
        self, url: str, page_url: str, headers: dict[str, str], form: Form | None,
        deliver: Deliver, *, is_asset: bool,
    ) -> None:  # fmt: skip
        """Fetch a URL through its redirects, and hand the answer to `deliver` on any thread."""

        def keep(reply: Response | Failure) -> None:
            if isinstance(reply, Response) and reply.status == 200 and self._kept_bytes < _MAX_KEPT:
                self._kept[url] = reply
                self._kept_bytes += reply.size
            deliver(reply)

        if is_asset and url in self._kept:
            deliver(self._kept[url])
            return
        passed = {name.title(): value for name, value in headers.items() if name not in _OURS}
        if urls.origin(url) != urls.origin(page_url):
            passed.pop("Cookie", None)  # The browser's cookies know nothing of trust; ours do.
        flight = Flight(url, self._settings.max_bytes, form=form, headers=passed)
        self._hop(flight, page_url, 0, keep if is_asset else deliver)

    def _hop(self, flight: Flight, source: str, hops: int, deliver: Deliver) -> None:
        if reason := self._objection(flight.url):
            deliver(Failure(Outcome.ROBOTS_BLOCKED, reason))
            return
        self._guard.introduce(urls.host(flight.url), urls.host(source))
        self._waiting.append((flight, partial(self._arrive, flight, hops, deliver)))
        self._dispatch(0)

    def _dispatch(self, landed: int) -> None:
        with self._lock:
            self._in_flight -= landed
            while self._waiting and self._in_flight < _MAX_IN_FLIGHT:
                self._in_flight += 1
                self._workers.submit(*self._waiting.popleft())

    def _arrive(
        self, flight: Flight, hops: int, deliver: Deliver, reply: Response | Failure
    ) -> None:
        self._dispatch(1)
        if isinstance(reply, Failure) or reply.status not in REDIRECTS:
            deliver(reply)
            return
        target = urls.address(reply.headers.get("location", "none:"), flight.url)
        if hops >= self._settings.max_redirects or not target.startswith(urls.WEB):
            deliver(Failure(Outcome.TOO_MANY_REDIRECTS, "its redirects lead nowhere"))
            return
        stays = urls.origin(target) == urls.origin(flight.url)
        dropped = ("Cookie",) if stays else ("Cookie", "Authorization", "Referer")
        headers = {n: v for n, v in (flight.headers or {}).items() if n not in dropped}
        form = flight.form if reply.status in (307, 308) else None
        onward = Flight(target, flight.max_bytes, form=form, headers=headers)
        self._hop(onward, flight.url, hops + 1, deliver)
