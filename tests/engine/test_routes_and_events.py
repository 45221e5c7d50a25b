import logging
import re

import pytest
import requests

import nbcrawl
from nbcrawl import CrawlWarning, InputError

from ..helpers import FAST, Crawler, crawl, outcomes, paths, title
from ..servers import Reply, links, redirect, text


@pytest.mark.parametrize(
    ("pattern", "path", "params", "splats"),
    [
        ("/book/:id", "/book/7/?x=1", {"id": "7"}, []),
        ("/book/:id/", "/book/caf%C3%A9", {"id": "café"}, []),
        ("/book/:id", "/book/7/more", None, None),
        ("/book/:id?", "/book", {"id": None}, []),
        (r"/book/:id(\d+)", "/book/x", None, None),
        (r"/:a(x|(y|z))/:b(\d{2})", "/z/12", {"a": "z", "b": "12"}, []),
        ("/:name.:ext", "/a.b.c", {"name": "a.b", "ext": "c"}, []),
        ("/f/*/x/*", "/f/a/b/x/c", {}, ["a/b", "c"]),
        ("/a+(b).html", "/a+(b).html", {}, []),
        ("/a.html", "/axhtml", None, None),
        ("/café x", "/caf%c3%a9%20x", {}, []),
        ("/s?q=:term", "/s?q=a+b", {"term": "a b"}, []),
        ("/s/:kind?q=*", "/s/k?q=1&p=2", {"kind": "k"}, ["1&p=2"]),
        ("/s?*", "/s", None, None),
        ("/", "/", {}, []),
        (re.compile(r"/p/(?P<id>\d+)\?v=(\w)"), "/p/3?v=k", {"id": "3"}, ["k"]),
    ],
)
def test_patterns(serve, pattern, path, params, splats):
    site, seen = serve({"*": links()}), []
    crawler = Crawler().route(pattern, lambda page, S: seen.append((page.params, page.splats)))
    crawler.route("*", lambda page, S: seen.append((None, None))).run(site.url + path)
    assert seen == [(params, splats)]


def test_routes_set_the_scope_and_their_tables(serve):
    second, third = serve({"*": links()}, address="127.0.0.2"), serve({"*": links()})
    site = serve({"/": links("/unrouted", second / "item", third / "item")})
    crawler = Crawler().route([site.host], "/", lambda page, S: S("a").spider())
    result = crawler.route("127.0.0.2", "/item", title, table="items").get(site.url).run()
    assert result.tables["items"]["page_url"].tolist() == [second / "item"]
    assert result.df.empty
    assert result.stats["skipped"] == {"no_route": 1, "offsite": 1}
    assert second.asked("/item")[0].headers["Referer"] == site / ""


def test_a_link_with_a_callback_needs_no_route(serve):
    site = serve({"/": links("/a"), "/a": links()})
    crawler = Crawler().route("/", lambda page, S: S("a").follow(title))
    assert paths(crawler.run(site.url).df) == ["/a"]


def test_a_redirect_keeps_its_route_if_the_target_has_none(serve):
    site = serve({"/book/1": redirect("/titles/one"), "*": links()})
    result = Crawler().route("/book/:id", lambda page, S: page.params).run(site / "book/1")
    assert result.df["id"].tolist() == ["1"]


def test_a_start_that_no_route_matches_is_explained(serve):
    with pytest.warns(CrawlWarning, match="No route matches"):
        Crawler().route("/book/:id", title).run(serve({"/": links("/book/1")}).url)


def test_defining_things_again_replaces_them_and_every_run_starts_clean(serve):
    site, crawler = serve({"/": links()}), Crawler()
    cell = """
crawler.get(url)
@crawler.route("/")
def home(page, S): return {"route": VERSION}
@crawler.on("response_success")
def seen(event): return {"handler": VERSION}
crawler.on("stop")(lambda event: {"stop": 1})
"""
    for version in "12":
        exec(cell.replace("VERSION", version), {"crawler": crawler, "url": site.url})
        frame = crawler.run().df
    assert frame.drop(columns="page_url").sum().to_dict() == {"handler": 2, "route": 2, "stop": 1}


def test_cookies_and_referer_are_sent(serve):
    site = serve(
        {
            "/": Reply(
                links("/a"), headers=[("Set-Cookie", "a=1"), ("Set-Cookie", "b=2; Path=/x")]
            ),
            "/a": links(),
        }
    )
    crawl(site.url)
    headers = site.asked("/a")[0].headers
    assert (headers["Cookie"], headers["Referer"]) == ("a=1", site / "")
    assert headers["User-Agent"] == f"nbcrawl/{nbcrawl.__version__}"


def test_every_event_fires_with_its_details(serve):
    site = serve({"/": links("/r", "/gone", "/file", "/cut"), "/r": redirect("/"),
                  "/file": text("words"), "/cut": lambda request: None})  # fmt: skip
    crawler, seen = Crawler(retries=0), []
    for name in ("start", "response_success", "non_html_response", "network_error",
                 "response_error", "request_redirect", "stop"):  # fmt: skip
        crawler.on(name)(lambda event: seen.append(event))
    with pytest.warns(CrawlWarning):
        crawler.run(site.url)
    start, success, moved, missing, file, cut, stop = seen
    assert (start.name, success.page.status, stop.name) == ("start", 200, "stop")
    assert (moved.url, moved.target) == (site / "r", site / "")
    assert (missing.page.status, missing.error) == (404, "HTTP 404 Not Found")
    assert file.page.text == "words"
    assert (cut.name, cut.url) == ("network_error", site / "cut")


def test_matching_handlers_all_run_in_place_of_the_default(serve):
    site, calls = serve({"/": links("/a1", "/b"), "*": links()}), []

    class Mine(nbcrawl.Crawler):
        def on_response_success(self, event):
            calls.append("default")

    crawler = Mine(**FAST)

    @crawler.on("response_success", r"/a\d$")
    def first(event):
        calls.append("first")

    @crawler.on("response_success", "/a")
    def second(event):
        calls.append("second")
        return {"n": 1}

    assert paths(crawler.run(site.url).df) == ["/a1"]
    assert calls == ["default", "first", "second", "default"]


def test_stop_fires_even_when_the_crawl_fails(serve):
    crawler, seen = Crawler(strict=True).route("/", lambda page, S: 1 / 0), []
    crawler.on("stop")(seen.append)
    with pytest.raises(ZeroDivisionError):
        crawler.run(serve({"/": links()}).url)
    assert len(seen) == 1
    assert not nbcrawl.last().complete


@pytest.mark.parametrize(
    ("level", "levels"),
    [("error", {"ERROR"}), ("info", {"ERROR", "INFO"}), ("debug", {"ERROR", "INFO", "DEBUG"})],
)
def test_log_levels(serve, caplog, level, levels):
    with pytest.warns(CrawlWarning):
        Crawler().log(level).run(serve({"/": links("/gone")}).url)
    assert {record.levelname for record in caplog.records if record.name == "nbcrawl"} == levels
    assert logging.getLogger("nbcrawl").level == logging.NOTSET


def test_mistakes_in_wiring_are_named():
    with pytest.raises(InputError, match="'response_error'"):
        Crawler().on("respons_error")
    with pytest.raises(InputError, match="a path"):
        Crawler().route("example.org")
    with pytest.raises(InputError, match="no start URL"):
        Crawler().run()


def test_a_file_is_downloaded_only_if_something_reads_it(serve):
    site = serve({"/": links("/big"), "/big": Reply(b"\0" * 30_000_000, type="application/zip")})
    result = Crawler().route("/", lambda page, S: S("a").follow(title) or {}).run(site.url)
    assert outcomes(result)["/big"] == "non_html"
    assert result.stats["bytes"] < 1000
    asked = crawl(
        site.url, lambda page, S: page.follow("/big") or {"size": len(page.content)}, max_age=60
    )
    assert asked["size"][1] == 30_000_000


def test_a_request_processor_cannot_bypass_politeness(serve):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /no"), "/": links("/r", "/no"),
                  "/r": redirect("/no2")})  # fmt: skip
    made = []

    def download(request):
        made.append(request.url)
        with requests.Session() as session:
            return session.send(request, allow_redirects=False)

    crawl(site.url, request_processor=download, sitemaps=False, delay=0.1)
    assert made == [site / "robots.txt", site / "", site / "r"]
    assert site.log[2].at - site.log[0].at > 0.15
    assert len(crawl(site.url, request_processor=download, sitemaps=False, max_age=60)) == 1
    assert len(made) == 3


def test_a_content_processor_supplies_links_and_rules(serve):
    site = serve(
        {"/robots.txt": text("User-agent: *\nDisallow: /no"), "/": "<i>/a</i><i>/no</i>", "/a": "x"}
    )

    def read(page):
        found = [item.text() for item in page.S("i").items()]
        return nbcrawl.Content(found, noindex=bool(found))

    crawl(site.url, content_processor=read)
    assert outcomes(nbcrawl.last()) == {"/": "noindex", "/a": "ok", "/no": "robots_blocked"}
