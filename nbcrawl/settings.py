"""Every setting, with its default, its check and its line of help."""

import inspect
import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import requests

from . import urls
from .errors import InputError, unknown

type Check = Callable[[Any], Any]


class _Expected(Exception):
    """Raised by a check, with a description of what it accepts."""


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _Expected("True or False")
    return value


def _whole(least: int) -> Check:
    def check(value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not (
            float(value).is_integer() and float(value) >= least
        ):  # fmt: skip
            raise _Expected(f"a whole number, {least} or more")
        return math.trunc(value)  # type: ignore[return-value]

    return check


def _seconds(*, zero: bool = True, most: float = 86_400) -> Check:
    def check(value: Any) -> float:
        number = value.total_seconds() if hasattr(value, "total_seconds") else value
        if isinstance(number, bool) or not isinstance(number, numbers.Real) or not (
            0 <= float(number) <= most and (zero or number)
        ):  # fmt: skip
            limit = "" if math.isinf(most) else f" and at most {most:g}"
            raise _Expected(f"a number of seconds, {'0 or more' if zero else 'above 0'}{limit}")
        return float(number)

    return check


def _instance(kinds: Any, description: str) -> Check:
    def check(value: Any) -> Any:
        if not isinstance(value, kinds):
            raise _Expected(description)
        return value

    return check


def _one_or_many(read: Check, description: str) -> Check:
    def check(value: Any) -> tuple[Any, ...]:
        many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
        items = list(value) if many else [value]
        if not all(isinstance(item, str | re.Pattern) for item in items):
            raise _Expected(description)
        return tuple(map(read, items))

    return check


def regex(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.PatternError as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}") from None


def _header_value(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[\t -~\xa0-\xff]*", value):
        raise _Expected("one line of Latin-1 text")
    return value.strip()


def _headers(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise _Expected("a dict of header names and values")
    for name, text in value.items():
        if not isinstance(name, str) or not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise InputError("a name in it is not a header name")
        try:
            _header_value(text)
        except _Expected as expected:
            raise InputError(f"the value of {name!r} must be {expected}") from None
    return {name: text.strip() for name, text in value.items()}


def _cache(value: Any) -> Any:
    if isinstance(value, bool | str | os.PathLike) and value != "":
        return value
    if hasattr(value, "responses") or all(hasattr(value, m) for m in ("get", "get_headers", "set")):
        return value
    raise _Expected(
        'True, False, "memory", a path, a requests-cache backend, '
        "or an object with get, get_headers and set"
    )


def _client(value: Any) -> Any:
    if not hasattr(value, "subscribe_topic"):
        raise _Expected("a dask.distributed.Client")
    return value


_text = _instance(str, "text")
_function = _instance(Callable, "a function")
_regexes = _one_or_many(regex, "a regular expression, or a list of them")
_hosts = _one_or_many(urls.host_pattern, "a host, or a list of them")


def _setting(default: Any, check: Check, meaning: str, flag: Any = None) -> Any:
    """Declare a setting. `flag` is its type on a command line, if it can be given there."""
    return field(default=default, metadata={"check": check, "help": meaning, "flag": flag})


@dataclass(frozen=True, slots=True, repr=False)
class Settings:
    """Checked settings. Make them with `Settings.read`."""

    # fmt: off
    follow: bool | str | None = _setting(
        None, _instance(bool | str, "True, False or a CSS selector"),
        "True: every link in scope. A CSS selector: those links. "
        "Default: True if there is nothing to extract.")
    sitemaps: bool | None = _setting(
        None, _flag, "Seed from sitemaps. Default: when following every link to any depth.", bool)
    aliases: tuple[str, ...] = _setting((), _hosts, "More hosts in scope: *.example.org.", list)
    include: tuple[re.Pattern[str], ...] = _setting(
        (), _regexes, "Follow only URLs in which one of these regexes is found.", list)
    exclude: tuple[re.Pattern[str], ...] = _setting(
        (), _regexes, "Follow no URL in which one of these regexes is found.", list)
    max_pages: int | None = _setting(None, _whole(1), "Stop after this many pages.", int)
    max_depth: int | None = _setting(None, _whole(0), "Go this many links from the start.", int)
    concurrency: int = _setting(16, _whole(1), "Requests in flight, in all.", int)
    per_host: int = _setting(4, _whole(1), "Requests in flight on one host.", int)
    delay: float = _setting(0.25, _seconds(), "Seconds between request starts on one host.", float)
    jitter: float = _setting(0.25, _seconds(), "Up to this many more seconds, at random.", float)
    throttle_after: float = _setting(
        2.5, _seconds(most=math.inf), "A response slower than this slows its host down.", float)
    throttle_step: float = _setting(0.5, _seconds(), "Seconds that each slowdown adds.", float)
    throttle_recover: int = _setting(5, _whole(1), "Fast responses that undo one step.", int)
    max_backoff: float = _setting(10.0, _seconds(), "The most that slowdowns add.", float)
    timeout: float = _setting(30.0, _seconds(zero=False), "Seconds for a whole request.", float)
    retries: int = _setting(3, _whole(0), "Tries after the first.", int)
    max_redirects: int = _setting(10, _whole(0), "Redirects in a row.", int)
    max_bytes: int = _setting(64 * 2**20, _whole(1), "The largest body, once decoded.", int)
    user_agent: str | None = _setting(None, _header_value, "Default: nbcrawl/<version>.", str)
    headers: dict[str, str] | None = _setting(None, _headers, "Headers for the hosts you name.")
    session: requests.Session | None = _setting(
        None, _instance(requests.Session, "a requests.Session"),
        "A requests.Session whose auth, cookies, proxies, TLS settings and adapters are used.")
    robots: bool = _setting(True, _flag, "Obey robots.txt.", bool)
    page_robots: bool = _setting(True, _flag, "Obey noindex and nofollow in pages.", bool)
    cache: Any = _setting(
        True, _cache, 'True, False, "memory", a path, a requests-cache backend or your own object.')
    max_age: float | None = _setting(
        None, _seconds(most=math.inf), "Reuse stored pages up to this old. 0 refreshes.", float)
    offline: bool = _setting(False, _flag, "Read only from the cache.", bool)
    resume: bool | None = _setting(
        None, _flag, "Continue an unfinished crawl. Default: if it stopped within the hour.", bool)
    request_processor: Callable[..., Any] | None = _setting(
        None, _function, "Makes one download: PreparedRequest in, requests.Response out.")
    content_processor: Callable[..., Any] | None = _setting(
        None, _function, "Reads links and robots rules: Page in, Content out.")
    types: Mapping[str, Any] | None = _setting(
        None, _instance(Mapping, 'a dict like {"price": float}'),
        'Columns to convert: float, int, bool, str, Decimal, "date" or "datetime".')
    locale: str | None = _setting(None, _text, "How numbers and dates are written: de_DE.", str)
    links: bool = _setting(False, _flag, "Keep the link graph in result.links.", bool)
    render: bool = _setting(False, _flag, "Run each page's scripts in a browser.", bool)
    wait_for: str | None = _setting(None, _text, "Render until this selector matches.", str)
    actions: Callable[..., Any] | None = _setting(
        None, _function, "A function of the Playwright page, run before it is read.")
    screenshot: bool = _setting(False, _flag, "Take page.screenshot while rendering.")
    page_load_timeout: float = _setting(
        180.0, _seconds(zero=False), "Seconds for rendering one page.", float)
    browser: str | os.PathLike[str] | None = _setting(
        None, _instance(str | os.PathLike, "a path"), "Chromium or Chrome, if not on PATH.", str)
    out: str | os.PathLike[str] | None = _setting(
        None, _instance(str | os.PathLike, "a folder or an fsspec URL"),
        "Stream rows and the page log to parquet in this folder.", str)
    client: Any = _setting(None, _client, "A Dask client to run on. Needs out.")
    strict: bool = _setting(False, _flag, "Raise the first error in a callback.", bool)
    progress: bool = _setting(True, _flag, "Show the dashboard, or a bar in a terminal.", bool)
    # fmt: on

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        settings = cls(**{name: checked(name, value) for name, value in given.items()})
        if settings.offline and settings.cache is False:
            raise InputError("offline=True reads from the cache, so it cannot go with cache=False")
        if settings.resume and settings.cache is False:
            raise InputError("resume=True reads from the cache, so it cannot go with cache=False")
        if settings.client is not None and settings.out is None:
            raise InputError("client= needs out=, a folder that every worker can write to")
        return settings


SETTINGS = {setting.name: setting for setting in fields(Settings)}


def checked(name: str, value: Any, called: str = "") -> Any:
    """Return a setting's value in its normal form, or say what is wrong with it."""
    if name not in SETTINGS:
        raise unknown("setting", name, SETTINGS)
    setting = SETTINGS[name]
    if value is None and setting.default in (None, ()):
        return setting.default
    try:
        return setting.metadata["check"](value)
    except _Expected as expected:
        shown = type(value).__name__ if name in ("headers", "session") else repr(value)
        raise InputError(f"{called or name} must be {expected}, not {shown}") from None
    except InputError as error:
        raise InputError(f"{called or name}: {error}") from None


def takes_settings[F: Callable[..., Any]](function: F) -> F:
    """Spell out a function's `**settings` for Shift-Tab help and tab completion."""
    own = inspect.signature(function).parameters.values()
    parameters = [p.replace(annotation=p.empty) for p in own if p.kind is not p.VAR_KEYWORD] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
        for name, setting in SETTINGS.items()
    ]
    lines = [f"{name}: {setting.metadata['help']}" for name, setting in SETTINGS.items()]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__doc__ = "\n".join([function.__doc__ or "", "Settings", "--------", *lines])
    return function
