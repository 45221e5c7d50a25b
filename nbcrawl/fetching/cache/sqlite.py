"""Our own store: one SQLite file of plain columns and zstd bodies, written in batches."""

import dataclasses
import functools
import json
import os
import sqlite3
import threading
import time
from compression import zstd
from pathlib import Path
from typing import Any

from ... import urls
from ...errors import CacheError
from ...values import Response, Spool
from .. import bodies

FORMAT = 1
_APPLICATION = int.from_bytes(b"nbcr")
_SCHEMA = """
CREATE TABLE pages (
    key TEXT NOT NULL UNIQUE, host TEXT NOT NULL, used_on INTEGER NOT NULL, url TEXT NOT NULL,
    status INTEGER NOT NULL, fetched_at REAL NOT NULL, elapsed REAL NOT NULL, cell TEXT NOT NULL,
    details TEXT NOT NULL, size INTEGER, body BLOB)
"""
_SELECT = f"""
SELECT rowid, used_on, url, status, fetched_at, elapsed, cell, details, size,
    CASE WHEN size <= {bodies.SPOOL_ABOVE} THEN body END
FROM pages WHERE key = ?
"""
_COLUMNS = 11
_BATCH = 80  # Rows in one statement: every statement is a hand-over of the GIL.
_COMMIT_EVERY = 0.2
_MAX_PENDING = 24 * 2**20
_MAX_BODY = 512 * 2**20


def _today() -> int:
    return int(time.time() // 86_400)


class SQLiteStore:
    """Writes wait briefly for a thread of their own, so that a slow callback cannot delay them."""

    def __init__(self, path: Path | None) -> None:
        """Open a cache file or, with no path, a temporary one that vanishes on closing."""
        self._path = path
        self._pending: dict[str, Response | None] = {}
        self._pending_bytes = 0
        self._used: list[int] = []
        self._error: CacheError | None = None
        self._lock = threading.Lock()  # Guards the connection.
        self._flushing = threading.Lock()
        self._closing = threading.Event()
        self._writer: threading.Thread | None = None
        self._compressor = zstd.ZstdCompressor(level=1)
        try:
            self._db = self._connect()
        except (OSError, sqlite3.Error) as error:
            raise self._explain(error) from None

    def _connect(self) -> sqlite3.Connection:
        path, name = self._path, ""
        if path is not None:
            if not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)
            name = path.absolute().as_uri()
            if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
                name += "?immutable=1"
        db = sqlite3.connect(name, timeout=20, uri=True, check_same_thread=False, autocommit=True)
        try:
            db.execute("PRAGMA trusted_schema = OFF")
            self._check_format(db)
            db.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            db.close()
            raise
        return db

    def _check_format(self, db: sqlite3.Connection) -> None:
        def is_new() -> bool:
            return not db.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0]

        if is_new():
            db.executescript(
                "PRAGMA synchronous = OFF; PRAGMA page_size = 16384;"
                "PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE"
            )
            if is_new():  # Another process may have been quicker.
                db.execute(_SCHEMA)
                db.execute(f"PRAGMA application_id = {_APPLICATION}")
                db.execute(f"PRAGMA user_version = {FORMAT}")
            db.execute("COMMIT")
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise CacheError(f"{self._path} is not an nbcrawl cache. Give cache= another path")
        if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise CacheError(
                f"The cache {self._path} was written by a newer version of nbcrawl. "
                "Upgrade nbcrawl, or give cache= another path"
            )
        try:
            db.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            # The switch does not wait for other processes. The last of them to try makes it.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise

    def _explain(self, error: Exception) -> CacheError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(
            error, (ValueError, TypeError, *bodies.DECODING_ERRORS)
        ):
            problem = f"is damaged, or is not a cache ({error}). Delete it"
        elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            problem = f"cannot be written ({error}). The disk may be full. Free some space"
        else:
            problem = f"cannot be written ({error}). Check that its folder is not read-only"
        where = self._path or "in the temporary folder"
        return CacheError(f"The cache {where} {problem}, or give cache= another path")

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        try:
            with self._lock:
                self._end_transaction()
                return self._db.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def get(self, key: str) -> Response | None:
        waiting = self._pending.get(key, key)
        if not isinstance(waiting, str):
            return waiting and dataclasses.replace(waiting, from_cache=True)
        try:
            with self._lock:
                if not self._db.in_transaction:
                    # Reads share a transaction, which saves locking the file for each.
                    self._db.execute("BEGIN")
                    self._start_writer()
                row = self._db.execute(_SELECT, (key,)).fetchone()
                return None if row is None else self._response(*row)
        except (
            sqlite3.Error,
            ValueError,
            TypeError,
            bodies.TooLarge,
            *bodies.DECODING_ERRORS,
        ) as error:
            raise self._explain(error) from None

    def _response(
        self, rowid: int, used_on: int, url: str, status: int, fetched_at: float, elapsed: float,
        cell: str, details: str, size: int | None, packed: bytes | None,
    ) -> Response:  # fmt: skip
        headers, cookie_names, rendering, session = json.loads(details)
        response = Response(
            url, status, headers, None, fetched_at, elapsed, tuple(cookie_names), cell, rendering,
            session, from_cache=True,
        )  # fmt: skip
        if packed is not None and size is not None:
            response.body = zstd.ZstdDecompressor().decompress(packed, size + 1)
        elif size is not None:
            with self._db.blobopen("pages", "body", rowid, readonly=True) as blob:
                chunks = bodies.decoded(
                    iter(functools.partial(blob.read, bodies.CHUNK), b""), "zstd"
                )
                response.body = bodies.collect(chunks, size, spool=not response.may_be_html)
        if response.size != (size or 0):
            raise ValueError(f"the body of {url} has the wrong size")
        if used_on < _today():
            self._used.append(rowid)
        return response

    def put(self, key: str, response: Response | None) -> None:
        """Store a response or, given None, delete one."""
        if self._error is not None:
            raise self._error
        self._pending[key] = response
        self._pending_bytes += 0 if response is None else response.size
        if self._pending_bytes > _MAX_PENDING:
            self.flush()
        self._start_writer()

    def _start_writer(self) -> None:
        if self._writer is None:
            self._writer = threading.Thread(target=self._write, name="nbcrawl-cache", daemon=True)
            self._writer.start()

    def _write(self) -> None:
        while not self._closing.wait(_COMMIT_EVERY):
            self.flush()
            with self._lock:
                self._end_transaction()

    def _end_transaction(self) -> None:
        if self._db.in_transaction:
            self._db.execute("ROLLBACK")

    def flush(self) -> None:
        with self._flushing:
            batch, self._pending_bytes = self._pending.copy(), 0
            if self._error is not None or not batch:
                return
            try:
                self._commit(batch)
            except (sqlite3.Error, OSError) as error:
                self._error = self._explain(error)
                return
            for key, written in batch.items():
                if (latest := self._pending.pop(key, written)) is not written:
                    self._pending.setdefault(key, latest)

    def _commit(self, batch: dict[str, Response | None]) -> None:
        kept = {k: r for k, r in batch.items() if r is not None and r.size <= _MAX_BODY}
        rows = [self._row(key, response) for key, response in kept.items()]
        whole = [row for row in rows if not isinstance(row[-1], Spool)]
        with self._lock:
            self._end_transaction()
            self._db.execute("BEGIN IMMEDIATE")
            try:
                for start in range(0, len(whole), _BATCH):
                    some = whole[start : start + _BATCH]
                    places = ",".join([f"({','.join('?' * _COLUMNS)})"] * len(some))
                    self._db.execute(
                        f"REPLACE INTO pages VALUES {places}", [v for r in some for v in r]
                    )
                for row in rows:
                    if isinstance(row[-1], Spool):
                        self._stream_in(row[:-1], row[-1])
                gone = json.dumps([key for key in batch if key not in kept])
                self._db.execute(
                    "DELETE FROM pages WHERE key IN (SELECT value FROM json_each(?))", (gone,)
                )
                self._db.execute("COMMIT")
            finally:
                self._end_transaction()

    def _row(self, key: str, r: Response) -> tuple[Any, ...]:
        packed: bytes | Spool | None = None
        if isinstance(r.body, Spool):
            packed = Spool()
            with r.open() as source, zstd.open(packed.path, "wb", level=1) as target:
                while chunk := source.read(bodies.CHUNK):
                    target.write(chunk)
        elif r.body is not None:
            packed = self._compressor.compress(r.body, zstd.ZstdCompressor.FLUSH_FRAME)
        return (
            key, r.url and urls.host(r.url), _today(), r.url, r.status, r.fetched_at, r.elapsed,
            r.cell, json.dumps([r.headers, r.cookie_names, r.rendering, r.session]),
            None if r.body is None else r.size, packed,
        )  # fmt: skip

    def _stream_in(self, values: tuple[Any, ...], packed: Spool) -> None:
        places = "?," * len(values)
        cursor = self._db.execute(
            f"REPLACE INTO pages VALUES ({places} zeroblob(?))", (*values, len(packed))
        )
        with (
            self._db.blobopen("pages", "body", cursor.lastrowid or 0) as blob,
            packed.path.open("rb") as file,
        ):
            while chunk := file.read(bodies.CHUNK):
                blob.write(chunk)

    def delete(self, hosts: list[str]) -> None:
        self._shrink("host IN (SELECT value FROM json_each(?))", json.dumps(hosts))

    def _shrink(self, condition: str, value: Any) -> None:
        """Delete the pages that meet a condition, and give their space back."""
        self.query(f"DELETE FROM pages WHERE {condition}", value)
        with self._lock:
            self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def prune(self, days: int) -> None:
        """Drop the pages that no crawl has used for so many days."""
        self.query("CREATE INDEX IF NOT EXISTS pages_by_use ON pages (used_on)")
        self._record_use()
        if self.query("SELECT 1 FROM pages WHERE used_on < ? LIMIT 1", _today() - days):
            self._shrink("used_on < ?", _today() - days)

    def _record_use(self) -> None:
        used, self._used = json.dumps(self._used), []
        if used != "[]":
            sql = "UPDATE pages SET used_on = ? WHERE rowid IN (SELECT value FROM json_each(?))"
            self.query(sql, _today(), used)

    def close(self) -> None:
        self._closing.set()
        if self._writer is not None:
            self._writer.join()
        try:
            if self._path is not None:
                self.flush()
        finally:
            self._db.close()
        if self._error is not None:
            raise self._error
