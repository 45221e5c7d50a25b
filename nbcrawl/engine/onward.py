"""Where a crawl goes from a page: its redirect, its links and its site's sitemaps."""

import dataclasses

from .. import urls
from ..document.fields import Fields
from ..document.page import Page
from ..fetching import sitemaps
from ..values import Link, Outcome, Response, Via
from .frontier import LANE, Frontier
from .plan import Plan
from .supply import Supply
from .tally import Tally
from .turn import Turn
from .visit import Hop, Lead, Role, Visit

_MAX_SITEMAP_DEPTH = 5  # Indexes of indexes are against the protocol, but they exist.


class Onward:
    def __init__(self, plan: Plan, frontier: Frontier, supply: Supply, tally: Tally) -> None:
        self._plan, self._frontier, self._supply, self._tally = plan, frontier, supply, tally
        self._gates: set[str] = set()
        self._turned_away: dict[str, list[Lead]] = {}

    def redirect(self, turn: Turn, target: str) -> None:
        visit, lead, response = turn.visit, turn.visit.lead, turn.reply
        assert isinstance(response, Response)
        is_logged = lead.role is Role.PAGE and not visit.is_repeat
        hops = (*lead.hops, Hop(visit.url, visit.order, turn.entry() if is_logged else None))
        cookie_names = (*lead.cookie_names, *response.cookie_names)
        if problem := self._endless(visit, hops, target, has_cookie=bool(cookie_names)):
            self._end_chain(hops, problem, lead)
            return
        form = lead.form if response.status in (307, 308) else None
        if form is not None and form.secret and not self._may_hear_secret(target):
            self._tally.log_hops(hops)
            return
        onward = dataclasses.replace(
            lead,
            hops=hops,
            form=form,
            route=visit.route,
            cookie_names=cookie_names,
            answered_form=lead.asked_with,
            cookie_sources=lead.sources_after(response),
        )
        if response.cookie_names and any(hop.url == target for hop in lead.hops):
            self._gates.add(visit.url)
        elif not lead.hops and (target in self._gates or self._frontier.is_open(target)):
            again = dataclasses.replace(onward, hops=(Hop(visit.url, visit.order),))
            self._turned_away.setdefault(target, []).append(again)
        self._frontier.admit(target, onward)
        self._pass_gate(target if target in self._gates else visit.url)

    def _pass_gate(self, url: str) -> None:
        """A gate sets a cookie and sends its reader back. It is fetched only once, so the other
        pages that were sent to it have to ask again."""
        for lead in self._turned_away.pop(url, ()):
            if url in self._gates:
                self._frontier.admit(lead.hops[0].url, lead)

    def _endless(
        self, visit: Visit, hops: tuple[Hop, ...], target: str, *, has_cookie: bool
    ) -> str:
        limit = self._plan.settings.max_redirects
        if len(hops) > limit:
            return f"more than {limit} redirects"
        if has_cookie or visit.lead.asked_with:  # The same URL may well answer otherwise now.
            return ""
        # The other URLs of a loop may have been linked to, and so have chains of their own.
        known = self._frontier.seen.redirects
        known[visit.url] = url = target
        for _ in range(limit):
            if url == visit.url:
                return "its redirects go round in a loop"
            url = known.get(url, "")
        return ""

    def _end_chain(self, hops: tuple[Hop, ...], problem: str, lead: Lead) -> None:
        """Put the blame on the URL that was asked for, since that is the one that users know."""
        first = hops[0]
        if first.entry is not None:
            failed = first.entry._replace(outcome=Outcome.TOO_MANY_REDIRECTS.value, error=problem)
            hops = (*hops, first._replace(entry=failed))
        self._tally.log_hops(hops)
        if lead.via is Via.START:
            self._tally.figures.examples.setdefault("start", f"{first.url}: {problem}")

    def _may_hear_secret(self, url: str) -> bool:
        if url.startswith(urls.WEB) and self._supply.credentials.trusts(url):
            return True
        self._tally.skip(url, "insecure")
        return False

    def needs_fresh_form(self, visit: Visit, page: Page) -> bool:
        """Whether a stored page's form is about to be sent. Its token is from another session."""
        if not page.from_cache or visit.is_repeat or self._plan.settings.offline:
            return False
        cache = self._supply.cache
        for link in page.queued:
            if link.form is not None:
                answer = cache.get(cache.key(link.url, link.form))
                if link.form.secret or answer is None or not cache.may_reuse(answer):
                    return True
        return False

    def follow(self, turn: Turn) -> None:
        self._turned_away.pop(turn.visit.url, None)
        if turn.sitemap is not None:
            self._follow_sitemap(turn, turn.sitemap)
        elif turn.page is not None and turn.exception is None:
            self._follow_links(turn, turn.page)
        if turn.content is not None and turn.visit.lead.via is Via.START and self._plan.seeds:
            self._seed(turn)

    def _follow_links(self, turn: Turn, page: Page) -> None:
        visit, found, follow = turn.visit, turn.content, self._plan.follow
        forbidden = found is not None and found.nofollow and self._plan.settings.page_robots
        is_spent = self._frontier.seen.views.is_spent(visit)
        if page.queued or isinstance(follow, str):
            self._frontier.seen.views.parents.add(visit.url)
        for link in page.queued:
            if forbidden and link.via is Via.SELECTED:
                self._skip_nofollow([link.url])
            elif not (is_spent and (link.carry or link.callback)):
                self._follow_link(turn, link)
        if found is None or not follow:
            return
        hrefs = found.links if follow is True else page.S(follow).hrefs()
        if forbidden or found.nofollow_links:
            self._skip_nofollow(
                page.addresses([*found.nofollow_links, *(hrefs if forbidden else ())])
            )
        if not forbidden:
            via = Via.FOLLOW_ALL if follow is True else Via.FOLLOW_CSS
            self._frontier.admit_all(page.addresses(hrefs), _lead_from(turn, via))

    def _follow_link(self, turn: Turn, link: Link) -> None:
        if link.form is not None and link.form.secret and not self._may_hear_secret(link.url):
            return
        lead = _lead_from(turn, link.via)
        lead.callback, lead.form = link.callback, link.form
        lead.is_new_view = bool(link.carry or link.callback)
        if link.carry:
            lead.carry = {**lead.carry, **link.carry}
        self._frontier.admit(link.url, lead)

    def _skip_nofollow(self, found: list[str]) -> None:
        for url in found:
            if url.startswith(urls.WEB) and url not in self._frontier.seen.pages:
                is_ours = self._frontier.scope.has_host(url)
                self._tally.skip(url, "nofollow" if is_ours else "offsite")

    def _seed(self, turn: Turn) -> None:
        origin, seeded = urls.origin(turn.visit.url), self._frontier.seen.seeded
        if origin not in seeded:
            seeded.add(origin)
            rules = self._supply.robots.known.get(origin)
            named = rules.sitemaps if rules else []
            lead = _lead_from(turn, Via.SITEMAP)
            lead.role = Role.SITEMAP if named else Role.GUESSED_SITEMAP
            self._frontier.admit_all(named or [f"{origin}/sitemap.xml"], lead)

    def read_sitemap(self, turn: Turn, response: Response) -> bool:
        """Read a response as a sitemap if it is meant as one. Return whether it was."""
        lead, is_crawl = turn.visit.lead, self._plan.is_crawl
        is_start = lead.role is Role.PAGE
        if is_start and (
            lead.via is not Via.START or not is_crawl or not sitemaps.may_be_one(response)
        ):
            return False
        try:
            sitemap = sitemaps.parse(response)
        except sitemaps.Unreadable as error:
            turn.outcome, turn.error = Outcome.TOO_LARGE, str(error)
            return True
        if is_start and (sitemap is None or self._is_for_the_callback(turn, sitemap)):
            return False
        turn.outcome, turn.sitemap = Outcome.NON_HTML, sitemap
        return True

    def _is_for_the_callback(self, turn: Turn, sitemap: sitemaps.Sitemap) -> bool:
        """A feed or a text file that a callback is given may be the very data that it wants."""
        callback = self._plan.callback_for(turn.visit)
        if self._plan.settings.sitemaps or callback is None or turn.page is None:
            return False
        if isinstance(callback, Fields):
            return bool(callback.each and callback.contexts(turn.page))
        return sitemap.kind != "sitemap" and "sitemap" not in turn.visit.url

    def _follow_sitemap(self, turn: Turn, sitemap: sitemaps.Sitemap) -> None:
        lead = _lead_from(turn, Via.SITEMAP)
        lead.depth = turn.visit.lead.depth
        self._frontier.admit_all(sitemap.pages, lead)
        trail, nesting = lead.trail, 0
        while trail is not None:
            trail, nesting = trail[1], nesting + 1
        if nesting <= _MAX_SITEMAP_DEPTH:
            self._frontier.admit_all(sitemap.sitemaps, dataclasses.replace(lead, role=Role.SITEMAP))
        elif sitemap.sitemaps:
            self._tally.skip(sitemap.sitemaps[0], "trap")


def _lead_from(turn: Turn, via: Via) -> Lead:
    visit, lead = turn.visit, turn.visit.lead
    assert isinstance(turn.reply, Response)
    return Lead(
        via, Role.PAGE, lead.depth + 1, visit.order >> LANE, visit.url, (visit.url, lead.trail),
        carry=lead.carry, cookie_sources=lead.sources_after(turn.reply),
    )  # fmt: skip
