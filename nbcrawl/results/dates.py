"""Dates as pages write them. Babel supplies the months' names; nothing is guessed."""

import datetime as dt
import functools
import re

from .numbers import Readings

_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}$")
_TIME = re.compile(
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"(?:\s*(?P<half>[AaPp])\.?[Mm]\b\.?)?"
    r"(?:\s*(?P<zone>(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[A-Z]{1,5}\b))?"
)
_NUMBERS = re.compile(r"\d+")
_WORDS = re.compile(r"[^\W\d_]+")


@functools.cache
def _months(locale: str | None) -> dict[str, int]:
    from babel.dates import get_month_names

    months = {"sept": 9}
    for language in ("en", locale) if locale else _LANGUAGES[::-1]:
        for width in ("abbreviated", "wide"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    months |= dict.fromkeys(
                        _WORDS.findall(name.lower())[-1:] * name[0].isalpha(), number
                    )
    return months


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
    match _NUMBERS.findall(text):
        case [year, month, day] if len(year) == 4 or (len(day) < 3 and _year_comes_first(locale)):
            return (year, month, day), (year, month, day)
        case [one, other, year]:
            return (year, other, one), (year, one, other)
        case [day, year]:
            months = _months(locale)
            named = [months[word] for word in _WORDS.findall(text.lower()) if word in months]
            if named:
                # The last, since "mar" before a date is a Tuesday in several languages.
                parts = (day, named[-1], year) if len(day) == 4 else (year, named[-1], day)
                return parts, parts
    return None, None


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
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] in "Pp")
    offset = None
    if zone in ("Z", "UTC", "GMT"):
        offset = dt.UTC
    elif zone:
        # An abbreviation such as CST names several zones, so it is refused here.
        sign, digits = re.split(r"(?<=[-+])", zone.replace(":", ""))
        minutes = int(digits[:-2]) * 60 + int(digits[-2:]) if len(digits) > 2 else int(digits) * 60
        offset = dt.timezone(dt.timedelta(minutes=-minutes if sign.endswith("-") else minutes))
    micro = int((clock["part"] or "").ljust(6, "0")[:6])
    return dt.time(hour, int(clock["minute"]), int(clock["second"] or 0), micro, offset)


@functools.cache
def _short_order(locale: str) -> str:
    from babel.dates import get_date_format

    return "".join(dict.fromkeys(re.findall("[yMd]", get_date_format("short", locale).pattern)))


def _year_comes_first(locale: str | None) -> bool:
    return locale is not None and _short_order(locale).startswith("y")


def convention(locale: str) -> str | None:
    """Return which reading a locale means, if it has a view."""
    return {"d": "first", "M": "second"}.get(_short_order(locale)[0])
