"""Routes: which callback a URL goes to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote, unquote_plus

from .. import urls
from ..errors import InputError
from ..settings import regex
from ..values import Callback

_QUERY = re.compile(r"\?(?=[\w.%\[\]-]+=|\*)")
_PIECE = re.compile(
    r"(?P<lead>[/.]?):(?P<name>[A-Za-z_]\w*)"
    r"(?:\((?P<own>(?:\\.|\[[^\]]*\]|\((?:\\.|[^()\\])*\)|[^()\\\[])+)\))?(?P<optional>\?)?"
    r"|(?P<splat>\*)|\\?(?P<literal>.)",
    re.DOTALL | re.ASCII,
)
_UNESCAPED = "!$%&'()+,/:;=@[]|"


class Pattern:
    """`/book/:id`, `/files/*`, `/search?q=:term`, or a compiled regex."""

    def __init__(self, source: str | re.Pattern[str]) -> None:
        self.source = source
        self._in_query: set[str] = set()
        self._splats: list[str | int] = []
        if isinstance(source, re.Pattern):
            self._has_query, self._find = True, source.search
            self._splats += sorted(set(range(1, source.groups + 1)) - {*source.groupindex.values()})
            return
        if not isinstance(source, str) or not source.startswith(("/", "*")):
            raise InputError(f"A route's pattern is a path, like '/book/:id', not {source!r}")
        path, *query = _QUERY.split(source, maxsplit=1)
        self._has_query = bool(query)
        text = "".join(self._pieces(path.removesuffix("/"), in_query=False)) + "/?"
        if query:
            text += r"\?" + "".join(self._pieces(query[0], in_query=True))
        try:
            self._find = regex(text).fullmatch
        except InputError as error:
            raise InputError(f"The route {source!r} is malformed: {error}") from None

    def _pieces(self, text: str, *, in_query: bool) -> Iterator[str]:
        for piece in _PIECE.finditer(text):
            name = piece["name"]
            if piece["splat"]:
                name = f"_splat{len(self._splats)}"
                self._splats.append(name)
                yield f"(?P<{name}>{'.' if in_query else '[^?]'}*)"
            elif name:
                value = piece["own"] or ("[^&]*" if in_query else "[^/?]+")
                yield f"(?:{re.escape(piece['lead'])}(?P<{name}>{value})){piece['optional'] or ''}"
            else:
                escaped = quote(piece["literal"], _UNESCAPED + "*")
                yield re.escape(escaped) if len(escaped) == 1 else f"(?i:{escaped})"
            if name and in_query:
                self._in_query.add(name)

    def match(self, path: str, target: str) -> re.Match[str] | None:
        return self._find(target if self._has_query else path)

    def values(self, match: re.Match[str]) -> tuple[dict[str, str | None], list[str]]:
        """Return the params and the splats, decoded."""

        def value(group: str | int) -> str | None:
            text = match[group]
            return text and (unquote_plus if group in self._in_query else unquote)(text)

        params = {name: value(name) for name in match.re.groupindex if name not in self._splats}
        return params, [value(group) or "" for group in self._splats]


@dataclass(frozen=True, slots=True)
class Route:
    hosts: tuple[str, ...]
    pattern: Pattern
    callback: Callback
    table: str | None = None
    # For rendering. None leaves each to the crawl's settings.
    render: bool | None = None
    wait_for: str | None = None
    actions: Callback | None = None


class Routes:
    def __init__(self, routes: list[Route]) -> None:
        self.all = routes
        self.hosts = {host for route in routes for host in route.hosts}
        self._hosts = [urls.Hosts(set(), set(route.hosts)) for route in routes]
        self._by_host: dict[str, list[Route]] = {}

    def match(self, url: str) -> Route | None:
        """Return the first route that matches."""
        host, target = urls.host(url), urls.target(url)
        if host not in self._by_host:
            pairs = zip(self.all, self._hosts, strict=True)
            self._by_host[host] = [route for route, own in pairs if not route.hosts or host in own]
        path = target.partition("?")[0]
        for route in self._by_host[host]:
            if route.pattern.match(path, target):
                return route
        return None


def values_in(route: Route, url: str) -> tuple[dict[str, str | None], list[str]] | None:
    """Return a URL's params and splats, if the route's pattern matches it."""
    target = urls.target(url)
    match = route.pattern.match(target.partition("?")[0], target)
    return None if match is None else route.pattern.values(match)
