"""The progress bar."""

from ..engine.snapshot import Snapshot
from ..results.report import Report


class Bar:
    def __init__(self) -> None:
        from tqdm import tqdm

        class Unmonitored(tqdm):  # type: ignore[misc]
            monitor_interval = 0  # Its monitor is a thread that would outlive the crawl.

        self._bar = Unmonitored(total=1, unit=" pages", dynamic_ncols=True, miniters=0)

    def update(self, snapshot: Snapshot) -> None:
        self._draw(snapshot.stats, next((h.doing for h in snapshot.hosts if h.is_held_back), ""))

    def finish(self, report: Report) -> None:
        self._draw(report.stats, "")
        self._bar.close()

    def _draw(self, stats: dict[str, int], waiting: str) -> None:
        counts = [f"{stats[n]:,} {n}" for n in ("rows", "cached", "failed", "blocked") if stats[n]]
        self._bar.total = stats["pages"] + stats["pending"]
        self._bar.set_postfix_str(", ".join(filter(None, [*counts, waiting])), refresh=False)
        self._bar.update(stats["pages"] - self._bar.n)
