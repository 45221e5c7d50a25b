"""Numbers as pages write them: `£1,234.50`, `1.234,50 €`, `(12)`, `−3`, `1.2k`."""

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
_CURRENCY = rf"(?:[A-Z]{{0,3}}[$£€¥₹₩₽₺¢]|{_CODES}|TRY|USD|ZAR)"
_MINUS = re.compile(rf"(?:^|[\s:(]|{_CURRENCY})-{_CURRENCY}?$|^-\s*{_CURRENCY}?\s*$")
_BRACKETED = re.compile(
    rf"{_CURRENCY}?\s*\(\s*{_CURRENCY}?\s*\|\s*(?:%|{_CURRENCY})?\s*\)\s*(?:%|{_CURRENCY})?"
)
_SCALES = (
    (re.compile(r"[kK]\b|\s?(?i:thousand|tsd)\b"), 3),
    (re.compile(r"M\b|\s?(?i:million(?:s|en)?|mn|mio|mln)\b"), 6),
    (re.compile(r"\s?(?i:billion|bn|mrd|milliard(?:s|en)?)\b"), 9),
    (re.compile(r"\s?(?i:trillion|tn)\b"), 12),
)
_OF_MONEY = {"k": 3, "m": 6, "b": 9, "t": 12}  # Without a currency these may be units.
# Bounds, fractions and scales that we do not read: to drop them would change the value.
_UNSAFE = re.compile(
    r"[<>≤≥¼-¾⅐-⅞万萬億亿千만억]|^\s[KM]$|^B$|\b(?i:lakhs?|crores?|mil|millones)\b"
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
    return Readings(point, comma, point if grouped else None)


def _power(before: str, after: str) -> int | None:
    letter = re.match(r"\s?([A-Za-z])\b", after)
    if letter and letter[1].lower() in _OF_MONEY and re.search(_CURRENCY, before + after):
        return _OF_MONEY[letter[1].lower()]
    if _UNSAFE.search(before) or _UNSAFE.search(after):
        return None
    return next((power for pattern, power in _SCALES if pattern.match(after)), 0)


def read_float(text: str) -> Readings:
    return Readings(*(None if n is None else float(n) for n in read_number(text)))


def read_int(text: str) -> Readings:
    """A count has no three decimals, so `1,000` and `1.000` are both a thousand."""
    point, comma, _ = (
        int(n) if n is not None and abs(n) < 2**63 and n == int(n) else None
        for n in read_number(text)
    )
    both = point is not None and comma is not None
    return Readings(point, comma, max(point or 0, comma or 0, key=abs) if both else None)


def read_bool(text: str) -> Readings:
    word = text.strip().lower()
    if word not in ("true", "yes", "y", "1", "false", "no", "n", "0"):
        return Readings()
    value = word in ("true", "yes", "y", "1")
    return Readings(value, value)
