"""What a crawl has to say for itself: figures, notes and problems."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import markup
from ..errors import nearest
from ..markup import count, duration

_SKIPPED = {
    "offsite": "to other hosts",
    "no_route": "that no route matches",
    "include": "that include= does not match",
    "exclude": "that exclude= matches",
    "max_depth": "past max_depth",
    "max_pages": "past max_pages",
    "nofollow": "marked nofollow (page_robots=False follows them)",
    "scheme": "to something other than a page",
    "malformed": "malformed",
    "trap": "into an endless trap",
    "blank": "blank, among the start URLs",
    "insecure": "that would send a password to a host you did not name, or without https",
}


@dataclass(slots=True)
class Report:
    """Holds JSON values only."""

    stats: dict[str, Any]
    complete: bool
    problems: list[str] = field(default_factory=list)  # These make up the `CrawlWarning`.
    notes: list[str] = field(default_factory=list)
    has_links: bool = False

    def add_conversion(
        self, typed: Iterable[str], columns: Collection[str], doubts: Sequence[str], misses: int,
        examples: Sequence[str],
    ) -> None:  # fmt: skip
        self.problems += doubts
        self.stats["errors"] += misses
        if misses and not all(any(e in doubt for doubt in doubts) for e in examples):
            self.problems.append(
                f"{count(misses, 'value')} did not convert: {markup.clip(examples[0])}. "
                "Each is in .errors of the result, which nbcrawl.last() returns."
            )
        for name in typed:
            if name not in columns and self.stats["rows"]:
                hint = f" Did you mean {close!r}?" if (close := nearest(name, columns)) else ""
                self.problems.append(f"types= names {name!r}, but no row has that column.{hint}")

    @property
    def headline(self) -> str:
        stats = self.stats
        state = "" if self.complete else f" Unfinished, with {stats['pending']:,} to go."
        return (
            f"{count(stats['rows'], 'row')} from {count(stats['pages'], 'page')} "
            f"in {duration(stats['seconds'])}.{state}"
        )

    @property
    def remarks(self) -> list[str]:
        """The notes, with those that follow from the figures."""
        stats, lines = self.stats, []
        if stats["cached"]:
            oldest = stats["oldest_cached"]
            age = f"{duration(max(time.time() - oldest, 0))} old" if oldest else "of unknown age"
            lines.append(
                f"{count(stats['cached'], 'page')} reused from the cache, the oldest {age}. "
                "max_age=0 refreshes them."
            )
        if withheld := stats["outcomes"].get("noindex"):
            lines.append(
                f"{count(withheld, 'page')} marked noindex gave no rows. "
                "page_robots=False reads them."
            )
        if stats["skipped"]:
            lines.append(f"Links not followed: {skipped_links(stats['skipped'])}.")
        return self.notes + lines

    def text(self) -> str:
        return "\n".join([self.headline, *self.problems, *self.remarks])

    def html(self, *more: markup.Html) -> markup.Html:
        problems = [markup.html(t'<div class="note warn">{line}</div>') for line in self.problems]
        return markup.card(
            markup.title("Crawled" if self.complete else "Stopped", self.headline),
            markup.html(t'<div class="counts">{counts(self.stats)}</div>'),
            *problems,
            *map(markup.note, self.remarks),
            *more,
        )


def skipped_links(skipped: dict[str, int]) -> str:
    return ", ".join(f"{n:,} {_SKIPPED.get(reason, reason)}" for reason, n in skipped.items())


def counts(stats: dict[str, Any]) -> list[markup.Html]:
    tones = {"rows": "", "pages": "", "cached": "", "failed": "bad", "blocked": "warn"}
    return [
        markup.html(
            t'<div class="{tone if stats[name] else ""}"><b>{stats[name]:,}</b> '
            t'<span class="dim">{name}</span></div>'
        )
        for name, tone in tones.items()
    ]
