"""Real HTTP servers on loopback, which log what they are asked."""

import contextlib
import socket
import socketserver
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict | list = field(default_factory=dict)
    type: str | None = "text/html; charset=utf-8"
    wait: float = 0


def redirect(target, status=302, **headers):
    extra = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(status=status, headers={"Location": target, **extra})


def text(body):
    return Reply(body, type="text/plain")


def links(*hrefs, title="A page"):
    return f"<title>{title}</title>" + "".join(f'<a href="{href}">to {href}</a>' for href in hrefs)


def in_turn(*replies):
    """Give each reply once, and the last one from then on."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


@dataclass
class Request:
    at: float
    method: str
    path: str
    headers: object
    body: bytes
    active: int
    connection: socket.socket


class Site(socketserver.ThreadingTCPServer):
    """`pages` maps a path, or "*", to HTML, a `Reply`, or a function of the request. A function
    that returns None has written to the connection itself."""

    daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def __init__(self, pages, address="127.0.0.1", tls=None):
        super().__init__((address, 0), _Handler)
        self.pages, self.log, self.tls = pages, [], tls
        self.host = f"{address}:{self.server_address[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.active, self.lock, self.connections = 0, threading.Lock(), []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __truediv__(self, path):
        return f"{self.url}/{path}"

    @property
    def paths(self):
        return [r.path for r in self.log if r.path not in ("/robots.txt", "/sitemap.xml")]

    def asked(self, path):
        return [request for request in self.log if request.path == path]

    def finish_request(self, request, client_address):
        if self.tls:
            request = self.tls.wrap_socket(request, server_side=True)
        self.connections.append(request)
        with request:
            super().finish_request(request, client_address)

    def handle_error(self, request, client_address):
        pass

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site, path = self.server, self.requestline.split()[1]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with site.lock:
            site.active += 1
            now = time.monotonic()
            request = Request(
                now, self.command, path, self.headers, body, site.active, self.connection
            )
            site.log.append(request)
        reply = site.pages.get(path) or site.pages.get(path.partition("?")[0])
        if reply is None:
            own = path in ("/robots.txt", "/sitemap.xml")
            reply = site.pages["*"] if "*" in site.pages and not own else Reply("Missing", 404)
        try:
            reply = reply(request) if callable(reply) else reply
            site.closing.wait(getattr(reply, "wait", 0))
        finally:
            with site.lock:
                site.active -= 1
        if reply is None:
            self.close_connection = True
        else:
            self._send(reply if isinstance(reply, Reply) else Reply(reply))

    do_POST = do_CONNECT = do_GET

    def _send(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        headers = list(reply.headers.items() if isinstance(reply.headers, dict) else reply.headers)
        for name, value in [*headers, ("Content-Type", reply.type), ("Content-Length", len(body))]:
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=30):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.01)
