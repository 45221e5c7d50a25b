"""`Crawler`: settings, routes and handlers, wired into a run."""

import contextlib
import dataclasses
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from http.cookiejar import Cookie
from typing import Any, Self, overload

from . import markup, progress, urls
from .document.selectors import selector
from .engine.callbacks import check_takes
from .engine.events import EVENTS, DefaultHandlers, Events, Handler, log
from .engine.plan import Plan
from .engine.routes import Pattern, Route, Routes
from .errors import InputError, unknown
from .fetching.credentials import Account, digest
from .job import Job
from .login import log_in
from .results.conversion import Conversion
from .results.result import Result
from .runs import Run, occasion
from .settings import SETTINGS, Settings, checked, regex, takes_settings
from .starts import Starts
from .values import Callback

type _Hosts = str | list[str] | tuple[str, ...]
type _Pattern = str | re.Pattern[str]

_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "error": logging.ERROR}
_UNSHOWN = ("headers", "session", "cache", "client")  # Their values may hold secrets.


def read_settings(given: Mapping[str, Any]) -> Settings:
    settings = Settings.read(given)
    if isinstance(settings.follow, str):
        selector(settings.follow)
    Conversion(settings.types, settings.locale)
    return settings


@takes_settings
class Crawler(DefaultHandlers):
    """A crawl with a callback for each kind of page.

    shop = Crawler(delay=1)

    @shop.route("/book/:id")
    def book(page, $):
        return {"title": $("h1").text()}

    shop.run(url).df
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = read_settings(settings)
        self._routes: dict[tuple[Any, ...], Route] = {}
        self._handlers: list[Handler] = []
        self._queued: dict[str, Any] = {}
        self._logins: dict[str, tuple[str, list[Cookie]]] = {}  # By origin: a digest and cookies.
        self._level: int | None = None

    @overload
    def route(
        self, hosts: _Hosts, pattern: _Pattern, callback: Callback, **options: Any
    ) -> Self: ...
    @overload
    def route(self, hosts: _Pattern, pattern: Callback, **options: Any) -> Self: ...
    @overload
    def route[F: Callback](
        self, hosts: _Hosts | _Pattern, pattern: _Pattern | None = None, **options: Any
    ) -> Callable[[F], F]: ...
    def route(  # type: ignore[misc]
        self, hosts: Any = None, pattern: Any = None, callback: Any = None, *,
        table: str | None = None, render: bool | None = None, wait_for: str | None = None,
        actions: Callback | None = None,
    ) -> Any:  # fmt: skip
        """Send pages whose path matches a pattern to a callback of `(page, S)`.

        Use `@route("/book/:id")` for any host in scope. `@route(hosts, pattern)` and
        `route(hosts, pattern, callback)` also put those hosts in scope. `table` sends the rows
        to `result.tables[table]`. The first route that matches wins.
        """
        if pattern is None or callable(pattern):
            hosts, pattern, callback = None, hosts, pattern or callback
        named = checked("aliases", hosts, called="hosts")
        compiled = Pattern(pattern)
        if not isinstance(table, str | None) or table == "":
            raise InputError(f"table must be a name, not {table!r}")
        render = None if render is None else checked("render", render)
        how = (render, checked("wait_for", wait_for), checked("actions", actions))

        def register(function: Callback) -> Callback:
            check_takes(function, "page", "S")
            self._routes[frozenset(named), pattern] = Route(named, compiled, function, table, *how)
            return function

        if callback is None:
            return register
        register(callback)
        return self

    def on[F: Callback](self, event: str, pattern: _Pattern | None = None) -> Callable[[F], F]:
        """Register a handler for an event, on URLs in which a regex is found.

        The events are browser_init, start, response_success, non_html_response, network_error,
        response_error, request_redirect, page_load_timeout and stop. A handler may return rows.
        """
        if event not in EVENTS:
            raise unknown("event", event, EVENTS)
        if not isinstance(pattern, str | re.Pattern | None):
            raise InputError("Use it as a decorator: @crawler.on(event, pattern)")
        compiled = None if pattern is None else regex(pattern)

        def register(function: F) -> F:
            check_takes(function, "event")
            handler = Handler(event, compiled, function)
            older = [n for n, other in enumerate(self._handlers) if handler.replaces(other)]
            self._handlers = [h for n, h in enumerate(self._handlers) if n not in older]
            self._handlers.insert(older[0] if older else len(self._handlers), handler)
            return function

        return register

    def get(self, url: str) -> Self:
        """Queue a start URL for every run."""
        Starts().add(url)
        self._queued[repr(url)] = url
        return self

    def log(self, level: str) -> Self:
        """Log this crawler's runs to the `nbcrawl` logger: "debug", "info" or "error"."""
        if level not in _LEVELS:
            raise unknown("log level", level, _LEVELS)
        self._level = _LEVELS[level]
        return self

    def login(self, url: str, values: Mapping[str, Any], form: str = "form") -> Self:
        """Fill in and send a login form now. Later runs use the session that it gives."""
        selector(form)
        if not isinstance(values, Mapping) or not values:
            raise InputError('values must be a dict like {"user": …, "password": …}')
        starts = Starts()
        starts.add(url)
        address = starts.links[0].url
        origin = urls.origin(address)
        self._logins.pop(origin, None)
        cookies: list[Cookie] = []
        if not self.settings.offline:
            with self._logging():
                cookies = log_in(self.settings, self._account(starts), address, values, form)
        self._logins[origin] = digest((origin, sorted(values.items()))), cookies
        return self

    def run(self, start: Any = None) -> Result:
        """Crawl from a URL, several, or a DataFrame of them, and from those queued by `get`."""
        return self._run(start, None, wants_rows=False)

    def start(self, start: Any = None) -> Job:
        """Like `run`, but in the background."""
        run = Run(self._plan(start, None))
        run.become_latest()
        return Job(run, self._logging())

    def _run(self, start: Any, callback: Callback | None, *, wants_rows: bool) -> Result:
        run = Run(self._plan(start, callback), wants_rows=wants_rows)
        run.become_latest()
        with self._logging():
            result = run.execute(progress.display() if self.settings.progress else None)
        run.warn()
        return result

    def _plan(self, start: Any, callback: Callback | None) -> Plan:
        starts = Starts()
        starts.add([*self._queued.values(), *([] if start is None else [start])])
        if not starts.links:
            blank = f" All {starts.blank} entries are blank." if starts.blank else ""
            raise InputError(f"There is no start URL.{blank}")
        methods = {event: getattr(self, f"on_{event}") for event in EVENTS}
        overrides = {
            event: method
            for event, method in methods.items()
            if getattr(method, "__func__", None) is not getattr(DefaultHandlers, f"on_{event}")
        }
        plan = Plan(
            self.settings, starts.links, self._account(starts), Routes([*self._routes.values()]),
            Events([*self._handlers], overrides), callback, occasion(starts.links, is_crawl=True),
            starts.blank,
        )  # fmt: skip
        if plan.may_render:
            starts.refuse_hash_routes()
        return plan

    def _account(self, starts: Starts) -> Account:
        return Account(
            origins={*self._logins, *(urls.origin(link.url) for link in starts.links)},
            patterns={*self.settings.aliases, *(h for r in self._routes.values() for h in r.hosts)},
            logins=starts.logins,
            cookies=[cookie for _, cookies in self._logins.values() for cookie in cookies],
            identity="".join(sorted(name for name, _ in self._logins.values())),
        )

    @contextlib.contextmanager
    def _logging(self) -> Iterator[None]:
        if self._level is None:
            yield
            return
        level, handler = log.level, logging.StreamHandler()
        log.setLevel(self._level)
        if not logging.root.handlers and len(log.handlers) == 1:  # Only the null handler.
            log.addHandler(handler)
        try:
            yield
        finally:
            log.setLevel(level)
            log.removeHandler(handler)

    def __getstate__(self) -> dict[str, Any]:
        """A callback that mentions its crawler takes it along to a cluster, without the client."""
        return vars(self) | {"settings": dataclasses.replace(self.settings, client=None)}

    def _changed_settings(self) -> list[str]:
        values = ((name, getattr(self.settings, name)) for name in SETTINGS)
        return [
            f"{name}=…" if name in _UNSHOWN and not isinstance(value, bool) else f"{name}={value!r}"
            for name, value in values
            if value is not SETTINGS[name].default and value != SETTINGS[name].default
        ]

    def __repr__(self) -> str:
        routes = markup.count(len(self._routes), "route")
        return f"<Crawler({', '.join(self._changed_settings())}) with {routes}>"

    def _repr_html_(self) -> str:
        def name(function: Any) -> str:
            return getattr(function, "__name__", type(function).__name__)

        lines = [
            (getattr(r.pattern.source, "pattern", r.pattern.source), ", ".join(r.hosts) or "any",
             name(r.callback), r.table or "df")
            for r in self._routes.values()
        ] + [
            (f"on {h.event}", h.pattern.pattern if h.pattern else "any", name(h.function), "df")
            for h in self._handlers
        ]  # fmt: skip
        heading = markup.title("Crawler", ", ".join(self._changed_settings()) or "default settings")
        table = markup.grid(["route", "where", "callback", "rows go to"], lines)
        return markup.card(heading, table if lines else markup.note("No routes yet."))
