import os
import pickle
import sqlite3
import stat
from contextlib import closing

import pandas as pd
import pytest
import requests_cache

import nbcrawl
from nbcrawl import CacheError, CrawlWarning

from ..helpers import crawl, fetch, needs, outcomes, python, result_of, title
from ..servers import Reply, in_turn, links, redirect, text


class Shelf:
    def __init__(self):
        self.pages = {}

    def get(self, url):
        return self.pages[url][1]

    def get_headers(self, url):
        return self.pages[url][0] if url in self.pages else None

    def set(self, url, headers, body):
        self.pages[url] = headers, body


@pytest.fixture(params=["default", "memory", "path", "object", "dict", "sqlite", "filesystem",
                        pytest.param("redis", marks=needs("redis-server"))])  # fmt: skip
def cache(request, tmp_path):
    nbcrawl.clear_cache(cache="memory")
    return {
        "default": lambda: True,
        "memory": lambda: "memory",
        "path": lambda: tmp_path / "new" / "pages.db",
        "object": Shelf,
        "dict": requests_cache.BaseCache,
        "sqlite": lambda: requests_cache.SQLiteCache(tmp_path / "theirs"),
        "filesystem": lambda: requests_cache.FileCache(tmp_path / "files"),
        "redis": lambda: requests_cache.RedisCache(
            host="127.0.0.1", port=request.getfixturevalue("redis_port")
        ),
    }[request.param]()


def test_every_cache_replays_a_whole_crawl_with_the_server_stopped(serve, cache):
    site = serve({
        "/": links("/r", "/gone", "/latin", "/file"), "/r": redirect("/a?x=1"), "/a": links(),
        "/latin": Reply("<title>é</title>".encode("latin-1"), type="text/html; charset=latin-1"),
        "/file": text("unread"),
    })  # fmt: skip
    live = result_of(site.url, cache=cache)
    site.stop()
    replay = result_of(site.url, cache=cache, offline=True)
    pd.testing.assert_frame_equal(live.df, replay.df)
    assert outcomes(live) == outcomes(replay)
    assert replay.pages["from_cache"].all()
    assert replay.page(site / "r").url == site / "a?x=1"
    assert "max_age=0 refreshes" in repr(replay)


def test_every_cache_keeps_bodies_byte_for_byte(serve, cache):
    body = b'{"a" :  1.10, "b": "\xc3\xa9"}'
    site = serve({"/": Reply(body, type="application/json")})
    fetch(site.url, cache=cache)
    assert fetch(site.url, cache=cache, offline=True).content == body


@pytest.mark.parametrize(
    ("validator", "condition"),
    [
        ({"ETag": '"1"'}, "If-None-Match"),
        ({"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}, "If-Modified-Since"),
    ],
)
def test_every_cache_asks_the_server_by_default(serve, cache, validator, condition):
    replies = (
        Reply(links(title="old"), headers=validator),
        Reply(status=304, type="text/plain"),
        links(title="new"),
    )
    site = serve({"/": in_turn(*replies)})
    assert [crawl(site.url, title, cache=cache)["title"][0] for _ in range(3)] == [
        "old",
        "old",
        "new",
    ]
    assert [r.headers[condition] for r in site.asked("/")] == [None, *[*validator.values()] * 2]


def test_every_cache_obeys_max_age_and_never_reuses_a_refusal(serve, cache):
    site = serve({"/": links("/a"), "/a": in_turn(Reply(status=403), links())})
    assert len(result_of(site.url, cache=cache).df) == 1
    assert len(crawl(site.url, cache=cache, max_age=60)) == 2
    assert site.paths == ["/", "/a", "/a"]
    crawl(site.url, cache=cache, max_age=0)
    assert site.paths[3:] == ["/", "/a"]


def test_every_cache_keeps_users_apart(serve, cache):
    site = serve({"/": lambda request: links(title=request.headers["X-User"])})
    for user in ("ann", "bob", None, "ann"):
        headers = user and {"X-User": user}
        assert crawl(site.url, title, cache=cache, headers=headers, max_age=60)["title"][0] == str(
            user
        )
    assert len(site.paths) == 3


def test_a_backends_pickles_are_never_loaded(serve, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    site, backend = serve({"/": links()}), requests_cache.SQLiteCache(tmp_path / "shared")
    crawl(site.url, cache=backend)
    with closing(sqlite3.connect(backend.db_path)) as db, db:
        assert db.execute("UPDATE responses SET value = ?", (pickle.dumps(Trap()),)).rowcount
    assert len(crawl(site.url, cache=backend, max_age=60)) == 1
    assert not (tmp_path / "ran").exists()


def test_no_cache_writes_nothing(serve):
    crawl(serve({"/": links()}).url, cache=False)
    assert not nbcrawl.cache_info().path.exists()


@pytest.mark.parametrize("settings", [{"max_age": 60}, {}], ids=["reused", "revalidated"])
def test_a_site_gets_the_cookie_of_a_first_page_that_was_stored(serve, settings):
    def home(request):
        if request.headers["If-None-Match"]:
            return Reply(status=304)
        return Reply(links("/a", "/b"), headers={"Set-Cookie": "sid=7", "ETag": '"1"'})

    site = serve(
        {"/": home, "*": lambda r: links() if r.headers["Cookie"] == "sid=7" else Reply(status=403)}
    )
    crawl(site.url, max_pages=2)
    assert len(crawl(site.url, **settings)) == 3


def test_a_page_behind_a_cookie_that_a_link_set_is_not_given_to_another_session(serve):
    site = serve({
        "/enter": lambda r: Reply(links("/account"), headers={"Set-Cookie": "u=" + r.path[-3:]}),
        "/account": lambda request: links(title=request.headers["Cookie"]),
    })  # fmt: skip
    for user in ("ann", "bob", "bob"):
        assert (
            crawl(site / f"enter?{user}", title, follow="a", max_age=60)["title"][1] == f"u={user}"
        )
    assert len(site.asked("/account")) == 2
    assert fetch(site / "account", max_age=60).S("title").text() == "None"


def test_the_default_cache_is_private_and_can_be_measured_and_cleared(serve):
    one, two = serve({"/": links() + os.urandom(200_000).hex()}), serve({"/": links()})
    crawl([one.url, two.url], title, robots=False)
    info = nbcrawl.cache_info()
    assert info.hosts == {one.host: 1, two.host: 1}
    assert stat.S_IMODE(info.path.stat().st_mode) == 0o600
    assert nbcrawl.clear_cache(one.url) == 1
    assert nbcrawl.cache_info().hosts == {two.host: 1}
    assert nbcrawl.cache_info().bytes < info.bytes - 150_000
    assert nbcrawl.clear_cache() == 1


def test_only_the_default_cache_drops_pages_unused_for_thirty_days(serve, tmp_path):
    site = serve({"*": links()})
    for cache, kept in ((True, 1), (tmp_path / "named", 2)):
        crawl([site / "a", site / "b"], title, cache=cache, robots=False)
        with closing(sqlite3.connect(nbcrawl.cache_info(cache).path)) as db, db:
            db.execute("UPDATE pages SET used_on = used_on - 31")
        fetch(site / "a", cache=cache, offline=True, robots=False)
        assert nbcrawl.cache_info(cache).pages == kept


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("PRAGMA user_version = 99", "newer version"),
        ("PRAGMA application_id = 5", "not an nbcrawl cache"),
        (None, "damaged"),
    ],
)
def test_an_unusable_cache_is_explained_and_left_as_it_is(serve, sql, message):
    site = serve({"/": links()})
    crawl(site.url)
    path = nbcrawl.cache_info().path
    if sql:
        with closing(sqlite3.connect(path)) as db:
            db.execute(sql)
    else:
        path.write_bytes(b"not a database" * 100)
    before = path.read_bytes()
    with pytest.warns(CrawlWarning, match=message):
        assert len(crawl(site.url)) == 1
    with pytest.raises(CacheError, match=message):
        crawl(site.url, cache=path)
    assert path.read_bytes() == before


def test_a_damaged_page_is_fetched_again(serve, tmp_path):
    site = serve({"/": links()})
    crawl(site.url, cache=tmp_path)
    with closing(sqlite3.connect(tmp_path / "pages.sqlite")) as db, db:
        db.execute("UPDATE pages SET body = substr(body, 1, 12)")
    with pytest.warns(CrawlWarning, match="damaged"):
        assert len(crawl(site.url, cache=tmp_path, max_age=60)) == 1


def test_a_full_disk_is_reported_and_the_rows_are_kept(serve):
    site = serve({"*": lambda request: links() + os.urandom(50_000).hex()})
    script = """
        import resource, sys, nbcrawl
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        nbcrawl.crawl([sys.argv[1] + str(n) for n in range(30)], fields={"t": "title"}, delay=0, jitter=0)
        print(nbcrawl.last())
    """
    said = python(script, site / "").communicate(timeout=60)[0]
    assert "30 rows" in said
    assert "disk may be full" in said


def test_a_read_only_cache_is_read_and_reported(serve, tmp_path, monkeypatch):
    site = serve({"*": links()})
    crawl(site.url, cache=tmp_path)
    monkeypatch.setattr(os, "access", lambda *args: False)  # Root may write anywhere.
    assert len(crawl(site.url, cache=tmp_path, offline=True)) == 1
    with pytest.warns(CrawlWarning, match="read-only"):
        assert len(crawl(site / "new", cache=tmp_path)) == 1


def test_processes_share_one_new_cache(serve):
    site = serve({"*": links()})
    script = """
        import sys, warnings, nbcrawl
        warnings.simplefilter("error", nbcrawl.CrawlWarning)
        nbcrawl.crawl([f"{sys.argv[1]}-{n}" for n in range(300)], fields={"t": "title"}, delay=0, jitter=0)
    """
    children = [python(script, site / name) for name in "abc"]
    assert [child.wait(60) for child in children] == [0, 0, 0]
    assert nbcrawl.cache_info().pages == 901
