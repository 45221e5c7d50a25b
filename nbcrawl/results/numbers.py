"""Numbers as pages write them: `£1,234.50`, `1.234,50 €`, `(12)`, `−3`, `1.2k`."""

import math
import re
from decimal import Decimal
from typing import Any, NamedTuple


class Readings(NamedTuple):
    """What a text means under each of two conventions. None where it cannot be read that way."""

    first: Any = None  # With a decimal point; or day first.
    second: Any = None  # With a decimal comma; or month first.
    likely: Any = None  # What it means if its column gives no other hint, where that is safe.


_NUMBER = re.compile(
    r"(?P<before>\D*?)(?P<digits>\d+(?:[.,]\d+|[ '’]\d{3}(?!\d))*|(?<![\w.])[.,]\d+)"
    r"(?P<exponent>[eE][-+]?\d{1,3})?(?P<after>\D*)",
    re.DOTALL,
)
_WITH_POINT = re.compile(
    r"(?:\d*|[^\D0]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+|(?:,\d\d)+,\d{3}))(?:\.\d+(?: \d{3})*)?"
)
_CLEAN = str.maketrans(
    dict.fromkeys("\xa0\u202f\u2009\u2007", " ") | dict.fromkeys("−–—‐‑－", "-")
    | {"٫": ".", "٬": ",", "，": ",", "．": "."} | dict.fromkeys("\u200b\u200e\u200f")
)  # fmt: skip
_SWAPPED = str.maketrans(",.", ".,")
_CODES = "AED|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|INR|JPY|KRW|MXN|NOK|NZD|PLN|RUB|SEK|SGD"
_CURRENCY = rf"(?:[A-Z]{{0,3}}[$¢-¥฿\u20a0-\u20c0]|{_CODES}|TRY|USD|ZAR|kr\.?|Rs\.?|Rp|zł|Kč)"
_MINUS = re.compile(rf"(?:^|[\s:(]|{_CURRENCY})-(?:{_CURRENCY}\s?)?$|^-\s*\S{{0,4}}\s*$")
_SCALES = {
    3: r"[kK]|\s?(?i:thousand|tsd)",
    6: r"M|\s?(?i:million(?:s|en)?|mn|mio|mln)",
    9: r"B|\s?(?i:billion|bn|mrd|milliard(?:s|en)?)",
    12: r"\s?(?i:trillion|tn)",
}
_ENDS = rf"(?=$|[\s).,+*/]|{_CURRENCY})"
_SCALE = re.compile(f"(?:{'|'.join(f'(?P<e{n}>{words})' for n, words in _SCALES.items())}){_ENDS}")
# Next to a currency these letters are scales. Elsewhere they may be units.
_OF_MONEY = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
_LETTERS = re.compile(rf"\s?([A-Za-z]{{1,2}})(?=\s*(?:{_CURRENCY}|[).,+*/]|$))")
# An accountant's brackets hold the amount and nothing else. The bar stands for its digits.
_BRACKETED = re.compile(
    rf"{_CURRENCY}?\s*\(\s*{_CURRENCY}?\s*\|(?:{'|'.join(_SCALES.values())}|m)?\s*(?:%|{_CURRENCY})?"
    rf"\s*\)\s*(?:[%*†]|{_CURRENCY})?"
)
# Bounds, fractions, pence and scales that we do not read: to drop them would change the value.
_UNSAFE = re.compile(
    r"[<>≤≥¼-¾⅐-⅞万萬億亿千만억¢]|^\s[KMB](?:\s|$)|^p$|^\s?Md"
    r"|\b(?i:lakhs?|crores?|mila?|mill?[ij]?(?:on|oen|ard)\w*|mld|tys|млн|млрд|тыс)\b"
)


def read_number(text: str) -> Readings:
    match = _NUMBER.fullmatch(text.translate(_CLEAN).strip())
    if match is None:
        return Readings()
    before, digits, exponent, after = match.groups("")
    power = _power(before, after) if before or after else 0
    if power is None:
        return Readings()
    negative = (before or after) and (
        _MINUS.search(before) or after == "-" or _BRACKETED.fullmatch(f"{before}|{after}")
    )
    digits = digits.replace("'", " ").replace("’", " ")

    def read(spelling: str) -> Decimal | None:
        if not _WITH_POINT.fullmatch(spelling):
            return None
        plain = spelling.replace(",", "").replace(" ", "")
        return Decimal(f"{'-' if negative else ''}{plain}e{int(exponent[1:] or 0) + power}")

    point, comma = read(digits), read(digits.translate(_SWAPPED))
    # Pounds, dollars and yen are not written with a decimal comma and three decimals.
    grouped = "," in digits and before.rstrip().endswith(("£", "$", "¥", "₹"))
    return Readings(point, comma, point if grouped and comma != point else None)


def _power(before: str, after: str) -> int | None:
    """Return the power of ten that the words around a number stand for. None if they may."""
    letters = _LETTERS.match(after)
    if letters and letters[1].lower() in _OF_MONEY and re.search(_CURRENCY, before + after):
        return _OF_MONEY[letters[1].lower()]
    if scale := _SCALE.match(after):
        return None if _UNSAFE.search(before) else int(str(scale.lastgroup)[1:])
    return None if _UNSAFE.search(before) or _UNSAFE.search(after) else 0


def read_float(text: str) -> Readings:
    return Readings(*(None if n is None else float(n) for n in read_number(text)))


def read_int(text: str) -> Readings:
    """A count has no three decimals, so `1,000` and `1.000` are both a thousand."""
    point, comma, _ = (
        int(n) if n is not None and abs(n) < 2**63 and n == int(n) else None
        for n in read_number(text)
    )
    if point is None or comma is None or point == comma:
        return Readings(point, comma)
    whole = max(point, comma, key=abs)
    is_unscaled = str(abs(whole)) in re.sub(r"[.,]", "", text)
    return Readings(point, comma, whole if is_unscaled else None)


def spelled(value: object) -> object:
    """Write a float without a decimal mark, so that it reads the same in any column of text."""
    if not isinstance(value, float) or not math.isfinite(value):
        return value
    exact = Decimal(str(value))
    places = int(exact.as_tuple().exponent)
    return f"{exact.scaleb(-places):f}e{places}"


def read_bool(text: str) -> Readings:
    word = text.strip().lower()
    if word not in ("true", "yes", "y", "1", "false", "no", "n", "0"):
        return Readings()
    value = word in ("true", "yes", "y", "1")
    return Readings(value, value)
