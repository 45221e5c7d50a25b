"""Calling the user's code, and taking rows from what it returns."""

import dataclasses
import inspect
import sys
import traceback
from annotationlib import Format
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from turbohtml.etree import ElementView

from ..document.selection import Selection
from ..document.tree import text_of
from ..errors import InputError
from ..results.sheets import ErrorEntry
from ..values import Callback, Row
from .control import Control
from .events import log
from .tally import Tally

_SCALARS = frozenset({str, int, float, bool, type(None)})
_PATIENCE = 5  # Pages on which a callback may fail before it has ever succeeded.


def check_takes(function: Any, *arguments: str) -> None:
    """Refuse, before any request, what cannot be called with these arguments."""
    wanted = f"a function of ({', '.join(arguments)})"
    if not callable(function) or inspect.iscoroutinefunction(function):
        hint = " For selectors, use each= and fields=." if isinstance(function, str | dict) else ""
        raise InputError(f"Expected {wanted} that is not async, not {function!r}.{hint}")
    try:
        inspect.signature(function, annotation_format=Format.STRING).bind(*arguments)
    except TypeError as error:
        raise InputError(f"{_name(function)} must be {wanted}: {error}") from None
    except ValueError:
        pass  # A built-in may have no signature to read.


def _name(function: Any) -> str:
    return getattr(function, "__qualname__", None) or type(function).__name__


class Caller:
    def __init__(self, control: Control, tally: Tally, *, strict: bool) -> None:
        self._control = control
        self._tally = tally
        self._strict = strict

    def call(self, function: Callback, url: str, *arguments: Any) -> list[Row] | ErrorEntry:
        """Return the rows that a function gives, or the record of its exception."""
        code = getattr(function, "__code__", None)
        name = (code.co_qualname, code.co_firstlineno) if code else (_name(function), 0)
        try:
            self._control.in_user_code = True
            rows = _rows(function(*arguments))
        except Exception as error:
            self._control.in_user_code = False
            return self._failed(name, url, error)
        finally:
            self._control.in_user_code = False
        self._tally.succeeded.add(name)
        return rows

    def _failed(self, name: tuple[str, int], url: str, error: Exception) -> ErrorEntry:
        message = f"{type(error).__name__}: {error}"
        trace = "".join(traceback.format_exception(error))
        log.error("%s failed on %s: %s", name[0], url, message)
        error.add_note(f"While reading {url}")
        if self._strict:
            raise error
        if name not in self._tally.succeeded:
            first, times = self._tally.unproven.get(name, (error, 0))
            self._tally.unproven[name] = first, times + 1
            if times + 1 >= _PATIENCE:
                raise first
        return ErrorEntry(url, "callback", message, traceback=trace)


def _rows(returned: Any) -> list[Row]:
    if returned is None:
        return []
    if type(returned) is dict or isinstance(returned, Mapping):
        return [_detached_dict(returned)]
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(returned, pandas.DataFrame):
        return _records(returned)
    if pandas and isinstance(returned, pandas.Series):
        return [_detached_dict(returned.to_dict())]
    if (fields := _fields(returned)) is not None:
        return [_detached_dict(fields)]
    is_elements = isinstance(returned, ElementView | str | bytes)
    if is_elements or not isinstance(returned, Iterable):
        raise TypeError(
            f"A callback gives dicts, dataclasses or DataFrames, not {type(returned).__name__}. "
            'Try {"name": value}'
        )
    return [row for item in returned for row in _rows(item)]


def _records(frame: Any) -> list[Row]:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if not frame.columns.is_unique:
        raise TypeError(f"The DataFrame has two columns of one name: {list(frame.columns)}")
    return [_detached_dict(row) for row in frame.to_dict("records")]


def _fields(value: Any) -> Mapping[str, Any] | None:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else None


def _detached_dict(row: Mapping[Any, Any]) -> Row:
    return {k: v if type(v) in _SCALARS else _detached(v) for k, v in row.items()}


def _detached(value: Any) -> Any:
    """Copy a value, so that it neither changes later nor keeps its page's tree alive."""
    if type(value) is list:
        return [item if type(item) in _SCALARS else _detached(item) for item in value]
    if isinstance(value, ElementView):
        return text_of(value.node)
    if isinstance(value, Selection) and all(isinstance(item, ElementView) for item in value):
        return value.text() if value else None
    fields = value if isinstance(value, Mapping) else _fields(value)
    if fields is not None:
        return _detached_dict(fields)
    return _detached(list(value)) if isinstance(value, list | tuple | Iterator) else value
