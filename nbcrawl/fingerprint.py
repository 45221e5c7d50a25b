"""Telling whether the user's code has changed."""

import hashlib
from functools import partial
from types import CodeType, FunctionType
from typing import Any


def fingerprint(*values: Any) -> str:
    """Digest values and functions by what they do and use, alike in every cell and process."""
    return hashlib.sha256(repr(_essence(values, set())).encode()).hexdigest()[:16]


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
        case FunctionType() if id(value) not in met:
            met.add(id(value))
            module = value.__module__
            used = [value.__globals__.get(name) for name in value.__code__.co_names]
            own = [v for v in used if not callable(v) or getattr(v, "__module__", "") == module]
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            return _essence((value.__code__, value.__defaults__, *held, *own), met)
        case _ if hasattr(value, "__func__"):
            return _essence(value.__func__, met)
    # A list or an object is as likely to collect results as to steer the function.
    return type(value).__name__
