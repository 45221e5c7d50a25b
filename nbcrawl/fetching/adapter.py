"""The requests adapter that a crawl uses unless the user brings a session."""

import functools
import http.client
import os
import ssl
import threading
from pathlib import Path
from typing import Any, cast

import requests
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.connection import HTTPConnection
from urllib3.util import create_urllib3_context

from .. import urls
from . import flight as flights
from .connections import PLAIN, SECURE

MAX_IDLE = 160  # Open connections kept for reuse. With those in flight, under macOS's limit of 256.


class CrawlAdapter(HTTPAdapter):
    """Keeps a bounded number of connections over any number of hosts, and one TLS context.

    A direct request goes straight to a urllib3 connection. The retry, redirect and decoding
    layers in between would take most of a request's time, and the crawler does those jobs itself.
    """

    def __init__(self, per_host: int) -> None:
        super().__init__(pool_connections=max(MAX_IDLE // per_host, 1), pool_maxsize=per_host)
        self._idle: dict[str, list[HTTPConnection]] = {}  # The longest unused origin is first.
        self._room = MAX_IDLE
        self._lock = threading.Lock()

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, *, proxies: dict[str, str], **options: Any
    ) -> requests.Response:
        if proxies:
            return super().send(request, proxies=proxies, **options)
        url = str(request.url)
        origin = urls.origin(url)
        connection = self._take(origin) or _connection(origin, options["verify"])
        try:
            if connection.sock is None:
                connection.timeout = options["timeout"]
                connection.connect()
                if os.name == "posix" and connection.sock:
                    # Here a shutdown wakes a blocked read, so the watchdog is enough. A socket
                    # without a timeout saves a poll on every read and write.
                    connection.sock.settimeout(None)
            connection.putrequest(
                str(request.method), url[len(origin) :], "Host" in request.headers, True
            )
            for name, value in request.headers.items():
                connection.putheader(name, cast("str", value))
            connection.endheaders(cast("bytes | None", request.body))
            reply = http.client.HTTPConnection.getresponse(connection)
        except BaseException:
            connection.close()
            raise
        response = requests.Response()
        response.status_code = reply.status
        response.raw = _Raw(reply, connection, functools.partial(self._give_back, origin))
        return response

    def _take(self, origin: str) -> HTTPConnection | None:
        with self._lock:
            idle = self._idle.get(origin)
            if not idle:
                return None
            connection = idle.pop()
            self._room += 1
        if not connection.is_connected:
            connection.close()  # It opens again when used.
        return connection

    def _give_back(self, origin: str, connection: HTTPConnection) -> None:
        with self._lock:
            idle = self._idle[origin] = self._idle.pop(origin, [])
            idle.append(connection)
            self._room -= 1
            self._trim()

    def _trim(self) -> None:
        while self._room < 0 and self._idle:
            for connection in self._idle.pop(next(iter(self._idle))):
                connection.close()
                self._room += 1

    def close(self) -> None:
        with self._lock:
            self._room -= 2 * MAX_IDLE  # Also closes whatever is given back later.
            self._trim()
        super().close()


class _Raw:
    """The undecoded body of a response, whose connection is reused if it was read to the end."""

    __slots__ = ("_connection", "_give_back", "_reply", "headers")

    def __init__(
        self, reply: http.client.HTTPResponse, connection: HTTPConnection, give_back: Any
    ) -> None:
        self._reply, self._connection, self._give_back = reply, connection, give_back
        self.headers = reply.headers

    def read(self, size: int) -> bytes:
        data = self._reply.read(size)
        if not data and self._reply.length:
            raise http.client.IncompleteRead(b"", self._reply.length)
        return data

    def close(self) -> None:
        reply, flight = self._reply, flights.current()
        whole = reply.isclosed() and not reply.length and not reply.chunk_left
        if whole and not reply.will_close and flight is not None and not flight.is_cut:
            flight.sock = None
            self._give_back(self._connection)
        else:
            reply.close()
            self._connection.close()


def _connection(origin: str, verify: str | bool) -> HTTPConnection:
    host = urls.host(origin + "/")
    name = urls.hostname(host)
    port = int(host[len(name) + 1 :]) if host != name else None
    if origin.startswith("http:"):
        return PLAIN(name.strip("[]"), port or 80)
    bundle = verify if isinstance(verify, str) else DEFAULT_CA_BUNDLE_PATH
    context = _context(bundle, Path(bundle).stat().st_mtime)
    return SECURE(name.strip("[]"), port or 443, ssl_context=context)


@functools.lru_cache(maxsize=4)
def _context(bundle: str, modified: float) -> ssl.SSLContext:
    """Loading the certificates takes longer than a handshake, so do it once per version."""
    context = create_urllib3_context()
    context.load_verify_locations(**{"capath" if Path(bundle).is_dir() else "cafile": bundle})
    return context
