"""`%crawl`, `%%crawl` and `%fetch`: command lines for `crawl` and `fetch`."""

import ast
import re
import shlex
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import (
    Magics,
    line_cell_magic,
    line_magic,
    magics_class,
    needs_local_scope,
    no_var_expand,
)

from .. import api, options
from ..errors import InputError
from ..values import Callback
from .dollar import NAME

_CRAWL = options.Parser(
    "%crawl",
    "Crawl a site into a DataFrame. As %%crawl, the cell is the body of a callback of (page, $).\n"
    "$name and {expression} stand for the notebook's values.",
    "df = %crawl demo --each article.book --field 'title=h3 a@title' --follow a.next",
)
_CRAWL.add_argument("--into", metavar="NAME", help="the variable that gets the DataFrame")
_FETCH = options.Parser(
    "%fetch", "Fetch one page, and bind it to `page` and `$`.", "%fetch demo", extracts=False
)
# A whole word may be any value. `$name` counts only at its start or after `=`: selectors use `$`.
_WHOLE = re.compile(r"\$([^\W\d]\w*)|\{([^\W\d][^{}]*)\}")
_WITHIN = re.compile(r"(?<![^=])\$([^\W\d]\w*)|\{([^\W\d][^{}]*)\}")


@magics_class
class CrawlMagics(Magics):
    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def crawl(self, line: str, cell: str | None = None, local_ns: Any = None) -> Any:
        with _usage():
            given = self._read(_CRAWL, line, local_ns)
            if given is None:
                return None
            into = given.pop("into", None)
            if into is not None and not into.isidentifier():
                raise InputError(f"--into takes a variable's name, not {into!r}")
            asked = options.request(_CRAWL, given)
        callback = None if cell is None else self._callback(cell)
        with _usage():
            frame = api.crawl(
                asked.start, callback, each=asked.each, fields=asked.fields, **asked.settings
            )
        if into is not None:
            self._names[into] = frame
        return frame

    @no_var_expand
    @needs_local_scope
    @line_magic
    def fetch(self, line: str, local_ns: Any = None) -> Any:
        with _usage():
            given = self._read(_FETCH, line, local_ns)
            if given is None:
                return None
            asked = options.request(_FETCH, given)
            page = api.fetch(asked.start, **asked.settings)  # type: ignore[arg-type]
        self._names.update({"page": page, NAME: page.S})
        return page

    crawl.__doc__, fetch.__doc__ = _CRAWL.format_help(), _FETCH.format_help()

    @property
    def _names(self) -> Any:
        assert self.shell is not None
        return self.shell.user_ns

    def _read(self, parser: options.Parser, line: str, local: Any) -> dict[str, Any] | None:
        """Parse a line. It is split before values are filled in, so each stays one word."""
        lexer = shlex.shlex(line, posix=True)
        lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""  # `#id` and `\d`.
        try:
            words = list(lexer)
        except ValueError as error:
            raise InputError(f"{error} in the line") from None
        if "--help" in words or "-h" in words:
            print(parser.format_help())
            return None
        held: dict[str, Any] = {}

        def fill(word: str) -> str:
            def value(match: re.Match[str]) -> Any:
                try:
                    return eval(match[1] or match[2], self._names, local)
                except Exception as error:
                    raise InputError(f"Cannot fill in {match[0]}: {error}") from None

            whole = _WHOLE.fullmatch(word)
            if whole and not isinstance(found := value(whole), str | int | float):
                held[word] = found  # A list, a path or a DataFrame, put back after parsing.
                return word
            return _WITHIN.sub(lambda match: str(value(match)), word)

        return {
            name: _restored(value, held) for name, value in parser.read([*map(fill, words)]).items()
        }

    def _callback(self, cell: str) -> Callback:
        """Make a function of a cell, whose tracebacks show the cell's own lines."""
        assert self.shell is not None
        source = self.shell.transform_cell(cell)
        filename = self.shell.compile.cache(source, self.shell.execution_count)
        body = ast.parse(source, filename).body
        last = body[-1] if body else None
        if isinstance(last, ast.Expr) and not isinstance(last.value, ast.Yield | ast.YieldFrom):
            last.value = ast.copy_location(ast.Yield(last.value), last)  # As a cell shows it.
        module: Any = ast.parse(f"def cell(page, {NAME}): S = {NAME}")
        module.body[0].body += body
        made: dict[str, Callback] = {}
        exec(compile(module, filename, "exec"), self._names, made)
        return lambda page, S: _yielded_and_returned(made["cell"](page, S))


def _yielded_and_returned(given: Any) -> Iterator[Any]:
    yield (yield from given) if isinstance(given, Generator) else given


def _restored(value: Any, held: dict[str, Any]) -> Any:
    if not isinstance(value, list):
        return held.get(value, value)
    items = [held.get(word, word) for word in value]
    return [one for item in items for one in (item if isinstance(item, list | tuple) else [item])]


@contextmanager
def _usage() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if getattr(error, "__notes__", None):  # It comes from a callback, and has a traceback.
            raise
        raise UsageError(str(error)) from None
