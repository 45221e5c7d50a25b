"""Memory and rate over a long crawl: `million [PAGES]`, `hosts` or `slow_callback`."""

import os
import resource
import sys
import tempfile
import time
from itertools import pairwise

import nbcrawl

from .generated import peak_megabytes, serving

JOB = {"follow": True, "sitemaps": False, "delay": 0, "jitter": 0, "progress": False}


def million(folder, pages=10**6):
    pages, marks, done = int(pages), [time.perf_counter()], 0

    def row(page, S):
        nonlocal done
        done += 1
        if done % (pages // 10) == 0:
            marks.append(time.perf_counter())
        return {"title": S("title").text()} | ({"late": 1} if done == pages else {})

    with serving() as (origin,):
        frame = nbcrawl.crawl(
            f"{origin}/tree/{pages}/0", row, out=folder + "/out", per_host=16, **JOB
        )
    rates = [round(pages / 10 / (end - start)) for start, end in pairwise(marks)]
    print(
        f"{len(frame):,} rows, columns {list(frame)}, peak {peak_megabytes()} MB\npages/s by tenth: {rates}"
    )


def hosts(folder):
    with serving(10_000) as origins:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        nbcrawl.crawl([f"{origin}/tree/3/0" for origin in origins], **JOB)
    print(
        f"10,000 hosts with 256 descriptors: {nbcrawl.last().report.headline} Peak {peak_megabytes()} MB"
    )


def slow_callback(folder):
    with serving() as (origin,):
        starts = [f"{origin}/wide/5000/{'/' * n}" for n in range(600)]
        nbcrawl.crawl(
            starts, lambda page, S: time.sleep(0.02) or {}, **JOB | {"follow": False}, per_host=16
        )
    print(f"600 pages of 1 MB behind a slow callback: peak {peak_megabytes()} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        {f.__name__: f for f in (million, hosts, slow_callback)}[sys.argv[1]](
            scratch, *sys.argv[2:]
        )
