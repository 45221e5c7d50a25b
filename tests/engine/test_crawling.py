import dataclasses
import random
import threading

import pandas as pd
import pytest

import nbcrawl
from nbcrawl import CrawlError, CrawlWarning, InputError

from ..helpers import Crawler, crawl, entry, fetch, outcomes, paths, result_of, title
from ..servers import Reply, free_port, links, redirect, text


def web(seed, size=40, latest=0.01):
    """A tangle of pages and redirects, the same for any seed, whose timing depends on the seed."""
    shape, timing = random.Random(0), random.Random(seed)
    pages = {}
    for n in range(size):
        targets = [f"/{shape.choice('ppr')}{shape.randrange(size)}" for _ in range(3)]
        pages[f"/p{n}"] = Reply(links(*targets), wait=timing.uniform(0, latest))
        pages[f"/r{n}"] = dataclasses.replace(redirect(f"/p{n}"), wait=timing.uniform(0, latest))
    return pages


def test_the_main_job_goes_to_parquet_and_replays_offline(tmp_path):
    job = {"each": "article.book", "follow": "a.next", "types": {"price": float},
           "fields": {"title": "h3 a@title", "price": ".price"}}  # fmt: skip
    books = crawl(nbcrawl.demo.serve(), **job)
    books.to_parquet(tmp_path / "books.parquet")
    assert books.iloc[0].tolist() == ["A Light in the Attic", 51.77, nbcrawl.demo.serve()]
    assert books.attrs["nbcrawl"]["complete"]
    assert books.attrs["nbcrawl"]["stats"]["rows"] == 48
    replayed = crawl(nbcrawl.demo.serve(), offline=True, **job)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "books.parquet"), replayed)


def test_with_nothing_to_extract_each_page_is_described(serve):
    head = '<meta name=description content=D><link rel=canonical href="/c">'
    site = serve({"/": head + links("/a", title="T"), "/a": "<p>bare"})
    frame = crawl(site.url)
    assert frame.iloc[0].to_dict() == {
        "title": "T", "description": "D", "canonical": site / "c", "page_url": site / "",
    }  # fmt: skip
    assert paths(frame) == ["/", "/a"]


@pytest.mark.parametrize("limit", [{}, {"max_pages": 17}, {"max_depth": 3}])
def test_rows_come_in_one_order_whatever_the_timing(serve, limit):
    orders = [paths(crawl(serve(web(seed)) / "p0", per_host=8, **limit)) for seed in range(3)]
    assert orders[0] == orders[1] == orders[2]
    assert len(orders[0]) == len(set(orders[0])) >= limit.get("max_pages", 10)


def test_rows_are_grouped_by_start_host_and_keep_the_order_given(serve):
    slow = serve({"/a": redirect("/c"), "*": Reply(links(), wait=0.1)})
    quick = serve({"*": links()})
    frame = crawl([slow / "a", quick / "x", slow / "b"], title)
    assert frame["page_url"].tolist() == [slow / "c", slow / "b", quick / "x"]


def test_max_pages_counts_neither_redirects_nor_blocked_urls(serve):
    site = serve({
        "/robots.txt": text("User-agent: *\nDisallow: /no"), "/": redirect("/home"),
        "/home": links("/no", "/r", "/b", "/c"), "/r": redirect("/a"), "*": links(),
    })  # fmt: skip
    result = result_of(site.url, max_pages=3)
    assert paths(result.df) == ["/home", "/a", "/b"]
    assert result.stats["skipped"] == {"max_pages": 1}
    assert "/c" not in site.paths


def test_max_depth_is_by_the_shortest_way_even_through_redirects(serve):
    site = serve({"/": links("/a", "/r"), "/a": links("/b"), "/b": links("/c"), "/c": links("/d"),
                  "/r": redirect("/s"), "/s": links("/c"), "/d": links("/e")})  # fmt: skip
    assert sorted(paths(crawl(site.url, max_depth=3))) == ["/", "/a", "/b", "/c", "/d", "/s"]


def test_other_links_are_counted_by_reason(serve):
    other = serve({})
    hrefs = [
        "mailto:a@example.org",
        "javascript:x",
        "http://[url=x",
        other.url,
        "/no1",
        "/ok",
        "/x",
    ]
    site = serve({"/": links(*hrefs), "/ok": links(*hrefs)})
    result = result_of(site.url, include=["ok", "no"], exclude=r"no\d")
    assert paths(result.df) == ["/", "/ok"]
    assert result.stats["skipped"] == {
        "scheme": 2, "malformed": 1, "offsite": 1, "exclude": 1, "include": 1,
    }  # fmt: skip
    assert not other.log


def test_urls_that_only_look_alike_are_separate_pages_in_the_cache_too(serve):
    targets = ["/a//b", "/a/b", "/?a=1&b=2", "/?b=2&a=1", "/?q=M%FCller", "/?q=M%F6ller",
               "/a%20b%zz", "/%7e[x]|?y[]=%2f"]  # fmt: skip
    site = serve({"*": lambda request: f"<title>{request.path}</title>".replace("&", "&amp;")})
    for offline in (False, True):
        frame = crawl([site.url + target for target in targets], title, offline=offline)
        assert frame["title"].tolist() == targets


@pytest.mark.parametrize(
    ("reply", "path"),
    [
        *((redirect("b", status), "/d/b") for status in (301, 302, 303, 307, 308)),
        (redirect("/caf\xe9"), "/caf%E9"),
        (redirect("/café".encode().decode("latin-1")), "/caf%C3%A9"),
        (redirect("/a b#x"), "/a%20b"),
        ("<meta http-equiv=Refresh content=\"0; URL='/m'\">", "/m"),
        (Reply(headers={"Refresh": "1;url=/h"}), "/h"),
        ('<meta http-equiv=refresh content="900; url=/logout">', "/d/a"),
        ('<meta http-equiv=refresh content="5">', "/d/a"),
        ('<noscript><meta http-equiv=refresh content="0; url=/nojs"></noscript>', "/d/a"),
    ],
)
def test_redirects_are_followed(serve, reply, path):
    site = serve({"/d/a": reply, "*": links()})
    assert fetch(site / "d/a").url == site.url + path


def test_a_start_url_may_move_host_but_a_link_may_not(serve):
    outside = serve({"*": links()})
    new = serve({"/": links("/a", "/out", "/bad"), "/a": links(), "/out": redirect(outside.url),
                 "/bad": redirect("http://[x")})  # fmt: skip
    result = result_of(serve({"/": redirect(new.url)}).url)
    assert result.df["page_url"].tolist() == [new / "", new / "a"]
    assert entry(result, "/out").redirect_to == outside / ""
    assert not outside.log


def test_endless_redirects_end_one_url(serve):
    site = serve({
        "/": links("/self", "/ping", "/x", "/y", "/n0", "/fine"), "/fine": links(),
        "/self": redirect("/self"), "/ping": redirect("/pong"), "/pong": redirect("/ping"),
        "/x": redirect("/y"), "/y": redirect("/x"),
        "*": lambda request: redirect(f"/n{int(request.path[2:]) + 1}"),
    })  # fmt: skip
    result = result_of(site.url, max_redirects=3)
    endless = [
        path for path, outcome in outcomes(result).items() if outcome == "too_many_redirects"
    ]
    assert endless == ["/self", "/ping", "/y", "/n0"]
    assert result.pages["url"].is_unique
    assert paths(result.df) == ["/", "/fine"]
    assert "/n3" in site.paths
    assert "/n4" not in site.paths


@pytest.mark.parametrize("via", ["/", "/set"])
def test_a_cookie_bounce_is_followed_on_every_run(serve, via):
    def gate(request):
        if "ok=1" in request.headers.get("Cookie", ""):
            return links(title="in")
        return redirect("/", Set_Cookie="ok=1") if via == request.path else redirect(via)

    site = serve({"*": gate})
    for settings in ({}, {}, {"offline": True}):
        result = result_of(site.url, title, **settings)
        assert result.df["title"].tolist() == ["in"]
        assert outcomes(result)["/"] == "ok"
        assert result.pages["url"].is_unique


@pytest.mark.parametrize("onward", ["again/", "?{}&a=1", "?{}" + "x" * 500])
def test_a_link_trap_is_cut_off_and_reported(serve, onward):
    site = serve({"*": lambda request: links(onward.format(request.path.partition("?")[2]))})
    with pytest.warns(CrawlWarning, match="link trap"):
        assert len(crawl(site.url)) < 8


def test_failed_pages_raise_one_warning_and_are_accounted_for(serve):
    site = serve({"/": links("/gone", "/down", "/file", "/ok"), "/ok": links(),
                  "/down": Reply(status=500), "/file": Reply(b"%PDF", type="application/pdf")})  # fmt: skip
    with pytest.warns(CrawlWarning, match="2 pages failed") as caught:
        crawl(site.url, retries=1)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    result = nbcrawl.last()
    assert outcomes(result) == {
        "/": "ok", "/gone": "http_error", "/down": "http_error", "/file": "non_html", "/ok": "ok",
    }  # fmt: skip
    down = entry(result, "/down")
    assert (down.status, down.attempts, down.depth, down.referrer) == (500, 2, 1, site / "")


def test_if_no_start_url_can_be_read_the_error_names_the_cause(serve):
    with pytest.raises(CrawlError, match="HTTP 404"):
        crawl(serve({}).url)
    with pytest.raises(CrawlError, match="connection refused"):
        crawl(f"http://127.0.0.1:{free_port()}/", retries=0)
    with pytest.raises(CrawlError, match=r"robots\.txt disallows"):
        fetch(serve({"/robots.txt": text("User-agent: *\nDisallow: /")}).url)
    with pytest.raises(CrawlError, match="not in the cache"):
        crawl(serve({}).url, offline=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dely": 1}, "'dely'.*'delay'"),
        ({"delay": -1}, "delay must be"),
        ({"concurrency": 0}, "concurrency must be"),
        ({"max_pages": "5"}, "max_pages must be"),
        ({"timeout": float("nan")}, "timeout must be"),
        ({"include": "("}, r"include: '\('"),
        ({"follow": "a["}, r"'a\['"),
        ({"each": "p >"}, "'p >'"),
        ({"fields": {"x": "a::text"}}, "'x'.*'a::text'"),
        ({"fields": {"x": 3}}, "'x'"),
        ({"fields": ["h1"]}, "fields must be a dict"),
        ({"headers": {"X": "a\r\nY: b"}}, "'X'"),
        ({"types": {"x": "flaot"}}, "'float'"),
        ({"locale": "zz_top"}, "zz_top"),
        ({"aliases": "/path"}, "'/path' is not a host"),
        ({"offline": True, "cache": False}, "offline"),
        ({"callback": lambda page: None}, r"\(page, S\)"),
        ({"callback": "h1"}, "each= and fields="),
    ],
)
def test_bad_input_fails_before_any_request(serve, arguments, message):
    site = serve({"/": links()})
    with pytest.raises(InputError, match=message):
        crawl(site.url, **arguments)
    assert not site.log


@pytest.mark.parametrize(
    "bad", ["not a url", "htp://127.0.0.1", "/path", "mailto:a@127.0.0.1", "word", 5]
)
def test_a_malformed_start_url_is_named(serve, bad):
    site = serve({"/": links()})
    with pytest.raises(InputError) as caught:
        crawl([site.url, bad])
    assert repr(bad) in str(caught.value)
    assert not site.log


def test_a_bare_host_means_https():
    assert nbcrawl.Page.from_html("", "Example.org").url == "https://example.org/"


def test_a_frame_of_starts_carries_its_columns_and_counts_blanks(serve):
    site = serve({"*": links()})
    starts = pd.DataFrame({"url": [site / "a", None, " ", site / "a"], "id": [2**60 + 1, 2, 3, 4]})
    frame = crawl(starts, title)
    assert frame["id"].tolist() == [2**60 + 1, 4]
    assert frame.attrs["nbcrawl"]["stats"]["skipped"] == {"blank": 2}
    assert site.paths == ["/a"]


def test_a_start_frames_own_columns_and_index_are_never_overwritten(serve):
    starts = pd.DataFrame(
        {"url": [serve({"/": links()}).url], "title": ["mine"]}, pd.Index([7], name="sku")
    )
    assert crawl(starts).iloc[0][["sku", "title_start", "title"]].tolist() == [7, "mine", "A page"]


@dataclasses.dataclass
class Item:
    n: int


def test_callbacks_run_on_the_calling_thread_and_give_rows_in_any_form(serve):
    def rows(page, S):
        assert threading.current_thread() is caller
        reused = {"n": 1, "seen": [S("title")]}
        yield reused
        reused["n"] = 2
        yield [reused, Item(3)]
        yield pd.DataFrame({"n": [4]})

    caller = threading.current_thread()
    frame = crawl(serve({"/": links()}).url, rows)
    assert frame["n"].tolist() == [1, 2, 3, 4]
    assert frame["seen"][0] == ["A page"]


def test_a_failing_callback_loses_only_its_own_page(serve):
    site = serve({"/": links("/bad", "/good"), "/bad": links("/hidden"), "/good": links()})

    def rows(page, S):
        S("a").follow()
        yield {"n": 1}
        if "bad" in page.url:
            raise KeyError("oops")

    result = result_of(site.url, rows)
    assert paths(result.df) == ["/", "/good"]
    assert outcomes(result)["/bad"] == "callback_error"
    assert "KeyError: 'oops'" in result.errors["traceback"][0]
    assert "/hidden" not in site.paths
    with pytest.raises(KeyError):
        crawl(site.url, rows, strict=True)


@pytest.mark.parametrize(("pages", "calls"), [(2, 2), (20, 5)])
def test_a_callback_that_never_succeeds_raises_its_own_exception(serve, pages, calls):
    site, seen = serve({"*": links()}), []
    with pytest.raises(ZeroDivisionError) as caught:
        crawl([site / str(n) for n in range(pages)], lambda page, S: seen.append(1) or 1 / 0)
    assert caught.value.__notes__ == [f"While reading {site / '0'}"]
    assert len(seen) == calls


@pytest.mark.parametrize("cache", [True, False])
def test_lists_and_details_give_a_row_per_parent_from_one_request(serve, cache):
    pages = {f"/list{n}": links(*(f"/d{(n * 20 + i) % 53}" for i in range(20))) for n in range(3)}
    site = serve({"/d3": redirect("/moved"), "*": links(), **pages})
    shop = Crawler(cache=cache).route("/d*", title).route("/moved", title)

    @shop.route(r"/list:n(\d)")
    def listing(page, S):
        for n, link in enumerate(S("a").items()):
            link.follow(carry={"row": int(page.params["n"]) * 20 + n})
        if page.params["n"] != "2":
            page.follow(f"/list{int(page.params['n']) + 1}")

    assert shop.run(site / "list0").df["row"].tolist() == list(range(60))
    assert len(site.paths) == len(set(site.paths)) == 3 + 53 + 1


def test_carry_is_inherited_further_down(serve):
    site = serve({"/": links("/a"), "/a": links("/b", "/"), "/b": links("/a")})

    def visit(page, S):
        S("a").follow(carry=None if page.depth else {"root": "x"})
        return {"depth": page.depth}

    frame = crawl(site.url, visit)
    assert paths(frame) == ["/", "/a", "/b"]
    assert frame["root"].fillna("").tolist() == ["", "x", "x"]


def test_a_carry_that_changes_on_every_link_still_ends(serve):
    site = serve({"*": links(*(f"/{n}" for n in range(12)))})

    def visit(page, S):
        S("a").follow(carry={"way": page.carry.get("way", "") + page.url})
        return {}

    assert len(crawl(site / "0", visit)) < 12**2 + 2
    assert len(site.paths) == 12


def test_closures_over_different_values_each_give_a_row(serve):
    site = serve({"/": links("/a", "/a", "/a"), "/a": links()})

    def detail(item):
        return lambda page, S: item

    def listing(page, S):
        for n, link in enumerate(S("a").items()):
            link.follow(detail({"n": n}))

    assert crawl(site.url, listing)["n"].tolist() == [0, 1, 2]


def test_pages_that_share_one_cookie_gate_all_get_through(serve):
    site = serve({
        "/gate": redirect("/a", Set_Cookie="ok=1"),
        "*": lambda request: links() if request.headers["Cookie"] else redirect("/gate"),
    })  # fmt: skip
    assert paths(crawl([site / name for name in "abc"], title)) == ["/a", "/b", "/c"]


def test_a_page_that_stood_in_for_the_sitemap_is_still_crawled(serve):
    site = serve(
        {
            "/sitemap.xml": redirect("/home"),
            "/": links("/a"),
            "/a": links("/b"),
            "/b": links("/home"),
            "/home": links(),
        }
    )
    assert paths(crawl(site.url)) == ["/", "/a", "/b", "/home"]


def test_a_redirect_that_shortens_the_way_keeps_max_depth_exact(serve):
    site = serve(
        {
            "/": links("/p", "/old"),
            "/p": links("/new"),
            "/old": redirect("/new"),
            "/new": links("/kid"),
            "/kid": links(),
        }
    )
    assert "/kid" in paths(crawl(site.url, max_depth=2))


def test_a_paged_json_api(serve):
    def api(page, S):
        page.follow(page.json()["next"])
        return page.json()["books"]

    assert crawl(nbcrawl.demo.serve() + "api/books", api)["id"].tolist() == list(range(1, 49))


def test_bodies_that_wait_for_a_slow_page_come_back_whole(serve):
    filler = "x" * 2**20
    site = serve(
        {"/0": Reply(links(title="/0"), wait=1), "*": lambda r: links(title=r.path) + filler}
    )
    frame = crawl(
        [site / str(n) for n in range(40)],
        lambda p, S: title(p, S) | {"n": len(p.text)},
        cache=False,
    )
    assert frame["title"].tolist() == [f"/{n}" for n in range(40)]
    assert (frame["n"][1:] > 2**20).all()
