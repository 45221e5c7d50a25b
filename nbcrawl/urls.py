"""URLs as a browser reads them.

Past `absolute` and `start_url`, every function takes a URL that one of those two has normalised.
"""

import re
from urllib.parse import quote, unquote

from ada_url import URL, join_url

from .errors import InputError

WEB = ("http://", "https://")
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_BARE_HOST = re.compile(
    r"(?!mailto:)(?:[^\s/@]+:[^\s/]*@)?(\[[^\]]+\]|[^\s/:?#@\\]+)(:\d+)?(?:[/?#]|$)"
)
# The commonest endings under which unrelated sites live, such as co.uk.
_SHARED_SUFFIX = re.compile(
    r"\.(?:(?:com?|org?|net?|gov?|ac|edu)\.[a-z]{2}|github\.io|blogspot\.com)$"
)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")


def absolute(href: str, base: str, encoding: str = "utf-8") -> str | None:
    """Resolve a link in a document of the given encoding. None if it is malformed."""
    if "?" in href and not href.isascii() and not encoding.startswith("utf"):
        href = _encode_query(href, encoding)
    try:
        url = join_url(base, href)
    except ValueError:
        return None
    return without_userinfo(url) if "@" in url else url


def address(href: str, base: str, encoding: str = "utf-8") -> str:
    """Return the URL to request for a link. A malformed link stays as it is, marked as such."""
    url = absolute(href, base, encoding)
    return f"malformed:{without_userinfo(href)}" if url is None else url.partition("#")[0]


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send a query, unlike a path, in the encoding of the page that holds the link."""

    def escape(match: re.Match[str]) -> str:
        return quote(match[0].encode(encoding, "xmlcharrefreplace"), safe="")

    link, hash_sign, fragment = href.partition("#")
    path, mark, query = link.partition("?")
    return path + mark + _NON_ASCII.sub(escape, query) + hash_sign + fragment


def start_url(text: str) -> tuple[str, tuple[str, str] | None]:
    """Read a URL as a user types it. Return it, and the user name and password that it held."""
    typed = text.strip().strip("\ufeff\u200b")
    bare = _BARE_HOST.match(typed)
    if bare and (bare[2] or bare[1] == "localhost" or re.search(r"\w\.\w|^\[", bare[1])):
        typed = f"https://{typed}"
    try:
        url = URL(typed)
    except ValueError:
        url = None
    if url is None or not url.href.startswith(WEB):
        raise InputError(
            f"{without_userinfo(text)!r} is not a web address. Write it like https://example.org/"
        )
    login = (unquote(url.username), unquote(url.password))
    return without_userinfo(url.href).partition("#")[0], login if any(login) else None


def without_userinfo(text: str) -> str:
    """Remove `user:password@` from a URL, or from the URLs in a message."""
    head, mark, query = text.partition("?") if text.startswith(WEB) else (text, "", "")
    return _USERINFO.sub("", head, count=text.startswith(WEB)) + mark + query


def origin(url: str) -> str:
    return url[: url.index("/", 8)]


def host(url: str) -> str:
    """Return the host with its port, if that is not the scheme's own."""
    return url.split("/", 3)[2]


def hostname(host: str) -> str:
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


def target(url: str) -> str:
    """Return the path and query."""
    return url[url.index("/", 8) :]


def site(host: str) -> str:
    """Return a name that all hosts which can share a cookie have in common."""
    name = hostname(host)
    if name[-1].isdigit():
        return name
    return ".".join(name.split(".")[-3 if _SHARED_SUFFIX.search(name) else -2 :])


def host_pattern(text: str) -> str:
    """Normalise a host that a user names: `example.org`, `*.example.org`, `host:8000` or a URL."""
    wildcard = "*." if text.startswith("*.") else ""
    name = text.removeprefix(wildcard).strip()
    try:
        found = URL(name if "://" in name else f"http://{name}").host
    except ValueError:
        found = ""
    if not found or "*" in found or name.startswith("/"):
        raise InputError(f"{text!r} is not a host. Write it like example.org or *.example.org")
    return wildcard + found


class Hosts:
    """A set of hosts. A pattern without a port covers every port; an exact host only itself."""

    def __init__(self, exact: set[str], patterns: set[str]) -> None:
        self.exact = exact
        self._patterns = patterns
        self._suffixes = tuple(pattern[1:] for pattern in patterns if pattern.startswith("*"))

    def __contains__(self, host: str) -> bool:
        if host in self.exact or not self._patterns:
            return host in self.exact
        return any(
            name in self._patterns or f".{name}".endswith(self._suffixes)
            for name in (host, hostname(host))
        )
