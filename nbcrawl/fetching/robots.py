"""robots.txt by RFC 9309. We pick our group of rules, and protego matches URLs against it."""

import re
from dataclasses import dataclass, field

from protego import Protego

from .. import urls

MAX_BYTES = 512 * 1024
MAX_REDIRECTS = 5

_LINE = re.compile(
    r"\s*(user[ -]?agent|crawl[ -]delay|request[ -]rate|[a-z-]+)\s*[:\s]\s*(.*)", re.I
)
_TOKEN = re.compile(r"[\w-]+|\*(?!\S)", re.ASCII)
_UNDECODED = re.compile("[\udc80-\udcff]")


def product_token(user_agent: str) -> str:
    """Return the name by which robots rules address a crawler with this User-Agent."""
    match = re.search(r"compatible; *([\w-]+)", user_agent) or re.match(r"([\w-]+)", user_agent)
    token = match[1].lower() if match else ""
    return "nbcrawl" if token in ("", "mozilla", "msie") else token


@dataclass(slots=True)
class Robots:
    """One origin's rules for us. With no arguments it allows everything."""

    rules: Protego | None = None
    delay: float = 0.0
    delay_source: str = ""
    sitemaps: list[str] = field(default_factory=list)
    refusal: str = ""  # Why nothing may be fetched, if the file could not be read.

    def objection(self, url: str) -> str:
        """Return why a URL may not be fetched, or nothing if it may."""
        if self.rules is not None and not self.rules.can_fetch(url, "nbcrawl"):
            return "robots.txt disallows it"
        return self.refusal


def parse(body: bytes, url: str, token: str) -> Robots:
    if len(body) >= MAX_BYTES:
        body = body.rpartition(b"\n")[0]  # Half a rule would match more than the whole.
    wide = body.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = body.decode("utf-16", "replace") if wide else body.decode("utf-8-sig", "surrogateescape")
    text = _UNDECODED.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)
    lines, sitemaps = _read(text, token)
    rules = Protego.parse("\n".join(["user-agent: *", *lines]))
    robots = Robots(rules if lines else None)
    robots.sitemaps = [urls.address(sitemap, url) for sitemap in sitemaps]
    if delay := rules.crawl_delay("nbcrawl"):
        robots.delay, robots.delay_source = delay, "Crawl-delay"
    rate = rules.request_rate("nbcrawl")
    if rate and min(rate.seconds, 10**9) / min(rate.requests, 10**9) > robots.delay:
        robots.delay, robots.delay_source = min(rate.seconds, 10**9) / rate.requests, "Request-rate"
    return robots


def _read(text: str, token: str) -> tuple[list[str], list[str]]:
    """Return the lines of the groups that name us or, failing those, `*`; and the sitemaps."""
    groups: dict[str, list[str]] = {}
    sitemaps: list[str] = []
    agents: set[str] = set()
    has_rules = False
    for line in re.split(r"\r\n?|\n", text):
        match = _LINE.match(line.partition("#")[0])
        if match is None:
            continue
        name, value = match[1].lower(), match[2].strip()
        if name.startswith("user"):
            if has_rules:
                agents, has_rules = set(), False
            agent = _TOKEN.match(value.lower())
            if agent and agent[0] in (token, "*"):
                agents.add(agent[0])
                groups.setdefault(agent[0], [])
        elif name.startswith("site"):
            sitemaps += [value] if value else []
        else:
            has_rules = has_rules or name.startswith(("allow", "di", "crawl", "request"))
            for agent_name in agents:
                groups[agent_name].append(f"{name}: {value}")
    return groups.get(token, groups.get("*", [])), sitemaps
