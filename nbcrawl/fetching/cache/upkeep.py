"""Seeing what a cache holds, and clearing it."""

import os
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ... import urls
from ...errors import InputError
from ...markup import count
from .sqlite import SQLiteStore
from .stores import MEMORY, path_of

type _Own = bool | str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class CacheInfo:
    path: Path | None
    bytes: int
    hosts: dict[str, int]  # Pages by host, the most first.

    @property
    def pages(self) -> int:
        return sum(self.hosts.values())

    def __repr__(self) -> str:
        lines = [f"  {host}: {count(n, 'page')}" for host, n in list(self.hosts.items())[:20]]
        total = f"{count(self.pages, 'page')} of {count(len(self.hosts), 'host')}"
        return "\n".join(
            [f"{total}, {self.bytes / 1e6:,.1f} MB, in {self.path or 'memory'}", *lines]
        )


def cache_info(cache: _Own = True) -> CacheInfo:
    """Return the size of the default cache, of one at a path, or of `"memory"`."""
    path = _path(cache)
    if path is None:
        pages = [page for page in MEMORY.pages.values() if page.url]
        hosts = Counter(urls.host(page.url) for page in pages)
        return CacheInfo(None, sum(page.size for page in pages), dict(hosts.most_common()))
    if not path.exists():
        return CacheInfo(path, 0, {})
    with closing(SQLiteStore(path)) as store:
        rows = store.query(
            "SELECT host, count(*) FROM pages WHERE host != '' GROUP BY 1 ORDER BY 2 DESC"
        )
    return CacheInfo(path, path.stat().st_size, dict(rows))


def clear_cache(host: str | None = None, cache: _Own = True) -> int:
    """Delete the stored pages of one host, or of all. Return how many there were."""
    named = urls.Hosts(set(), {urls.host_pattern(host)}) if host is not None else None
    info = cache_info(cache)
    hosts = [name for name in info.hosts if named is None or name in named]
    if info.path is None:
        for key, page in list(MEMORY.pages.items()):
            if named is None or (page.url and urls.host(page.url) in named):
                del MEMORY.pages[key]
    elif info.path.exists():
        with closing(SQLiteStore(info.path)) as store:
            store.delete([*hosts, ""] if named is None else hosts)
    return sum(info.hosts[name] for name in hosts)


def _path(cache: _Own) -> Path | None:
    path = path_of(cache)
    if path is None and cache != "memory":
        raise InputError(
            'cache must be True, "memory" or a path. Other stores have their own tools'
        )
    return path
