"""A crawl in the background."""

from __future__ import annotations  # Shift-Tab help would evaluate names that are not imported.

import atexit
import contextlib
import threading
from typing import TYPE_CHECKING, Any

from .cell import in_kernel
from .progress import Buttons, Dashboard
from .results.result import Result
from .runs import Run

if TYPE_CHECKING:
    import pandas as pd


class Job:
    """A crawl on a thread of its own, where its callbacks run too. `Crawler.start` makes one."""

    def __init__(self, run: Run, context: contextlib.AbstractContextManager[Any]) -> None:
        self._run = run
        self._context = context
        self._error: BaseException | None = None
        self._has_warned = False
        self._dashboard = Dashboard(Buttons(self.pause, self.resume, self.stop))
        if run.plan.settings.progress and in_kernel():
            self._dashboard.show()
        self._thread = threading.Thread(target=self._work, name="nbcrawl-job", daemon=True)
        atexit.register(self._halt)  # So that what it has fetched reaches the cache.
        self._thread.start()

    def _work(self) -> None:
        try:
            with self._context:
                self._run.execute(self._dashboard)
        except BaseException as error:
            self._error = error
            report = self._run.result.report
            report.problems.insert(0, f"{type(error).__name__}: {error}")
            self._dashboard.finish(report)
        finally:
            atexit.unregister(self._halt)

    def pause(self) -> None:
        """Start no more requests and run no more callbacks until `resume`."""
        self._run.control.pause(True)

    def resume(self) -> None:
        """Go on after `pause`."""
        self._run.control.pause(False)

    def stop(self) -> None:
        """End the crawl and keep its rows. Running it again continues it."""
        self._run.control.stop()

    def _halt(self) -> None:
        self.stop()
        self._thread.join(5)

    def wait(self, timeout: float | None = None) -> Result:
        """Wait for the end and return the result, or raise what the crawl raised."""
        try:
            self._thread.join(timeout)
        except KeyboardInterrupt:
            self._halt()
            raise
        if not self.done:
            raise TimeoutError(f"The crawl is still running after {timeout} s")
        if self._error is not None:
            raise self._error
        if not self._has_warned:
            self._has_warned = True
            self._run.warn()
        return self._run.result

    @property
    def done(self) -> bool:
        return not self._thread.is_alive()

    @property
    def df(self) -> pd.DataFrame:
        """The rows so far."""
        return self._run.result.df

    @property
    def widget(self) -> Any:
        """The dashboard, with its buttons."""
        return self._dashboard.widget

    def __repr__(self) -> str:
        state = "ended" if self.done else "paused" if self._run.control.is_paused else "running"
        return f"<Job {state}>"
