"""What an engine knows beyond its own run."""

from dataclasses import dataclass, field

from ..fetching.robots import Robots
from .frontier import Seen
from .throttle import Pace

_PACES: dict[str, Pace] = {}


def shared_paces() -> dict[str, Pace]:
    """Return the hosts' paces for this process, which all its crawls keep to together."""
    if len(_PACES) > 100_000:
        _PACES.clear()
    return _PACES


@dataclass(slots=True)
class Memory:
    """New for a crawl on one machine. A share of a cluster's crawl keeps it between rounds."""

    paces: dict[str, Pace] = field(default_factory=shared_paces)
    backoffs: dict[str, float] = field(default_factory=dict)
    seen: Seen = field(default_factory=Seen)
    robots: dict[str, Robots] = field(default_factory=dict)
    led_by: dict[str, str] = field(default_factory=dict)
