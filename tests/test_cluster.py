import os
import signal
import threading
from collections import Counter
from itertools import pairwise

import dask.dataframe as dd
import pandas as pd
import pytest
import requests_cache
from distributed import Client, LocalCluster

import nbcrawl
from nbcrawl import InputError

from .helpers import Crawler, crawl, needs, python
from .servers import Reply, links, redirect, text, wait_until

TITLES = {"fields": {"title": "title"}, "follow": True, "sitemaps": False}


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture
def sites(serve):
    def start(count, pages=4, wait=0):
        def page(request):
            return Reply(links(*(f"/{n}" for n in range(1, pages)), title=request.path), wait=wait)

        return [serve({"*": page}) for _ in range(count)]

    return start


def starts(sites):
    return [site.url for site in sites]


def test_the_rows_are_those_of_a_local_run_for_every_reader(client, sites, tmp_path):
    urls, marker = starts(sites(12)), "from a closure"

    def row(page, S):
        late = {"late": 1.5} if page.url == urls[-1] + "/3" else {}
        return {"title": S("title").text(), "marker": marker} | late

    local = crawl(urls, row, follow=True)
    pd.testing.assert_frame_equal(crawl(urls, row, follow=True, client=client, out=tmp_path), local)
    assert len(pd.read_parquet(tmp_path)) == len(dd.read_parquet(tmp_path).compute()) == 48
    assert nbcrawl.load(tmp_path).stats["pages"] == len(nbcrawl.load(tmp_path).pages) == 48


def test_links_are_handed_over_and_each_host_keeps_its_pace_between_rounds(client, serve, tmp_path):
    ring = [
        serve({"/robots.txt": text("User-agent: *\nCrawl-delay: 0.3\nDisallow: /no")})
        for _ in range(3)
    ]
    moved = serve({"/": redirect(ring[0] / "0")})
    for site, onward in zip(ring, ring[1:] + ring[:1], strict=True):
        site.pages |= {f"/{n}": links(onward / "no", onward / "0", f"/r{n}") for n in range(4)}
        site.pages |= {f"/r{n}": redirect(onward / str(min(n + 1, 3))) for n in range(4)}
    aliases = [site.host for site in ring]
    frame = crawl(moved.url, **TITLES, aliases=aliases, client=client, out=tmp_path)
    assert len(frame) == frame["page_url"].nunique() == 12
    assert nbcrawl.last().pages["url"].is_unique
    for site in ring:
        assert set(Counter(request.path for request in site.log).values()) == {1}
        assert "/no" not in site.paths
        assert min(b.at - a.at for a, b in pairwise(site.log)) > 0.27


def test_max_pages_is_global(client, sites, tmp_path):
    hosts = sites(5, pages=1) + sites(1, pages=40)
    assert len(crawl(starts(hosts), **TITLES, max_pages=23, client=client, out=tmp_path)) == 23
    assert sum(len(site.paths) for site in hosts) == 23


def test_a_huge_host_leaves_the_other_worker_to_the_rest(client, serve, sites, tmp_path):
    small = sites(15)

    def until_the_others_are_done(request):
        wait_until(lambda: all(len(site.paths) == 4 for site in small))
        return links()

    urls = [serve({"/": until_the_others_are_done}).url, *starts(small)]
    assert len(crawl(urls, **TITLES, client=client, out=tmp_path)) == 61


def test_what_cannot_be_sent_or_never_succeeds_fails_with_the_reason(client, sites, tmp_path):
    (site,), lock = sites(1), threading.Lock()
    with pytest.raises(InputError, match=r"cannot be sent.*lock"):
        crawl(site.url, lambda page, S: lock.locked(), client=client, out=tmp_path)
    assert not site.log
    with pytest.raises(ZeroDivisionError):
        crawl(site.url, lambda page, S: 1 / 0, client=client, out=tmp_path)


@needs("redis-server")
def test_workers_share_a_redis_cache(client, sites, tmp_path, redis_port):
    hosts, cache = sites(4), requests_cache.RedisCache(host="127.0.0.1", port=redis_port)
    spread = crawl(starts(hosts), **TITLES, cache=cache, client=client, out=tmp_path)
    pd.testing.assert_frame_equal(crawl(starts(hosts), **TITLES, cache=cache, offline=True), spread)


def test_a_job_shows_the_whole_cluster_and_stops_every_worker(client, sites, tmp_path):
    hosts = sites(2, pages=500, wait=0.1)
    crawler = Crawler(client=client, out=tmp_path, per_host=1, follow=True)
    job = crawler.route("*", lambda page, S: {"crawler": repr(crawler)[:8]}).start(starts(hosts))
    wait_until(
        lambda: all(
            site.host in job.widget.children[0].value and len(site.paths) > 2 for site in hosts
        )
    )
    job.stop()
    result = job.wait()
    assert result.df["page_url"].str.split("/").str[2].nunique() == 2
    assert not result.complete
    wait_until(
        lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values())
    )


def test_a_killed_client_continues_and_skips_finished_shares(client, sites, tmp_path):
    quick, slow = sites(3), sites(1, pages=60, wait=0.1)
    script = """
        import sys, distributed, nbcrawl
        frame = nbcrawl.crawl(sys.argv[3:], fields={"title": "title"}, follow=True, delay=0, jitter=0,
                              cache=False, out=sys.argv[2], client=distributed.Client(sys.argv[1]))
        print(len(frame), frame["page_url"].nunique())
    """
    arguments = (client.scheduler.address, tmp_path, *starts(quick + slow))
    with python(script, *arguments) as child:
        wait_until(lambda: len(list(tmp_path.rglob("done-*.entry"))) == 3 and slow[0].paths)
        child.kill()
    wait_until(
        lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values())
    )
    assert len(slow[0].paths) < 60
    assert python(script, *arguments).communicate(timeout=60)[0].split() == ["72", "72"]
    assert [len(site.paths) for site in quick] == [4, 4, 4]


def test_a_killed_worker_loses_and_doubles_no_rows(client, sites, tmp_path):
    hosts = sites(4, pages=40, wait=0.05)
    victim = next(iter(client.run(os.getpid).values()))

    def kill():
        wait_until(lambda: sum(len(site.paths) > 10 for site in hosts) >= 2)
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill)
    killer.start()
    frame = crawl(starts(hosts), **TITLES, client=client, out=tmp_path)
    killer.join()
    assert len(frame) == frame["page_url"].nunique() == 160
    assert victim not in client.run(os.getpid).values()
