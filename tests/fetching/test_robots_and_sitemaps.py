import gzip
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbcrawl.fetching import robots, sitemaps
from nbcrawl.values import Response

from ..helpers import crawl, entry, outcomes, paths, result_of, title
from ..servers import Reply, in_turn, links, redirect, text

BLOCK = "User-agent: *\nDisallow: /a"


@pytest.mark.parametrize(
    ("reply", "allowed"),
    [
        (text(BLOCK), False),
        (text("\ufeff" + BLOCK), False),
        (text(BLOCK.encode("utf-16")), False),
        (text(BLOCK.replace("\n", "\r")), False),
        (text(BLOCK + "\nAllow: /a$"), True),
        (text(BLOCK + "\nUser-agent: NBCrawl/1.0\nDisallow:"), True),
        (text("User-agent: nb\nUser-agent: nbcrawler\nDisallow: /"), True),
        (text("User-agent: *\nCrawl-delay: 0\n\nUser-agent: badbot\nDisallow: /"), True),
        (text("User-agent: nbcrawl\nSitemap: /s\nUser-agent: x\nDisallow: /a"), False),
        (text(BLOCK + "\n" + "# filler\n" * 500_000), False),
        (Reply("<html><body>Welcome: /a</body></html>"), True),
        (Reply(status=404), True),
        (Reply(status=403), True),
        (redirect("/rules"), False),
        (redirect("/robots.txt"), True),
        (in_turn(Reply(status=503), text("")), True),
    ],
)
def test_robots_txt_as_it_is_really_served(serve, reply, allowed):
    site = serve({"/robots.txt": reply, "/rules": text(BLOCK), "*": links()})
    result = result_of([site / "a", site / "b"], title, throttle_step=0)
    assert outcomes(result) == {"/a": "ok" if allowed else "robots_blocked", "/b": "ok"}
    assert ("/a" in site.paths) == allowed


def test_an_unreadable_robots_txt_blocks_its_own_origin_with_the_reason(serve):
    down, up = serve({"/robots.txt": Reply(status=500)}), serve({"*": links()})
    result = result_of([down / "a", up / "b"], title, retries=1)
    assert entry(result, "/a").error == "robots.txt could not be read: HTTP 500"
    assert [request.path for request in down.log] == ["/robots.txt"] * 2
    assert "1 page failed" in repr(result)


def test_a_full_user_agent_is_matched_by_its_product_token(serve):
    site = serve(
        {
            "/robots.txt": text(
                "User-agent: Mozilla\nDisallow: /\nUser-agent: mybot\nDisallow: /a"
            ),
            "*": links(),
        }
    )
    agent = "Mozilla/5.0 (compatible; MyBot/2.0)"
    assert paths(result_of([site / "a", site / "b"], title, user_agent=agent).df) == ["/b"]


@given(st.lists(st.sampled_from([b"User-agent", b"disallow", b"Request-rate", b"Crawl-delay", b"Sitemap",
                                 b":", b" ", b"\n", b"*", b"/", b"9" * 400, b"\xff", b"%", b"$"])))  # fmt: skip
def test_any_robots_txt_gives_an_answer(pieces):
    rules = robots.parse(
        b"User-agent: *\n" + b"".join(pieces), "https://example.org/robots.txt", "x"
    )
    assert rules.delay >= 0
    assert not rules.objection("https://example.org/robots.txt")


def urlset(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return f'<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def xml(body, **headers):
    return Reply(body, type="application/xml", headers=headers)


FORMS = {
    "plain": lambda a, b: xml(urlset(a, escape(b))),
    "sloppy": lambda a, b: xml("\ufeff\n\n" + urlset(f"\n {a}\n", b) + "<!-- <loc>/no</loc> -->"),
    "cdata": lambda a, b: xml(urlset(a, f"<![CDATA[{b}]]>")),
    "images": lambda a, b: xml(urlset(f"{a}</loc><image:loc>{a}.png</image:loc><loc>", b)),
    "prefixed": lambda a, b: xml(f"<s:urlset><s:loc>{a}</s:loc><s:loc>{b}</s:loc></s:urlset>"),
    "utf-16": lambda a, b: xml(urlset(a, b).encode("utf-16")),
    "as html": lambda a, b: Reply(urlset(a, b)),
    "gzip": lambda a, b: Reply(gzip.compress(urlset(a, b).encode()), type="application/gzip"),
    "gzip twice": lambda a, b: xml(gzip.compress(gzip.compress(urlset(a, b).encode())), **{"Content-Encoding": "gzip"}),
    "text": lambda a, b: text(f"{a}\r\n\r\n{b}\r\n"),
    "rss": lambda a, b: xml(f"<rss><link>/no</link><item><link>{a}</link></item><item><link>{b}</link></item></rss>"),
    "atom": lambda a, b: xml(f'<feed><entry><link rel="edit" href="/no"/><link href="{a}"/></entry>'
                             f"<entry><link href='{escape(b)}'/></entry></feed>"),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("as_start", [False, True])
def test_sitemaps_give_every_url_unchanged(serve, form, as_start):
    site = serve({"*": links()})
    site.pages["/sitemap.xml"] = FORMS[form](site / "a", site / "b?x=1&copy=2")
    frame = crawl(site / "sitemap.xml", title, sitemaps=False) if as_start else crawl(site.url)
    assert paths(frame) == ["/"] * (not as_start) + ["/a", "/b?x=1&copy=2"]


def test_robots_txt_names_an_index_that_includes_itself(serve):
    site = serve({"*": links()})
    index = f"<sitemapindex><loc>{site / 'index'}</loc><loc>{site / 'part'}</loc></sitemapindex>"
    site.pages |= {
        "/robots.txt": text(f"Sitemap: {site / 'index'}\nUser-agent: *\nDisallow: /no"),
        "/index": xml(index),
        "/part": xml(urlset(site / "a", site / "no")),
    }
    assert outcomes(result_of(site.url)) == {"/": "ok", "/a": "ok", "/no": "robots_blocked"}
    assert site.paths == ["/", "/index", "/part", "/a"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            '<!DOCTYPE u [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><urlset><loc>&b;</loc></urlset>',
            "entities",
        ),
        (gzip.compress(b"<urlset>" + b" " * 60_000_000, 1), "larger than"),
    ],
    ids=["entities", "oversized"],
)
def test_a_hostile_sitemap_ends_one_url(serve, body, reason):
    result = result_of(serve({"/": links(), "/sitemap.xml": xml(body)}).url)
    assert outcomes(result) == {"/": "ok", "/sitemap.xml": "too_large"}
    assert reason in entry(result, "/sitemap.xml").error


def test_a_feed_is_the_callbacks_own_unless_sitemaps_are_asked_for(serve):
    site = serve({"*": links()})
    site.pages["/feed"] = FORMS["rss"](site / "a", site / "b")
    assert paths(crawl(site / "feed", lambda page, S: {"n": len(S("item"))})) == ["/feed"]
    assert paths(crawl(site / "feed", title, sitemaps=True)) == ["/a", "/b"]


@given(st.lists(st.from_regex(r"[a-z]{1,5}\?[a-z=&;]{1,12}", fullmatch=True)))
def test_any_escaped_url_survives_a_sitemap(targets):
    urls = [f"https://example.org/{target}" for target in targets]
    response = Response("https://example.org/s", 200, {}, urlset(*map(escape, urls)).encode(), 0)
    assert sitemaps.parse(response).pages == urls
