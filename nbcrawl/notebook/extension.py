"""What `%load_ext nbcrawl` does, and how it is undone."""

from typing import Any
from weakref import WeakKeyDictionary

from ..api import crawl, fetch
from ..crawler import Crawler
from .dollar import NAME, Dollar
from .magics import CrawlMagics

_NAMES = {"crawl": crawl, "fetch": fetch, "Crawler": Crawler}
_loaded: WeakKeyDictionary[Any, tuple[Dollar, dict[str, Any]]] = WeakKeyDictionary()


def load_ipython_extension(shell: Any) -> None:
    unload_ipython_extension(shell)
    bound = {name: value for name, value in _NAMES.items() if name not in shell.user_ns}
    shell.user_ns.update(bound)
    shell.register_magics(CrawlMagics)
    _loaded[shell] = Dollar(shell), bound


def unload_ipython_extension(shell: Any) -> None:
    if shell not in _loaded:
        return
    dollar, bound = _loaded.pop(shell)
    dollar.remove()
    shell.user_ns.pop(NAME, None)
    for name, value in bound.items():
        if shell.user_ns.get(name) is value:
            del shell.user_ns[name]
    for kind, name in (("line", "crawl"), ("cell", "crawl"), ("line", "fetch")):
        shell.magics_manager.magics[kind].pop(name, None)
