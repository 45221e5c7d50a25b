"""The one command line that the shell command and the magics share."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from . import demo
from .errors import InputError, nearest
from .settings import SETTINGS

_LIST_FILES = (".txt", ".csv", ".tsv")


class Parser(argparse.ArgumentParser):
    """Raises `InputError` where argparse would end the process."""

    def __init__(self, name: str, description: str, example: str, *, extracts: bool = True) -> None:
        super().__init__(
            name, f"{name.replace('%', '%%')} URL … [options]", description.replace("%", "%%"),
            f"example:\n  {example}", formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False, argument_default=argparse.SUPPRESS, color=not name.startswith("%"),
        )  # fmt: skip
        self.add_argument(
            "start", nargs="*", metavar="URL",
            help='a URL, a text or CSV file of them, or "demo" for the practice site',
        )  # fmt: skip
        if extracts:
            self._add_extraction()
        self._add_settings()

    def _add_extraction(self) -> None:
        add = self.add_argument_group("what to extract").add_argument
        add("--each", metavar="CSS", help="one row for each match")
        add(
            "--field",
            action="append",
            metavar="NAME=CSS",
            help="a column: NAME=CSS, NAME=CSS@attribute, or NAME[]=CSS for all matches",
        )
        add("--type", action="append", metavar="NAME=TYPE",
            help="convert a column to float, int, bool, date or datetime")  # fmt: skip
        add("--follow", nargs="?", const=True, metavar="CSS", help="follow these links, or all")
        add("--no-follow", dest="follow", action="store_false", help="follow no links")

    def _add_settings(self) -> None:
        add = self.add_argument_group("settings").add_argument
        add("--header", action="append", metavar="'NAME: VALUE'", help="for the hosts you name")
        add("--cache", metavar="PATH", help='a cache file, or "memory"')
        add("--no-cache", dest="cache", action="store_false", help="use no cache")
        for name, setting in SETTINGS.items():
            kind, flag = setting.metadata["flag"], f"--{name.replace('_', '-')}"
            meaning = setting.metadata["help"]
            if kind is bool:
                add(flag, action=argparse.BooleanOptionalAction, help=meaning)
            elif kind is list:
                add(flag, action="append", metavar="TEXT", help=meaning)
            elif kind is not None:
                default = "" if setting.default is None else f" Default: {setting.default}."
                add(flag, type=kind, metavar="TEXT" if kind is str else "N", help=meaning + default)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help")

    def read(self, words: list[str]) -> dict[str, Any]:
        given, extra = self.parse_known_intermixed_args(words)
        if extra:
            close = nearest(extra[0].partition("=")[0], self._option_string_actions)
            self.error(f"Unknown option {extra[0]}" + (f". Did you mean {close}" if close else ""))
        return vars(given)


@dataclass(frozen=True, slots=True)
class Request:
    """The arguments of `crawl` that a command line stands for."""

    start: list[Any]
    each: str | None
    fields: dict[str, Any] | None
    settings: dict[str, Any]


def request(parser: Parser, given: dict[str, Any]) -> Request:
    settings = dict(given)
    start = settings.pop("start", [])
    if not start:
        parser.error("Give a URL")
    fields = {
        name.removesuffix("[]"): [css] if name.endswith("[]") else css
        for name, css in _pairs(settings.pop("field", []), "=", "--field takes NAME=CSS").items()
    }
    if "type" in settings:
        settings["types"] = _pairs(settings.pop("type"), "=", "--type takes NAME=TYPE")
    if "header" in settings:
        settings["headers"] = _pairs(settings.pop("header"), ":", "--header takes 'NAME: VALUE'")
    if start == ["demo"]:
        settings = {"delay": 0, "jitter": 0} | settings  # The practice site is our own.
    each = settings.pop("each", None)
    return Request([_start(word) for word in start], each, fields or None, settings)


def _start(word: Any) -> Any:
    if not isinstance(word, str) or "://" in word:
        return word
    if word == "demo" or (word.startswith("demo/") and not Path(word).is_file()):
        return demo.serve() + word[5:]
    looks_like_a_list = word.lower().endswith(_LIST_FILES) and "." not in word.rpartition("/")[
        0
    ].lstrip("./")
    return Path(word) if looks_like_a_list or Path(word).is_file() else word


def _pairs(words: list[str], separator: str, usage: str) -> dict[str, str]:
    pairs = {}
    for word in words:
        name, found, value = word.partition(separator)
        if not (found and name.strip()) or "[" in name.removesuffix("[]"):
            raise InputError(usage if separator == ":" else f"{usage}, not {word!r}")
        pairs[name.strip()] = value.strip()
    return pairs
