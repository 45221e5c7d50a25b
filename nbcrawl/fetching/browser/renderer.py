"""The thread that owns the browser.

Playwright's sync API runs each event handler in a greenlet of its own, and a call inside one
yields to the others. Tabs are driven the same way, so one thread and one browser serve many
pages at once, and the user's hooks get the ordinary sync objects.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import threading
from collections import deque
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

from ...errors import CrawlError, require
from ...settings import Settings
from ...values import Failure, Outcome
from .options import Job
from .relay import Relay
from .tab import Tab

MAX_TABS = 8
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_WINDOW = {"width": 1440, "height": 900}
# Whatever a page loads goes through the crawler's own transport, with its rules. The browser
# gets no network of its own to get round them with.
_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-gpu",
    "--disable-quic",
)


def find_browser(setting: str | os.PathLike[str] | None) -> str | None:
    """Return the browser that the user named, or one on PATH. None leaves it to Playwright."""
    if setting is None:
        return next(filter(None, map(shutil.which, _NAMES)), None)
    found = shutil.which(Path(setting).expanduser())
    if found is None:
        raise CrawlError(f"browser={os.fspath(setting)!r} is not a program. {_INSTALL}")
    return found


_INSTALL = "Install Chromium or Chrome, or run: python -m playwright install chromium"


class Renderer:
    """Starts a browser for the first job, and again if it crashes."""

    def __init__(self, settings: Settings, relay: Relay, configure: Callable[[Any], None]) -> None:
        self._settings = settings
        self._relay = relay
        self._configure = configure
        self._api = require("playwright.sync_api", "browser")
        self._program = find_browser(settings.browser)
        self._jobs: deque[Job] = deque()
        self._has_work = threading.Event()
        self._closed = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._context: Any = None
        self._pid: int | None = None
        self._idle: list[Tab] = []
        self._busy = 0
        self._thread = threading.Thread(target=self._run, name="nbcrawl-browser", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        self._jobs.append(job)
        self._has_work.set()
        self.spawn(self._serve)

    def spawn(self, work: Callable[[], object]) -> None:
        """Run a function on the browser's thread, beside whatever else runs there."""
        from greenlet import greenlet

        def guarded() -> None:
            with contextlib.suppress(self._api.Error):  # Its tab or browser has gone meanwhile.
                work()

        if self._loop is not None:
            with contextlib.suppress(RuntimeError):  # The loop has just been closed.
                self._loop.call_soon_threadsafe(lambda: greenlet(guarded).switch())

    def _run(self) -> None:
        try:
            with self._api.sync_playwright() as playwright:
                self._loop = asyncio.get_running_loop()
                while self._has_work.wait() and not self._closed:
                    self._own_a_browser(playwright)
        except BaseException as error:
            self._has_work.wait()
            while self._jobs:
                self._jobs.popleft().deliver(error)

    def _own_a_browser(self, playwright: Any) -> None:
        if self._program is None and not Path(playwright.chromium.executable_path).exists():
            raise CrawlError(f"render=True needs a browser, and none was found. {_INSTALL}")
        try:
            browser = playwright.chromium.launch(
                executable_path=self._program, args=_FLAGS, handle_sigint=False
            )
        except self._api.Error as error:
            raise CrawlError(f"The browser did not start. {_INSTALL}\n{error.message}") from None
        try:
            processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
            self._pid = next(p["id"] for p in processes["processInfo"] if p["type"] == "browser")
            context = browser.new_context(
                viewport=_WINDOW,
                user_agent=self._relay.user_agent,
                service_workers="block",
                accept_downloads=False,
            )
            context.set_default_timeout(self._settings.page_load_timeout * 1000)
            context.add_init_script(resources.files().joinpath("watch.js").read_text("utf-8"))
            self._configure(context)
            self._context, self._idle = context, []
            for _ in range(MAX_TABS):
                self.spawn(self._serve)
            if not self._closed:
                context.wait_for_event("close", timeout=0)  # Everything else runs during this wait.
        except self._api.Error:
            if browser.is_connected() and self._context is None:
                raise
        finally:
            self._context = None
            self._kill()
            browser.close()

    def _serve(self) -> None:
        if self._busy >= min(MAX_TABS, self._settings.concurrency):
            return
        self._busy += 1
        try:
            while self._jobs and (context := self._context) is not None and not self._closed:
                job = self._jobs.popleft()
                job.deliver(self._render(context, job))
        finally:
            self._busy -= 1

    def _render(self, context: Any, job: Job) -> Any:
        try:
            tab = self._idle.pop() if self._idle else Tab(context, self._relay, self.spawn)
        except self._api.Error:
            return Failure(Outcome.NETWORK_ERROR, "the browser crashed", True, in_browser=True)
        try:
            outcome = tab.render(job, self._settings)
        except Exception as error:
            return error
        if tab.is_reusable and context is self._context:
            self._idle.append(tab)
        else:
            self.spawn(tab.close)
        return outcome

    def _kill(self) -> None:
        """End the browser from any thread, even if one of the user's hooks has hung ours."""
        pid, self._pid = self._pid, None
        if pid is not None:
            with contextlib.suppress(OSError):
                if os.name == "posix" and os.getpgid(pid) == pid:
                    os.killpg(pid, signal.SIGKILL)
                else:
                    os.kill(pid, signal.SIGTERM)

    def close(self, *, hurry: bool) -> None:
        self._closed = True
        self._has_work.set()
        self._kill()
        self._thread.join(0.5 if hurry else 10)
