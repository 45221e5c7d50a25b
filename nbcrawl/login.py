"""Logging in through a site's form."""

import dataclasses
import re
from collections.abc import Mapping
from http.cookiejar import Cookie
from typing import Any

from .document.forms import PASSWORD
from .document.page import Page
from .document.selection import Selection
from .engine.plan import Plan
from .errors import CrawlError
from .fetching.credentials import Account
from .markup import clip
from .runs import Run, alone
from .settings import Settings
from .values import FAILED, Link, Via

_ALERTS = "[role=alert], [class*=error], [class*=alert], [class*=danger], [id*=error]"
_REFUSAL = re.compile(r"invalid|incorrect|wrong|failed|denied", re.IGNORECASE)


def log_in(
    settings: Settings, account: Account, url: str, values: Mapping[str, Any], form: str
) -> list[Cookie]:
    """Send the form, check the answer, and return the session's cookies."""
    answers: list[Page] = []
    before: list[tuple[str, str | None]] = []

    def cookies() -> list[Cookie]:
        assert run.engine is not None
        return run.engine.supply.credentials.cookies.trusted()

    def fill_in(page: Page, S: Selection) -> None:
        before.extend((cookie.name, cookie.value) for cookie in cookies())
        page.submit(form, values, lambda answer, S: answers.append(answer))

    # A login is the user's own act, not crawling, and most robots.txt files disallow its page.
    plain = dataclasses.replace(
        alone(settings), cache=False, resume=None, robots=False, render=False, wait_for=None,
        actions=None, screenshot=False, content_processor=None,
    )  # fmt: skip
    run = Run(Plan(plain, [Link(url, Via.START)], account, callback=fill_in, is_crawl=False))
    result = run.execute()
    problem = ""
    if any(outcome in FAILED for outcome in result.stats["outcomes"]):
        problem = f"the site answered: {run.tally.failures[-1][1]}"
    elif result.stats["requests"] < 2 or (result.stats["skipped"] and not cookies()):
        problem = "the form goes to another host, or from https to http. Name the host in aliases="
    elif answers:
        renewed = any((cookie.name, cookie.value) not in before for cookie in cookies())
        problem = _refusal(answers[-1], values, renewed=renewed)
    if not problem and not cookies():
        problem = "the site set no cookie"
    if problem:
        for value in filter(None, map(str, values.values())):
            problem = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", problem)
        raise CrawlError(f"The login at {url} failed: {problem}")
    return cookies()


def _refusal(answer: Page, values: Mapping[str, Any], *, renewed: bool) -> str:
    S = answer.S
    alert = clip(S(_ALERTS).eq(0).text())
    says = f". The page says: {alert}" if alert else ""
    for form in S(f"form:has({PASSWORD}), table:has(form):has({PASSWORD})").items():
        if set(values) <= {field.attr("name") for field in form("[name]").items()}:
            return f"the site showed the form again{says}"
    text = alert or clip(S("body").text(), 300)
    return f"the page says: {text}" if not renewed and _REFUSAL.search(text) else ""
