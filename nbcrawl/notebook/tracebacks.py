"""Tracebacks that show the user's code as it was typed, and little else."""

from collections.abc import Callable
from types import TracebackType
from typing import Any

from ..errors import CrawlError
from .dollar import NAME


def tidied(format_traceback: Callable[..., list[str]]) -> Callable[..., list[str]]:
    """Wrap the `structured_traceback` of one of IPython's formatters."""

    def formatted(kind: Any, error: Any, trace: Any = None, *args: Any, **kwargs: Any) -> list[str]:
        if isinstance(trace, TracebackType):
            trace = _without_ours(trace, error)
        parts = format_traceback(kind, error, trace, *args, **kwargs)
        return [part.replace(NAME, "$") for part in parts]

    return formatted


def _without_ours(trace: TracebackType | None, error: BaseException) -> TracebackType | None:
    """Drop nbcrawl's frames, unless the last of them may hold the fault."""
    entries: list[TracebackType] = []
    while trace is not None:
        entries.append(trace)
        trace = trace.tb_next
    is_expected = isinstance(error, CrawlError | KeyboardInterrupt)
    theirs = [n for n, entry in enumerate(entries) if not _is_ours(entry)]
    keep_from = len(entries) if is_expected else max(theirs, default=0)
    for number, entry in reversed(list(enumerate(entries))):
        if number >= keep_from or number in theirs:
            trace = TracebackType(trace, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return trace


def _is_ours(entry: TracebackType) -> bool:
    return str(entry.tb_frame.f_globals.get("__name__")).startswith("nbcrawl.")
