"""nbcrawl beside other crawlers, each in a fresh process: `static`, `render` or `render_memory`.

The peers live in an environment of their own, whose interpreter is the second argument:

    python -m venv peers && peers/bin/pip install scrapy "scrapling[fetchers]" "crawlee[playwright]" pandas
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

import nbcrawl

from .generated import serving

CONTESTANTS = Path(__file__).with_name("contestants.py")


def run(python, name, url, mode, folder):
    done = subprocess.run(
        [python, "-P", CONTESTANTS, name, url, mode], cwd=folder, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr[-2000:]
    return json.loads(done.stdout.splitlines()[-1])


def compare(pythons, url, pages, modes, rounds):
    for name, python in pythons.items():
        runs = {mode: [] for mode in modes}
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as folder:
                for mode in modes:
                    runs[mode].append(run(python, name, url, mode, folder))
        for mode, results in runs.items():
            assert {result["titles"] for result in results} == {pages}, (name, results)
            rate = pages / statistics.median(result["seconds"] for result in results)
            print(
                f"{name:10} {mode:7} {rate:7.1f} pages/s, peak {max(r['megabytes'] for r in results)} MB",
                flush=True,
            )


def render_memory(origin):
    def note(page, S):
        seen.append(None)
        if len(seen) % 250 == 0:
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            print(f"{len(seen)} pages: {sum(map(megabytes, family))} MB", flush=True)
        return {}

    def megabytes(process):
        try:
            return process.memory_full_info().pss >> 20
        except psutil.Error:
            return 0

    seen = []
    nbcrawl.crawl(
        f"{origin}/app/2000/0",
        note,
        follow=True,
        sitemaps=False,
        render=True,
        delay=0,
        jitter=0,
        cache=False,
        concurrency=8,
        progress=False,
    )


if __name__ == "__main__":
    with serving() as (origin,):
        if sys.argv[1] == "render_memory":
            render_memory(origin)
        elif sys.argv[1] == "render":
            compare(
                {"crawlee": sys.argv[2], "nbcrawl": sys.executable},
                f"{origin}/app/200/0",
                200,
                ["render"],
                1,
            )
        else:
            everyone = {"scrapy": sys.argv[2], "scrapling": sys.argv[2], "nbcrawl": sys.executable}
            compare(everyone, f"{origin}/tree/3000/0", 3000, ["plain", "store", "replay"], 3)
