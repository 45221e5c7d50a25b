"""What the rounds of a cluster's crawl leave in its folder, so that a later client can go on."""

import hmac
import pickle
from dataclasses import dataclass, field
from typing import Any

from ..engine.tally import Figures
from ..engine.visit import Lead
from ..errors import CrawlError
from ..results.folder import Folder
from ..results.parts import Part
from .shipping import dumps

type Leads = list[tuple[str, Lead]]
type RoundId = tuple[int, int]  # A share, and its how-manieth round.


@dataclass(slots=True)
class Record:
    """One round of one share. Writing it is what makes the round count."""

    id: RoundId
    consumed: list[RoundId]  # The rounds whose links it took.
    is_whole: bool
    handed: dict[int, Leads]  # Links for each share. Its own are those past its budget.
    parts: list[Part]
    rows: int
    descriptions: int
    errors: int
    pages_used: int
    latency: float
    figures: Figures
    moved_to: set[str]
    succeeded: set[tuple[str, int]]
    unproven: dict[tuple[str, int], tuple[Exception, int]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Journal:
    """Entries hold callbacks, so they are pickles. Only those signed with our key are opened."""

    folder: Folder
    key: bytes = field(repr=False)

    def write(self, name: str, value: Any) -> None:
        data = dumps(value)
        self.folder.write_bytes(f"{self.folder.work}/{name}.entry", self._signature(data) + data)

    def read(self, name: str) -> Any:
        """Return an entry, or None if there is none."""
        try:
            signed = self.folder.fs.cat_file(f"{self.folder.work}/{name}.entry")
        except FileNotFoundError:
            return None
        if not hmac.compare_digest(signed[:32], self._signature(signed[32:])):
            raise CrawlError(
                f"{self.folder.work} is damaged. Crawl with resume=False to start over"
            )
        return pickle.loads(signed[32:])

    def records(self) -> list[Record]:
        self.folder.fs.invalidate_cache()
        paths = self.folder.fs.glob(f"{self.folder.work}/done-*.entry")
        found = [self.read(path.rpartition("/")[2].removesuffix(".entry")) for path in paths]
        return sorted(found, key=lambda record: record.id)

    def _signature(self, data: bytes) -> bytes:
        return hmac.digest(self.key, data, "sha256")


def entry(kind: str, id: RoundId) -> str:
    return f"{kind}-{id[0]}-{id[1]}"
