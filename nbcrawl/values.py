"""The plain values that pass between the layers."""

import io
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Any, BinaryIO

type Row = dict[str, Any]
type Callback = Callable[..., Any]

REDIRECTS = frozenset({301, 302, 303, 307, 308})
_HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
_UNKNOWN_TYPES = frozenset({"", "unknown/unknown", "application/unknown", "*/*"})


class Outcome(StrEnum):
    """How a URL ended."""

    OK = auto()
    NON_HTML = auto()
    REDIRECT = auto()
    HTTP_ERROR = auto()
    NETWORK_ERROR = auto()
    TIMEOUT = auto()
    TOO_LARGE = auto()
    TOO_MANY_REDIRECTS = auto()
    ROBOTS_BLOCKED = auto()
    NOINDEX = auto()
    CALLBACK_ERROR = auto()
    NOT_CACHED = auto()
    PENDING = auto()


UNREAD = frozenset({
    Outcome.HTTP_ERROR, Outcome.NETWORK_ERROR, Outcome.TIMEOUT, Outcome.TOO_LARGE,
    Outcome.TOO_MANY_REDIRECTS,
})  # fmt: skip
FAILED = UNREAD | {Outcome.CALLBACK_ERROR, Outcome.NOT_CACHED}


class Via(Enum):
    """How a crawl came upon a URL."""

    START = auto()
    DIRECT = auto()  # page.follow(url) or page.submit(...)
    SELECTED = auto()  # S(css).follow()
    FOLLOW_CSS = auto()  # follow="css"
    FOLLOW_ALL = auto()  # follow=True
    SITEMAP = auto()


@dataclass(frozen=True, slots=True)
class Form:
    """What a submitted form sends, besides its URL."""

    method: str
    content_type: str
    body: bytes = field(repr=False)
    # The user's own values, if the form has a password. A GET form's whole query is then in
    # `body`, so that it stays out of the URL that is logged.
    secret: str = field(default="", repr=False)


@dataclass(slots=True)
class Link:
    """A URL that asks to be crawled."""

    url: str
    via: Via
    callback: Callback | None = None
    carry: Mapping[str, Any] | None = None
    form: Form | None = None


class Spool:
    """A body too large for memory, in a temporary file that lasts as long as this object."""

    def __init__(self) -> None:
        with tempfile.NamedTemporaryFile(prefix="nbcrawl-", delete=False) as file:
            self.path = Path(file.name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    def __len__(self) -> int:
        return self.path.stat().st_size


@dataclass(slots=True)
class Response:
    """One answer from a server. It holds nothing of the request, and no cookie values."""

    url: str
    status: int
    headers: dict[str, str]  # Lower-case names. A repeated header has one value per line.
    body: bytes | Spool | None  # None if nothing was going to read it.
    fetched_at: float
    elapsed: float = 0.0
    cookie_names: tuple[str, ...] = ()
    cell: str = ""  # The notebook cell that fetched it.
    rendering: dict[str, Any] | None = None  # What a browser added, as JSON values.
    session: str = ""  # A digest of the pages whose cookies it was asked for with.
    from_cache: bool = False
    media_type: str = field(init=False)

    def __post_init__(self) -> None:
        declared = self.headers.get("content-type", "").rpartition("\n")[2]
        self.media_type = declared.partition(";")[0].partition(",")[0].strip().lower()

    @property
    def may_be_html(self) -> bool:
        """Whether the headers leave it open that this is a page."""
        kind = self.media_type
        return kind in _HTML_TYPES or kind in _UNKNOWN_TYPES or "/" not in kind

    @property
    def is_html(self) -> bool:
        if self.media_type in _HTML_TYPES:
            return True
        if not self.may_be_html:
            return False
        head = self.head()
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            return True
        return b"\0" not in head and not head.lstrip().startswith((b"%PDF", b"{", b"["))

    def open(self) -> BinaryIO:
        if isinstance(self.body, Spool):
            return self.body.path.open("rb")
        return io.BytesIO(self.body or b"")

    def head(self) -> bytes:
        with self.open() as file:
            return file.read(1024)

    @property
    def content(self) -> bytes:
        return self.body.path.read_bytes() if isinstance(self.body, Spool) else self.body or b""

    @property
    def size(self) -> int:
        return 0 if self.body is None else len(self.body)


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a URL has no usable response."""

    outcome: Outcome
    reason: str
    transient: bool = False  # Another try may succeed.
    elapsed: float = 0.0
    status: int | None = None
    in_browser: bool = False
