"""One crawl's use of the cache: its keys, the rules for reuse, and the note that it began."""

import dataclasses
import math
import time
from collections.abc import Callable

from ...cell import is_earlier
from ...errors import CacheError, warn
from ...settings import Settings
from ...values import Form, Response
from ..credentials import digest
from .stores import ForeignStore, Store, open_store

HOUR = 3600
_NOTE_EVERY = 10
_NEVER_STORED = frozenset({304, 401, 403, 407, 408, 429})
_KEPT_ON_304 = ("content-type", "content-length", "content-disposition")


@dataclasses.dataclass(frozen=True, slots=True)
class Occasion:
    """When and where a crawl runs, as far as reuse depends on it."""

    name: str = ""  # The same for crawls of the same start URLs. Empty if it cannot be resumed.
    cell: str = ""
    is_repeat: bool = False  # This cell has made the same crawl before, as in a loop.
    since: float = math.inf  # Pages fetched from then on belong to this crawl already.


class Cache:
    """A cache that fails is reported and left alone from then on. The crawl goes on without it."""

    def __init__(self, settings: Settings, occasion: Occasion, identity: str) -> None:
        self._settings = settings
        self._occasion = occasion
        self.identity = identity
        self.problem = ""
        self.oldest = math.inf  # When the oldest reused page was fetched.
        self._store: Store | None = None
        self._notes: Store | None = None
        self._note_key = f"crawl#{occasion.name}#{identity}"
        self._noted_at = 0.0
        self._began = time.time()
        self._resume_from = occasion.since
        if settings.cache is not False:
            self._open()

    def _open(self) -> None:
        settings = self._settings
        try:
            self._store = open_store(settings.cache)
        except CacheError as error:
            if settings.offline or settings.cache is not True:
                raise
            warn(f"{error}. This crawl goes on without a cache.")
            return
        if self._occasion.name and not settings.offline:
            self._guarded(self._read_note)

    def _read_note(self) -> None:
        # A store of the user's own holds their pages and nothing else.
        self._notes = open_store(True) if isinstance(self._store, ForeignStore) else self._store
        note = self._notes.get(self._note_key) if self._notes else None
        resume = self._settings.resume
        if (
            note is None
            or resume is False
            or (resume is None and self._settings.max_age is not None)
        ):
            return
        if resume or time.time() - note.fetched_at < HOUR:
            self._resume_from = min(self._resume_from, float(note.headers["since"]))

    @property
    def is_on(self) -> bool:
        return self._store is not None and not self.problem

    def key(self, url: str, form: Form | None = None, variant: str = "") -> str:
        """Return the exact URL, with whatever else the response depends on after a `#`."""
        if not (self.identity or form or variant):
            return url
        sent = digest((form.method, form.body)) if form else ""
        return f"{url}#{self.identity}.{sent}.{variant}"

    def sign_in(self, url: str, secret: str) -> None:
        """From here on, pages may be private to whoever a form with a password names."""
        self.identity = digest((self.identity, url, secret))

    def get(self, key: str) -> Response | None:
        if self._store is None:
            return None
        try:
            return self._store.get(key)
        except CacheError as error:
            if self._settings.offline:
                raise
            self.problem = self.problem or str(error)
            return None

    def may_reuse(self, stored: Response) -> bool:
        """Whether a stored response can stand without asking the server."""
        settings, occasion = self._settings, self._occasion
        if settings.offline or stored.fetched_at >= self._resume_from:
            return True
        age = time.time() - stored.fetched_at
        if settings.max_age is not None:
            return age < settings.max_age
        if settings.resume is False or occasion.is_repeat:
            return False
        return age < HOUR and is_earlier(stored.cell, occasion.cell)

    def note_reuse(self, stored: Response) -> None:
        self.oldest = min(self.oldest, stored.fetched_at)

    def put(self, key: str, response: Response) -> None:
        if self._store is None or self.problem or not is_storable(response):
            return
        response.cell = self._occasion.cell
        try:
            if response.fetched_at - self._noted_at > _NOTE_EVERY:
                self._note(response.fetched_at)
            self._store.put(key, response)
        except CacheError as error:
            self.problem = str(error)

    def _note(self, at: float) -> None:
        """Record that this crawl was under way at a time, and from when its pages date."""
        self._noted_at = at
        if self._notes is not None:
            since = min(self._began, self._resume_from, self.oldest)
            self._notes.put(self._note_key, Response("", 0, {"since": repr(since)}, None, at))

    def close(self, *, finished: bool, stopped: bool) -> None:
        """A crawl that is neither finished nor stopped ended in an error. Only `resume=True` goes
        on with that one, or a scheduled job that keeps failing would never see new pages."""
        notes = self._notes
        if notes is not None and finished and (self._noted_at or self._resume_from < math.inf):
            self._guarded(lambda: notes.put(self._note_key, None))
        elif not finished and self._noted_at:  # With nothing new, the old note runs out.
            self._guarded(lambda: self._note(time.time() if stopped else 0.0))
        for store in {self._store, notes}:
            if store is not None:
                self._guarded(store.close)

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except CacheError as error:
            self.problem = self.problem or str(error)


def is_storable(response: Response) -> bool:
    return response.status < 500 and response.status not in _NEVER_STORED


def validators(stored: Response) -> dict[str, str]:
    """Return the headers that ask whether a stored page has changed."""
    pairs = (("If-None-Match", "etag"), ("If-Modified-Since", "last-modified"))
    found = {
        ask: stored.headers[name].partition("\n")[0]
        for ask, name in pairs
        if name in stored.headers
    }
    return found if stored.status == 200 else {}


def confirmed(stored: Response, unchanged: Response) -> Response:
    """Return a stored page as a 304 has renewed it."""
    news = {name: value for name, value in unchanged.headers.items() if name not in _KEPT_ON_304}
    return dataclasses.replace(
        stored,
        headers=stored.headers | news,
        fetched_at=unchanged.fetched_at,
        elapsed=unchanged.elapsed,
        from_cache=False,
    )
