"""The one-call entry points: `crawl`, `fetch` and `load`."""

from __future__ import annotations  # Shift-Tab help would evaluate names that are not imported.

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import urls
from .crawler import Crawler, read_settings
from .document.fields import Fields, PerMatch
from .document.page import Page
from .engine.callbacks import check_takes
from .errors import InputError, warn
from .fetching.cache.stores import read_one
from .fetching.credentials import Account
from .results.folder import Folder, Saved
from .results.result import Result
from .runs import one_page
from .settings import checked, takes_settings
from .starts import Starts
from .values import Callback

if TYPE_CHECKING:
    import pandas as pd

_LARGEST_FRAME = 2**30


@takes_settings
def crawl(
    start: Any,
    callback: Callback | None = None,
    *,
    each: str | None = None,
    fields: Mapping[str, Any] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Crawl a site and return a DataFrame. `nbcrawl.last()` has the rest of the result.

        crawl(url, each="article.book", follow="a.next",
              fields={"title": "h3 a@title", "price": ".price"}, types={"price": float})

    start: A URL, several, or a DataFrame with a `url` column whose other columns are carried along.
    callback: A function of `(page, S)` that returns or yields dicts, dataclasses or DataFrames.
    each: A CSS selector. Each match is one row.
    fields: A column for each of "css", "css@attribute", ["css"] or a function of the selection.

    With nothing to extract, it follows every link and gives a row for each page.
    """
    result = crawl_result(start, callback, each, fields, settings)
    if isinstance(result.source, Saved) and result.source.bytes > _LARGEST_FRAME:
        warn(
            f"The rows are in {settings['out']}. Being over 1 GiB, they are left there and this "
            "frame is empty: use nbcrawl.load(folder).df, or dask.dataframe.read_parquet(folder)."
        )
        return result.empty_frame()
    return result.df


def crawl_result(
    start: Any, callback: Callback | None, each: str | None, fields: Mapping[str, Any] | None,
    settings: Mapping[str, Any],
) -> Result:  # fmt: skip
    crawler = Crawler(**settings)
    if callback is None:
        callback = None if each is None and fields is None else Fields(each, fields)
    elif fields is not None:
        raise InputError("Give either a callback or fields, not both")
    else:
        check_takes(callback, "page", "S")
        callback = callback if each is None else PerMatch(each, callback)
    return crawler._run(start, callback, wants_rows=True)


@takes_settings
def fetch(url: str, **settings: Any) -> Page:
    """Fetch one page, politely and through the cache. `page.S(css)` selects from it."""
    read = read_settings(settings)
    starts = Starts()
    starts.add(url)
    if len(starts.links) != 1:
        raise InputError("fetch takes one URL. For several, use crawl")
    if read.render or read.wait_for or read.actions:
        starts.refuse_hash_routes()
    address = starts.links[0].url
    return one_page(read, Account({urls.origin(address)}, {*read.aliases}, starts.logins), address)


def load(folder: str | os.PathLike[str], cache: Any = True) -> Result:
    """Open a result that `Result.to_parquet` or `out=` wrote. `page(url)` looks in `cache`."""
    checked("cache", cache)
    place = Folder(folder)
    saved = Saved(place, place.manifest())
    return Result(saved, saved.report, lambda url: read_one(cache, url))
