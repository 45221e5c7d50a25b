"""Politeness, as the server's log shows it. Times are lower bounds, never speeds."""

import email.utils
import time
from itertools import pairwise

import pytest

import nbcrawl
from nbcrawl.engine.throttle import Pace, Throttle
from nbcrawl.settings import Settings

from ..helpers import crawl, entry, fetch, outcomes, paths, result_of, title
from ..servers import Reply, in_turn, links, redirect, text

SLACK = 0.03  # The server's thread may note one request late, which shortens the next gap.


def gaps(site):
    return [later.at - earlier.at for earlier, later in pairwise(site.log)]


def obstacle_course(wait=0):
    pages = {f"/r{n}": redirect(f"/p{n}") for n in range(3)}
    pages |= {f"/flaky{n}": in_turn(Reply(status=500), Reply(links(), wait=wait)) for n in range(3)}
    return pages | {
        "/robots.txt": text("User-agent: *\nDisallow: /no"),
        "/": links(*pages, "/no", "/sneak"),
        "/sneak": redirect("/nope"),
        "*": Reply(links(), wait=wait),
    }


def test_starts_are_never_closer_than_the_delay_and_robots_holds_throughout(serve):
    site = serve(obstacle_course())
    result = result_of(site.url, delay=0.1)
    assert min(gaps(site)) > 0.1 - SLACK
    assert not [path for path in site.paths if path.startswith("/no")]
    assert outcomes(result)["/nope"] == "robots_blocked"
    assert len(result.df) == 7


@pytest.mark.parametrize("limit", [{"per_host": 2}, {"concurrency": 2}])
def test_requests_in_flight_reach_the_limit_and_never_pass_it(serve, limit):
    site = serve(obstacle_course(wait=0.1))
    crawl(site.url, **limit)
    assert max(request.active for request in site.log) == 2


@pytest.mark.parametrize("rule", ["Crawl-delay: 0.2", "Request-rate: 5/1s"])
def test_robots_txt_sets_a_floor_under_the_delay(serve, rule):
    site = serve(
        {"/robots.txt": text(f"User-agent: *\n{rule}"), "/": links("/a", "/b"), "*": links()}
    )
    crawl(site.url, delay=0.01)
    assert min(gaps(site)) > 0.2 - SLACK


def test_a_loop_of_fetches_keeps_the_delay(serve):
    site = serve({"*": links()})
    for n in range(3):
        fetch(site / str(n), delay=0.15, robots=False)
    assert min(gaps(site)) > 0.15 - SLACK


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_pauses_the_whole_host_and_no_other(serve, as_date):
    def busy(request):
        value = email.utils.formatdate(time.time() + 2.5, usegmt=True) if as_date else "2"
        return Reply(status=429, headers={"Retry-After": value})

    replies = in_turn(busy, lambda request: links())
    site, other = serve({"/a": lambda r: replies(r)(r), "*": links()}), serve({"*": links()})
    frame = crawl([s / p for s in (site, other) for p in "abc"], title, per_host=1, throttle_step=0)
    assert len(frame) == 6
    assert gaps(site)[1] > 2 - SLACK
    assert other.log[-1].at < site.log[2].at


@pytest.mark.parametrize(
    ("pages", "outcome", "reason"),
    [
        ({"*": Reply(status=503, headers={"Retry-After": "3600"})}, "http_error", "Retry-After"),
        (
            {"/robots.txt": text("User-agent: *\nCrawl-delay: 1e308")},
            "robots_blocked",
            "Crawl-delay",
        ),
    ],
)
def test_a_wait_of_over_ten_minutes_ends_that_hosts_urls(serve, pages, outcome, reason):
    site, other = serve(pages), serve({"*": links()})
    result = result_of([site / "a", site / "b", other / "c"], title, per_host=1)
    assert outcomes(result) == {"/a": outcome, "/b": outcome, "/c": "ok"}
    assert f"{reason} asks for a wait" in entry(result, "/b").error
    assert "/b" not in site.paths


def test_a_stalled_host_holds_up_no_other(serve):
    stalled, site = serve({"*": Reply(wait=60)}), serve({"*": links()})

    def release_the_stall(page, S):
        if page.url == site / "29":
            stalled.closing.set()
        return {}

    starts = [s / str(n) for s in (stalled, site) for n in range(30)]
    assert (
        len(crawl(starts, release_the_stall, concurrency=5, retries=0, timeout=20, throttle_step=0))
        == 60
    )


def test_a_slow_response_slows_the_host_down(serve):
    site = serve({"/": Reply(links("/a", "/b"), wait=0.1), "*": links()})
    crawl(site.url, throttle_after=0.05, throttle_step=0.3, sitemaps=False)
    assert min(gaps(site)[1:]) > 0.3 - SLACK


def test_backoff_adds_up_to_its_cap_and_recovers_a_step_at_a_time():
    throttle = Throttle(Settings.read({"delay": 1, "max_backoff": 1.5}), Pace())
    delays = []
    for elapsed, status in [(3, 200), (0, 429), (0, 503), (0, 503), *[(0, 200)] * 15]:
        throttle.observe(elapsed, status)
        delays.append(throttle.delay)
    assert delays == [1.5, 2, 2.5, 2.5, *[2.5] * 4, *[2] * 5, *[1.5] * 5, 1]


def test_jitter_only_adds():
    throttle, dues = Throttle(Settings.read({"delay": 1, "jitter": 0.5}), Pace()), set()
    for _ in range(50):
        throttle.start(10)
        dues.add(throttle.due())
    assert len(dues) == 50
    assert 11 <= min(dues) < max(dues) <= 11.5


def test_cache_hits_never_wait(serve):
    site = serve({"/": links("/a"), "/a": links()})
    crawl(site.url)
    assert len(crawl(site.url, delay=3600, max_age=60)) == 2


@pytest.mark.parametrize(
    ("head", "headers", "indexed", "followed"),
    [
        ("<meta name=ROBOTS content='NOINDEX'>", [], False, True),
        ("<meta name=robots content='index nofollow'>", [], True, False),
        ("<meta name=nbcrawl content=none>", [], False, False),
        ("<meta name=otherbot content=none>", [], True, True),
        ("<meta name=robots content='max-image-preview: none'>", [], True, True),
        ("", ["none"], False, False),
        ("", ["otherbot: noindex, nofollow"], True, True),
        ("", ["otherbot: noindex", "nofollow"], True, False),
        ("", ["otherbot: nofollow, NBcrawl: noindex"], False, True),
        ("", ["unavailable_after: 25 Jun 2099 15:00:00 PST, noindex"], False, True),
    ],
)
def test_robots_rules_in_pages(serve, head, headers, indexed, followed):
    page = Reply(head + links("/next"), headers=[("X-Robots-Tag", value) for value in headers])
    site = serve({"/": page, "/next": links()})
    result = result_of(site.url)
    assert paths(result.df) == ["/"] * indexed + ["/next"] * followed
    assert ("noindex" in repr(result)) != indexed
    assert len(crawl(site.url, page_robots=False)) == 2


def test_rel_nofollow_holds_only_when_following_everything(serve):
    site = serve({"/": '<a rel="ugc nofollow" href="/a">a</a>', "/a": links()})
    assert paths(crawl(site.url)) == ["/"]
    assert nbcrawl.last().stats["skipped"] == {"nofollow": 1}
    assert paths(crawl(site.url, follow="a")) == ["/", "/a"]


def test_aliases_widen_the_scope(serve):
    other = serve({"*": links()})
    site = serve({"/": links(other / "a")})
    assert len(crawl(site.url, aliases=other.host)) == 2
