"""One page: its response, its tree and the ways to go on from it."""

from __future__ import annotations  # Shift-Tab help would evaluate names that are not imported.

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import parse_qsl

from requests.structures import CaseInsensitiveDict
from turbohtml import Document
from w3lib.encoding import html_to_unicode

from .. import markup, urls
from ..errors import CrawlError, InputError
from ..values import Callback, Form, Link, Response, Via
from . import content, files, forms, rendering, structured, tables, tree
from .selection import Selection
from .suggest import Suggestion, suggest

if TYPE_CHECKING:
    import pandas as pd


class Page:
    """A fetched page. `page.S(css)` selects from it."""

    def __init__(self, response: Response) -> None:
        self.response = response
        self.url = response.url
        self.status = response.status
        self.from_cache = response.from_cache
        self.params: dict[str, str | None] = {}
        self.splats: list[str] = []
        self.carry: dict[str, Any] = {}
        self.depth = 0
        self.referrer: str | None = None
        self.queued: list[Link] = []  # The engine takes these once the callback has succeeded.
        self.misses: dict[str, None] = {}  # Selectors that found nothing, in order.
        self.camera: Callable[[], rendering.Screenshot] | None = None

    @classmethod
    def from_html(cls, html: str | bytes, url: str = "https://example.org/") -> Self:
        """Make a page with no network, to try selectors or test a callback."""
        kind = "text/html; charset=utf-8" if isinstance(html, str) else "text/html"
        body = html.encode("utf-8", "replace") if isinstance(html, str) else html
        return cls(Response(urls.start_url(url)[0], 200, {"content-type": kind}, body, time.time()))

    @cached_property
    def headers(self) -> Mapping[str, str]:
        """The response's headers, by any case. Set-Cookie is not among them."""
        pairs = self.response.headers.items()
        return CaseInsensitiveDict({name: value.replace("\n", ", ") for name, value in pairs})

    @property
    def content(self) -> bytes:
        return self.response.content

    @property
    def fetched_at(self) -> datetime:
        return datetime.fromtimestamp(self.response.fetched_at, UTC)

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        declared = "charset=utf-8" if self.response.rendering else None
        return html_to_unicode(declared or self.response.headers.get("content-type"), self.content)

    @property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        return self._decoded[1]

    @property
    def encoding(self) -> str:
        rendered = self.response.rendering
        return str(rendered["encoding"]) if rendered else self._decoded[0]

    def json(self) -> Any:
        """Return the body, parsed as JSON."""
        try:
            return json.loads(self.text)
        except ValueError as error:
            start = markup.clip(self.text, 60)
            raise InputError(f"{self.url} is not JSON ({error}). It begins {start!r}") from None

    @cached_property
    def document(self) -> Document:
        """The turbohtml tree behind `S`."""
        response = self.response
        is_xml = "xml" in response.media_type and not response.rendering
        if is_xml and (document := tree.parse_xml(self.text)) is not None:
            return document
        return tree.parse(self.text if is_xml or response.is_html else "")

    @property
    def S(self) -> Selection:
        """The whole page as a selection: `page.S("h1").text()`."""
        return Selection.of_document(self)

    @cached_property
    def query(self) -> dict[str, str]:
        """The URL's query. Of a repeated name it holds the last value."""
        pairs = parse_qsl(self.url.partition("?")[2], keep_blank_values=True, errors="strict",
                          encoding="latin-1")  # fmt: skip
        return {self._unquoted(name): self._unquoted(value) for name, value in pairs}

    def _unquoted(self, latin1: str) -> str:
        """A query is in UTF-8 or in the site's own encoding."""
        try:
            return latin1.encode("latin-1").decode()
        except UnicodeDecodeError:
            return latin1.encode("latin-1").decode(self.encoding, "replace")

    @cached_property
    def base_url(self) -> str:
        base = self.document.select_one("base[href]") if self.response.is_html else None
        url = None if base is None else urls.absolute(base.attr("href") or "", self.url)
        return url if url and url.startswith(urls.WEB) else self.url

    def absolute(self, href: str, base: str | None = None) -> str:
        """Resolve a link on this page. A malformed one stays as it is."""
        return urls.absolute(href, base or self.base_url, self.encoding) or href

    def addresses(self, hrefs: Sequence[str]) -> list[str]:
        """Return the distinct URLs to request for some links on this page."""
        if not hrefs:
            return []
        base, encoding = self.base_url, self.encoding
        # Pages of one folder share most of their links, so each is resolved once per folder.
        known = _resolved_in(base.partition("?")[0].rpartition("/")[0], encoding)
        if len(known) > 5000:
            known.clear()

        def resolve(href: str) -> str:
            url = urls.address(href, base, encoding)
            if not _names_the_page(href):
                known[href] = url
            return url

        if "#" in "".join(hrefs):
            hrefs = list({href.partition("#")[0]: None for href in hrefs})
        return list(dict.fromkeys([known.get(href) or resolve(href) for href in hrefs]))

    @property
    def links(self) -> list[str]:
        """The web addresses that the page links to, once each."""
        return [url for url in self.addresses(content.hrefs(self)) if url.startswith(urls.WEB)]

    @cached_property
    def canonical(self) -> str | None:
        return content.canonical(self)

    def queue(
        self,
        hrefs: Sequence[str],
        via: Via,
        callback: Callback | None,
        carry: Mapping[str, Any] | None,
        form: Form | None = None,
    ) -> None:
        if callback is not None and not callable(callback):
            raise InputError(f"callback must be a function of (page, S), not {callback!r}")
        if carry is not None and not isinstance(carry, Mapping):
            raise InputError(f"carry must be a dict, not {carry!r}")
        carry = {k: v.text() if isinstance(v, Selection) else v for k, v in (carry or {}).items()}
        self.queued += [Link(url, via, callback, carry, form) for url in self.addresses(hrefs)]

    def follow(
        self,
        url: str | None,
        callback: Callback | None = None,
        carry: Mapping[str, Any] | None = None,
    ) -> None:
        """Crawl a URL, which may be relative. None, as at the end of a paged API, does nothing."""
        if not isinstance(url, str | None):
            raise InputError(f"page.follow takes a URL, not {url!r}. Use S(css).follow() for links")
        self.queue([url] if url else [], Via.DIRECT, callback, carry)

    def submit(
        self,
        form_css: str,
        values: Mapping[str, Any] | None = None,
        callback: Callback | None = None,
        carry: Mapping[str, Any] | None = None,
    ) -> None:
        """Fill in a form and send it as a browser would, hidden fields included."""
        url, form = forms.submission(self, form_css, values or {})
        self.queue([url], Via.DIRECT, callback, carry, form)

    def tables(self, css: str = "table", *, hidden: bool = False) -> list[pd.DataFrame]:
        """Return the tables that match, or those inside the matches, as DataFrames of text.

        Spans and headers are resolved. `hidden=True` also keeps what the page does not display.
        """
        found = self.S(css)
        chosen = found.filter("table") or found.find("table")
        return [tables.frame(table, keep_hidden=hidden) for table in chosen._nodes()]

    def structured(self) -> dict[str, Any]:
        """Return the page's `json_ld`, `microdata` and `opengraph`."""
        return structured.read(self.document, self.base_url)

    def markdown(self) -> str:
        """Return the page as Markdown, with absolute links."""
        return str(self.S.clone().make_links_absolute()[0].node.to_markdown())

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the body into a folder, under a safe name that only this URL gets."""
        return files.save(self.response, Path(folder).expanduser())

    @property
    def responses(self) -> list[rendering.Loaded]:
        """The JSON that a rendered page loaded."""
        return rendering.loaded(self.response)

    @cached_property
    def screenshot(self) -> rendering.Screenshot:
        """A PNG of a rendered page, which a notebook displays."""
        if taken := rendering.screenshot(self.response):
            return taken
        if self.camera is None:
            raise CrawlError("A screenshot needs a browser: fetch the page with render=True")
        return self.camera()

    def suggest(self, /, **examples: Any) -> Suggestion:
        """Find selectors from values that you see: `page.suggest(title="…", price="£51.77")`.

        The result shows the table that they give, and goes to `crawl(url, **suggestion)`.
        """
        return suggest(self, examples)

    def preview(self, css: str = "", height: int = 480) -> markup.Html:
        """Show the page with a selector's matches highlighted. It runs and loads nothing."""
        return self.S(css).preview(height)

    def __repr__(self) -> str:
        return f"<Page {self.status} {self.url}>"

    def _repr_html_(self) -> str:
        source = "from the cache" if self.from_cache else "fetched"
        facts = f"{self.status} · {self.response.media_type} · {self.response.size / 1000:,.1f} kB"
        if not self.response.is_html:
            readable = b"\0" not in self.response.head()
            start = [markup.note(markup.clip(self.text, 400))] if readable else []
            return markup.card(markup.title(self.url, source, facts), *start)
        name = markup.clip(self.S("title").eq(0).text(), 80) or "Untitled page"
        sizes = [
            markup.count(len(self.links), "link"),
            markup.count(len(self.S("table")), "table"),
            markup.count(len(self.S("form")), "form"),
            source,
        ]
        headings = [(h[0].tag, h.text()) for h in self.S("h1, h2, h3").filter(":lt(5)").items()]
        return markup.card(
            markup.title(name, self.url, facts),
            markup.html(t'<div class="dim">{" · ".join(sizes)}</div>'),
            *([markup.grid(["heading", "text"], headings)] if headings else []),
        )


@lru_cache(maxsize=64)
def _resolved_in(folder: str, encoding: str) -> dict[str, str]:
    return {}


def _names_the_page(href: str) -> bool:
    """Whether a link has no path, so that it depends on more than the page's folder."""
    path = href.partition("?")[0]
    return ":" in path[-7:] or path[:1] <= " "
