"""One crawler's run for `peers`: every page's title and headings, into a DataFrame.

The peers are given their quickest way: they read the lxml tree directly, and drop known links
before making requests of them.
"""

import json
import logging
import shutil
import sys
import time

import pandas as pd

NAME, URL, MODE = sys.argv[1:]
known = {URL}


def read(root, join):
    links = [url for url in map(join, set(root.xpath("//a/@href"))) if url not in known]
    known.update(links)
    return {
        "title": root.findtext(".//title"),
        "headings": [h.text for h in root.iter("h3")],
    }, links


def nbcrawl():
    from nbcrawl import crawl

    render = MODE == "render"
    return lambda: crawl(
        URL, fields={"title": "h1" if render else "title", "headings": ["h3"]}, follow=True,
        sitemaps=False, delay=0, jitter=0, concurrency=8 if render else 16, per_host=16,
        cache=MODE in ("store", "replay") and "pages.sqlite", offline=MODE == "replay", render=render,
    )  # fmt: skip


def scrapy():
    from scrapy import Request, Spider
    from scrapy.crawler import CrawlerProcess

    class Titles(Spider):
        name, start_urls = "titles", [URL]

        def parse(self, response):
            row, links = read(response.selector.root, response.urljoin)
            rows.append(row)
            return map(Request, links)

    def crawl():
        process = CrawlerProcess({
            "LOG_ENABLED": False, "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False,
            "ROBOTSTXT_OBEY": True, "DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS": 16,
            "CONCURRENT_REQUESTS_PER_DOMAIN": 16, "HTTPCACHE_ENABLED": MODE != "plain",
        })  # fmt: skip
        process.crawl(Titles)
        process.start()
        return pd.DataFrame(rows)

    rows = []
    return crawl


def scrapling():
    from scrapling.spiders import Spider

    class Titles(Spider):
        name, start_urls, robots_txt_obey = "titles", [URL], True
        concurrent_requests = concurrent_requests_per_domain = 16
        development_mode, development_cache_dir = MODE != "plain", "pages"

        async def parse(self, response):
            row, links = read(response._root, response.urljoin)
            for item in (row, *map(response.follow, links)):
                yield item

    return lambda: pd.DataFrame(list(Titles().start().items))


def crawlee():
    import asyncio

    from crawlee import ConcurrencySettings
    from crawlee.crawlers import PlaywrightCrawler
    from crawlee.storage_clients import MemoryStorageClient

    async def visit(context):
        rows.append({"title": await context.page.inner_text("h1")})
        await context.enqueue_links()

    async def crawl():
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        await PlaywrightCrawler(
            request_handler=visit, storage_client=MemoryStorageClient(), fingerprint_generator=None,
            concurrency_settings=ConcurrencySettings(min_concurrency=8, desired_concurrency=8, max_concurrency=8),
            browser_launch_options={"executable_path": shutil.which("chromium"), "chromium_sandbox": False, "args": [only_loopback]},
        ).run([URL])  # fmt: skip
        return pd.DataFrame(rows)

    rows = []
    return lambda: asyncio.run(crawl())


logging.disable(logging.WARNING)
work = {f.__name__: f for f in (nbcrawl, scrapy, scrapling, crawlee)}[NAME]()
began = time.perf_counter()
titles = work()["title"].nunique()
seconds = time.perf_counter() - began
with open("/proc/self/status") as status:  # noqa: PTH123
    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
print(json.dumps({"seconds": seconds, "titles": titles, "megabytes": peak // 1024}))
