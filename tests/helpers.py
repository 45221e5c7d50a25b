"""nbcrawl's entry points without the default delay, and ways to read what they give."""

import functools
import os
import shutil
import subprocess
import sys
import textwrap
import warnings

import pytest

import nbcrawl
from nbcrawl.fetching.browser.renderer import find_browser

FAST = {"delay": 0, "jitter": 0}
crawl = functools.partial(nbcrawl.crawl, **FAST)
fetch = functools.partial(nbcrawl.fetch, **FAST)
Crawler = functools.partial(nbcrawl.Crawler, **FAST)


def result_of(*args, **settings):
    """Crawl, let pages fail, and return the whole result."""
    with warnings.catch_warnings(action="ignore", category=nbcrawl.CrawlWarning):
        crawl(*args, **settings)
    return nbcrawl.last()


def path_of(url):
    return "/" + url.split("/", 3)[3]


def paths(frame):
    return [path_of(url) for url in frame["page_url"]]


def outcomes(result):
    return dict(zip(map(path_of, result.pages["url"]), result.pages["outcome"], strict=True))


def entry(result, path):
    (found,) = [row for row in result.pages.itertuples() if path_of(row.url) == path]
    return found


def title(page, S):
    return {"title": S("title").text()}


def python(code, *args, **options):
    """Start a script in a process of its own."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, args)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def needs(program):
    """Skip a test on a machine without a program, except in CI, where it must run."""
    found = find_browser(None) if program == "chromium" else shutil.which(program)
    return pytest.mark.skipif(not found and not os.getenv("CI"), reason=f"{program} is not on PATH")
