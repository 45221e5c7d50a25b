"""Events, and the handlers that a user has registered for them."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..document.page import Page
from ..values import Callback

log = logging.getLogger("nbcrawl")
log.addHandler(logging.NullHandler())

EVENTS = (
    "browser_init", "start", "response_success", "non_html_response", "network_error",
    "response_error", "request_redirect", "page_load_timeout", "stop",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Event:
    """What a handler is given. For `start` and `stop`, `url` is the first start URL."""

    name: str
    url: str
    page: Page | None = None
    error: str | None = None
    target: str | None = None  # Where a redirect leads.
    browser: Any = None  # Playwright's BrowserContext.


class DefaultHandlers:
    """What happens on an event that no handler matches. A subclass of `Crawler` may override."""

    def on_browser_init(self, event: Event) -> Any:
        log.info("The browser has started")

    def on_start(self, event: Event) -> Any:
        log.info("Crawling from %s", event.url)

    def on_response_success(self, event: Event) -> Any:
        log.info("Read %s", event.url)

    def on_non_html_response(self, event: Event) -> Any:
        log.info("Not HTML: %s", event.url)

    def on_network_error(self, event: Event) -> Any:
        log.error("Failed: %s: %s", event.url, event.error)

    def on_response_error(self, event: Event) -> Any:
        log.error("Failed: %s: %s", event.url, event.error)

    def on_request_redirect(self, event: Event) -> Any:
        log.info("Redirected: %s to %s", event.url, event.target)

    def on_page_load_timeout(self, event: Event) -> Any:
        log.error("Not rendered: %s: %s", event.url, event.error)

    def on_stop(self, event: Event) -> Any:
        log.info("The crawl has stopped")


@dataclass(frozen=True, slots=True)
class Handler:
    event: str
    pattern: re.Pattern[str] | None
    function: Callback

    def replaces(self, other: Handler) -> bool:
        """Whether this is `other` defined again, as when its cell is run a second time."""
        if (self.event, self._name) != (other.event, other._name):
            return False
        ours, theirs = (getattr(h.function, "__code__", None) for h in (self, other))
        if ours is not None and ours is theirs:
            # One definition, used several times: in a loop, or under several decorators.
            return self.pattern == other.pattern and self.function == other.function
        if self._name.endswith("<lambda>"):
            return self.pattern == other.pattern and _body(ours) == _body(theirs)
        return True

    @property
    def _name(self) -> str:
        return getattr(self.function, "__qualname__", None) or repr(self.function)


def _body(code: Any) -> tuple[Any, ...]:
    return code.co_code, code.co_consts, code.co_names


@dataclass(frozen=True, slots=True)
class Events:
    handlers: list[Handler] = field(default_factory=list)
    overrides: Mapping[str, Callback] = field(default_factory=dict)

    def for_url(self, event: str, url: str) -> list[Callback]:
        """Return the user's own handlers for an event: those that match, or else an override."""
        matching = [
            handler.function
            for handler in self.handlers
            if handler.event == event and (handler.pattern is None or handler.pattern.search(url))
        ]
        return matching or ([self.overrides[event]] if event in self.overrides else [])


def by_default(event: Event) -> None:
    getattr(_DEFAULTS, f"on_{event.name}")(event)


_DEFAULTS = DefaultHandlers()
