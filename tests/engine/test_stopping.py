"""Interrupts, kills and background jobs."""

import json
import os
import random
import signal
import threading
import time
from types import SimpleNamespace

import pytest

import nbcrawl

from ..helpers import Crawler, crawl, outcomes, paths, python, title
from ..servers import Reply, links, wait_until

# `KILLS=200 pytest -k killed` is the long proof.
KILLS = int(os.getenv("KILLS", "4"))
SCRIPT = """
    import json, sys, nbcrawl

    def rows(page, S):
        S("a").follow(carry={"parent": page.url})
        return [{"n": 1}, {"n": 2}]

    try:
        print(nbcrawl.crawl(sys.argv[1], rows, delay=0, jitter=0).to_json())
    except KeyboardInterrupt:
        readings = nbcrawl.last().df.reindex(columns=["page_url", "parent"])
        print(json.dumps({"rows": readings.value_counts(dropna=False).tolist()}))
"""


def tree(request):
    number = int(request.path[1:] or 0)
    children = [f"/{n}" for n in range(3 * number + 1, 3 * number + 4) if n < 400]
    return Reply(links(*children, *["/399"] * (number % 50 == 0)), wait=0.015)


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("nbcrawl-")]


def interrupt_when(condition):
    def watch():
        wait_until(condition)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()


def test_an_interrupt_ends_hanging_requests_and_keeps_the_rows(serve):
    def hang(request):
        request.connection.recv(1)
        hung_up.append(request.path)

    site, hung_up = serve({"/": links("/a", "/b"), "*": hang}), []
    interrupt_when(lambda: len(site.paths) == 3)
    with pytest.raises(KeyboardInterrupt):
        crawl(site.url, timeout=3600)
    result = nbcrawl.last()
    assert outcomes(result) == {"/": "ok", "/a": "pending", "/b": "pending"}
    assert (len(result.df), result.complete) == (1, False)
    assert not our_threads()
    wait_until(lambda: len(hung_up) == 2)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_slow_cache_does_not_hold_an_interrupt_back(serve):
    def look_up(url):
        asked.append(url)
        time.sleep(0.02)
        if len(asked) == 3:
            signal.raise_signal(signal.SIGINT)

    site, asked = serve({"*": links()}), []
    slow = SimpleNamespace(get_headers=look_up, get=look_up, set=lambda *page: None)
    with pytest.raises(KeyboardInterrupt):
        crawl([site / str(n) for n in range(100)], cache=slow, robots=False)
    assert len(asked) == 3


def stop_at_b(page, S):
    yield {"n": 1}
    if page.url.endswith("/b"):
        signal.raise_signal(signal.SIGINT)
        raise AssertionError("the user's own code is interrupted at once")


@pytest.mark.parametrize(("resume", "again"), [(None, []), (False, ["/a", "/b"])])
def test_an_interrupted_crawl_holds_whole_pages_and_continues_once(serve, resume, again):
    site = serve({"*": links()})
    starts = [site / "a", site / "b"]
    with pytest.raises(KeyboardInterrupt):
        crawl(starts, stop_at_b)
    assert paths(nbcrawl.last().df) == ["/a"]
    assert len(crawl(starts, title, resume=resume)) == 2
    assert sorted(site.paths[2:]) == again
    crawl(starts, title)
    assert len(site.paths) == 4 + len(again)


@pytest.mark.parametrize(("resume", "requests"), [(None, 4), (True, 2)])
def test_after_an_hour_only_resume_true_continues(serve, monkeypatch, resume, requests):
    site, now = serve({"*": links()}), time.time
    with pytest.raises(KeyboardInterrupt):
        crawl([site / "a", site / "b"], stop_at_b)
    monkeypatch.setattr(time, "time", lambda: now() + 3700)
    crawl([site / "a", site / "b"], title, resume=resume)
    assert len(site.paths) == requests


def test_a_crawl_that_raised_is_not_continued_unasked(serve):
    site = serve({"/": Reply(links()), "/a": links()})
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            crawl([site.url, site / "a"], lambda page, S: 1 / 0, strict=True, per_host=1)
    assert site.paths.count("/") == 2


def test_an_interrupted_crawl_into_a_folder_can_be_loaded(serve, tmp_path):
    site = serve({"*": links()})
    with pytest.raises(KeyboardInterrupt):
        crawl([site / "a", site / "b"], stop_at_b, out=tmp_path)
    assert (paths(nbcrawl.load(tmp_path).df), nbcrawl.load(tmp_path).complete) == (["/a"], False)


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_killed_crawl_continues_to_the_same_rows(serve, seed):
    chance, site = random.Random(seed), serve({"*": tree})
    moment, how = chance.randrange(1, 380), (signal.SIGKILL, signal.SIGINT)[seed % 2]
    child = python(SCRIPT, site.url)
    wait_until(lambda: len(site.log) >= moment)
    time.sleep(chance.uniform(0, 0.01))
    child.send_signal(how)
    killed_at = time.monotonic()
    said = child.communicate(timeout=60)[0]
    if how == signal.SIGINT:
        assert set(json.loads(said).get("rows", [])) <= {2}
    first = {request.path: request.at for request in site.log}
    before = len(site.log)
    resumed = python(SCRIPT, site.url).communicate(timeout=60)[0]
    refetched = [first[request.path] for request in site.log[before:] if request.path in first]
    assert all(killed_at - at < 1 for at in refetched)
    site.pages["*"] = lambda request: tree(request).body
    assert resumed == python(SCRIPT, site.url).communicate(timeout=60)[0]
    assert len(json.loads(resumed)["n"]) == 2 * 408


def test_a_job_can_be_paused_read_resumed_and_waited_for(serve):
    site, threads = serve({"*": Reply(links(), wait=0.01)}), set()

    def row(page, S):
        threads.add(threading.current_thread().name)
        if page.url == site / "4":
            wait_until(lambda: jobs)
            jobs[0].pause()
        return {"n": 1}

    jobs = []
    job = Crawler(per_host=1).route("*", row).start([site / str(n) for n in range(200)])
    jobs.append(job)
    wait_until(lambda: len(job.df) == 5)
    time.sleep(0.2)
    requests = len(site.log)
    time.sleep(0.3)
    assert (len(site.log), len(job.df), repr(job)) == (requests, 5, "<Job paused>")
    job.resume()
    assert len(job.wait().df) == 200
    assert threads == {"nbcrawl-job"}


def test_a_stopped_job_keeps_its_rows_and_a_failed_one_raises_on_wait(serve):
    site = serve({"/": links("/a"), "/a": Reply(wait=60)})
    job = Crawler().start(site.url)
    wait_until(lambda: site.asked("/a"))
    job.stop()
    assert (len(job.wait().df), job.wait().complete) == (1, False)
    assert not our_threads()
    failed = Crawler().route("/", lambda page, S: 1 / 0).start(site.url)
    with pytest.raises(ZeroDivisionError):
        failed.wait()
    assert "ZeroDivisionError" in failed.widget.children[0].value
