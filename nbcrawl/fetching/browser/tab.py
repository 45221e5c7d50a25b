"""One tab, given a document that the crawler has fetched, until its scripts have settled."""

import asyncio
import base64
import contextlib
import dataclasses
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from w3lib.encoding import resolve_encoding

from ... import urls
from ...settings import Settings
from ...values import Failure, Form, Outcome, Response
from ..cookies import parse_header
from .options import Job
from .relay import Relay

_PAGES_PER_TAB = 50  # A tab's memory grows with every page that it has shown.
_PATIENCE = 10.0  # Seconds of settling, past which only requests in flight are waited for.
_PICTORIAL = frozenset({"image", "font", "media"})
_ENDLESS = frozenset({"eventsource", "ping", "manifest"})
_ASSETS = _PICTORIAL | {"script", "stylesheet"}
_UNSENT = frozenset({"content-length", "transfer-encoding", "refresh", "content-disposition"})


@dataclass(slots=True)
class _Showing:
    """What has happened to the page in a tab."""

    job: Job
    is_served: bool = False
    requests: int = 0
    pending: int = 0
    loaded: dict[int, dict[str, Any]] = field(default_factory=dict)
    missed: list[str] = field(default_factory=list)
    navigated_to: str | None = None
    refusal: Response | None = None  # Its own host was too busy to give it its data.
    timed_out: bool = False


class Tab:
    def __init__(
        self, context: Any, relay: Relay, spawn: Callable[[Callable[[], object]], None]
    ) -> None:
        self._context = context
        self._relay = relay
        self._spawn = spawn
        self._showing: _Showing | None = None
        self._shown = 0
        self._is_broken = False
        self._shared: tuple[str, dict[str, str]] = ("", {})
        self._page = context.new_page()
        self._page.on("popup", lambda popup: spawn(popup.close))
        self._page.on("crash", lambda _: self.close())
        self._page.route("**/*", self._intercept)

    @property
    def is_reusable(self) -> bool:
        return not self._is_broken and self._shown < _PAGES_PER_TAB

    def close(self) -> None:
        """Close the tab, which ends whatever call is waiting on it."""
        self._is_broken = True
        self._spawn(self._page.close)

    def render(self, job: Job, settings: Settings) -> Response | Failure:
        from playwright.sync_api import Error
        from playwright.sync_api import TimeoutError as BrowserTimeout

        showing = self._showing = _Showing(job)
        self._shown += 1
        alarm = asyncio.get_running_loop().call_later(
            settings.page_load_timeout, self._time_out, showing
        )
        try:
            return self._read(showing, settings)
        except Exception as error:
            was_broken = self._is_broken or not self._context.browser.is_connected()
            self._is_broken = True
            if showing.navigated_to is not None:
                with contextlib.suppress(Error):
                    return self._result(showing, {"navigated_to": showing.navigated_to}, b"")
            if showing.timed_out or isinstance(error, BrowserTimeout):
                wanted = job.rendering.wait_for
                reason = "the page did not finish loading in time"
                reason += f", or {wanted!r} never matched" if wanted else ""
                return Failure(Outcome.TIMEOUT, reason, in_browser=True)
            if was_broken or (isinstance(error, Error) and _is_crash(error)):
                return Failure(Outcome.NETWORK_ERROR, "the browser crashed", True, in_browser=True)
            reason = f"{type(error).__name__} while rendering: {error}"
            return Failure(Outcome.CALLBACK_ERROR, reason, in_browser=True)
        finally:
            alarm.cancel()
            self._showing = None

    def _time_out(self, showing: _Showing) -> None:
        showing.timed_out = True
        self.close()

    def _read(self, showing: _Showing, settings: Settings) -> Response | Failure:
        page, wanted, url = self._page, showing.job.rendering, showing.job.response.url
        self._share_cookies(url)
        page.goto(url, wait_until="commit")
        if wanted.actions is not None:
            self._settle(showing)
            wanted.actions(page)
        if wanted.wait_for is not None:
            page.wait_for_selector(wanted.wait_for, state="attached")
        state = self._settle(showing)
        if showing.navigated_to is not None:
            raise InterruptedError
        if showing.refusal is not None:
            return dataclasses.replace(showing.refusal, url=url)
        extras = {"encoding": resolve_encoding(state["encoding"]) or "utf-8"}
        if wanted.screenshot:
            extras["screenshot"] = base64.b64encode(page.screenshot(full_page=True)).decode()
        body = state["html"].encode()
        if len(body) > settings.max_bytes:
            return Failure(Outcome.TOO_LARGE, "the rendered page is larger than max_bytes")
        return self._result(showing, extras, body, parse_header(state["cookies"]))

    def _settle(self, showing: _Showing) -> Any:
        """Wait for a spell in which the page asked for nothing and did not change."""
        end = time.monotonic() + _PATIENCE
        while True:
            while showing.pending and time.monotonic() < end + _PATIENCE:
                self._page.wait_for_timeout(10)
            before, left = showing.requests, end - time.monotonic()
            state = self._page.evaluate("ms => __nbcrawlSettled(ms)", max(left, 0) * 1000)
            if showing.requests == before or left <= 0:
                return state

    def _result(
        self, showing: _Showing, extras: dict[str, Any], body: bytes,
        cookies: dict[str, str] | None = None,
    ) -> Response:  # fmt: skip
        response = showing.job.response
        if cookies is None:
            cookies = {c["name"]: c["value"] for c in self._context.cookies(response.url)}
        known = self._relay.cookies.visible(response.url)
        fresh = [
            f"{n}={v}; Path=/"
            for n, v in cookies.items()
            if n not in known or v not in (known[n], self._shared[1].get(n))
        ]
        names = self._relay.cookies.receive(response.url, fresh) if fresh else ()
        loaded = [showing.loaded[number] for number in sorted(showing.loaded)]
        return dataclasses.replace(
            response,
            body=body,
            cookie_names=tuple({*response.cookie_names, *(names if not body else ())}),
            rendering={"encoding": "utf-8", "responses": loaded, "missed": showing.missed} | extras,
        )

    def _share_cookies(self, url: str) -> None:
        """Let the page's scripts read the cookies that they could in a browser of their own."""
        from playwright.sync_api import Error

        origin, visible = shared = urls.origin(url), self._relay.cookies.visible(url)
        if visible and shared != self._shared:
            cookies = [{"name": n, "value": v, "url": origin} for n, v in visible.items()]
            for cookie in cookies:
                with contextlib.suppress(Error):  # A browser refuses some, and goes on.
                    self._context.add_cookies([cookie])
        self._shared = shared

    def _intercept(self, route: Any) -> None:
        from playwright.sync_api import Error

        with contextlib.suppress(Error):  # The tab may close at any moment.
            self._answer(route, route.request, self._showing)

    def _answer(self, route: Any, request: Any, showing: _Showing | None) -> None:
        url, kind = urls.address(request.url, request.url), request.resource_type
        if showing is None or not url.startswith(urls.WEB) or kind in _ENDLESS:
            route.abort("aborted")
        elif kind == "document" and request.frame.parent_frame is None:
            if showing.is_served:  # A script's navigation goes back through the frontier.
                showing.navigated_to = url
                self.close()
            elif url != showing.job.response.url:  # It is the last page's doing.
                route.abort("aborted")
            else:
                showing.is_served = True
                _fulfil(route, showing.job.response)
        elif (
            not showing.is_served  # The last page's scripts are still at work.
            or (kind in _PICTORIAL and not showing.job.rendering.screenshot)
            or (kind == "document" and not self._relay.in_scope(url))
        ):
            route.abort("aborted")
        else:
            showing.requests += 1
            showing.pending += 1
            headers, method = request.headers, request.method
            if cookie := kind not in _ASSETS and request.header_value("cookie"):
                headers["cookie"] = cookie
            form = None if method == "GET" else Form(method, "", request.post_data_buffer or b"")
            arrive = partial(self._arrive, route, showing, showing.requests, url, kind)
            self._relay.load(
                url, showing.job.response.url, headers, form,
                lambda reply: self._spawn(partial(arrive, reply)), is_asset=kind in _ASSETS,
            )  # fmt: skip

    def _arrive(
        self, route: Any, showing: _Showing, number: int, url: str, kind: str,
        reply: Response | Failure,
    ) -> None:  # fmt: skip
        try:
            if isinstance(reply, Failure):
                if kind not in _PICTORIAL and len(showing.missed) < 10:
                    showing.missed.append(f"{url} ({reply.reason})")
                route.abort()
                return
            is_own = urls.host(url) == urls.host(showing.job.response.url)
            if kind in ("fetch", "xhr") and is_own and reply.status in (429, 503):
                showing.refusal = reply
            elif reply.status >= 500 and len(showing.missed) < 10:
                showing.missed.append(f"{url} (HTTP {reply.status})")
            if kind in ("fetch", "xhr") and reply.head().lstrip()[:1] in (b"{", b"["):
                with contextlib.suppress(ValueError, RecursionError):
                    data = json.loads(reply.content)
                    showing.loaded[number] = {"url": url, "status": reply.status, "data": data}
            if reply.cookie_names:
                self._share_cookies(showing.job.response.url)
            _fulfil(route, reply)
        finally:
            showing.pending -= 1


def _fulfil(route: Any, response: Response) -> None:
    headers = {n: v.replace("\n", ", ") for n, v in response.headers.items() if n not in _UNSENT}
    if response.is_html and not response.media_type:
        headers["content-type"] = "text/html"
    route.fulfill(status=response.status, headers=headers, body=response.content)


def _is_crash(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("crashed", "has been closed"))
