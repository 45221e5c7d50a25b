"""Which URLs a crawl may go to."""

import re
from collections import Counter

from .. import urls
from ..settings import Settings

MAX_URL = 2048
MAX_REPEATS = 4


class Scope:
    def __init__(self, settings: Settings, start_hosts: set[str], route_hosts: set[str]) -> None:
        self._include = settings.include
        self._exclude = settings.exclude
        self.hosts = urls.Hosts(start_hosts, {*settings.aliases, *route_hosts})

    def has_host(self, url: str) -> bool:
        return urls.host(url) in self.hosts

    def filters(self, url: str) -> str:
        """Return the reason for which a URL's text rules it out, if there is one."""
        if _is_trap(url):
            return "trap"
        if self._exclude and any(pattern.search(url) for pattern in self._exclude):
            return "exclude"
        if self._include and not any(pattern.search(url) for pattern in self._include):
            return "include"
        return ""


def _is_trap(url: str) -> bool:
    """A relative link that resolves against itself makes a longer URL on every page."""
    if len(url) > MAX_URL:
        return True
    if url.count("/") + url.count("&") <= MAX_REPEATS + 2:
        return False
    parts = Counter(filter(None, re.split(r"[/?&]", urls.target(url))))
    # Short numbers repeat in dates and map tiles.
    return any(
        times > MAX_REPEATS * (3 if len(part) < 3 and part.isdecimal() else 1)
        for part, times in parts.items()
    )
