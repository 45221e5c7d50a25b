"""What `%load_ext nbcrawl` does, and how it is undone."""

from typing import Any
from weakref import WeakKeyDictionary

from ..api import crawl, fetch
from ..crawler import Crawler
from .dollar import NAME, to_python
from .magics import CrawlMagics
from .tracebacks import tidied

_NAMES = {"crawl": crawl, "fetch": fetch, "Crawler": Crawler}
_loaded: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()  # The names that we bound.


def load_ipython_extension(shell: Any) -> None:
    unload_ipython_extension(shell)
    bound = {name: value for name, value in _NAMES.items() if name not in shell.user_ns}
    shell.user_ns.update(bound)
    shell.register_magics(CrawlMagics)
    shell.input_transformers_post.append(to_python)
    for formatter in (shell.InteractiveTB, shell.SyntaxTB):
        formatter.structured_traceback = tidied(formatter.structured_traceback)
    _loaded[shell] = bound


def unload_ipython_extension(shell: Any) -> None:
    if shell not in _loaded:
        return
    bound = _loaded.pop(shell)
    shell.input_transformers_post.remove(to_python)
    for formatter in (shell.InteractiveTB, shell.SyntaxTB):
        del formatter.structured_traceback
    shell.user_ns.pop(NAME, None)
    for name, value in bound.items():
        if shell.user_ns.get(name) is value:
            del shell.user_ns[name]
    for kind, name in (("line", "crawl"), ("cell", "crawl"), ("line", "fetch")):
        shell.magics_manager.magics[kind].pop(name, None)
