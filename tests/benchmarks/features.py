"""Each feature at one size and at ten times that, and each interface on the same crawl."""

import contextlib
import datetime as dt
import io
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import requests_cache
import trustme

import nbcrawl
from nbcrawl.command import main
from nbcrawl.results import columns
from nbcrawl.results.conversion import Conversion

from ..notebook.kernel import Kernel
from ..servers import free_port, wait_until
from .generated import best, serving, wide

BARE = {
    "delay": 0,
    "jitter": 0,
    "cache": False,
    "sitemaps": False,
    "progress": False,
    "per_host": 16,
}
TITLES = {"fields": {"title": "title"}, "follow": True}
CARDS = {"each": "article", "fields": {"name": "h3", "link": "a@href", "price": ".price"}}


def crawl(*args, **settings):
    return nbcrawl.crawl(*args, **BARE | settings)


def scale(name, size, prepare, rounds=2):
    """`prepare(size)` returns the work to time."""
    small, large = (best(prepare(n), rounds) for n in (size // 10, size))
    print(f"{name:34} {size:>9,} {large:7.3f} s   ×{large / small:.1f} of a tenth", flush=True)


def crawls(origin, folder):
    def tree(n, **settings):
        return crawl(f"{origin}/tree/{n}/0", **TITLES, **settings)

    def routed(n):
        crawler = nbcrawl.Crawler(**BARE, follow=True)
        for number in range(n - 1):
            crawler.route(f"/section{number}/:id", lambda page, S: None)
        crawler.route("/tree/:size/:id", lambda page, S: page.params)
        return lambda: crawler.run(f"{origin}/tree/{n * 10}/0")

    def with_rules(n):
        with serving(rules=n) as (strict,):
            return best(lambda: crawl(f"{strict}/tree/1000/0", **TITLES), 2)

    scale("pages", 5000, lambda n: lambda: tree(n))
    scale("fields, rows on a page", 5000, lambda n: lambda: crawl(f"{origin}/wide/{n}", **CARDS))
    scale("a 20 MB page, cards", 100_000, lambda n: lambda: crawl(f"{origin}/wide/{n}", **CARDS))
    scale("routes, with ten pages each", 200, routed)
    scale(
        "sitemap URLs, read but not fetched",
        50_000,
        lambda n: lambda: crawl(f"{origin}/map/{n}", **TITLES, max_pages=1),
    )
    print(
        f"1,000 pages under 500 and 5,000 robots rules: {with_rules(500):.3f} s, {with_rules(5000):.3f} s"
    )
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "key.pem"
    )
    authority.cert_pem.write_to_path(folder / "ca.pem")
    os.environ["REQUESTS_CA_BUNDLE"] = str(folder / "ca.pem")
    with serving(certificate=folder / "key.pem") as (secure,):
        scale(
            "HTTPS with gzip, pages",
            2000,
            lambda n: lambda: crawl(f"{secure}/tree/{n}/0", **TITLES),
        )
    port = free_port()
    with subprocess.Popen(
        ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""],
        stdout=subprocess.DEVNULL,
    ) as redis:
        wait_until(
            lambda: (
                not subprocess.run(
                    ["redis-cli", "-p", str(port), "ping"], capture_output=True
                ).returncode
            )
        )
        caches = {
            "default": True, "memory": "memory", "SQLiteCache": requests_cache.SQLiteCache(folder / "s"),
            "FileCache": requests_cache.FileCache(folder / "f"), "RedisCache": requests_cache.RedisCache(host="127.0.0.1", port=port),
        }  # fmt: skip
        for name, cache in caches.items():
            scale(
                f"store in {name}, pages",
                2000,
                lambda n, cache=cache: lambda: tree(n, cache=cache),
                1,
            )
            scale(
                f"replay from {name}, pages",
                2000,
                lambda n, cache=cache: lambda: tree(n, cache=cache, offline=True),
            )
        redis.terminate()


def results(origin, folder):
    def table(n):
        return "<table><tr><th>a<th>b<th>c<th>d" + "".join(
            f"<tr><td>{i}<td>x {i}<td><a>y</a><td>1,5" for i in range(n)
        )

    def convert(texts, kind):
        def work():
            conversion, cells = (
                Conversion({"x": kind}, None),
                columns.to_table([{"x": text} for text in texts]),
            )
            conversion.convert(cells, conversion.survey(cells))

        return work

    def export(method, name):
        def prepare(n):
            crawl(
                [f"{origin}/wide/{n}"] if method != "to_warc" else f"{origin}/tree/{n}/0",
                **(CARDS if method != "to_warc" else TITLES),
                cache=True,
            )
            return partial(getattr(nbcrawl.last(), method), folder / name)

        return prepare

    rows = [
        {"id": n, "name": f"Item {n}", "price": n / 4, "page_url": "https://example.org/"}
        for n in range(10**6)
    ]
    scale(
        "rows to a frame",
        10**6,
        lambda n: lambda some=rows[:n]: columns.to_frame(columns.to_table(some)),
    )
    print(f"  pd.DataFrame(rows): {best(lambda: pd.DataFrame(rows), 2):.3f} s")
    scale(
        "tables(), rows",
        10_000,
        lambda n: partial(lambda html: nbcrawl.Page.from_html(html).tables(), table(n)),
    )
    source = table(10_000)
    print(f"  pd.read_html: {best(lambda: pd.read_html(io.StringIO(source)), 2):.3f} s")
    scale(
        "suggest, cards (500 kB)",
        2400,
        lambda n: lambda: nbcrawl.Page.from_html(wide(n)).suggest(name="Item 7", price="£7.50"),
    )
    scale(
        "types, distinct prices",
        100_000,
        lambda n: convert([f"£{i:,}.25" for i in range(n)], float),
    )
    scale(
        "types, distinct dates",
        100_000,
        lambda n: convert(
            [f"{dt.date(1800, 1, 1) + dt.timedelta(i):%d %B %Y}" for i in range(n)], "date"
        ),
    )
    for method, name, size in (
        ("to_parquet", "p", 100_000),
        ("to_csv", "c.csv", 100_000),
        ("to_excel", "x.xlsx", 20_000),
        ("to_warc", "w.warc.gz", 2000),
    ):
        scale(method, size, export(method, name))


def interfaces(origin, folder):
    flags = (
        "--field title=title --follow --no-sitemaps --delay 0 --jitter 0 --no-cache --per-host 16"
    )
    crawler = nbcrawl.Crawler(**BARE, follow=True).route(
        "*", lambda page, S: {"title": S("title").text()}
    )
    kernel = Kernel()
    print(f"%load_ext nbcrawl: {best(lambda: kernel.run('%load_ext nbcrawl'), 1):.3f} s")
    for size in (1, 5000):
        url = f"{origin}/tree/{size}/0"
        ways = {
            "crawl()": lambda url=url: crawl(url, **TITLES),
            "crawl(), cache on": lambda url=url: crawl(url, **TITLES, cache=True),
            "Crawler": lambda url=url: crawler.run(url).df,
            "%crawl": lambda url=url: kernel.run(f"df = %crawl {url} {flags} --no-progress"),
            "%crawl, dashboard": lambda url=url: kernel.run(f"df = %crawl {url} {flags}"),
            "command, in process": lambda url=url: main(
                [url, *flags.split(), "-o", str(folder / "o.parquet")]
            ),
        }
        with contextlib.redirect_stderr(io.StringIO()):
            print(
                f"{size} pages: "
                + ", ".join(f"{name} {best(work):.3f} s" for name, work in ways.items())
            )
    kernel.close()
    for code in ("pass", "import nbcrawl", "from nbcrawl import crawl"):
        print(
            f"python -c {code!r}: {best(lambda code=code: subprocess.run([sys.executable, '-c', code])):.3f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, serving() as (origin,):
        os.environ["XDG_CACHE_HOME"] = scratch
        for part in (crawls, results, interfaces):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(origin, Path(scratch))
