"""What the rounds of a cluster's crawl leave in its folder, so that a later client can go on."""

import base64
import pickle
from dataclasses import dataclass, field
from typing import Any

from ..engine.tally import Figures
from ..engine.visit import Lead
from ..errors import CrawlError, require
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
    """Entries are pickles that hold callbacks, and whatever secrets those mention. They are
    encrypted, so others can neither read them nor have us run code of theirs."""

    folder: Folder
    key: str = field(repr=False)  # 32 characters.

    @property
    def _cipher(self) -> Any:
        fernet = require("cryptography.fernet", "dask")
        return fernet.Fernet(base64.urlsafe_b64encode(self.key.encode()))

    def write(self, name: str, value: Any) -> None:
        self.folder.write_bytes(self._path(name), self._cipher.encrypt(dumps(value)))

    def read(self, name: str) -> Any:
        """Return an entry, or None if there is none."""
        try:
            token = self.folder.fs.cat_file(self._path(name))
        except FileNotFoundError:
            return None
        try:
            return pickle.loads(self._cipher.decrypt(token))
        except require("cryptography.fernet", "dask").InvalidToken:
            raise CrawlError(f"{self.folder.work} is damaged: resume=False starts over") from None

    def records(self) -> list[Record]:
        self.folder.fs.invalidate_cache()
        paths = self.folder.fs.glob(f"{self.folder.work}/done-*.entry")
        found = [self.read(path.rpartition("/")[2].removesuffix(".entry")) for path in paths]
        return sorted(found, key=lambda record: record.id)

    def _path(self, name: str) -> str:
        return f"{self.folder.work}/{name}.entry"


def entry(kind: str, id: RoundId) -> str:
    return f"{kind}-{id[0]}-{id[1]}"
