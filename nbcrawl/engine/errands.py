"""What must be fetched before a page may be: robots.txt, cookies, an earlier form's answer."""

import dataclasses
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from .. import urls
from ..fetching import robots
from ..fetching.cookies import Cookies
from ..fetching.credentials import Credentials
from ..fetching.robots import Robots
from ..values import Failure, Outcome, Response, Via
from .decisions import http_redirect
from .frontier import Frontier
from .visit import Hop, Lead, Role, Visit

_MAX_COOKIE_PAGES = 5  # For one site. Some set a new cookie on every page.


def next_hop(errand: Visit, reply: Response | Failure) -> Visit | None:
    """Return the errand that follows a redirect, if it is to be followed."""
    target = http_redirect(reply) if isinstance(reply, Response) else None
    hops = (*errand.lead.hops, Hop(errand.url, 0))
    if target is None or not target.startswith(urls.WEB) or len(hops) > robots.MAX_REDIRECTS:
        return None
    return Visit(target, dataclasses.replace(errand.lead, hops=hops))


def first_url(errand: Visit) -> str:
    return errand.lead.hops[0].url if errand.lead.hops else errand.url


class RobotsDesk:
    """Knows each origin's rules, and holds its visits until it does."""

    def __init__(self, known: dict[str, Robots], token: str, send: Callable[[Visit], None]) -> None:
        self.known = known
        self._token = token
        self._send = send
        self._waiting: dict[str, list[Visit]] = {}

    def rules(self, visit: Visit) -> Robots | None:
        """Return the rules for a visit, or None if it now waits for them."""
        origin = urls.origin(visit.url)
        if origin in self.known:
            return self.known[origin]
        is_first = origin not in self._waiting
        self._waiting.setdefault(origin, []).append(visit)
        if is_first:
            self._send(Visit(f"{origin}/robots.txt", Lead(Via.DIRECT, Role.ROBOTS)))
        return None

    def objection(self, url: str) -> str:
        rules = self.known.get(urls.origin(url))
        return rules.objection(url) if rules else ""

    def settle(self, errand: Visit, reply: Response | Failure) -> list[Visit]:
        """Take the last reply for a robots.txt. Return the visits that waited for it."""
        origin = urls.origin(first_url(errand))
        self.known[origin] = self._read(reply)
        return self._waiting.pop(origin)

    def _read(self, reply: Response | Failure) -> Robots:
        if isinstance(reply, Failure):
            # Offline, no request is made that it could forbid.
            offline = reply.outcome is Outcome.NOT_CACHED
            return Robots(
                refusal="" if offline else f"robots.txt could not be read: {reply.reason}"
            )
        if reply.status >= 500 or reply.status == 429:
            return Robots(refusal=f"robots.txt could not be read: HTTP {reply.status}")
        return (
            robots.parse(reply.content, reply.url, self._token) if reply.status < 300 else Robots()
        )


@dataclass(slots=True)
class _Debt:
    names: set[tuple[str, str]] = field(default_factory=set)
    pages: deque[str] = field(default_factory=deque)
    noted: int = 0
    waiting: list[Visit] = field(default_factory=list)


class CookieDesk:
    """The cache keeps no cookie values. So before a site's first live request, the stored pages
    that set cookies are fetched again, one after the other."""

    def __init__(self, cookies: Cookies, send: Callable[[Visit], None]) -> None:
        self._cookies = cookies
        self._send = send
        self._debts: dict[str, _Debt] = {}

    def lacks(self, stored: Response) -> set[str]:
        """Return the names of the cookies that a stored page set and the crawl does not have."""
        names = stored.cookie_names
        return set(names) - self._cookies.names(stored.url) if names else set()

    def note_reuse(self, stored: Response) -> None:
        debt = self._debts.setdefault(urls.site(urls.host(stored.url)), _Debt())
        names = {(urls.host(stored.url), name) for name in stored.cookie_names}
        is_new = not names <= debt.names
        if is_new and debt.noted < _MAX_COOKIE_PAGES and self.lacks(stored):
            debt.names |= names
            debt.pages.append(stored.url)
            debt.noted += 1

    def holds(self, visit: Visit) -> bool:
        """Whether a visit now waits for cookies."""
        debt = self._debts.get(urls.site(urls.host(visit.url))) if self._debts else None
        if debt is None or not debt.pages:
            return False
        debt.waiting.append(visit)
        if len(debt.waiting) == 1:
            self._send_next(debt)
        return True

    def settle(self, errand: Visit) -> list[Visit]:
        """Note that an errand is done. Return the visits that may go now."""
        debt = self._debts[urls.site(urls.host(first_url(errand)))]
        debt.pages.popleft()
        if debt.pages:
            self._send_next(debt)
            return []
        waiting, debt.waiting = debt.waiting, []
        return waiting

    def _send_next(self, debt: _Debt) -> None:
        self._send(Visit(debt.pages[0], Lead(Via.DIRECT, Role.COOKIES), must_fetch=True))


class FormDesk:
    """A site may keep a form's values in its session, and redirect to a page that shows them. So
    each POST after a host's first waits for the pages before it, unless there is no session."""

    def __init__(self, credentials: Credentials, frontier: Frontier) -> None:
        self._credentials = credentials
        self._frontier = frontier
        self._asked: set[str] = set()
        self._behind_first: dict[str, list[Visit]] = {}  # Its answer may set the first cookie.

    def holds(self, visit: Visit) -> bool:
        """Whether a visit now waits for its turn."""
        if not visit.lead.is_post:
            return False
        host = urls.host(visit.url)
        if host not in self._asked:
            self._asked.add(host)
            self._behind_first[host] = []
            return False
        if host in self._behind_first:
            self._behind_first[host].append(visit)
        elif not self._credentials.has_cookies(visit.url):
            return False
        return self._frontier.holds(visit)

    def note_answer(self, visit: Visit) -> None:
        if visit.lead.is_post:
            for waiting in self._behind_first.pop(urls.host(visit.url), ()):
                self._frontier.release(waiting)  # It is held again if there is a session.
