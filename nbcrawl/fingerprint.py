"""Telling whether the user's code has changed."""

import contextlib
import dis
import hashlib
from functools import partial
from types import CodeType, FunctionType
from typing import Any

_COLLECTING = frozenset({"append", "extend", "add", "update", "setdefault", "pop", "insert"})


def fingerprint(*values: Any) -> str:
    """Digest values and functions by what they do and use, alike in every cell and process."""
    return hashlib.sha256(repr(_essence(values, set())).encode()).hexdigest()[:16]


def held_by(function: FunctionType) -> list[Any]:
    """Return a function's defaults and the values that it has closed over."""
    held = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has not been assigned.
            held.append(cell.cell_contents)
    return held


def _essence(value: Any, met: set[int]) -> Any:
    match value:
        case None | bool() | int() | float() | str() | bytes():
            return value
        case tuple():
            return [_essence(item, met) for item in value]
        case frozenset():
            return sorted(map(repr, value))
        case CodeType():
            return value.co_code, value.co_names, _essence(value.co_consts, met)
        case partial():
            return _essence((value.func, value.args, tuple(value.keywords.items())), met)
        case list() | dict() | FunctionType() if id(value) not in met:
            met.add(id(value))
            return _essence(tuple(_parts(value)), met)
        case _ if hasattr(value, "__func__"):
            return _essence(value.__func__, met)
    return type(value).__name__


def _parts(value: list[Any] | dict[Any, Any] | FunctionType) -> Any:
    if not isinstance(value, FunctionType):
        return value.items() if isinstance(value, dict) else value
    code = value.__code__
    named = (value.__globals__.get(name) for name in code.co_names)
    own = (v for v in named if not callable(v) or getattr(v, "__module__", "") == value.__module__)
    used = [*held_by(value), *own]
    # A function that collects into a list changes it by running, and is still the same function.
    if _COLLECTING & {*code.co_names} or dis.opmap["STORE_SUBSCR"] in code.co_code[::2]:
        used = [item for item in used if not isinstance(item, list | dict)]
    return code, *used
