"""A URL's passage through a crawl."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from ..fingerprint import fingerprint
from ..results.sheets import PageEntry
from ..values import Callback, Failure, Form, Response, Via
from .routes import Route

type Trail = tuple[str, Trail] | None  # The pages that led here, the nearest first.


class Role(Enum):
    PAGE = auto()
    SITEMAP = auto()
    GUESSED_SITEMAP = auto()  # It is no error if there is none.
    # Errands are settled on arrival, since pages wait for them.
    ROBOTS = auto()
    COOKIES = auto()  # A stored page, fetched again for the cookies that it sets.


class Hop(NamedTuple):
    """A redirect. It is logged once its chain has ended, when its outcome is known."""

    url: str
    order: int
    entry: PageEntry | None = None


@dataclass(slots=True)
class Lead:
    """How some URLs were found. The links of one page share it."""

    via: Via
    role: Role = Role.PAGE
    depth: int = 0
    lane: int = 0
    referrer: str | None = None
    trail: Trail = None
    callback: Callback | None = None
    carry: Mapping[str, Any] = field(default_factory=dict)
    is_new_view: bool = False  # The link itself gave a callback or carry.
    form: Form | None = None
    cookie_sources: Mapping[str, str] = field(default_factory=dict)  # Names, and who set them.
    # After a redirect:
    hops: tuple[Hop, ...] = ()
    route: Route | None = None
    cookie_names: tuple[str, ...] = ()
    answered_form: Form | None = None

    @property
    def session(self) -> str:
        """Pages behind `/enter?as=a` and `/enter?as=b` may differ by nothing but a cookie."""
        return fingerprint(*sorted(self.cookie_sources.items())) if self.cookie_sources else ""

    def sources_after(self, response: Response) -> Mapping[str, str]:
        known = self.cookie_sources
        if all(name in known for name in response.cookie_names):
            return known
        return {**dict.fromkeys(response.cookie_names, response.url), **known}

    @property
    def is_post(self) -> bool:
        return self.form is not None and self.form.method != "GET"

    @property
    def asked_with(self) -> Form | None:
        """The form on which the response depends, even if a redirect has come between."""
        return self.form or self.answered_form


@dataclass(slots=True, eq=False)
class Visit:
    url: str
    lead: Lead
    route: Route | None = None
    order: int = 0  # Its rows' place in the result. The high bits are its lane.
    attempts: int = 0
    validators: dict[str, str] | None = None
    reply: Response | Failure | None = None
    is_repeat: bool = False  # The page is read once more, for another carry or callback.
    must_fetch: bool = False
    is_held: bool = False  # It is requested only once the visits before it have been handled.
    repeats: tuple[Visit, ...] = ()  # Those that came while this one was still open.

    @property
    def is_stored(self) -> bool:
        return isinstance(self.reply, Response) and self.reply.from_cache
