"""Questions about finished results: which links are broken, and what has changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import urls
from ..errors import InputError, unknown, warn
from ..markup import count
from ..values import UNREAD, Outcome
from .columns import as_text

if TYPE_CHECKING:
    import pandas as pd


def broken_links(links: pd.DataFrame, pages: pd.DataFrame) -> pd.DataFrame:
    pages = pages.drop_duplicates("url", keep="last")
    moved = pages[pages["outcome"] == Outcome.REDIRECT]
    onward = dict(zip(moved["url"], moved["redirect_to"], strict=True))

    def destination(url: str) -> str:
        passed = set()
        while url in onward and url not in passed:
            passed.add(url)
            url = onward[url]
        return url

    failed = pages.loc[
        pages["outcome"].isin(UNREAD - {Outcome.TOO_LARGE}), ["url", "status", "outcome", "error"]
    ]
    found = (
        links[["page_url", "text", "url"]]
        .assign(end=links["url"].map(destination).astype("str"))
        .merge(failed.rename(columns={"url": "end"}).astype({"status": "Int64"}), "left", "end")
    )
    unchecked = set(links["url"]) - set(pages["url"])
    hosts = set(map(urls.host, pages["url"]))
    if own := sum(url.startswith(urls.WEB) and urls.host(url) in hosts for url in unchecked):
        warn(f"{count(own, 'link')} on the crawled hosts went unchecked: follow=True visits all.")
    malformed = found["url"].str.startswith("malformed:")
    found.loc[malformed, "error"] = "the link is not a URL"
    found["url"] = found["url"].str.removeprefix("malformed:")
    return found[malformed | found["outcome"].notna()].drop(columns="end").reset_index(drop=True)


def diff(new: pd.DataFrame, old: pd.DataFrame, key: str | Sequence[str]) -> pd.DataFrame:
    """Return a row for each difference: its `change`, its values, and `<column>_before`."""
    import pandas as pd

    keys = [key] if isinstance(key, str) else list(key)
    # A row that only moved to another page of a list has not changed.
    columns = [c for c in dict.fromkeys([*new, *old]) if c not in (*keys, "page_url")]
    now, then = _by_key(new, keys), _by_key(old, keys)
    added = [n for identity, n in now.items() if identity not in then]
    removed = [n for identity, n in then.items() if identity not in now]
    pairs = [(n, then[identity]) for identity, n in now.items() if identity in then]
    differing: dict[tuple[int, int], list[Any]] = {}
    for column in columns:
        ours, theirs = _values(new, column), _values(old, column)
        if any(column in frame and frame[column].dtype == "str" for frame in (new, old)):
            # One "n/a" makes a column of numbers text, without changing the numbers.
            ours, theirs = list(map(as_text, ours)), list(map(as_text, theirs))
        for pair in pairs:
            if ours[pair[0]] != theirs[pair[1]]:
                differing.setdefault(pair, []).append(column)
    changed = sorted(differing)
    touched = [c for c in columns if c in old and any(c in names for names in differing.values())]
    suffix = "_before" + "_" * any(f"{column}_before" in new for column in touched)
    before = old.iloc[[n for _, n in changed]][touched].add_suffix(suffix)
    pieces = {
        "added": new.iloc[added],
        "removed": old.iloc[removed],
        "changed": new.iloc[[n for n, _ in changed]]
        .reset_index(drop=True)
        .join(before.reset_index(drop=True))
        .assign(changed_columns=[", ".join(map(str, differing[pair])) for pair in changed]),
    }
    label = "change" if "change" not in columns + keys else "change_"
    # Int64, so that an integer beside a gap is not rounded through float.
    nullable = [
        piece.astype(dict.fromkeys(piece.select_dtypes("int64"), "Int64")).assign(**{label: name})
        for name, piece in pieces.items()
    ]
    result = pd.concat([p for p in nullable if len(p)] or nullable[-1:], ignore_index=True)
    return result[list(dict.fromkeys([label, *keys, *result]))]


def _values(frame: pd.DataFrame, column: Any) -> list[Any]:
    if column not in frame:
        return [None] * len(frame)
    gaps = frame[column].isna().tolist()
    return [
        None if gap else _comparable(v) for v, gap in zip(frame[column].tolist(), gaps, strict=True)
    ]


def _comparable(value: Any) -> Any:
    """A list that has been through parquet comes back as an array."""
    if isinstance(value, dict):
        return tuple(sorted((name, _comparable(item)) for name, item in value.items()))
    if isinstance(value, list) or type(value).__name__ == "ndarray":
        return tuple(map(_comparable, value))
    return value


def _by_key(frame: pd.DataFrame, keys: list[str]) -> dict[tuple[Any, ...], int]:
    for name in keys:
        if name not in frame and len(frame):
            raise unknown("key column", name, map(str, frame.columns))
    positions: dict[tuple[Any, ...], int] = {}
    for position, identity in enumerate(zip(*(_values(frame, k) for k in keys), strict=True)):
        if positions.setdefault(identity, position) != position:
            raise InputError(f"The key {keys} does not tell rows apart: {identity} occurs twice")
    return positions
