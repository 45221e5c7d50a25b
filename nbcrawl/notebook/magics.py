"""`%crawl`, `%%crawl` and `%fetch`: command lines for `crawl` and `fetch`."""

import ast
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, line_magic, magics_class, no_var_expand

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
# A whole word may be any value. Within a word only {name} counts: selectors and regexes use `$`.
_WHOLE = re.compile(r"\$([^\W\d]\w*)|\{([^\W\d][^{}]*)\}")
_WITHIN = re.compile(r"^\$([^\W\d]\w*)|\{([^\W\d][^{}]*)\}")


@magics_class
class CrawlMagics(Magics):
    @no_var_expand
    @line_cell_magic
    def crawl(self, line: str, cell: str | None = None) -> Any:
        with _usage():
            given = self._read(_CRAWL, line)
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
    @line_magic
    def fetch(self, line: str) -> Any:
        with _usage():
            given = self._read(_FETCH, line)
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

    def _read(self, parser: options.Parser, line: str) -> dict[str, Any] | None:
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
        given = parser.read([self._filled(word, held) for word in words])
        if "start" in given:
            given["start"] = [held.get(word, word) for word in given["start"]]
        return given

    def _filled(self, word: str, held: dict[str, Any]) -> str:
        def value(match: re.Match[str]) -> Any:
            try:
                return eval(match[1] or match[2], self._names)
            except Exception as error:
                raise InputError(f"Cannot fill in {match[0]}: {error}") from None

        whole = _WHOLE.fullmatch(word)
        if whole and not isinstance(found := value(whole), str | int | float):
            held[word] = found  # A list or a DataFrame of URLs.
            return word
        return _WITHIN.sub(lambda match: str(value(match)), word)

    def _callback(self, cell: str) -> Callback:
        """Make a function of a cell, whose tracebacks show the cell's own lines."""
        assert self.shell is not None
        source = self.shell.transform_cell(cell)
        filename = self.shell.compile.cache(source, self.shell.execution_count)
        body = ast.parse(source, filename).body
        if (
            body
            and isinstance(last := body[-1], ast.Expr)
            and isinstance(last.value, ast.Dict | ast.ListComp)
        ):
            body[-1] = ast.copy_location(ast.Return(last.value), last)
        module: Any = ast.parse(f"def cell(page, {NAME}): S = {NAME}")
        module.body[0].body += body
        made: dict[str, Callback] = {}
        exec(compile(module, filename, "exec"), self._names, made)
        return made["cell"]


@contextmanager
def _usage() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if getattr(error, "__notes__", None):  # It comes from a callback, and has a traceback.
            raise
        raise UsageError(str(error)) from None
