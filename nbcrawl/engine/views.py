"""Reading one page several times: once for each carry and callback that leads to it."""

from collections.abc import Hashable
from dataclasses import dataclass, field, is_dataclass
from functools import partial
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from ..fingerprint import held_by
from ..values import Via
from .plan import Plan
from .visit import Trail, Visit


def view_of(visit: Visit, plan: Plan) -> Hashable:
    """Return what makes a reading of a page distinct. None is its route, with no carry."""
    lead = visit.lead
    usual = visit.route.callback if visit.route else plan.callback
    own = lead.callback and _callback_key(lead.callback)
    if own and own == _callback_key(usual):
        own = None
    return (own, repr(sorted(lead.carry.items(), key=repr))) if own or lead.carry else None


_KEYS: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def _callback_key(callback: Any) -> str:
    """A lambda is a new object on every page. It differs only by the values that it holds."""
    if isinstance(callback, partial):
        return _callback_key(callback.func) + _data([*callback.args, *callback.keywords.values()])
    function = getattr(callback, "__func__", callback)
    if not isinstance(function, FunctionType):
        return type(callback).__qualname__
    if function not in _KEYS:  # One function keeps its key, whatever it goes on to collect.
        code = function.__code__
        _KEYS[function] = f"{code.co_qualname}:{code.co_firstlineno}:{_data(held_by(function))}"
    return _KEYS[function]


def _data(values: list[Any]) -> str:
    return repr(
        [v for v in values if isinstance(v, str | int | float | dict | tuple) or is_dataclass(v)]
    )


@dataclass(slots=True)
class Views:
    parents: set[str] = field(default_factory=set)  # Only these pages can be on a cycle.
    _later: set[tuple[Hashable, Hashable]] = field(default_factory=set)
    _on_a_cycle: set[str] = field(default_factory=set)

    def is_new(self, key: Hashable, first: Hashable, visit: Visit, plan: Plan) -> bool:
        """Whether a link to a known page asks for a reading that it has not had. Records it."""
        lead = visit.lead
        view = view_of(visit, plan)
        # Links that nobody chose would spread every carry to every page.
        if lead.via in (Via.FOLLOW_ALL, Via.SITEMAP) or view == first or (key, view) in self._later:
            return False
        if visit.url in self.parents and (cycle := _path_back(lead.trail, visit.url)):
            if not lead.is_new_view:
                return False
            self._on_a_cycle.update(cycle)
        self._later.add((key, view))
        return True

    def forget(self, key: Hashable, visit: Visit, plan: Plan) -> None:
        self._later.discard((key, view_of(visit, plan)))

    def is_spent(self, visit: Visit) -> bool:
        """Whether a reading may give rows but no new carry, which could go round for ever."""
        return visit.is_repeat and visit.url in self._on_a_cycle


def _path_back(trail: Trail, url: str) -> list[str]:
    """Return the pages between here and an earlier visit to `url` on the same trail."""
    passed = []
    while trail is not None:
        page, trail = trail
        passed.append(page)
        if page == url:
            return passed
    return []
