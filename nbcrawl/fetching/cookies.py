"""A crawl's cookies, in one jar per site so that a request never walks through all of them."""

import copy
import re
import threading
import time
from collections.abc import Callable, Iterable
from email.message import Message
from http.cookiejar import Cookie, CookieJar
from types import SimpleNamespace
from typing import Any
from urllib.request import Request

from .. import urls

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # Browsers ignore a cookie that has one.


class _Jar:
    """A site's cookies. Working out a header is slow, so it is kept for up to a second."""

    def __init__(self) -> None:
        self.cookies = CookieJar()
        self.changed()

    def changed(self) -> None:
        self._paths = {cookie.path or "/" for cookie in self.cookies} - {"/"}
        self._headers: dict[tuple[str, int], str] = {}

    def header(self, url: str) -> str:
        narrow = any(urls.target(url).startswith(path) for path in self._paths)
        key = (url if narrow else urls.origin(url), int(time.time()))
        if key not in self._headers:
            if len(self._headers) > 64:
                self._headers.clear()
            request = Request(url)
            self.cookies.add_cookie_header(request)
            self._headers[key] = request.get_header("Cookie", "")
        return self._headers[key]


class Cookies:
    """The user's cookies go into the jars of trusted origins only. Others get jars of their own."""

    def __init__(self, given: Iterable[Cookie], trusts: Callable[[str], bool]) -> None:
        self._given: dict[str, list[Cookie]] = {}
        for cookie in given:
            domain = _domain(cookie)
            self._given.setdefault(domain and urls.site(domain), []).append(cookie)
        self._trusts = trusts
        self._jars: dict[tuple[str, bool], _Jar] = {}
        self._by_origin: dict[str, _Jar] = {}
        self._lock = threading.Lock()

    def _jar(self, url: str) -> _Jar:
        origin = urls.origin(url)
        if origin not in self._by_origin:
            site, trusted = key = urls.site(urls.host(url)), self._trusts(url)
            if key not in self._jars:
                jar = self._jars[key] = _Jar()
                for cookie in (*self._given.get("", ()), *self._given.get(site, ())) * trusted:
                    jar.cookies.set_cookie(copy.copy(cookie))
                jar.changed()
            self._by_origin[origin] = self._jars[key]
        return self._by_origin[origin]

    def header(self, url: str) -> str:
        with self._lock:
            return self._jar(url).header(url)

    def names(self, url: str) -> set[str]:
        """Return the names of the cookies that a URL's host has."""
        host = f".{urls.hostname(urls.host(url))}"
        with self._lock:
            cookies = list(self._jar(url).cookies)
        return {c.name for c in cookies if host.endswith(_domain(c))}

    def receive(self, url: str, lines: list[str]) -> tuple[str, ...]:
        """Take a response's Set-Cookie lines. Return the names of the cookies that they set."""
        message = Message()
        for line in lines:
            if not _CONTROL.search(line):
                message["Set-Cookie"] = line
        response: Any = SimpleNamespace(info=lambda: message)
        named = {line.partition("=")[0].strip() for line in lines}
        with self._lock:
            jar = self._jar(url)
            jar.cookies.extract_cookies(response, Request(url))
            _replace_domainless(jar.cookies, named)
            jar.changed()
            return tuple(sorted(named & {cookie.name for cookie in jar.cookies}))

    def visible(self, url: str) -> dict[str, str]:
        """Return the cookies that a page's scripts may read."""
        sent = parse_header(self.header(url))
        with self._lock:
            hidden = {
                cookie.name
                for cookie in self._jar(url).cookies
                if any(map(cookie.has_nonstandard_attr, ("HttpOnly", "httponly", "Httponly")))
            }
        return {name: value for name, value in sent.items() if name not in hidden}

    def trusted(self) -> list[Cookie]:
        """Return the cookies of trusted origins, as after a login."""
        with self._lock:
            return [c for (_, trusted), jar in self._jars.items() if trusted for c in jar.cookies]


def _domain(cookie: Cookie) -> str:
    """The standard library adds `.local` to a host that has no dot."""
    domain = cookie.domain.lstrip(".")
    return domain.removesuffix(".local") if domain.count(".") == 1 else domain


def parse_header(header: str) -> dict[str, str]:
    pairs = (pair.strip().partition("=") for pair in header.split(";") if pair.strip())
    return {name: value for name, _, value in pairs}


def _replace_domainless(jar: CookieJar, names: set[str]) -> None:
    """Drop a cookie that the user gave without a domain once the site has set its own."""
    renewed = names & {cookie.name for cookie in jar if cookie.domain}
    for cookie in list(jar):
        if not cookie.domain and cookie.name in renewed:
            jar.clear(cookie.domain, cookie.path, cookie.name)
