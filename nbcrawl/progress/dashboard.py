"""The live widget, and the static summary that takes its place at the end."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from .. import markup
from ..engine.snapshot import Snapshot
from ..results.report import Report
from .drawing import draw
from .meter import Meter

_WIDGET = "application/vnd.jupyter.widget-view+json"
_TEXT = "<nbcrawl progress>"  # The same on every run, so that notebooks can be tested.


class Buttons(NamedTuple):
    pause: Callable[[], None]
    resume: Callable[[], None]
    stop: Callable[[], None]


class Dashboard:
    """Buttons are for background jobs only: a kernel takes no clicks while a cell runs."""

    def __init__(self, actions: Buttons | None) -> None:
        self._actions = actions
        self._meter = Meter()
        self._html = markup.card(markup.title("Starting"))
        self._is_paused = self._has_ended = False
        self._handle: Any = None

    @cached_property
    def widget(self) -> Any:
        import ipywidgets as widgets

        self._view = widgets.HTML(self._html, layout={"margin": "0"})
        self._buttons = []
        for name, icon, action in zip(
            ("Pause", "Resume", "Stop"),
            ("pause", "play", "stop"),
            self._actions or (),
            strict=False,
        ):
            button = widgets.Button(description=name, icon=icon, layout={"width": "100px"})
            button.on_click(lambda _, action=action: action())
            self._buttons.append(button)
        self._enable_buttons()
        return widgets.VBox([self._view, widgets.HBox(self._buttons)])

    def show(self) -> None:
        from IPython.display import display

        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        bundle = {_WIDGET: view, "text/plain": _TEXT}
        self._handle = display(bundle, raw=True, display_id=True)

    def update(self, snapshot: Snapshot) -> None:
        self._meter.read(snapshot)
        self._is_paused = snapshot.is_paused
        self._paint(draw(snapshot, self._meter))

    def finish(self, report: Report) -> None:
        self._has_ended = True
        self._paint(report.html())
        if self._handle is not None:
            # A saved widget shows nothing on GitHub or in nbconvert's output. Plain HTML does.
            self._handle.update(
                {"text/html": str(self._html), "text/plain": report.text()}, raw=True
            )
        if self._actions is None:
            for part in (self.widget, *self.widget.children):
                part.layout.close()
                part.close()

    def _paint(self, html: markup.Html) -> None:
        self._html = html
        if "widget" in vars(self):
            self._view.value = str(html)
            self._enable_buttons()

    def _enable_buttons(self) -> None:
        for button, wanted in zip(
            self._buttons, (not self._is_paused, self._is_paused, True), strict=False
        ):
            button.disabled = self._has_ended or not wanted
