"""Who the crawler is: what it sends to which origin, and the digest that stands for it."""

import contextlib
import functools
import hmac
import netrc
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.cookiejar import Cookie
from typing import Any

import platformdirs
import requests
from requests.utils import default_headers, get_environ_proxies, select_proxy

from .. import urls
from ..settings import Settings
from ..version import __version__
from .bodies import ACCEPT_ENCODING
from .cookies import Cookies

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


@dataclass(slots=True)
class Account:
    """What a crawl knows of the user beyond its settings."""

    origins: set[str] = field(default_factory=set)  # Of start URLs and logins.
    patterns: set[str] = field(default_factory=set)  # Aliases, and the hosts of routes.
    logins: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)  # user:pw@
    cookies: list[Cookie] = field(default_factory=list, repr=False)  # From `Crawler.login`.
    identity: str = ""  # A digest of the forms that gave those cookies.


@dataclass(frozen=True, slots=True, repr=False)
class Access:
    """Everything about a request that depends only on its origin."""

    headers: dict[str, str]
    auth: Any
    params: Any
    options: dict[str, Any]  # For an adapter's `send`.


class Credentials:
    """Sends the user's auth, cookies and headers to the hosts that they named, and no further."""

    def __init__(self, settings: Settings, account: Account) -> None:
        self._settings = settings
        self._account = account
        self._session = session = settings.session or requests.Session()
        stock = default_headers()
        own = {
            name: value.decode("latin-1") if isinstance(value, bytes) else value
            for name, value in session.headers.items()
            if value is not None and stock.get(name) != value
        }
        self._custom = {n.title(): v for n, v in (own | (settings.headers or {})).items()}
        given_agent = self._custom.pop("User-Agent", None)
        self.user_agent = settings.user_agent or given_agent or f"nbcrawl/{__version__}"
        self.secret_headers = {name.lower() for name in self._custom} - {"content-type"}
        self._given = [*session.cookies, *account.cookies]
        hosts = {urls.host(f"{origin}/") for origin in account.origins}
        self.named = urls.Hosts(hosts, account.patterns)
        self._secure = {
            o.removeprefix("https://") for o in account.origins if o.startswith("https:")
        }
        self._secure -= {origin.removeprefix("http://") for origin in account.origins}
        self.cookies = Cookies(self._given, self.trusts)
        self._access: dict[str, Access] = {}

    def trusts(self, url: str) -> bool:
        """Whether the user named this host or its `www.` twin, and not for https only."""
        host = urls.host(url)
        twin = host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"
        if url.startswith("http:") and urls.origin(url) not in self._account.origins:
            all_secure = len(self._secure) == len(self._account.origins)
            if all_secure or host in self._secure or twin in self._secure:
                return False
        return host in self.named or twin in self.named

    def has_cookies(self, url: str) -> bool:
        return bool(self.cookies.names(url)) or "Cookie" in self.access(url).headers

    def access(self, url: str) -> Access:
        origin = urls.origin(url)
        if origin not in self._access:
            self._access[origin] = self._resolve(url)
        return self._access[origin]

    def _resolve(self, url: str) -> Access:
        """Settle once what requests works out on every call, the user's own values first."""
        session, trusted = self._session, self.trusts(url)
        headers = {
            "User-Agent": self.user_agent,
            "Accept": _ACCEPT,
            "Accept-Encoding": ACCEPT_ENCODING,
        }
        auth: Any = None
        if trusted:
            headers |= self._custom
            auth = self._account.logins.get(urls.origin(url)) or session.auth
            if auth is None and "Authorization" not in headers:
                auth = self._netrc.get(urls.hostname(urls.host(url)))
        proxy = select_proxy(url, session.proxies)
        verify = session.verify
        if session.trust_env:
            if proxy is None:
                proxy = select_proxy(url, get_environ_proxies(url))
            if verify is True:
                verify = os.getenv("REQUESTS_CA_BUNDLE") or os.getenv("CURL_CA_BUNDLE") or True
        options = {
            "stream": True,
            "timeout": self._settings.timeout,
            "verify": os.fspath(verify) if isinstance(verify, os.PathLike) else verify,
            "cert": session.cert if trusted else None,
            "proxies": {"all": proxy} if proxy else {},
        }
        return Access(headers, auth, session.params if trusted else None, options)

    @functools.cached_property
    def _netrc(self) -> dict[str, tuple[str, str]]:
        """The logins of `.netrc` by host. Its `default` entry names no host, so it goes to none."""
        if self._session.trust_env:
            with contextlib.suppress(OSError, netrc.NetrcParseError):
                entries = netrc.netrc(os.getenv("NETRC")).hosts
                return {host: (user, word) for host, (user, _, word) in entries.items()}
        return {}

    def identity(self) -> str:
        """Return a digest that differs between users who may be shown different pages."""
        session, account = self._session, self._account
        facts = (
            sorted(self._custom.items()),
            sorted((c.domain, c.path, c.name, c.value or "") for c in session.cookies),
            _auth_facts(session.auth),
            sorted(account.logins.items()),
            sorted((host, login) for host, login in self._netrc.items() if self._is_named(host)),
            session.params,
            session.cert,
            account.identity,
            not self.user_agent.startswith("nbcrawl/") and self.user_agent,
        )
        return digest(facts) if any(facts) else ""

    def _is_named(self, hostname: str) -> bool:
        return hostname in self.named or hostname in map(urls.hostname, self.named.exact)


def _auth_facts(auth: Any) -> Iterable[Any]:
    if not callable(auth):
        return tuple(auth or ())
    signed = requests.Request("GET", "https://example.org/", auth=auth).prepare()
    known = getattr(auth, "__dict__", {}).items()
    return [
        signed.url,
        sorted(signed.headers.items()),
        [v for _, v in known if isinstance(v, str | bytes)],
    ]


def digest(secret: object) -> str:
    """Return a salted digest. The salt stays in the user's own folder, never in a cache."""
    return hmac.new(salt(), repr(secret).encode(), "sha256").hexdigest()[:32]


def salt() -> bytes:
    path = platformdirs.user_data_path("nbcrawl", appauthor=False) / "salt"
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = path.with_suffix(f".{secrets.token_hex(4)}")
            draft.touch(mode=0o600)
            draft.write_bytes(_FRESH_SALT)
            with contextlib.suppress(FileExistsError):  # Another process was first.
                path.hardlink_to(draft)
            draft.unlink()
        return path.read_bytes()
    except OSError:
        return _FRESH_SALT  # With no home to write to, a digest lasts as long as the process.


_FRESH_SALT = secrets.token_bytes(32)
