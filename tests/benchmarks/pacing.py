"""How closely a crawl keeps to the rate that politeness allows, and what waiting costs."""

import time

import nbcrawl

from .generated import best, serving

JOB = {
    "fields": {"title": "title"},
    "follow": True,
    "sitemaps": False,
    "cache": False,
    "jitter": 0,
    "progress": False,
}


def delayed(hosts, delay, pages=40):
    with serving(hosts) as origins:
        cpu = time.process_time()
        seconds = best(
            lambda: nbcrawl.crawl([f"{o}/tree/{pages}/0" for o in origins], delay=delay, **JOB), 1
        )
        share = (time.process_time() - cpu) / seconds
    # With robots.txt there is one gap for each page.
    print(
        f"{hosts} hosts, delay {delay} s: {pages * delay / seconds:.1%} of the allowed rate, {share:.1%} of a core"
    )


def seconds_for_the_others(stalled):
    """Time 49 hosts of 60 pages that answer in 20 ms, beside a 50th."""
    with serving(50, latency=0.02, stalled=stalled) as origins:
        left = 49 * 60

        def count(page, S):
            nonlocal left
            left -= not page.url.startswith(origins[0] + "/")
            if not left:
                raise KeyboardInterrupt

        began = time.perf_counter()
        try:
            nbcrawl.crawl(
                [f"{o}/tree/60/0" for o in origins], count, **JOB | {"fields": None}, delay=0
            )
        except KeyboardInterrupt:
            return time.perf_counter() - began


if __name__ == "__main__":
    nbcrawl.crawl(nbcrawl.demo.serve(), delay=0, **JOB | {"follow": False})  # Imports pandas.
    delayed(1, 0.25)
    delayed(100, 0.25)
    usual, stalled = seconds_for_the_others(()), seconds_for_the_others(("127.0.0.1",))
    print(
        f"49 hosts: {usual:.2f} s usually, {stalled:.2f} s beside a stalled one ({stalled / usual - 1:+.1%})"
    )
