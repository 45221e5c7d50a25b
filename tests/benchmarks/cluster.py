"""One worker and two on 200 hosts with a CPU-bound callback, and what a round costs."""

import tempfile
import time

from distributed import Client, LocalCluster

import nbcrawl

from .generated import best, serving

JOB = {
    "follow": True,
    "sitemaps": False,
    "delay": 0,
    "jitter": 0,
    "cache": False,
    "progress": False,
}


def heavy(page, S):
    return {"title": S("title").text(), "work": sum(n * n for n in range(100_000))}


def light(page, S):
    return {"title": S("title").text()}


def measure(workers, origins):
    options = {
        "n_workers": workers,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        LocalCluster(**options) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as out,
    ):

        def seconds(callback, hosts, pages):
            starts = [f"{origin}/tree/{pages}/0" for origin in origins[:hosts]]
            return best(lambda: nbcrawl.crawl(starts, callback, client=client, out=out, **JOB), 1)

        seconds(light, 8, 1)
        rounds = 4 * workers
        print(f"{workers} workers: a round {seconds(light, rounds, 1) / 4 * 1000:.0f} ms, "
              f"a light page {seconds(light, 200, 50) * workers / 10:.2f} ms of a worker")  # fmt: skip
        time.sleep(1)
        return seconds(heavy, 200, 15)


if __name__ == "__main__":
    with serving(200) as hosts:
        one, two = measure(1, hosts), measure(2, hosts)
    print(f"3,000 heavy pages: {one:.1f} s with one worker, {two:.1f} s with two, ×{one / two:.2f}")
