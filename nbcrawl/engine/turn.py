"""What handling one page has come to so far."""

from dataclasses import dataclass, field

from ..document.content import Content
from ..document.page import Page
from ..fetching.sitemaps import Sitemap
from ..results.sheets import ErrorEntry, PageEntry
from ..values import Failure, Outcome, Response, Row
from .visit import Visit


@dataclass(slots=True)
class Turn:
    visit: Visit
    reply: Response | Failure
    page: Page | None = None
    outcome: Outcome = Outcome.OK
    error: str | None = None
    target: str | None = None
    content: Content | None = None
    rows: list[tuple[str, list[Row]]] = field(default_factory=list)
    exception: ErrorEntry | None = None
    sitemap: Sitemap | None = None

    def entry(self) -> PageEntry:
        visit, reply = self.visit, self.reply
        cached, moment, size, kind = False, None, None, None
        if isinstance(reply, Response):
            cached, moment = reply.from_cache, int(reply.fetched_at * 1e6)
            size, kind = None if reply.body is None else reply.size, reply.media_type or None
        return PageEntry(
            visit.url, self.outcome.value, reply.status, self.target, visit.lead.depth,
            visit.lead.referrer, visit.attempts, cached, moment, reply.elapsed or None, size, kind,
            self.content.canonical if self.content else None, self.error,
        )  # fmt: skip
