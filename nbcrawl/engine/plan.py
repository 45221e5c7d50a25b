"""Everything that one crawl has been asked to do."""

from dataclasses import dataclass, field
from functools import cached_property

from ..document.fields import Fields
from ..fetching.browser.options import Rendering
from ..fetching.cache.reuse import Occasion
from ..fetching.credentials import Account
from ..results.conversion import Conversion
from ..settings import Settings
from ..values import Callback, Link, Via
from .events import Events
from .routes import Route, Routes
from .visit import Role, Visit


@dataclass
class Plan:
    settings: Settings
    starts: list[Link]
    account: Account
    routes: Routes = field(default_factory=lambda: Routes([]))
    events: Events = field(default_factory=Events)
    callback: Callback | None = None  # For every page that has no other.
    occasion: Occasion = field(default_factory=Occasion)
    blank_starts: int = 0
    is_crawl: bool = True  # False for `fetch` and `login`, which want the page itself.
    identity: str | None = None  # Set where the digest must be the same on several machines.

    @cached_property
    def extracts(self) -> bool:
        return self.callback is not None or bool(self.routes.all)

    @cached_property
    def follow(self) -> bool | str:
        return not self.extracts if self.settings.follow is None else self.settings.follow

    @cached_property
    def seeds(self) -> bool:
        """Whether to read sitemaps. They list pages of any depth, which would undo `max_depth`."""
        if self.settings.sitemaps is None:
            return self.follow is True and self.settings.max_depth is None
        return self.settings.sitemaps

    @cached_property
    def columns(self) -> list[str]:
        if isinstance(self.callback, Fields):
            return list(self.callback.specs)
        return [] if self.extracts else ["title", "description", "canonical"]

    def conversion(self) -> Conversion:
        return Conversion(self.settings.types, self.settings.locale)

    def callback_for(self, visit: Visit) -> Callback | None:
        return visit.lead.callback or (visit.route.callback if visit.route else self.callback)

    def may_repeat(self, visit: Visit) -> bool:
        """Whether a page is likely to be read again, for another carry or callback."""
        lead = visit.lead
        return bool(lead.carry) or lead.via in (Via.SELECTED, Via.DIRECT)

    def gives_any_type(self, visit: Visit, media_type: str = "xml") -> bool:
        """Whether the callback gets this response even if it is not HTML."""
        callback = self.callback_for(visit)
        asked = visit.lead.via in (Via.START, Via.DIRECT)
        return (
            asked
            and callback is not None
            and ("xml" in media_type or not isinstance(callback, Fields))
        )

    def reads_any_type(self, visit: Visit) -> bool:
        """Whether something will read this body even if it is not HTML."""
        lead = visit.lead
        if lead.role is not Role.PAGE or lead.via is Via.START:  # A start may be a sitemap.
            return True
        if lead.via is Via.DIRECT and self.gives_any_type(visit):
            return True
        return self._has_handlers and bool(self.events.for_url("non_html_response", visit.url))

    @cached_property
    def _has_handlers(self) -> bool:
        return bool(self.events.handlers or self.events.overrides)

    @cached_property
    def _renderings(self) -> dict[Route | None, Rendering]:
        settings, found = self.settings, {}
        for route in (None, *self.routes.all):
            wait_for = (route and route.wait_for) or settings.wait_for
            actions = (route and route.actions) or settings.actions
            implied = bool(settings.render or settings.screenshot or wait_for or actions)
            if implied if route is None or route.render is None else route.render:
                found[route] = Rendering(wait_for, actions, settings.screenshot)
        return found

    @property
    def may_render(self) -> bool:
        return bool(self._renderings)

    def rendering(self, visit: Visit) -> Rendering | None:
        renderings = self._renderings
        return renderings.get(visit.route) if renderings and visit.lead.role is Role.PAGE else None
