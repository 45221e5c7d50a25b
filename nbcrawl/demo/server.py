"""The practice shop's HTTP server."""

import secrets
import socketserver
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from ..markup import Html
from . import pages
from .books import BOOKS, CATEGORIES


class Shop(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.token, self.session = secrets.token_hex(8), secrets.token_hex(8)
        self.busy_requests = 0

    def server_bind(self) -> None:
        socketserver.TCPServer.server_bind(self)  # Without HTTPServer's reverse DNS look-up.
        self.server_port = self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Stay quiet when a crawl that was stopped hangs up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Shop

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        page = dict(parse_qsl(query)).get("page", "")
        number = max(int(page), 1) if page.isdecimal() else 1
        origin = f"http://127.0.0.1:{self.server.server_port}"
        match path.strip("/").split("/"):
            case [""]:
                self._send(pages.shelf("All books", "/", BOOKS, number))
            case ["category", name] if name in CATEGORIES:
                books = [book for book in BOOKS if book.category == name]
                self._send(pages.shelf(name.title(), f"/category/{name}", books, number))
            case ["book", id] if id.isdecimal() and 0 < int(id) <= len(BOOKS):
                self._send(pages.detail(BOOKS[int(id) - 1]))
            case ["robots.txt"]:
                rules = f"User-agent: *\nDisallow: /basket\nSitemap: {origin}/sitemap.xml\n"
                self._send(rules, "text/plain")
            case ["sitemap.xml"]:
                self._send(pages.sitemap(origin), "application/xml")
            case ["api", "books"]:
                self._send(pages.api(number), "application/json")
            case ["prices.csv"]:
                self._send(pages.price_list(), "text/csv")
            case ["live"]:
                self._send(pages.live())
            case ["archive"]:
                self._send(pages.archive())
            case ["basket"]:
                self._send(pages.layout("Your basket is empty", Html()))
            case ["busy"]:
                self._be_busy(number)
            case ["login"]:
                self._send(pages.login(self.server.token, failed=False))
            case ["orders"] if f"session={self.server.session}" in self.headers.get("Cookie", ""):
                self._send(pages.orders())
            case ["orders"]:
                self._send("", status=302, headers={"Location": "/login"})
            case ["old-catalogue"]:
                self._send("", status=301, headers={"Location": "/"})
            case _:
                self._send(pages.layout("Not found", Html()), status=404)

    def _be_busy(self, number: int) -> None:
        """The same shelves, on a day when every fourth request is turned away."""
        self.server.busy_requests += 1
        if self.server.busy_requests % 4 == 3:
            self._send("", status=429, headers={"Retry-After": "2"})
        else:
            time.sleep(0.05)
            self._send(pages.shelf("Sale", "/busy", BOOKS, number))

    def do_POST(self) -> None:
        sent = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        if sent == {"token": self.server.token, "user": "reader", "password": "practice"}:
            cookie = f"session={self.server.session}; Path=/; HttpOnly"
            self._send("", status=303, headers={"Location": "/orders", "Set-Cookie": cookie})
        else:
            self._send(pages.login(self.server.token, failed=True))

    def _send(
        self, text: str, kind: str = "text/html", status: int = 200,
        headers: dict[str, str] | None = None,
    ) -> None:  # fmt: skip
        body = text.encode()
        tag = f'"{zlib.crc32(body):x}"'
        is_unchanged = status == 200 and self.headers.get("If-None-Match") == tag
        self.send_response(304 if is_unchanged else status)
        own = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "ETag": tag,
        }
        for name, value in (own | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if is_unchanged else body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the notebook's output clean."""
