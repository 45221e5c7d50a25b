"""The one door for every URL, and the order in which pages are handled.

Each start host has a lane. A lane's pages are handled by depth and then by ticket, whatever order
they arrive in, so the same site always gives the same rows. No lane waits for another.
"""

import dataclasses
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse

from .. import urls
from ..values import Via
from .plan import Plan
from .scope import Scope
from .tally import Tally
from .views import Views, view_of
from .visit import Lead, Role, Visit

LANE = 40  # An order number is `lane << LANE | ticket`.
_UNREADABLE = "unreadable"
_LASTING = frozenset({"scheme", "malformed", "trap", "include", "exclude"})


@dataclass(slots=True)
class Seen:
    """What a frontier remembers. A share of a cluster's crawl keeps it between rounds."""

    # An open visit; or how the page was first viewed; or that it could not be read.
    pages: dict[Hashable, Visit | Hashable] = field(default_factory=dict)
    views: Views = field(default_factory=Views)
    redirects: dict[str, str] = field(default_factory=dict)
    seeded: set[str] = field(default_factory=set)
    tickets: dict[int, int] = field(default_factory=dict)
    moved_to: set[str] = field(default_factory=set)  # Hosts that start URLs redirected to.


class Frontier:
    def __init__(
        self, plan: Plan, tally: Tally, seen: Seen, budget: int | None,
        owns: Callable[[str], bool] | None = None,
    ) -> None:  # fmt: skip
        self._plan = plan
        self._tally = tally
        self.seen = seen
        self.budget = budget  # Pages that may still be admitted.
        self._owns = owns
        hosts = dict.fromkeys(urls.host(link.url) for link in plan.starts)
        self._lane_of = {host: number for number, host in enumerate(hosts)}
        self.scope = Scope(plan.settings, {*hosts, *seen.moved_to}, plan.routes.hosts)
        self._lanes: dict[int, dict[int, deque[Visit]]] = {}
        self._ready: dict[int, None] = {}  # Lanes whose first visit may have its reply.
        self.intake: deque[Visit] = deque()
        self.reserve: deque[Visit] = deque()  # Past `max_pages`, unless a place comes free.
        self.handed_over: list[tuple[str, Lead]] = []
        self.open = 0

    def admit_all(self, found: Iterable[str], lead: Lead) -> None:
        if lead.via is Via.FOLLOW_ALL:  # Most of a page's links are known: its menus, say.
            found = filterfalse(self._is_hopeless, filterfalse(self.seen.pages.__contains__, found))
        for url in found:
            self.admit(url, lead)

    def _is_hopeless(self, url: str) -> bool:
        """Whether a link has been skipped for a reason that still holds."""
        reason = self._tally.why_skipped(url)
        return reason in _LASTING or (reason == "offsite" and not self.scope.has_host(url))

    def admit(self, url: str, lead: Lead) -> None:
        if not self._enter(url, lead):
            self._tally.log_hops(lead.hops)

    def _enter(self, url: str, lead: Lead) -> bool:
        """Take on a URL. Return whether a visit now carries its redirects further."""
        visit = Visit(url, lead)
        if reason := self._objection(visit):
            if url not in self.seen.pages:
                self._tally.skip(url, reason)
            return False
        key = _key(visit)
        first = self.seen.pages.get(key, key)  # The key itself stands for "not seen".
        visit.must_fetch = any(hop.url == url for hop in lead.hops)  # Back, with a cookie.
        if first is not key and not visit.must_fetch:
            if isinstance(first, Visit) and lead.depth < first.lead.depth:
                self._move_up(first, lead.depth)
            first_view = view_of(first, self._plan) if isinstance(first, Visit) else first
            if first == _UNREADABLE or not self.seen.views.is_new(
                key, first_view, visit, self._plan
            ):
                return False
            visit.is_repeat = True
        self._tally.unskip(url)
        if self._owns is not None and not self._owns(urls.host(url)):
            self.seen.pages.setdefault(key, view_of(visit, self._plan))
            self.handed_over.append((url, lead))
            return True
        visit.order = self._ticket(visit)
        if visit.is_repeat and isinstance(first, Visit):
            first.repeats += (visit,)
            return False
        if not visit.is_repeat:
            self.seen.pages[key] = visit
        if self.budget == 0 and not visit.is_repeat:
            self.reserve.append(visit)
        else:
            self._open(visit)
        return True

    def _objection(self, visit: Visit) -> str:
        url, lead, plan = visit.url, visit.lead, self._plan
        if not url.startswith(urls.WEB):
            return "malformed" if url.startswith("malformed:") else "scheme"
        if lead.role is not Role.PAGE:
            return "known" if url in self.seen.pages else ""  # A sitemap may be on any host.
        if lead.via is Via.START:
            if not self.scope.has_host(url):
                self.scope.hosts.exact.add(urls.host(url))
                self.seen.moved_to.add(urls.host(url))
        elif not self.scope.has_host(url):
            return "offsite"
        elif reason := self.scope.filters(url):
            return reason
        elif plan.settings.max_depth is not None and lead.depth > plan.settings.max_depth:
            return "max_depth"
        if plan.routes.all:
            visit.route = plan.routes.match(url) or lead.route
            needs_route = lead.via in (Via.SELECTED, Via.DIRECT) or (
                lead.via is Via.SITEMAP and plan.follow is not True
            )
            if needs_route and not (visit.route or lead.callback or plan.callback):
                return "no_route"
        return ""

    def _ticket(self, visit: Visit) -> int:
        if visit.lead.hops:
            return visit.lead.hops[0].order  # A redirect's target takes its place in the result.
        lane = self._lane_of.get(urls.host(visit.url), visit.lead.lane)
        ticket = self.seen.tickets[lane] = self.seen.tickets.get(lane, 0) + 1
        return lane << LANE | ticket

    def _open(self, visit: Visit) -> None:
        if self.budget is not None and _takes_a_place(visit):
            self.budget -= 1
        levels = self._lanes.setdefault(visit.order >> LANE, {})
        if visit.lead.depth not in levels:
            levels[visit.lead.depth] = deque()
        if visit.lead.hops and visit.lead.asked_with:  # Before the next form changes its answer.
            levels[visit.lead.depth].appendleft(visit)
        else:
            levels[visit.lead.depth].append(visit)
        self.intake.append(visit)
        self.open += 1

    def _move_up(self, visit: Visit, depth: int) -> None:
        """Move a visit that a redirect has found a shorter way to, so `max_depth` stays exact."""
        levels = self._lanes.get(visit.order >> LANE, {})
        level = levels.get(visit.lead.depth, deque())
        if self._plan.settings.max_depth is not None and visit in level:
            level.remove(visit)
            if not level:
                del levels[visit.lead.depth]
            visit.lead = dataclasses.replace(visit.lead, depth=depth)
            levels.setdefault(depth, deque()).append(visit)
            self.settle(visit)

    def is_open(self, url: str) -> bool:
        return isinstance(self.seen.pages.get(url), Visit)

    def settle(self, visit: Visit) -> None:
        """Note that a visit has its reply."""
        self._ready[visit.order >> LANE] = None

    def next_ready(self) -> Visit | None:
        """Return a visit whose turn it is to be handled. It stays open until `close`."""
        while self._ready:
            lane = next(iter(self._ready))
            if visit := self._first_in(lane):
                if visit.reply is not None:
                    return visit
                self.release(visit)
            del self._ready[lane]
        return None

    def _first_in(self, lane: int) -> Visit | None:
        levels = self._lanes.get(lane)
        return levels[min(levels)][0] if levels else None

    def holds(self, visit: Visit) -> bool:
        """Keep a visit back until those before it have been handled. Return whether any are."""
        visit.is_held = self._first_in(visit.order >> LANE) is not visit
        return visit.is_held

    def release(self, visit: Visit) -> None:
        if visit.is_held:
            visit.is_held = False
            self.intake.append(visit)

    def fetch_again(self, visit: Visit) -> None:
        visit.reply, visit.must_fetch = None, True
        self.intake.appendleft(visit)

    def close(self, visit: Visit, *, was_page: bool, is_readable: bool) -> None:
        """End the visit that `next_ready` gave. What was no page gives its place back."""
        lane = visit.order >> LANE
        levels = self._lanes[lane]
        level = levels[visit.lead.depth]
        level.popleft()
        if not level:
            del levels[visit.lead.depth]
        if not levels:
            del self._lanes[lane]
        self._ready[lane] = self._ready.pop(lane)  # Lanes take turns.
        self.open -= 1
        if not visit.is_repeat:
            self.seen.pages[_key(visit)] = (
                view_of(visit, self._plan) if is_readable else _UNREADABLE
            )
        if self.budget is not None and _takes_a_place(visit) and not was_page:
            self.budget += 1

    def use_reserve(self) -> None:
        while self.reserve and self.budget:
            self._open(self.reserve.popleft())

    def give_up_reserve(self) -> list[tuple[str, Lead]]:
        """Forget the URLs that found no place, and return them."""
        for visit in self.reserve:
            del self.seen.pages[_key(visit)]
            for repeat in visit.repeats:
                self.seen.views.forget(_key(visit), repeat, self._plan)
        return [(v.url, v.lead) for visit in self.reserve for v in (visit, *visit.repeats)]

    def unfinished(self) -> Iterator[Visit]:
        return (v for levels in self._lanes.values() for level in levels.values() for v in level)


def _key(visit: Visit) -> Hashable:
    if visit.lead.role is not Role.PAGE:  # What stands in for a sitemap may be a page as well.
        return f"sitemap:{visit.url}"
    form = visit.lead.asked_with
    return (visit.url, form) if form else visit.url


def _takes_a_place(visit: Visit) -> bool:
    return visit.lead.role is Role.PAGE and not visit.is_repeat
