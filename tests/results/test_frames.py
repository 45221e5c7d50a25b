import datetime as dt
import enum
import io
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st

import nbcrawl
from nbcrawl import CrawlWarning
from nbcrawl.results import columns, dates, numbers

from ..helpers import crawl, result_of
from ..servers import links

BIG = 1234567890123456789
NOON = dt.datetime(2025, 1, 2, 12)


class Colour(enum.Enum):
    RED = "red"


def values(series):
    def plain(value):
        if isinstance(value, np.ndarray | list):
            return [plain(item) for item in value]
        return None if pd.isna(value) else value

    return [plain(value) for value in series]


@pytest.fixture
def url(serve):
    return serve({"*": links()}).url


CASES = [
    ([1, 2], "int64", [1, 2]),
    ([BIG, None], "Int64", [BIG, None]),
    ([np.int32(1), math.nan, pd.NA], "Int64", [1, None, None]),
    ([1, 2.5], "float64", [1, 2.5]),
    ([BIG, 2.5], "str", [str(BIG), "2.5"]),
    ([2**70, 1], "object", [2**70, 1]),
    ([10**50], "str", [str(10**50)]),
    ([True, None], "boolean", [True, None]),
    ([True, 2], "str", ["True", "2"]),
    ([1, "n/a"], "str", ["1", "n/a"]),
    (["a", ["b"]], "str", ["a", '["b"]']),
    ([None, None], "str", [None, None]),
    (["a\ud800"], "str", ["a\ufffd"]),
    ([["a"], [], None, ("b",)], "object", [["a"], [], None, ["b"]]),
    ([[], []], "object", [[], []]),
    ([[None, None]], "object", [[None, None]]),
    ([[[None, None]]], "object", [[[None, None]]]),
    ([[1, "n/a"]], "str", ['[1, "n/a"]']),
    ([[BIG, None]], "str", [f"[{BIG}, null]"]),
    ([{}], "str", ["{}"]),
    ([{"a": 1}, {"a": 2}], "object", [{"a": 1}, {"a": 2}]),
    ([{"a": 1}, {"b": 2}], "str", ['{"a": 1}', '{"b": 2}']),
    ([{"a": BIG}, None], "str", [f'{{"a": {BIG}}}', None]),
    ([NOON.date(), NOON], "datetime64[us]", [NOON.replace(hour=0), NOON]),
    ([NOON, NOON.replace(tzinfo=dt.UTC)], "str", ["2025-01-02T12:00:00", "2025-01-02T12:00:00+00:00"]),
    ([Decimal("1.10"), Decimal("22.5")], "object", [Decimal("1.10"), Decimal("22.5")]),
    ([Colour.RED, math.nan], "str", ["red", None]),
    ([b"\xff"], "object", [b"\xff"]),
]  # fmt: skip


@pytest.mark.parametrize(("given_values", "dtype", "expected"), CASES, ids=ascii)
def test_every_value_survives_parquet(url, tmp_path, given_values, dtype, expected):
    frame = crawl(url, lambda page, S: [{"x": value} for value in given_values])
    frame.to_parquet(tmp_path / "f.parquet")
    nbcrawl.last().to_parquet(tmp_path / "all")
    assert str(frame["x"].dtype) == str(nbcrawl.load(tmp_path / "all").df["x"].dtype) == dtype
    for read in (
        frame,
        pd.read_parquet(tmp_path / "f.parquet"),
        pd.read_parquet(tmp_path / "all"),
        nbcrawl.load(tmp_path / "all").df,
    ):
        assert values(read["x"]) == expected


def test_late_and_odd_keys_are_kept_and_the_frame_can_be_edited(url):
    frame = crawl(url, lambda page, S: [{"a": 1}, {"a": 2, 3: "x"}, {}])
    assert list(frame.columns) == ["a", "3", "page_url"]
    whole = crawl(url, lambda page, S: {"n": 1, "f": 1.5})
    whole.loc[0, ["n", "f"]] = 5
    assert whole["n"][0] == 5


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner, max_size=2)
    ),
    max_leaves=6,
)


@given(st.lists(JSON, min_size=1, max_size=4))
def test_any_json_values_go_to_parquet_and_back(cells):
    frame = columns.to_frame(
        columns.without_null_types(columns.to_table([{"x": v} for v in cells]))
    )
    read = pd.read_parquet(io.BytesIO(frame.to_parquet()))
    assert read["x"].isna().tolist() == [v is None or v != v for v in cells]


def converted(url, texts, kind, **settings):
    result = result_of(
        url, lambda page, S: [{"x": t} for t in texts], types={"x": kind}, **settings
    )
    return values(result.df["x"]), result


@pytest.mark.parametrize(
    ("texts", "kind", "expected"),
    [
        (["£1,234.50", "(12)", "−3", "-£5", "£-5", "$.99", "Rs.500", "12%", "1e3", "", None], float,
         [1234.5, -12, -3, -5, -5, 0.99, 500, 12, 1000, None, None]),
        (["1.234,50 €", "1.234", "1\u202f234,5", "12,-"], float, [1234.5, 1234, 1234.5, 12]),
        (["1,234", "2.5", "12,34,567", "1'234.5"], float, [1234, 2.5, 1234567, 1234.5]),
        (["$1,299", "£5m", "1.5k", "3 million", "5 m", "2 kg"], float, [1299, 5e6, 1500, 3e6, 5, 2]),
        (["1,000", "In stock (22 available)", "SKU-12", str(BIG), "١٢"], int, [1000, 22, 12, BIG, 12]),
        ([1.234, 2, "1,5"], float, [1.234, 2, 1.5]),
        (["($1.2M)", "(5 kr)", "(1,234.5)*", "-kr 5", "₱-5", "(22 left)"], float, [-1.2e6, -5, -1234.5, -5, -5, 22]),
        (["3.4B views", "USD 5MM", "$15 T-shirt", "£5 M&S voucher"], float, [3.4e9, 5e6, 15, 5]),
        (["£1,200", "£3,400", "£12,34"], float, [1200, 3400, 12.34]),
        (["$1.250M", "$3.5M"], int, [1_250_000, 3_500_000]),
        (["5 March 2025 (sold out)", "5 March 2025 by April Books"], "date", ["2025-03-05"] * 2),
        (["March 5, 2025 at 3pm", "2025年3月5日 下午3:00"], "datetime", ["2025-03-05 15:00"] * 2),
        ([["£1.50", "£2"], []], float, [[1.5, 2], []]),
        (["Yes", "false"], bool, [True, False]),
        ([7], str, ["7"]),
        (["03/04/2025", "25/04/2025"], "date", ["2025-04-03", "2025-04-25"]),
        (["03/04/25", "04/25/25"], "date", ["2025-03-04", "2025-04-25"]),
        (["3rd April 2025", "Posted Apr. 3, 2025 at 9:30 pm", "3. März 2025", "2025年4月3日",
          "2025-04-03T23:00:00-05:00", "3-Apr-25"], "date", ["2025-04-03"] * 2 + ["2025-03-03"] + ["2025-04-03"] * 3),
        (["Thu, 03 Apr 2025 10:00:00 GMT", "2025-04-03 12:00+02:00"], "datetime", ["2025-04-03 10:00Z"] * 2),
        (["April 3, 2025 12:05 AM"], "datetime", ["2025-04-03 00:05"]),
    ],
)  # fmt: skip
def test_types_read_a_column_at_a_time(url, texts, kind, expected):
    found, result = converted(url, texts, kind)
    assert found == (list(map(pd.Timestamp, expected)) if isinstance(kind, str) else expected)
    assert result.errors.empty


@pytest.mark.parametrize(
    ("text", "kind"),
    [("n/a", float), ("10-20", float), ("<5", float), ("1½", float), ("1,2,3", float), ("2.5", int),
     ("9" * 30, int), ("31/02/2025", "date"), ("April 2025", "date"), ("1 May 2025 10:00 CST", "datetime"),
     ("June 4-15, 2025", "date"), ("Fri 7 March, 10am", "date"), ("Dec 10-12", "date"), ("2 days ago, 2025", "date"),
     ("25-03-14", "date"), ("5 Mar 2025 10:00-12:00", "datetime"), ("1 May 2025 10:00 (CET)", "datetime"),
     ("1.2 M views", float), ("1,2 млн ₽", float), ("3 milioni", float), ("99p", float)],
)  # fmt: skip
def test_a_value_that_does_not_convert_is_listed(url, text, kind):
    found, result = converted(url, [text], kind)
    assert found == [None]
    assert result.errors[["url", "column", "text"]].values.tolist() == [[url + "/", "x", text]]
    assert "1 value did not convert" in repr(result)


@pytest.mark.parametrize(
    ("text", "kind", "readings"),
    [("1.234", float, {"en": 1.234, "de_DE": 1234}),
     ("03/04/2025", "date", {"en-GB": pd.Timestamp(2025, 4, 3), "en_US": pd.Timestamp(2025, 3, 4)})],
)  # fmt: skip
def test_an_ambiguous_column_is_never_guessed(url, text, kind, readings):
    with pytest.warns(CrawlWarning, match=f"'x' is left as text: '{text}' is ambiguous"):
        assert crawl(url, lambda page, S: {"x": text}, types={"x": kind})["x"][0] == text
    for locale, expected in readings.items():
        assert converted(url, [text], kind, locale=locale)[0] == [expected]


def test_types_for_a_column_that_is_not_there_is_pointed_out(url):
    with pytest.warns(CrawlWarning, match="'prise'.*'price'"):
        crawl(url, lambda page, S: {"price": "1"}, types={"prise": float})


@given(
    st.decimals(1 - 10**9, 10**9 - 1, places=2),  # Babel misgroups a Swiss billion.
    st.sampled_from(["en_US", "de_DE", "fr_FR", "de_CH", "en_IN", "sv_SE", "pt_BR", "nl_NL"]),
)
def test_any_price_that_babel_writes_is_read_back(amount, locale):
    assert amount in numbers.read_number(format_currency(amount, "EUR", locale=locale))


@given(st.dates(dt.date(1970, 1, 1), dt.date(2068, 1, 1)), st.sampled_from(["short", "medium", "long", "full"]),
       st.sampled_from(["en_US", "en_GB", "de", "fr", "es", "ru", "ja", "pl", "ko"]))  # fmt: skip
def test_any_date_that_babel_writes_is_read_back(day, style, locale):
    readings = dates.read_date(format_date(day, style, locale), locale, keep_time=False)
    assert getattr(readings, dates.convention(locale) or "first").date() == day
