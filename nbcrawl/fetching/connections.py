"""urllib3's connections, made to obey a flight: interruptible, exact about URLs, past 1xx."""

import functools
import http.client
import socket
import time
from typing import Any

from urllib3.connection import HTTPConnection, HTTPSConnection

from .. import urls
from . import flight as flights
from .addresses import PrivateAddress, is_private

_MAX_HEAD = 256 * 1024


class Reply(http.client.HTTPResponse):
    """Reads a response's head past any interim ones, without the cost of the email parser.

    The stock class takes `103 Early Hints` for the answer, and gives the real one to the next URL.
    """

    _method: str

    def begin(self) -> None:
        while True:
            version, status, reason = self._read_status()  # type: ignore[attr-defined]
            pairs = self._read_fields()
            if status >= 200 or status == 101:
                break
        self.code = self.status = status
        self.reason = reason.strip()
        self.version = 10 if version == "HTTP/1.0" else 11
        self.headers = self.msg = http.client.HTTPMessage()
        self.msg._headers = pairs  # type: ignore[attr-defined]
        self.msg.set_payload("")
        self._frame({name.lower(): value.lower() for name, value in pairs})

    def _read_fields(self) -> list[tuple[str, str]]:
        pairs: list[tuple[str, str]] = []
        room, readline = _MAX_HEAD, self.fp.readline
        while (line := readline(room).decode("latin-1")) not in ("\r\n", "\n"):
            if not line.endswith("\n"):
                raise http.client.HTTPException("the headers are cut short or too long")
            room -= len(line)
            name, colon, value = line.partition(":")
            if line[0] in " \t" and pairs:
                pairs[-1] = pairs[-1][0], " ".join((pairs[-1][1], line.strip(" \t\r\n")))
            elif colon:
                pairs.append((name.strip(), value.strip(" \t\r\n")))
        return pairs

    def _frame(self, fields: dict[str, str]) -> None:
        """Decide where the body ends, by RFC 9112 section 6.3."""
        empty = self.status in (101, 204, 304) or self._method == "HEAD"
        self.chunked = not empty and fields.get("transfer-encoding", "").endswith("chunked")
        self.chunk_left = None
        length = fields.get("content-length", "").partition(",")[0].strip()
        known = not self.chunked and length.isdecimal() and len(length) < 20
        self.length = 0 if empty else int(length) if known else None
        connection = fields.get("connection", "")
        self.will_close = (
            "close" in connection
            or (self.version == 10 and "keep-alive" not in connection)
            or (self.length is None and not self.chunked)
            or self.status == 101
        )


class _Obedient(HTTPConnection):
    """Outside a flight, as when users go on with their own session, it is a stock connection."""

    response_class = Reply
    _handle: socket.socket | None = None

    def connect(self) -> None:
        flight = flights.current()
        if flight is None:
            return super().connect()
        flight.sent_at = None
        try:
            super().connect()
            flight.hold(_bare(self.sock))
        finally:
            if self._handle is not None:
                self._handle.close()
        return None

    def _new_conn(self) -> socket.socket:
        flight = flights.current()
        if flight is None or self._opens_its_own():
            return super()._new_conn()
        addresses = socket.getaddrinfo(self._dns_host, self.port, type=socket.SOCK_STREAM)
        # Checked on the very addresses that are used, as a second look-up could give others.
        if (
            flight.public_only
            and not self.proxy
            and any(is_private(str(a[4][0])) for a in addresses)
        ):
            raise PrivateAddress(self.host)
        error: OSError = TimeoutError()
        for left, (family, kind, protocol, _, address) in zip(
            range(len(addresses), 0, -1), addresses, strict=True
        ):
            try:
                return self._open(flight, socket.socket(family, kind, protocol), address, left)
            except OSError as failed:
                error = failed
        raise error

    def _opens_its_own(self) -> bool:
        """Whether this is a connection by other means, such as SOCKS."""
        return getattr(super()._new_conn, "__func__", None) is not HTTPConnection._new_conn

    def _open(
        self, flight: flights.Flight, sock: socket.socket, address: Any, left: int
    ) -> socket.socket:
        try:
            flight.hold(sock)
            for option in self.socket_options or ():
                sock.setsockopt(*option)
            if self.source_address:
                sock.bind(self.source_address)
            remaining = max(flight.deadline - time.monotonic(), 0.001)
            sock.settimeout(remaining / left)  # A dead address leaves time for the others.
            sock.connect(address)
            sock.settimeout(remaining)
            # TLS takes the socket's descriptor away before the handshake, so hold a copy.
            self._handle = sock.dup()
            flight.hold(self._handle)
        except OSError:
            sock.close()
            raise
        return sock

    def putrequest(
        self, method: str, url: str, skip_host: bool = False, skip_accept_encoding: bool = False
    ) -> None:
        flight = flights.current()
        if flight is not None:
            if self.sock is not None:
                flight.hold(_bare(self.sock))
            # urllib3 re-encodes a URL. Send it as a browser would, unless something added to it.
            exact = urls.target(flight.url) if url.startswith("/") else flight.url
            if url != exact and url.replace("%25", "%").count("=") == exact.count("="):
                url = exact
        super().putrequest(method, url, skip_host, skip_accept_encoding)

    def endheaders(self, message_body: Any = None, *, encode_chunked: bool = False) -> None:
        super().endheaders(message_body, encode_chunked=encode_chunked)
        if flight := flights.current():
            flight.sent_at = time.monotonic()


def _bare(sock: Any) -> socket.socket:
    """TLS inside a proxy's TLS wraps the socket once more."""
    return getattr(sock, "socket", sock)  # type: ignore[no-any-return]


@functools.cache
def obedient(stock: Any) -> Any:
    if issubclass(stock, _Obedient):
        return stock
    if stock is HTTPConnection:
        return _Obedient
    return type(stock.__name__, (_Obedient, stock), {})


def adopt(pool: Any) -> None:
    """Make the connections of someone else's pool obey flights, the idle ones included."""
    stock = pool.ConnectionCls
    if issubclass(stock, HTTPConnection) and not issubclass(stock, _Obedient):
        pool.ConnectionCls = obedient(stock)
        for connection in list(pool.pool.queue) if pool.pool else ():
            if connection is not None:
                connection.__class__ = obedient(connection.__class__)


PLAIN: type[HTTPConnection] = obedient(HTTPConnection)
SECURE: type[HTTPSConnection] = obedient(HTTPSConnection)
