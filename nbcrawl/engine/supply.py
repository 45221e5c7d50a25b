"""From an admitted URL to its reply: robots.txt, the cache, the download and the browser."""

import dataclasses
import math
import queue
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import urls
from ..fetching import robots, sitemaps
from ..fetching.browser.options import Job, Rendering
from ..fetching.browser.relay import Relay
from ..fetching.browser.renderer import Renderer
from ..fetching.cache import reuse
from ..fetching.cache.reuse import Cache
from ..fetching.credentials import Credentials
from ..fetching.flight import Flight
from ..fetching.transport import Transport
from ..fetching.workers import Workers
from ..markup import duration
from ..values import Failure, Outcome, Response
from . import decisions, errands, throttle
from .events import log
from .frontier import Frontier
from .memory import Memory
from .plan import Plan
from .scheduler import Host, Scheduler
from .shelf import Shelf
from .tally import Tally
from .visit import Role, Visit

type Inbox = queue.SimpleQueue[Callable[[], object] | None]
type Reply = Response | Failure

_INTAKE = 0.004  # Seconds at a stretch, so that a slow cache keeps no arrival or interrupt waiting.
_RENDER_AHEAD = 24


class Supply:
    """Runs on the crawl's own thread. Other threads only put calls into `inbox`."""

    def __init__(
        self, plan: Plan, frontier: Frontier, tally: Tally, memory: Memory, inbox: Inbox,
        configure_browser: Callable[[Any], None],
    ) -> None:  # fmt: skip
        self._plan, self._frontier, self._tally, self._inbox = plan, frontier, tally, inbox
        self._settings = settings = plan.settings
        self._configure_browser = configure_browser
        self.credentials = credentials = Credentials(settings, plan.account)
        self.token = robots.product_token(credentials.user_agent)
        identity = plan.identity
        if identity is None:
            identity = "" if settings.cache is False else credentials.identity()
        self.cache = Cache(settings, plan.occasion, identity)
        self.shelf = Shelf()
        self.scheduler = Scheduler(settings, memory.paces, memory.backoffs)
        self.robots = errands.RobotsDesk(memory.robots, self.token, self._look_up)
        self._cookies = errands.CookieDesk(credentials.cookies, self._request)
        self._forms = errands.FormDesk(credentials, frontier)
        self._transport = Transport(settings, credentials, memory.led_by)
        self._workers = Workers(self._transport, settings.per_host if plan.may_render else None)
        self._renderer: Renderer | None = None
        self._rendering = 0
        self._crashed: set[Visit] = set()

    def take_in(self) -> None:
        """Pass some newly admitted visits on, while the shelf has room for their replies."""
        intake, until = self._frontier.intake, time.monotonic() + _INTAKE
        while intake:
            self._check(intake.popleft())
            if self.shelf.is_full or time.monotonic() > until:
                break

    def _check(self, visit: Visit) -> None:
        self._introduce(visit)
        if self._settings.robots:
            rules = self.robots.rules(visit)
            if rules is None:
                return
            if reason := rules.objection(visit.url):
                unread = reason == rules.refusal
                self._settle(visit, Failure(Outcome.ROBOTS_BLOCKED, reason, transient=unread))
                return
        self._look_up(visit)

    def _introduce(self, visit: Visit) -> None:
        source = visit.lead.hops[-1].url if visit.lead.hops else visit.lead.referrer
        if source is not None:
            self._transport.guard.introduce(urls.host(visit.url), urls.host(source))

    def key(self, visit: Visit) -> str:
        rendering = self._plan.rendering(visit)
        # What a robots.txt redirects to is read only in part, so it must not pass for a page.
        cut = visit.lead.role is Role.ROBOTS and not visit.url.endswith("/robots.txt")
        variant = rendering.variant if rendering else "robots" * cut
        return self.cache.key(visit.url, visit.lead.asked_with, variant)

    def _look_up(self, visit: Visit) -> None:
        stored = None if visit.must_fetch and not self._settings.offline else self._stored(visit)
        form = visit.lead.form
        if stored is None:
            pass
        elif visit.is_repeat or (self.cache.may_reuse(stored) and self._may_replay(visit)):
            if stored.cookie_names and form is None:
                self._cookies.note_reuse(stored)
            self.cache.note_reuse(stored)
            self._settle(visit, stored)
            return
        elif not (form or stored.rendering or self._cookies.lacks(stored)):
            visit.validators = reuse.validators(stored)
        if self._settings.offline:
            self._settle(
                visit, Failure(Outcome.NOT_CACHED, "it is not in the cache (offline=True)")
            )
        elif visit.lead.role is Role.ROBOTS or not (
            self._forms.holds(visit) or self._cookies.holds(visit)
        ):
            self._request(visit)

    def _stored(self, visit: Visit) -> Response | None:
        if not (self.cache.is_on or visit.is_repeat or self.cache.problem):
            return None
        key = self.key(visit)
        stored = (visit.is_repeat and self.shelf.recall(key)) or self.cache.get(key)
        if stored is None or (stored.body is None and self._plan.reads_any_type(visit)):
            return None
        session = visit.lead.session
        # Offline, a page asked for by itself is the one that was stored, in whichever session.
        is_own = stored.session == session or (self._settings.offline and not session)
        return stored if is_own or visit.is_repeat else None

    def _may_replay(self, visit: Visit) -> bool:
        """A login has to reach the server, or the crawl would have no session."""
        return self._settings.offline or not (visit.lead.form and visit.lead.form.secret)

    def _request(self, visit: Visit) -> None:
        host = self.scheduler.host(visit.url)
        rules = self.robots.known.get(urls.origin(visit.url))
        if rules is not None and rules.delay > host.throttle.floor:
            host.throttle.floor, host.throttle.floor_source = rules.delay, rules.delay_source
            if rules.delay > throttle.LONGEST_WAIT:
                self._refuse(host, Outcome.ROBOTS_BLOCKED, rules.delay_source, rules.delay)
        if host.refusal is not None:
            self._settle(visit, host.refusal)
        else:
            urgent = bool(visit.lead.hops) or visit.must_fetch or visit.lead.role is Role.ROBOTS
            self.scheduler.add(host, visit, first=urgent)

    def _refuse(self, host: Host, outcome: Outcome, source: str, seconds: float) -> None:
        wait = duration(min(seconds, 1e9))
        reason = f"{source} asks for a wait of {wait}, over the limit of ten minutes"
        failure = Failure(outcome, reason, transient=True)
        for visit in self.scheduler.refuse(host, failure):
            self._settle(visit, failure)

    def dispatch(self, now: float) -> None:
        while self._rendering < _RENDER_AHEAD and (turn := self.scheduler.next(now)):
            host, visit = turn
            flight = self._flight(visit)
            visit.attempts += 1
            self.scheduler.started(host, flight, now)
            log.debug("Requesting %s", visit.url)
            arrive = partial(self._arrive, host, visit, flight, self.cache.identity)
            self._workers.submit(flight, partial(self._post, arrive))
            time.sleep(0)  # The worker needs the GIL to send, and a callback would keep it.

    def next_time(self) -> float:
        """Return when a request may next start, if no arrival comes first."""
        return self.scheduler.next_time() if self._rendering < _RENDER_AHEAD else math.inf

    def _post(self, call: Callable[[Any], None], reply: Any) -> None:
        self._inbox.put(partial(call, reply))

    def _flight(self, visit: Visit) -> Flight:
        lead = visit.lead
        if lead.role is Role.ROBOTS:
            return Flight(visit.url, robots.MAX_BYTES, headers=visit.validators, truncate=True)
        is_sitemap = lead.role in (Role.SITEMAP, Role.GUESSED_SITEMAP)
        limit = sitemaps.MAX_BYTES if is_sitemap else self._settings.max_bytes
        any_type = self._plan.reads_any_type(visit)
        return Flight(visit.url, limit, lead.referrer, lead.form, visit.validators, any_type)

    def _arrive(
        self, host: Host, visit: Visit, flight: Flight, identity: str, reply: Reply
    ) -> None:
        now = time.monotonic()
        self.scheduler.landed(host, flight, now)
        self._tally.count_request(reply)
        self._decide(host, visit, identity, reply, now)

    def _decide(self, host: Host, visit: Visit, identity: str, reply: Reply, now: float) -> None:
        host.throttle.observe(reply.elapsed, reply.status)
        asked = throttle.retry_after(reply) if isinstance(reply, Response) else None
        if asked is not None and asked > throttle.LONGEST_WAIT:
            self._refuse(host, Outcome.HTTP_ERROR, "Retry-After", asked)
        elif asked is not None:
            host.throttle.pause(asked, now)
        wait = decisions.retry_wait(visit, reply, self._settings)
        if wait is not None and host.refusal is not None:
            self._settle(visit, dataclasses.replace(host.refusal, status=reply.status))
        elif wait is not None:
            self.scheduler.retry(host, visit, now + wait)
        elif isinstance(reply, Failure):
            self._settle(visit, reply)
        elif reply.status == 304 and visit.validators:
            self._confirm(visit, reply)
        elif (
            (rendering := self._plan.rendering(visit))
            and reply.status // 100 == 2
            and reply.is_html
        ):
            self._render(visit, reply, rendering, identity)
        else:
            self._accept(visit, reply, identity)

    def _confirm(self, visit: Visit, unchanged: Response) -> None:
        stored, visit.validators = self._stored(visit), None
        if stored is None:  # Someone has cleared the cache meanwhile.
            self._request(visit)
        else:
            self._tally.figures.counts["revalidated"] += visit.lead.role is Role.PAGE
            self._accept(visit, reuse.confirmed(stored, unchanged), self.cache.identity)

    def _accept(self, visit: Visit, response: Response, identity: str) -> None:
        lead = visit.lead
        if visit.must_fetch:  # After a cookie bounce, it is this page that needs the cookie.
            response.cookie_names = tuple({*lead.cookie_names, *response.cookie_names})
        response.session = lead.session
        self._forms.note_answer(visit)
        # If a login came between request and reply, nobody knows whose page this is.
        if lead.role is not Role.COOKIES and identity == self.cache.identity:
            if self.cache.is_on:
                self.cache.put(self.key(visit), response)
            elif lead.role is Role.PAGE and self._plan.may_repeat(visit):
                self.shelf.keep(self.key(visit), response)
        self._settle(visit, response)

    def _render(
        self, visit: Visit, document: Response, rendering: Rendering, identity: str
    ) -> None:
        def arrive(reply: Reply | BaseException) -> None:
            self._rendering -= 1
            if isinstance(reply, BaseException):
                raise reply
            if isinstance(reply, Response) and reply.status in throttle.OVERLOADED:
                self._decide(
                    self.scheduler.host(visit.url), visit, identity, reply, time.monotonic()
                )
            elif isinstance(reply, Response):
                self._accept(visit, reply, identity)
            elif reply.transient and visit not in self._crashed:
                self._crashed.add(visit)
                visit.attempts += 1
                self._render(visit, document, rendering, identity)
            else:
                self._settle(visit, dataclasses.replace(reply, status=document.status))

        if self._renderer is None:
            relay = Relay(
                self._settings, self._transport, self._workers, self.robots.objection,
                self._frontier.scope.has_host,
            )  # fmt: skip
            self._renderer = Renderer(self._settings, relay, self._configure_browser)
        self._rendering += 1
        self._renderer.submit(Job(document, rendering, partial(self._post, arrive)))

    def _settle(self, visit: Visit, reply: Reply) -> None:
        role, form = visit.lead.role, visit.lead.form
        if role is Role.ROBOTS or role is Role.COOKIES:
            self._settle_errand(visit, reply)
            return
        if isinstance(reply, Response) and self.cache.is_on:
            self._tally.note_key(visit.url, self.key(visit))
            if form is not None and form.secret:
                self.cache.sign_in(visit.url, form.secret)
        self.shelf.hold(visit, reply)
        self._frontier.settle(visit)

    def _settle_errand(self, errand: Visit, reply: Reply) -> None:
        onward = errands.next_hop(errand, reply)
        if onward is not None:
            self._introduce(onward)
        if errand.lead.role is Role.ROBOTS:
            if onward is not None:
                self._look_up(onward)
            else:
                self._frontier.intake.extendleft(reversed(self.robots.settle(errand, reply)))
        elif onward is not None and self._may_go_for_cookies(onward.url):
            self._request(onward)
        else:
            for visit in self._cookies.settle(errand):
                self._request(visit)

    def _may_go_for_cookies(self, url: str) -> bool:
        has_rules = urls.origin(url) in self.robots.known or not self._settings.robots
        return has_rules and self._frontier.scope.has_host(url) and not self.robots.objection(url)

    def close(self, *, finished: bool, stopped: bool) -> None:
        self._workers.close()
        if self._renderer is not None:
            self._renderer.close(hurry=not finished)
        self.cache.close(finished=finished, stopped=stopped)
        self.shelf.close()
