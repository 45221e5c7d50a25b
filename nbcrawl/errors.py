"""What nbcrawl raises and warns about."""

import difflib
import importlib
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType


class CrawlError(Exception):
    """A crawl could not do what it was asked to."""


class InputError(CrawlError, ValueError):
    """A URL, selector, setting or other argument is malformed."""


class CacheError(CrawlError):
    """The cache cannot be read or written."""


class CrawlWarning(UserWarning):
    """A crawl finished, but something in its result needs a look."""


def warn(message: str) -> None:
    """Raise a `CrawlWarning` that points at the user's line."""
    package = f"{Path(__file__).parent}{os.sep}"
    warnings.warn(message, CrawlWarning, skip_file_prefixes=(package,))


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.5) -> str | None:
    return next(iter(difflib.get_close_matches(word, list(choices), 1, cutoff)), None)


def unknown(kind: str, word: object, choices: Iterable[str]) -> InputError:
    """Return the error for a name that does not exist, with the nearest one that does."""
    guess = nearest(str(word), choices, cutoff=0)
    return InputError(f"Unknown {kind} {word!r}." + (f" Did you mean {guess!r}?" if guess else ""))


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of nbcrawl's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CrawlError(
            f"This needs nbcrawl's {extra!r} extra. In your copy of nbcrawl, run: "
            f'pip install ".[{extra}]"'
        ) from error
