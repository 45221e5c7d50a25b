"""Showing a crawl's progress: a dashboard in a notebook, a bar in a terminal, nothing in a pipe."""

import sys
from typing import Protocol

from ..cell import in_kernel
from ..engine.snapshot import Snapshot
from ..results.report import Report
from .dashboard import Buttons, Dashboard
from .terminal import Bar

__all__ = ["Buttons", "Dashboard", "Display", "display"]


class Display(Protocol):
    def update(self, snapshot: Snapshot) -> None: ...
    def finish(self, report: Report) -> None: ...


def display() -> Display | None:
    if in_kernel():
        dashboard = Dashboard(None)
        dashboard.show()
        return dashboard
    return Bar() if sys.stderr is not None and sys.stderr.isatty() else None
