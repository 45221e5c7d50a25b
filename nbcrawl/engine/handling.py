"""A page's turn: its events, its callback, and then its rows and links.

What the user's code gives is buffered, and applied only once all of it has succeeded.
"""

import dataclasses
import http
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from ..document import content
from ..document.content import Content
from ..document.fields import describe_page
from ..document.page import Page
from ..document.rendering import Screenshot
from ..fetching.browser.options import Rendering
from ..results import sheets
from ..results.sheets import ErrorEntry, LinkEntry
from ..values import UNREAD, Callback, Failure, Outcome, Response, Row, Via
from . import decisions
from .callbacks import Caller
from .checkup import Checkup
from .events import Event, by_default, log
from .frontier import Frontier
from .onward import Onward
from .plan import Plan
from .routes import values_in
from .supply import Supply
from .tally import Tally
from .turn import Turn
from .visit import Role, Visit

type Camera = Callable[[str, Rendering], Screenshot]

_NO_PAGE = (Outcome.REDIRECT, Outcome.ROBOTS_BLOCKED)
_UNREADABLE = UNREAD | {Outcome.ROBOTS_BLOCKED, Outcome.NOT_CACHED}


class Handling:
    def __init__(
        self, plan: Plan, frontier: Frontier, supply: Supply, tally: Tally, caller: Caller,
        camera: Camera | None,
    ) -> None:  # fmt: skip
        self._plan, self._frontier, self._supply, self._tally = plan, frontier, supply, tally
        self._settings = plan.settings
        self._caller = caller
        self._camera = camera
        self._onward = Onward(plan, frontier, supply, tally)
        self.checkup = Checkup(tally.figures)

    def handle(self, visit: Visit) -> None:
        reply = self._supply.shelf.take(visit)
        turn = self._read(visit, reply)
        if turn.page and turn.page.queued and self._onward.needs_fresh_form(visit, turn.page):
            self._frontier.fetch_again(visit)
            return
        is_readable = turn.outcome not in _UNREADABLE
        was_page = turn.outcome not in _NO_PAGE and turn.sitemap is None
        self._frontier.close(visit, was_page=was_page, is_readable=is_readable)
        self._apply(turn)
        for repeat in visit.repeats if is_readable else ():
            self._apply(self._read(repeat, reply))
        self._frontier.use_reserve()

    def _read(self, visit: Visit, reply: Response | Failure) -> Turn:
        """Run everything that may fail or be interrupted. Nothing in the crawl changes yet."""
        turn = Turn(visit, reply)
        if isinstance(reply, Failure):
            self._read_failure(turn, reply)
            return turn
        page = turn.page = self._page(visit, reply)
        is_html = reply.is_html
        turn.target = decisions.redirect_target(page, is_html=is_html)
        if turn.target is not None:
            turn.outcome = Outcome.REDIRECT
            self._fire(turn, "request_redirect")
        elif reply.status // 100 != 2:
            phrase = http.HTTPStatus(reply.status).phrase if reply.status in http.HTTPStatus else ""
            turn.outcome, turn.error = Outcome.HTTP_ERROR, f"HTTP {reply.status} {phrase}".strip()
            self._fire(turn, "response_error")
        elif not self._onward.read_sitemap(turn, reply):
            self._read_page(turn, page, is_html=is_html)
        return turn

    def _read_failure(self, turn: Turn, failure: Failure) -> None:
        turn.outcome, turn.error = failure.outcome, failure.reason
        if failure.outcome is Outcome.CALLBACK_ERROR:
            turn.exception = ErrorEntry(turn.visit.url, "callback", failure.reason)
        elif failure.outcome is Outcome.TIMEOUT and failure.in_browser:
            self._fire(turn, "page_load_timeout")
        elif failure.outcome is Outcome.HTTP_ERROR:
            self._fire(turn, "response_error")
        elif failure.outcome in UNREAD or failure.transient:
            self._fire(turn, "network_error")
        else:
            log.info("Not requested: %s: %s", turn.visit.url, failure.reason)

    def _page(self, visit: Visit, response: Response) -> Page:
        page, lead = Page(response), visit.lead
        page.carry, page.depth, page.referrer = dict(lead.carry), lead.depth, lead.referrer
        if visit.route is not None:
            # A redirect's target may have its route from a URL before it.
            chain = (visit.url, *(hop.url for hop in reversed(lead.hops)))
            found = (values_in(visit.route, url) for url in chain)
            page.params, page.splats = next(filter(None, found), ({}, []))
        if response.rendering and self._camera and (rendering := self._plan.rendering(visit)):
            page.camera = partial(self._camera, visit.url, rendering)
        return page

    def _read_page(self, turn: Turn, page: Page, *, is_html: bool) -> None:
        visit, plan = turn.visit, self._plan
        if not is_html:
            turn.outcome = Outcome.NON_HTML
        self._read_content(turn, page, is_html=is_html)
        handled = self._fire(turn, "response_success" if is_html else "non_html_response")
        callback = plan.callback_for(visit)
        if callback is None:
            if plan.extracts:
                self._tally.figures.examples.setdefault("unrouted", visit.url)
            elif is_html and not handled:
                turn.rows.append((sheets.DESCRIPTIONS, [describe_page(page)]))
        elif is_html or plan.gives_any_type(visit, page.response.media_type):
            own_route = visit.route and visit.route.callback is callback
            table = visit.route.table if visit.route and own_route else None
            sheet = sheets.TABLE + table if table else sheets.ROWS
            self._tally.figures.counts["called"] += 1
            rows = self._call(turn, sheet, callback, page, page.S)
            if rows is not None:
                turn.outcome = Outcome.OK
                self.checkup.observe(sheet, rows, page, callback)
        if (
            turn.content
            and turn.content.noindex
            and self._settings.page_robots
            and not turn.exception
        ):
            turn.outcome, turn.rows = Outcome.NOINDEX, []

    def _read_content(self, turn: Turn, page: Page, *, is_html: bool) -> None:
        processor, obey = self._settings.content_processor, self._settings.page_robots
        if processor is None:
            links = self._plan.follow is True and is_html
            turn.content = content.read_content(page, self._supply.token, obey=obey, links=links)
            return

        def process() -> None:
            answer = processor(page)
            if not isinstance(answer, Content):
                raise TypeError(f"content_processor returned {answer!r}, not an nbcrawl.Content")
            turn.content = dataclasses.replace(answer, links=list(map(str, answer.links)))

        if page.response.body is not None:
            self._call(turn, sheets.ROWS, process)

    def _fire(self, turn: Turn, name: str) -> bool:
        """Run an event's handlers, once for a page. Return whether the user has any."""
        visit = turn.visit
        if visit.lead.role is not Role.PAGE:
            return False
        handlers = self._plan.events.for_url(name, visit.url)
        if (handlers or turn.error or log.isEnabledFor(logging.INFO)) and not visit.is_repeat:
            event = Event(name, visit.url, turn.page, turn.error, turn.target)
            for handler in handlers:
                self._call(turn, sheets.ROWS, handler, event)
            if not handlers:
                by_default(event)
        return bool(handlers)

    def _call(
        self, turn: Turn, sheet: str, function: Callback, *arguments: Any
    ) -> list[Row] | None:
        given = self._caller.call(function, turn.visit.url, *arguments)
        if isinstance(given, list):
            turn.rows.append((sheet, given))
            return given
        turn.exception = turn.exception or given
        return None

    def _apply(self, turn: Turn) -> None:
        visit, tally = turn.visit, self._tally
        if turn.exception is not None:
            tally.log_error(visit.order, turn.exception)
            if turn.outcome in (Outcome.OK, Outcome.NON_HTML):
                turn.outcome, turn.error = Outcome.CALLBACK_ERROR, turn.exception.error
        else:
            for sheet, rows in turn.rows:
                self._add_rows(sheet, rows, visit)
        if visit.lead.via is Via.START and turn.target is None:
            if turn.outcome in _UNREADABLE:
                tally.figures.examples.setdefault("start", f"{visit.url}: {turn.error}")
            else:
                tally.figures.counts["starts_read"] += 1
        if turn.target is not None:
            self._onward.redirect(turn, turn.target)
            return
        self._log(turn)
        self._onward.follow(turn)

    def _add_rows(self, sheet: str, rows: list[Row], visit: Visit) -> None:
        if visit.lead.carry:
            carry = {k: v for k, v in visit.lead.carry.items() if k != "page_url"}
            rows = [
                carry | {k: v for k, v in row.items() if v is not None or k not in carry}
                for row in rows
            ]
        for row in rows:
            row.setdefault("page_url", visit.url)
        self._tally.ledger.add_rows(sheet, visit.order, rows)

    def _log(self, turn: Turn) -> None:
        visit, tally, reply = turn.visit, self._tally, turn.reply
        role = visit.lead.role
        missing = turn.outcome is not Outcome.TOO_LARGE and role is Role.GUESSED_SITEMAP
        if role is not Role.PAGE and (missing or turn.outcome not in UNREAD):
            return  # Sitemaps are the crawler's own business, unless one is broken.
        tally.log_hops(hop for hop in visit.lead.hops if hop.url != visit.url)
        if visit.is_repeat:
            return
        is_trouble = isinstance(reply, Failure) and reply.transient
        tally.log_page(visit.order, turn.entry(), is_trouble=is_trouble)
        if isinstance(reply, Response) and reply.rendering:
            for missed in reply.rendering["missed"]:
                tally.figures.examples.setdefault("missed", missed)
        if self._settings.links and turn.page and turn.content and turn.page.response.is_html:
            links = [LinkEntry(visit.url, *link) for link in content.link_graph(turn.page)]
            tally.ledger.add(sheets.LINKS, visit.order, links)
