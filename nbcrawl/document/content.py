"""What a crawler itself reads from a page: links, the canonical URL and robots rules."""

from __future__ import annotations  # Shift-Tab help would evaluate names that are not imported.

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import urls
from .tree import text_of

if TYPE_CHECKING:
    from .page import Page

# Directives with a value, whose colon does not end an agent's name.
_WITH_VALUE = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_AGENT = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)")
_REFRESH = re.compile(r"\s*(\d+)[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(['\"]?)(.+)", re.I | re.DOTALL)
_LINK_HEADER = re.compile(r'<([^>]*)>[^,\n<]*;\s*rel\s*=\s*"?canonical\b', re.I)
_NOFOLLOW = "[rel~=nofollow i]"
_SOURCES = (
    ('a[href]:not([href^="#"])', "href"),
    ("area[href]", "href"),
    ("frame[src]", "src"),
    ("iframe[src]", "src"),
)


@dataclass(slots=True)
class Content:
    """The answer of a `content_processor`. `links` may be relative."""

    links: Sequence[str] = ()
    canonical: str | None = None
    noindex: bool = False
    nofollow: bool = False
    nofollow_links: Sequence[str] = ()  # Left out of `links`, and counted as skipped.


def read_content(
    page: Page, agent: str = "nbcrawl", *, obey: bool = True, links: bool = True
) -> Content:
    """The built-in `content_processor`. Without `obey`, robots rules are left unread."""
    rules = _robots_rules(page, agent) if obey else set()
    marked = hrefs(page, _NOFOLLOW) if obey and links else []
    return Content(
        links=hrefs(page, f":not({_NOFOLLOW})" if marked else "") if links else (),
        nofollow_links=marked,
        canonical=page.canonical,
        noindex=not rules.isdisjoint(("noindex", "none")),
        nofollow=not rules.isdisjoint(("nofollow", "none")),
    )


def link_graph(page: Page) -> list[tuple[str, str, bool]]:
    """Return the URL, the text and the nofollow mark of each distinct link to a page."""
    found: dict[tuple[str, str, bool], None] = {}
    for css, name in _SOURCES:
        for element in page.document.select(css):
            href = element.attr(name) or ""
            (url,) = page.addresses([href])
            if url.startswith((*urls.WEB, "malformed:")):
                picture = element.select_one("img[alt]") or element
                text = text_of(element) or picture.attr("alt") or element.attr("title") or ""
                found[url, text, element.matches(_NOFOLLOW)] = None
    return list(found)


def hrefs(page: Page, condition: str = "") -> list[str]:
    """Return the links as written, without those to a place on the page itself."""
    found: list[str] = []
    for css, name in _SOURCES:
        elements = page.document.select(css + condition)
        found += [element.attr(name) or "" for element in elements]
    return found


def canonical(page: Page) -> str | None:
    if page.response.is_html:
        link = page.document.select_one("link[rel~=canonical i][href]")
        if link is not None:
            return page.absolute(link.attr("href") or "")
    header = _LINK_HEADER.search(page.response.headers.get("link", ""))
    return page.absolute(header[1], page.url) if header else None


def refresh(page: Page) -> tuple[int, str] | None:
    """Return the seconds and the link of a meta refresh or a Refresh header."""
    metas = page.document.select("meta[http-equiv=refresh i]")
    values = [meta.attr("content") or "" for meta in metas if meta.closest("noscript") is None]
    for value in (page.response.headers.get("refresh"), *values):
        if value and (match := _REFRESH.match(value)):
            seconds, quote, link = match.groups()
            return int(seconds[:9]), link.partition(quote)[0] if quote else link
    return None


def _robots_rules(page: Page, agent: str) -> set[str]:
    rules: set[str] = set()
    for meta in page.document.select("meta[name][content]") if page.response.is_html else ():
        if (meta.attr("name") or "").strip().lower() in ("robots", agent):
            rules.update(_directives(meta.attr("content") or ""))
    for header in page.response.headers.get("x-robots-tag", "").lower().splitlines():
        applies = True
        for part in header.split(","):
            named = _AGENT.match(part)
            if named and named[1] not in _WITH_VALUE:
                applies, part = named[1] == agent, named[2]
            if applies:
                rules.update(_directives(part))
    return rules


def _directives(text: str) -> list[str]:
    """Split a list of directives. The `none` of `max-image-preview: none` is not one."""
    return re.split(r"[\s,;]+", re.sub(r"[\w-]+\s*:\s*[\w-]*", "", text.lower()))
