"""A practice bookshop on loopback, so that examples run with no internet."""

import functools
import threading

__all__ = ["serve"]

# What `nbcrawl demo` extracts unless told otherwise.
BOOKS = {
    "each": "article.book",
    "field": ["title=h3 a@title", "author=.author", "price=.price", "link=h3 a@href"],
    "type": ["price=float"],
    "follow": "a.next",
}


def serve(branch: int = 0) -> str:
    """Return the practice site's URL. It starts once per process; each `branch` is another host."""
    return _start(branch)


@functools.cache
def _start(branch: int) -> str:
    from .server import Shop

    server = Shop()
    threading.Thread(target=server.serve_forever, name="practice-site", daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/"
