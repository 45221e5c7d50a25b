"""One request, one answer. It never retries, follows a redirect or raises."""

import errno
import functools
import http.client
import socket
import ssl
import time
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter
from requests.hooks import dispatch_hook
from urllib3.exceptions import TimeoutError as Urllib3Timeout

from .. import urls
from ..settings import Settings
from ..values import REDIRECTS, Failure, Outcome, Response, Spool
from . import bodies
from .adapter import CrawlAdapter
from .addresses import AddressGuard, PrivateAddress
from .connections import adopt
from .cookies import parse_header
from .credentials import Credentials
from .flight import Flight, Watchdog

_PRIVATE_HEADERS = frozenset({
    "set-cookie2", "cookie", "authorization", "proxy-authorization", "authentication-info",
    "x-auth-token", "x-api-key", "x-csrf-token",
})  # fmt: skip
_WORTH_DRAINING = 16 * 1024  # An unwanted body this small costs less than a new connection.


class Transport:
    def __init__(
        self, settings: Settings, credentials: Credentials, led_by: dict[str, str]
    ) -> None:
        self._settings = settings
        self.credentials = credentials
        self.guard = AddressGuard(credentials.named, led_by)
        self._private = _PRIVATE_HEADERS | credentials.secret_headers
        self._adapter = CrawlAdapter(settings.per_host)
        self._watchdog = Watchdog(settings.timeout)

    def send(self, flight: Flight) -> Response | Failure:
        began = time.monotonic()
        self._watchdog.begin(flight, began)
        try:
            flight.public_only = self.guard.check(urls.host(flight.url))
            answer = self._exchange(flight)
            try:
                response = self._read(flight, answer)
            finally:
                answer.close()
            if flight.is_cut:  # A shutdown can look like the clean end of a body.
                raise TimeoutError
        except Exception as error:
            return self._failure(flight, error, time.monotonic() - began)
        finally:
            self._watchdog.end(flight)
        response.elapsed = time.monotonic() - began
        return response

    def close(self) -> None:
        self._watchdog.close()
        self._adapter.close()

    def _exchange(self, flight: Flight) -> requests.Response:
        settings = self._settings
        request = self._prepare(flight)
        options = self.credentials.access(flight.url).options
        if settings.session or settings.request_processor:
            flight.sent_at = time.monotonic()  # The request may never reach a connection of ours.
        if settings.request_processor is not None:
            answer = settings.request_processor(request)
            if not isinstance(answer, requests.Response):
                raise TypeError(
                    f"request_processor returned {type(answer).__name__}, not a Response"
                )
            # If it followed redirects itself, they have still to pass scope and robots.txt.
            return answer.history[0] if answer.history else answer
        session = settings.session
        adapter = session.get_adapter(flight.url) if session else self._adapter
        if (session or options["proxies"]) and isinstance(adapter, HTTPAdapter):
            pool = adapter.get_connection_with_tls_context(
                request, options["verify"], options["proxies"], options["cert"]
            )
            adopt(pool)
        answer = adapter.send(request, **options)
        return dispatch_hook("response", request.hooks, answer, **options) if session else answer

    def _prepare(self, flight: Flight) -> requests.PreparedRequest:
        access, url, form = self.credentials.access(flight.url), flight.url, flight.form
        headers = {**flight.headers, **access.headers} if flight.headers else access.headers.copy()
        if flight.headers and "Accept" in flight.headers:
            headers["Accept"] = flight.headers["Accept"]
        if flight.referrer and (referer := _referer(flight.referrer, url)):
            headers.setdefault("Referer", referer)
        if stored := self.credentials.cookies.header(url):
            if "Cookie" in headers:
                merged = parse_header(stored) | parse_header(headers["Cookie"])
                stored = "; ".join(f"{name}={value}" for name, value in merged.items())
            headers["Cookie"] = stored
        request = requests.PreparedRequest()
        request.method, request.url = "GET", url
        if form is not None and form.method == "GET":
            request.url = f"{url}?{form.body.decode()}"
        elif form is not None:
            request.method, request.body = form.method, form.body
            headers["Content-Length"] = str(len(form.body))
            headers |= {"Content-Type": form.content_type} if form.content_type else {}
            if flight.referrer:
                headers.setdefault("Origin", urls.origin(flight.referrer))
        if access.params:
            request.prepare_url(request.url, access.params)
        session = self._settings.session
        plain = not (session or access.auth or self._settings.request_processor)
        request.headers = headers if plain else requests.structures.CaseInsensitiveDict(headers)  # type: ignore[assignment]
        if access.auth:
            request.prepare_auth(access.auth, url)
        if not plain:
            request.prepare_cookies(None)
        if session:
            request.prepare_hooks(session.hooks)
        return request

    def _read(self, flight: Flight, answer: requests.Response) -> Response:
        headers: dict[str, str] = {}
        for name, value in _header_pairs(answer):
            name = name.lower()
            headers[name] = f"{headers[name]}\n{value}" if name in headers else value
        response = Response(flight.url, answer.status_code, headers, None, time.time())
        if lines := headers.pop("set-cookie", None):
            response.cookie_names = self.credentials.cookies.receive(flight.url, lines.split("\n"))
        if "location" in headers:
            headers["location"] = _location(
                headers["location"], self.credentials.access(flight.url).params
            )
        for name in self._private & headers.keys():
            del headers[name]
        response.body = self._body(flight, answer, response)
        return response

    def _body(
        self, flight: Flight, answer: requests.Response, response: Response
    ) -> bytes | Spool | None:
        length = response.headers.get("content-length", "")[:20]
        declared = int(length) if length.isdecimal() else None
        codings = response.headers.pop("content-encoding", "")
        chunks: Iterable[bytes]
        if answer.raw is None or answer._content_consumed or answer._content:
            chunks, codings = [answer.content or b""], ""
        else:
            chunks = iter(functools.partial(answer.raw.read, bodies.CHUNK), b"")
        may_be_html = response.may_be_html
        moved = response.status in REDIRECTS or response.status == 304
        if moved or not (flight.any_type or may_be_html):
            if response.status == 304 or (declared is not None and declared <= _WORTH_DRAINING):
                bodies.collect(chunks, _WORTH_DRAINING, truncate=True)
            return b"" if moved else None
        # An error page is there to be looked at. Its size must not hide its status.
        truncate = flight.truncate or response.status >= 400
        if declared is not None and declared > flight.max_bytes and not (truncate or codings):
            raise bodies.TooLarge(flight.max_bytes)
        if codings:
            chunks = bodies.decoded(chunks, codings)
        return bodies.collect(chunks, flight.max_bytes, truncate=truncate, spool=not may_be_html)

    def _failure(self, flight: Flight, error: BaseException, elapsed: float) -> Failure:
        chain = _causes(error)
        cause = chain[-1]
        timeouts = (TimeoutError, requests.Timeout)
        if (
            flight.is_cut
            or any(isinstance(e, timeouts) for e in chain)
            or type(cause).__base__ is Urllib3Timeout
        ):
            reason = f"no complete answer within {self._settings.timeout:g} s"
            return Failure(Outcome.TIMEOUT, reason, True, elapsed)
        if isinstance(error, bodies.TooLarge):
            return Failure(Outcome.TOO_LARGE, str(error), False, elapsed)
        transient = isinstance(cause, OSError | http.client.HTTPException) or isinstance(
            error, (OSError, *bodies.DECODING_ERRORS)
        )
        match cause:
            case PrivateAddress():
                reason, transient = str(cause), False
            case socket.gaierror():
                reason = f"the host name could not be resolved ({cause.strerror})"
                transient = cause.errno == socket.EAI_AGAIN
            case ssl.SSLCertVerificationError():
                reason, transient = f"TLS certificate not trusted: {cause.verify_message}", False
            case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE"):
                reason, transient = "the server does not speak TLS: try http:// for https://", False
            case http.client.IncompleteRead():
                reason = "the body is cut short"
            case OSError(errno=errno.ECONNREFUSED):
                reason = "connection refused"
            case _:
                reason = urls.without_userinfo(f"{type(cause).__name__}: {cause}")[:300]
        return Failure(Outcome.NETWORK_ERROR, reason, transient, elapsed)


def _causes(error: BaseException) -> list[BaseException]:
    """Unwrap the layers of requests and urllib3, down to what happened."""
    chain = [error]
    while not isinstance(error, ssl.SSLError | http.client.IncompleteRead) and len(chain) < 10:
        if (inner := error.__cause__ or error.__context__) is None:
            break
        chain.append(error := inner)
    return chain


def _header_pairs(answer: requests.Response) -> Any:
    """Return each header line. `answer.headers` has repeated ones joined, which spoils cookies."""
    lines = getattr(answer.raw, "headers", None)
    if isinstance(lines, http.client.HTTPMessage):
        return lines.raw_items()
    return (lines or answer.headers).items()


def _location(value: str, params: Any) -> str:
    """Percent-encode the header's bytes as they came, whichever encoding they are in."""
    first = value.partition("\n")[0]
    if isinstance(params, Mapping) and params:  # The session's own, which may be an API key.
        path, _, query = first.partition("?")
        kept = "&".join(pair for pair in query.split("&") if pair.partition("=")[0] not in params)
        first = f"{path}?{kept}" if kept else path
    raw = first.encode("latin-1" if max(first, default="") <= "\xff" else "utf-8")
    return urls.without_userinfo(quote(raw, safe=bytes(range(0x20, 0x7F))))


def _referer(source: str, url: str) -> str | None:
    """Follow the browsers' policy, strict-origin-when-cross-origin."""
    origin = urls.origin(source) + "/"
    if url.startswith(origin):
        return source
    return None if source.startswith("https:") and url.startswith("http:") else origin
