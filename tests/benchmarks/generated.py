"""A generated site of any size, served quickly from another process on loopback addresses.

/tree/N/I     page I of N, which links to ten more
/wide/N       a page of N cards
/app/N/I      like /tree, with its content loaded by a script
/map/N        a sitemap of N pages
"""

import asyncio
import contextlib
import functools
import gzip
import json
import multiprocessing
import resource
import ssl
import time

from ..servers import free_port

MENU = "".join(f'<li><a href="/tree/{{n}}/{i}">Section {i}</a>' for i in range(10))
TEXT = "".join(
    f"<div><h3>Note {i}</h3><p>{'Some plain words of text. ' * 25}</p></div>" for i in range(12)
)
APP = """<!doctype html><title>App</title><div id=app></div><script src=/app.js></script>"""
APP_SCRIPT = """fetch('/api' + location.pathname).then(r => r.json()).then(d => app.innerHTML =
`<h1>${d.name}</h1>` + d.links.map(link => `<a href="${link}">more</a>`).join(''))"""


def children(kind, size, number):
    return [f"/{kind}/{size}/{i}" for i in range(number * 10 + 1, min(number * 10 + 11, size))]


def card(i):
    return f'<article><h3><a href="/item/{i}">Item {i}</a></h3><p class=price>£{i}.50</p><p>{"word " * 20}</p></article>'


@functools.cache
def wide(size):
    return "<!doctype html><title>Wide</title>" + "".join(map(card, range(size)))


def answer(path, origin, rules):
    match path.strip("/").split("/"):
        case ["tree", size, number]:
            links = "".join(
                f'<a href="{link}">more</a>' for link in children("tree", int(size), int(number))
            )
            menu = MENU.replace("{n}", size) if int(size) >= 10 else ""
            return (
                "text/html",
                f"<!doctype html><title>Page {number}</title><ul>{menu}</ul>{TEXT}{links}",
            )
        case ["wide", size]:
            return "text/html", wide(int(size))
        case ["app", _, _]:
            return "text/html", APP
        case ["app.js"]:
            return "text/javascript", APP_SCRIPT
        case ["api", "app", size, number]:
            return "application/json", json.dumps(
                {"name": f"Page {number}", "links": children("app", int(size), int(number))}
            )
        case ["map", size]:
            return "application/xml", "<urlset>" + "".join(
                f"<url><loc>{origin}/tree/1/{i}</loc></url>" for i in range(int(size))
            ) + "</urlset>"
    return "text/plain", "User-agent: *\n" + "".join(
        f"Disallow: /no{i}{'*/x' * (i % 2)}\n" for i in range(rules)
    )


def run(addresses, port, ready, latency=0, stalled=(), rules=0, certificate=None):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 30_000), hard))

    class Handler(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport, self.address = transport, transport.get_extra_info("sockname")[0]

        def data_received(self, data):
            path = data.split(b" ", 2)[1].decode()
            kind, text = answer(path, f"http://{self.address}:{port}", rules)
            body = gzip.compress(text.encode(), 1) if certificate else text.encode()
            coding = "Content-Encoding: gzip\r\n" if certificate else ""
            head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}; charset=utf-8\r\n{coding}Content-Length: {len(body)}\r\n\r\n"
            if self.address in stalled and path not in ("/robots.txt",) and not path.endswith("/0"):
                return
            if latency:
                asyncio.get_running_loop().call_later(
                    latency, self.transport.write, head.encode() + body
                )
            else:
                self.transport.write(head.encode() + body)

    async def serve():
        context = None
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(certificate)
        server = await asyncio.get_running_loop().create_server(
            Handler, addresses, port, ssl=context
        )
        ready.set()
        await server.serve_forever()

    asyncio.run(serve())


@contextlib.contextmanager
def serving(hosts=1, **options):
    """Yield the origins of so many hosts."""
    addresses = [f"127.0.{n // 250}.{n % 250 + 1}" for n in range(hosts)]
    spawn, port = multiprocessing.get_context("spawn"), free_port()
    ready = spawn.Event()
    server = spawn.Process(target=run, args=(addresses, port, ready), kwargs=options, daemon=True)
    server.start()
    try:
        assert ready.wait(120), "the site did not start"
        yield [
            f"http{'s' if options.get('certificate') else ''}://{address}:{port}"
            for address in addresses
        ]
    finally:
        server.kill()


def best(work, rounds=3):
    """Return the seconds of the quickest of some runs."""

    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(rounds))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
