"""The running account of a crawl, and the report that it ends in."""

import math
import sys
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .. import urls
from ..errors import CrawlError
from ..markup import clip, count
from ..results import sheets
from ..results.ledger import Ledger
from ..results.report import Report, skipped_links
from ..results.sheets import ErrorEntry, PageEntry
from ..values import FAILED, Failure, Outcome, Response
from .visit import Hop


@dataclass(slots=True)
class Figures:
    """The part of a tally that a cluster's shares add together."""

    counts: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # The first case of each kind.
    findings: dict[tuple[str, str], str] = field(default_factory=dict)  # By sheet and column.
    filled: set[tuple[str, str]] = field(default_factory=set)
    oldest_cached: float = math.inf

    def add(self, other: Figures) -> None:
        self.counts.update(other.counts)
        self.outcomes.update(other.outcomes)
        self.skipped.update(other.skipped)
        self.examples = other.examples | self.examples
        self.findings = other.findings | self.findings
        self.filled |= other.filled
        self.oldest_cached = min(self.oldest_cached, other.oldest_cached)


class Tally:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.figures = Figures()
        self.latency = 0.0  # Summed over all requests.
        self.failures: deque[tuple[str, str]] = deque(maxlen=4)
        self.keys: dict[str, str] = {}  # What a cache key has after its URL, if anything.
        self.succeeded: set[tuple[str, int]] = set()
        self.unproven: dict[tuple[str, int], tuple[Exception, int]] = {}
        self._skipped: dict[int, str] = {}  # By hash, which is far smaller than the URL.

    def skip(self, url: str, reason: str) -> None:
        """Count a link that is not followed, once however many pages have it."""
        if hash(url) not in self._skipped:
            self._skipped[hash(url)] = reason
            self.figures.skipped[reason] += 1
            self.figures.examples.setdefault(reason, url)

    def unskip(self, url: str) -> None:
        if reason := self._skipped.pop(hash(url), None):
            self.figures.skipped[reason] -= 1

    def why_skipped(self, url: str) -> str | None:
        return self._skipped.get(hash(url))

    def note_key(self, url: str, key: str) -> None:
        if key != url:
            self.keys[url] = sys.intern(key.removeprefix(url))

    def count_request(self, reply: Response | Failure) -> None:
        self.figures.counts["requests"] += 1
        self.latency += reply.elapsed

    def log_page(self, order: int, entry: PageEntry, *, is_trouble: bool = False) -> None:
        figures = self.figures
        figures.outcomes[entry.outcome] += 1
        figures.counts["bytes"] += entry.bytes or 0
        figures.counts["cached"] += entry.from_cache
        self.ledger.add(sheets.PAGES, order, (entry,))
        if entry.outcome != Outcome.OK:
            case = f"{entry.url}: {entry.error or entry.redirect_to or entry.content_type}"
            figures.examples.setdefault(entry.outcome, case)
            if is_trouble or entry.outcome in FAILED:
                figures.counts["troubled"] += 1
                figures.examples.setdefault("troubled", case)
                self.failures.append((entry.url, entry.error or entry.outcome))

    def log_hops(self, hops: Iterable[Hop]) -> None:
        """Log a chain of redirects. A URL that it came back to is logged as it ended."""
        for hop in {hop.url: hop for hop in hops}.values():
            if hop.entry is not None:
                self.log_page(hop.order, hop.entry)

    def log_error(self, order: int, entry: ErrorEntry) -> None:
        self.ledger.add(sheets.ERRORS, order, (entry,))
        self.figures.examples.setdefault("error", f"{entry.url}: {entry.error}")

    def stats(self, seconds: float) -> dict[str, Any]:
        figures, ledger = self.figures, self.ledger
        outcomes, counts = figures.outcomes, figures.counts
        return {
            "rows": ledger.rows or ledger.descriptions,
            "pages": outcomes.total() - outcomes[Outcome.PENDING],
            "cached": counts["cached"],
            "revalidated": counts["revalidated"],
            "failed": sum(outcomes[outcome] for outcome in FAILED),
            "blocked": outcomes[Outcome.ROBOTS_BLOCKED],
            "pending": outcomes[Outcome.PENDING],
            "errors": ledger.errors,
            "requests": counts["requests"],
            "bytes": counts["bytes"],
            "seconds": round(seconds, 3),
            "oldest_cached": figures.oldest_cached if figures.oldest_cached < math.inf else None,
            "outcomes": {str(outcome): n for outcome, n in outcomes.items() if n},
            "skipped": {reason: n for reason, n in figures.skipped.items() if n},
        }

    def fatal_error(self) -> Exception | None:
        """Return what a crawl that has run to its end must raise after all."""
        for name, (error, _) in self.unproven.items():
            if name not in self.succeeded:
                return error
        figures = self.figures
        if figures.counts["starts_read"] or not figures.outcomes:
            return None
        cause = figures.examples.get("start") or figures.examples.get(Outcome.REDIRECT)
        return CrawlError(f"No start URL could be read. {cause}")

    def report(self, seconds: float, *, complete: bool, wants_rows: bool) -> Report:
        report = Report(self.stats(seconds), complete)
        figures, problems = self.figures, report.problems
        if troubled := figures.counts["troubled"]:
            problems.append(
                f"{count(troubled, 'page')} failed, "
                f"such as {clip(figures.examples['troubled'], 400)}. "
                "See .pages of the result, which nbcrawl.last() returns."
            )
        if self.ledger.errors > figures.outcomes[Outcome.CALLBACK_ERROR]:
            problems.append(
                f"{count(self.ledger.errors, 'error')} in .errors of the result, "
                f"such as {clip(figures.examples['error'], 400)}."
            )
        if figures.skipped["trap"]:
            problems.append(
                f"Cut off what looks like a link trap at {clip(figures.examples['trap'])}."
            )
        if "cache" in figures.examples:
            problems.append(
                f"{figures.examples['cache']}. The crawl went on, and its rows are kept."
            )
        if "missed" in figures.examples:
            report.notes.append(
                f"A rendered page could not load {clip(figures.examples['missed'], 400)}."
            )
        if report.stats["rows"]:
            problems += [
                text
                for key, text in figures.findings.items()
                if key[1] and key not in figures.filled
            ]
        elif complete:
            unrouted = "unrouted" in figures.examples and not figures.counts["called"]
            (problems if wants_rows or unrouted else report.notes).append(
                f"No rows. {self._why_empty()}"
            )
        return report

    def _why_empty(self) -> str:
        figures = self.figures
        outcomes, examples = figures.outcomes, figures.examples
        reasons = [figures.findings[key] for key in figures.findings if not key[1]][:1]
        if outcomes[Outcome.NOINDEX]:
            reasons.append("Pages are marked noindex: page_robots=False reads them.")
        if outcomes[Outcome.ROBOTS_BLOCKED]:
            reasons.append(f"Blocked: {examples[Outcome.ROBOTS_BLOCKED]}.")
        if outcomes[Outcome.NON_HTML] and not outcomes[Outcome.OK]:
            reasons.append(f"Not HTML: {examples[Outcome.NON_HTML]}.")
        if "unrouted" in examples and not figures.counts["called"]:
            reasons.append(f"No route matches {examples['unrouted']}. follow=True goes on from it.")
        if skipped := {reason: n for reason, n in figures.skipped.items() if n}:
            reasons.append(f"Links not followed: {skipped_links(skipped)}.")
        if figures.skipped["offsite"]:
            reasons.append(
                f"aliases={urls.host(examples['offsite'])!r} would put one such host in scope."
            )
        return " ".join(reasons) or "There was no page to read."
