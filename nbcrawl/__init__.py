"""Web data into a notebook: `%load_ext nbcrawl`, then `crawl(url)` gives a DataFrame."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import CacheError, CrawlError, CrawlWarning, InputError
from .version import __version__

if TYPE_CHECKING:
    from . import demo
    from .api import crawl, fetch, load
    from .crawler import Crawler
    from .document.content import Content, read_content
    from .document.page import Page
    from .document.selection import Selection
    from .engine.events import Event
    from .fetching.cache.upkeep import cache_info, clear_cache
    from .job import Job
    from .notebook.extension import load_ipython_extension, unload_ipython_extension
    from .results.result import Result
    from .runs import last

__all__ = [
    "CacheError", "Content", "CrawlError", "CrawlWarning", "Crawler", "Event", "InputError", "Job",
    "Page", "Result", "Selection", "__version__", "cache_info", "clear_cache", "crawl", "demo",
    "fetch", "last", "load", "load_ipython_extension", "read_content", "unload_ipython_extension",
]  # fmt: skip

# Each name is imported when first used, so that `import nbcrawl` costs next to nothing.
_HOMES = {
    "crawl": "api", "fetch": "api", "load": "api", "Crawler": "crawler", "Job": "job",
    "Content": "document.content", "read_content": "document.content", "Page": "document.page",
    "Selection": "document.selection", "Event": "engine.events", "Result": "results.result",
    "cache_info": "fetching.cache.upkeep", "clear_cache": "fetching.cache.upkeep", "last": "runs",
    "load_ipython_extension": "notebook.extension",
    "unload_ipython_extension": "notebook.extension",
}  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "demo":
        return importlib.import_module(".demo", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'nbcrawl' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
