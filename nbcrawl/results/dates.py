"""Dates as pages write them. Babel supplies the months' names; nothing is guessed."""

import datetime as dt
import functools
import re

from .numbers import Readings

_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}$")
_TIME = re.compile(
    r"(?P<noon>下午|午後|오후)?\s?(?<![\d/.-])(?P<hour>\d{1,2})(?=:\d\d|\s?[AaPp]\.?[Mm]\b)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?)?"
    r"(?:\s*(?P<half>[AaPp])\.?[Mm]\b\.?)?(?P<until>\s?[-–]\s?\d{1,2}:\d\d(?(second)(?!)))?"
    r"(?:\s*\(?(?P<zone>(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[A-Z]{1,5}\b))?"
)
_NUMERIC = re.compile(r"(\d+)(?:([./ -] ?)(\d+)\2|[年년] ?(\d+)[月월] ?)(\d+)")
_TOKENS = re.compile(r"\d+|[^\W\d_]+")
_FILLERS = frozenset({"st", "nd", "rd", "th", "er", "º", "of", "de", "del"})


@functools.cache
def _months(locale: str | None) -> dict[str, int]:
    from babel.dates import get_month_names

    months = {"sept": 9}
    for language in ("en", locale) if locale else _LANGUAGES[::-1]:
        for width in ("abbreviated", "wide"):
            for context in ("format", "stand-alone"):
                names = get_month_names(width, context, language)
                months |= {" ".join(_words(name)): number for number, name in names.items()}
    return months


def _words(text: str) -> list[str]:
    return [token for token in _TOKENS.findall(text.lower()) if token not in _FILLERS]


def read_date(text: str, locale: str | None, *, keep_time: bool) -> Readings:
    """Return the reading with the day first and the one with the month first."""
    text = text.strip()
    if _ISO.match(text):
        try:
            moment = dt.datetime.fromisoformat(text)
        except ValueError:
            pass
        else:
            moment = moment if keep_time else dt.datetime.combine(moment.date(), dt.time())
            return Readings(moment, moment)
    time = dt.time()
    if clock := _TIME.search(text):
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
        try:
            time = _time(clock) if keep_time else time
        except ValueError:
            return Readings()
    first, second = _orders(text, locale)
    return Readings(_moment(first, time), _moment(second, time))


type _Parts = tuple[str, str | int, str] | None  # Year, month, day.


def _orders(text: str, locale: str | None) -> tuple[_Parts, _Parts]:
    words = _words(text)
    places = [n for n, word in enumerate(words) if word.isdecimal()]
    if len(places) == 2:
        parts = _with_named_month(words, places[0], places[1], _months(locale))
        return parts, parts
    numeric = _NUMERIC.search(text) if len(places) == 3 else None
    if numeric is None:  # A range, a relative date, or no date at all.
        return None, None
    one, other, last = numeric[1], numeric[3] or numeric[4], numeric[5]
    if len(one) == 4 or (len(last) < 3 and _year_comes_first(locale)):
        return (one, other, last), (one, other, last)
    if len(last) < 3 and numeric[2] == "-" and locale is None:
        return None, None  # In 25-03-14 the year is as likely to be first.
    return (last, other, one), (last, one, other)


def _with_named_month(words: list[str], first: int, second: int, months: dict[str, int]) -> _Parts:
    """The month stands between the two numbers, or just before both. Other words do not count."""
    one, other = words[first], words[second]
    if month := months.get(" ".join(words[first + 1 : second])):
        return (one, month, other) if len(one) == 4 else (other, month, one)
    if (
        first
        and second == first + 1
        and len(other) == 4
        and (month := months.get(words[first - 1]))
    ):
        return other, month, one
    return None


def _moment(parts: _Parts, time: dt.time) -> dt.datetime | None:
    if parts is None or len(parts[0]) not in (2, 4) or len(parts[2]) > 2:
        return None
    year = int(parts[0])
    if len(parts[0]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        return dt.datetime.combine(dt.date(year, int(parts[1]), int(parts[2])), time)
    except ValueError, OverflowError:
        return None


def _time(clock: re.Match[str]) -> dt.time:
    hour, zone = int(clock["hour"]), clock["zone"]
    if clock["until"]:
        raise ValueError("a range of times")
    if clock["half"] or clock["noon"]:
        hour = hour % 12 + 12 * (clock["half"] not in ("A", "a"))
    offset = None
    if zone in ("Z", "UTC", "GMT"):
        offset = dt.UTC
    elif zone:
        # An abbreviation such as CST names several zones, so it is refused here.
        sign, digits = re.split(r"(?<=[-+])", zone.replace(":", ""))
        minutes = int(digits[:-2]) * 60 + int(digits[-2:]) if len(digits) > 2 else int(digits) * 60
        offset = dt.timezone(dt.timedelta(minutes=-minutes if sign.endswith("-") else minutes))
    micro = int((clock["part"] or "").ljust(6, "0")[:6])
    return dt.time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), micro, offset)


@functools.cache
def _short_order(locale: str) -> str:
    from babel.dates import get_date_format

    return "".join(dict.fromkeys(re.findall("[yMd]", get_date_format("short", locale).pattern)))


def _year_comes_first(locale: str | None) -> bool:
    return locale is not None and _short_order(locale).startswith("y")


def convention(locale: str) -> str | None:
    """Return which reading a locale means, if it has a view."""
    return {"d": "first", "M": "second"}.get(_short_order(locale)[0])
