"""Responses that wait for their turn: in memory up to a budget, and on disk beyond it."""

import dataclasses

from ..fetching.cache.sqlite import SQLiteStore
from ..values import Failure, Response
from .visit import Visit

BUDGET = 16 * 2**20


class Shelf:
    def __init__(self) -> None:
        self._bytes = 0
        self._spilled: set[Visit] = set()
        self._store: SQLiteStore | None = None

    @property
    def is_full(self) -> bool:
        """Whether to handle what is here before fetching more. It leaves room for late arrivals."""
        return self._bytes > BUDGET // 2 or bool(self._spilled)

    def hold(self, visit: Visit, reply: Response | Failure) -> None:
        size = _size(reply)
        if isinstance(reply, Response) and size and self._bytes > BUDGET:
            self.keep(str(id(visit)), reply)
            self._spilled.add(visit)
            visit.reply = dataclasses.replace(reply, body=None, rendering=None)
        else:
            self._bytes += size
            visit.reply = reply

    def take(self, visit: Visit) -> Response | Failure:
        reply, visit.reply = visit.reply, None
        assert reply is not None
        if visit not in self._spilled:
            self._bytes -= _size(reply)
            return reply
        self._spilled.remove(visit)
        stored = self.recall(str(id(visit)))
        self.keep(str(id(visit)), None)
        assert isinstance(reply, Response) and stored is not None
        return dataclasses.replace(reply, body=stored.body, rendering=stored.rendering)

    def keep(self, key: str, response: Response | None) -> None:
        """Put a response on disk until the crawl ends."""
        self._store = self._store or SQLiteStore(None)
        self._store.put(key, response)

    def recall(self, key: str) -> Response | None:
        return None if self._store is None else self._store.get(key)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()


def _size(reply: Response | Failure) -> int:
    return len(reply.body) if isinstance(reply, Response) and isinstance(reply.body, bytes) else 0
