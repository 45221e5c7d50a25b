"""Sitemaps, their indexes, text lists and feeds, read as leniently as they are written."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from w3lib.encoding import html_to_unicode

from .. import urls
from ..values import Response
from . import bodies

MAX_BYTES = 50 * 2**20  # The limit of sitemaps.org, once decompressed.

_ROOT = re.compile(r"<(?:([\w.-]+):)?(?!\?|!)([\w.-]+)[\s>/]")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_TEXT = r"\s*(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*))"
# Only XML's own references: in `?a=1&copy=2` the ampersand is a bare one.
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_ATTRIBUTE = re.compile(r"""\s(href|rel)\s*=\s*(?:"([^"]*)"|'([^']*)')""")


class Unreadable(Exception):
    """A sitemap is past a limit or damaged."""


@dataclass(frozen=True, slots=True)
class Sitemap:
    kind: str  # "sitemap", "feed" or "text"
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


def may_be_one(response: Response) -> bool:
    """Tell from a body's first bytes whether it is worth reading as a sitemap."""
    head = response.head().replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if head.startswith(b"\x1f\x8b"):
        return bool(re.search(r"sitemap|\.xml", response.url, re.IGNORECASE))
    if response.is_html:
        return bool(re.search(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>]", head))
    return head.startswith((b"<", b"http"))


def parse(response: Response) -> Sitemap | None:
    """Return None for a document that is no sitemap, such as an HTML page sent in its place."""
    text = _COMMENT.sub("", html_to_unicode(_charset(response), _unpacked(response))[1]).strip()
    if not text.startswith("<"):
        lines = (line.strip() for line in text.splitlines())
        found = [line for line in lines if line.lower().startswith(urls.WEB)]
        return Sitemap("text", _addresses(found, response)) if found else None
    root = _ROOT.search(text)
    if root is None:
        return None
    if "<!ENTITY" in text[: root.end() + 1000]:
        raise Unreadable("the sitemap declares XML entities, which are not expanded")
    # The root's prefix, usually none, tells a page's <loc> from an image's.
    loc = f"{root[1]}:loc" if root[1] else "loc"
    match root[2].lower():
        case "urlset":
            return Sitemap("sitemap", _addresses(_texts(loc, text), response))
        case "sitemapindex":
            return Sitemap("sitemap", [], _addresses(_texts(loc, text), response))
        case "rss" | "rdf":
            items = re.split(r"<item[\s>]", text)[1:]
            links = (link for item in items for link in list(_texts("link", item))[:1])
            return Sitemap("feed", _addresses(links, response))
        case "feed":
            return Sitemap("feed", _addresses(_atom_links(text), response))
    return None


def _charset(response: Response) -> str:
    declared = re.search(rb"""<\?xml[^>]*encoding=["']([\w-]+)""", response.head())
    return f"charset={declared[1].decode() if declared else 'utf-8'}"


def _unpacked(response: Response) -> bytes:
    body = response.content
    try:
        if body.startswith(b"\x1f\x8b"):
            body = bytes(bodies.collect(bodies.decoded([body], "gzip"), MAX_BYTES))  # type: ignore[arg-type]
        if len(body) > MAX_BYTES:
            raise bodies.TooLarge(MAX_BYTES)
    except (bodies.TooLarge, *bodies.DECODING_ERRORS) as error:
        raise Unreadable(f"the sitemap cannot be read: {error}") from None
    return body


def _texts(tag: str, text: str) -> Iterator[str]:
    for literal, escaped in re.findall(rf"<{re.escape(tag)}(?:\s[^<>]*)?>{_TEXT}", text):
        yield literal or _unescape(escaped)


def _atom_links(text: str) -> Iterator[str]:
    for entry in re.split(r"<entry[\s>]", text)[1:]:
        for tag in re.findall(r"<link\s[^<>]*>", entry):
            found = {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}
            if found.get("rel", "alternate") == "alternate" and "href" in found:
                yield _unescape(found["href"])
                break


def _unescape(text: str) -> str:
    return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)


def _addresses(links: Iterator[str] | list[str], response: Response) -> list[str]:
    return [urls.address(link, response.url) for link in links if link.strip()]
