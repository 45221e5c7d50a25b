"""Every kind of `cache=`, behind one small interface."""

import dataclasses
import functools
import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

import platformdirs
from requests.structures import CaseInsensitiveDict

from ...errors import CacheError
from ...values import Response
from .sqlite import FORMAT, SQLiteStore

KEEP_DAYS = 30
_DETAILS = "x-nbcrawl"  # The header that holds what other stores have no place for.
_SAFE_SERIALIZERS = ("json", "ujson", "orjson", "bson", "bson_document", "dynamodb_document")


class Store(Protocol):
    """What `get` gives has `from_cache` set. Putting None deletes."""

    def get(self, key: str) -> Response | None: ...
    def put(self, key: str, response: Response | None) -> None: ...
    def close(self) -> None: ...


def default_path() -> Path:
    return platformdirs.user_cache_path("nbcrawl", appauthor=False) / "pages.sqlite"


def path_of(cache: Any) -> Path | None:
    """Return the file behind a `cache=` setting, if it is one of ours."""
    if cache is True:
        return default_path()
    if cache == "memory" or not isinstance(cache, str | os.PathLike):
        return None
    path = Path(cache).expanduser()
    return path / "pages.sqlite" if path.is_dir() or str(cache).endswith("/") else path


def open_store(cache: Any) -> Store:
    if cache is True:
        return _DefaultStore(default_path())
    if path := path_of(cache):
        return SQLiteStore(path)
    if cache == "memory":
        return MEMORY
    return _BackendStore(cache) if hasattr(cache, "responses") else _ObjectStore(cache)


def read_one(cache: Any, key: str) -> Response | None:
    if cache is False:
        return None
    with closing(open_store(cache)) as store:
        return store.get(key)


class _DefaultStore(SQLiteStore):
    """The one store that is pruned, as the user never asked for it."""

    def close(self) -> None:
        with suppress(CacheError):  # A cache that cannot be written can still be read.
            self.prune(KEEP_DAYS)
        super().close()


class MemoryStore:
    def __init__(self) -> None:
        self.pages: dict[str, Response] = {}

    def get(self, key: str) -> Response | None:
        stored = self.pages.get(key)
        return stored and dataclasses.replace(stored, from_cache=True)

    def put(self, key: str, response: Response | None) -> None:
        if response is None:
            self.pages.pop(key, None)
        else:
            self.pages[key] = response

    def close(self) -> None:
        """Keep the pages for the next crawl in this process."""


MEMORY = MemoryStore()


class ForeignStore:
    """A store that the user owns, and that keeps only headers and a body."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def get(self, key: str) -> Response | None:
        with self._explaining():
            found = self._load(key)
            return None if found is None else _unpack(key, *found)

    def put(self, key: str, response: Response | None) -> None:
        if response is not None:
            with self._explaining():
                self._save(key, _pack(response), response)

    def close(self) -> None:
        """Leave it open: it is the user's."""

    def _load(self, key: str) -> tuple[Any, bytes | str] | None:
        raise NotImplementedError

    def _save(self, key: str, headers: CaseInsensitiveDict[str], response: Response) -> None:
        raise NotImplementedError

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            name = type(self._owner).__name__
            raise CacheError(
                f"The cache ({name}) failed: {type(error).__name__}: {error}"
            ) from error


def _pack(r: Response) -> CaseInsensitiveDict[str]:
    details = {
        "format": FORMAT, "url": r.url, "status": r.status, "fetched_at": r.fetched_at,
        "elapsed": r.elapsed, "cookie_names": r.cookie_names, "cell": r.cell,
        "rendering": r.rendering, "session": r.session, "has_body": r.body is not None,
    }  # fmt: skip
    return CaseInsensitiveDict({**r.headers, _DETAILS: json.dumps(details)})


def _unpack(key: str, stored: Any, body: bytes | str) -> Response:
    headers = {name.lower(): value for name, value in stored.items()}
    # An entry that the user put there has no details: it is a page of unknown age.
    details = {"url": key.partition("#")[0], "status": 200, "fetched_at": 0.0}
    details |= json.loads(headers.pop(_DETAILS, "{}"))
    if details.pop("format", FORMAT) != FORMAT:
        raise ValueError("it was written by a newer version of nbcrawl")
    content = body.encode() if isinstance(body, str) else body
    has_body = details.pop("has_body", True)
    return Response(headers=headers, body=content if has_body else None, from_cache=True, **details)  # type: ignore[arg-type]


class _ObjectStore(ForeignStore):
    """An object with `get(url)`, `get_headers(url)` and `set(url, headers, body)`."""

    def _load(self, key: str) -> tuple[Any, bytes | str] | None:
        try:
            headers = self._owner.get_headers(key)
            body = None if headers is None else self._owner.get(key)
        except KeyError:
            return None
        return None if body is None else (headers, body)

    def _save(self, key: str, headers: CaseInsensitiveDict[str], response: Response) -> None:
        self._owner.set(key, dict(headers), response.content)


class _BackendStore(ForeignStore):
    """A requests-cache backend, whose storage we use with a serializer that never unpickles."""

    _swapping = threading.RLock()

    @functools.cached_property
    def _serializer(self) -> Any:
        from requests_cache import SerializerPipeline, json_serializer, utf8_encoder

        own = self._owner.responses.serializer
        if own is None:
            return None
        if getattr(own, "name", None) not in _SAFE_SERIALIZERS:
            binary = getattr(own, "is_binary", True)
            own = SerializerPipeline(
                [*json_serializer.stages, *[utf8_encoder] * binary], "json", binary
            )
        safe = own.copy()
        safe.set_decode_content(False)  # Bodies must come back byte for byte.
        return safe

    @contextmanager
    def _storage(self) -> Iterator[Any]:
        storage = self._owner.responses
        with self._swapping:
            theirs, storage.serializer = storage.serializer, self._serializer
            try:
                yield storage
            finally:
                storage.serializer = theirs

    def _load(self, key: str) -> tuple[Any, bytes | str] | None:
        with self._storage() as storage:
            found = storage.get(_file_safe(key))
        return None if found is None else (found.headers, found.content or b"")

    def _save(self, key: str, headers: CaseInsensitiveDict[str], response: Response) -> None:
        from requests_cache.models.request import CachedRequest
        from requests_cache.models.response import CachedResponse

        entry = CachedResponse(
            content=response.content,
            created_at=datetime.fromtimestamp(response.fetched_at, UTC),
            headers=headers,
            request=CachedRequest(method="GET", url=response.url),
            status_code=response.status,
            url=response.url,
        )
        with self._storage() as storage:
            storage[_file_safe(key)] = entry
            if _file_safe(key) not in storage:  # The filesystem backend hides a failed write.
                raise OSError("a page could not be written")


def _file_safe(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:40]
