import csv
import datetime as dt
import gzip
import json
import shutil
from pathlib import Path

import dask.dataframe as dd
import openpyxl
import pandas as pd
import pyarrow.parquet
import pytest
from warcio import ArchiveIterator

import nbcrawl
from nbcrawl import CrawlError, InputError
from nbcrawl.results import ledger

from ..helpers import Crawler, crawl, fetch, result_of, title
from ..servers import Reply, links, redirect

BIG = 1234567890123456789


@pytest.fixture
def result_with(serve):
    url = serve({"/": links()}).url
    return lambda *rows: result_of(url, lambda page, S: rows)


def test_a_saved_result_loads_whole(serve, tmp_path):
    site = serve({"/": links("/a", "/gone"), "/a": links()})
    crawler = Crawler(follow=True, links=True, types={"n": int})
    crawler.route("/", lambda page, S: [{"n": "x"}, {"n": str(BIG)}]).route(
        "/a", title, table="../odd name"
    )
    with pytest.warns(nbcrawl.CrawlWarning):
        result = crawler.run(site.url)
    for _ in range(2):
        result.to_parquet(tmp_path / "saved")
    loaded = nbcrawl.load(tmp_path / "saved")
    for name in ("df", "pages", "links", "errors"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    pd.testing.assert_frame_equal(loaded.tables["../odd name"], result.tables["../odd name"])
    assert (loaded.stats, loaded.complete) == (result.stats, True)
    assert pd.read_parquet(tmp_path / "saved")["n"][1] == BIG
    assert loaded.page(site / "a").status == 200


def test_a_folder_from_a_newer_version_or_none_is_explained(result_with, tmp_path):
    with pytest.raises(InputError, match="holds no result"):
        nbcrawl.load(tmp_path)
    result_with({"a": 1}).to_parquet(tmp_path)
    (tmp_path / "_nbcrawl.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(CrawlError, match="newer version"):
        nbcrawl.load(tmp_path)


def test_stored_formats_of_the_first_release_open(tmp_path):
    shutil.copytree(Path(__file__).parent / "format-1", tmp_path, dirs_exist_ok=True)
    result = nbcrawl.load(tmp_path / "result", cache=tmp_path / "pages.sqlite")
    assert result.df[["title", "price"]].iloc[0].tolist() == ["A Light in the Attic", 51.77]
    assert result.pages["outcome"].tolist() == ["ok"]
    page = fetch(result.pages["url"][0], cache=tmp_path / "pages.sqlite", offline=True)
    assert page.S("h1").text() == "All books"


@pytest.mark.parametrize("out", ["folder", "memory://nbcrawl-test"])
def test_streamed_parts_have_one_schema_and_the_rows_of_a_plain_run(
    serve, tmp_path, monkeypatch, out
):
    monkeypatch.setattr(ledger, "_PART_ENTRIES", 1)
    monkeypatch.chdir(tmp_path)
    rows = [
        {
            "id": BIG,
            "mixed": 1,
            "wide": 1,
            "tags": [],
            "place": {"lat": None, "gaps": [None, None]},
            "day": "03/04/2025",
            "when": dt.date(2025, 1, 1),
        },
        {
            "mixed": "n/a",
            "wide": 2.5,
            "tags": ["t"],
            "place": {"gaps": [None], "lat": 51.5},
            "day": "bad",
            "when": dt.datetime(2025, 1, 1, 12),
        },
        {"late": True, "tags": None, "day": "25/04/2025"},
    ]
    site = serve({"/0": redirect("/0/"), "*": links()})
    job = ([site / str(n) for n in range(3)], lambda page, S: rows[int(page.url.split("/")[3])])
    plain = result_of(*job, types={"day": "date"})
    streamed = result_of(*job, types={"day": "date"}, out=out)
    for result in (streamed, nbcrawl.load(out)):
        pd.testing.assert_frame_equal(result.df, plain.df, check_like=True)
        pd.testing.assert_frame_equal(result.errors, plain.errors)
        assert result.pages["url"].equals(plain.pages["url"])
    assert len(dd.read_parquet(out).compute()) == len(pd.read_parquet(out)) == 3
    assert pd.read_parquet(out)["id"].max() == BIG
    assert dd.read_parquet(out).npartitions == 3
    assert not (tmp_path / "folder" / "_work").exists()


def test_a_crawl_that_fails_leaves_the_folders_earlier_result(serve, tmp_path):
    site = serve({"/": links()})
    crawl(site.url, out=tmp_path)
    with pytest.raises(ZeroDivisionError):
        crawl(site.url, lambda page, S: 1 / 0, out=tmp_path)
    assert len(nbcrawl.load(tmp_path).df) == 1


def test_a_failed_export_leaves_the_old_file_whole(result_with, tmp_path, monkeypatch):
    old, new = result_with({"a": "old"}), result_with({"a": "x" * 40_000})
    old.to_excel(tmp_path / "f.xlsx")
    old.to_parquet(tmp_path / "p")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match="32,767 characters"):
        new.to_excel(tmp_path / "f.xlsx")
    write, calls = pyarrow.parquet.write_table, iter(range(6))

    def fill_the_disk(*args, **options):
        if next(calls, None) is None:
            raise OSError("No space left on device")
        write(*args, **options)

    monkeypatch.setattr(pyarrow.parquet, "write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        new.to_parquet(tmp_path / "p")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


RISKY = ["=1+1", "+A1", "-A1", "@SUM(1)", " =1", "{=1}", "<r>x</r>", "01234", "-3", "a\rb"]


def test_text_stays_text_in_excel(result_with, tmp_path):
    day = dt.datetime(2025, 1, 2)
    rows = [{"=head": text, "id": BIG, "n": -3, "day": day, "tags": ["a"]} for text in RISKY[:-1]]
    result_with(*rows).to_excel(tmp_path / "f.xlsx")
    book = openpyxl.load_workbook(tmp_path / "f.xlsx")
    assert book.sheetnames == ["rows", "pages", "errors"]
    assert [(c.value, c.data_type) for c in book["rows"]["A"]] == [
        (t, "s") for t in ["=head", *RISKY[:-1]]
    ]
    assert [cell.value for cell in book["rows"][2]][1:5] == [str(BIG), -3, day, '["a"]']


def test_text_stays_text_in_csv(result_with, tmp_path):
    result_with(*({"=head": text, "n": -3} for text in RISKY)).to_csv(tmp_path / "f.csv")
    with (tmp_path / "f.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows] == ["'" + t for t in ["=head", *RISKY[:5]]] + RISKY[5:]
    assert rows[1][1] == "-3"


@pytest.mark.parametrize("name", ["f.warc", "f.warc.gz"])
def test_warcio_reads_the_archive(serve, tmp_path, name):
    site = serve(
        {
            "/": redirect("/a"),
            "/a": Reply(gzip.compress("<p>é".encode()), headers={"Content-Encoding": "gzip"}),
        }
    )
    result_of(site.url).to_warc(tmp_path / name)
    with (tmp_path / name).open("rb") as file:
        records = [
            (
                r.rec_headers["WARC-Target-URI"],
                r.http_headers.get_statuscode(),
                r.content_stream().read(),
            )
            for r in ArchiveIterator(file, check_digests="raise")
            if r.rec_type == "response"
        ]
    assert records == [(site / "", "302", b""), (site / "a", "200", "<p>é".encode())]


def test_broken_links_name_each_page_and_text(serve):
    site = serve({"/": links("/gone", "/moved", "/a", "http://[x"), "/moved": redirect("/gone"),
                  "/a": '<a href="/gone#top"><img alt="Picture"></a>'})  # fmt: skip
    broken = result_of(site.url, links=True).broken_links()
    assert broken[["page_url", "text", "url"]].values.tolist() == [
        [site / "", "to /gone", site / "gone"],
        [site / "", "to /moved", site / "moved"],
        [site / "", "to http://[x", "http://[x"],
        [site / "a", "Picture", site / "gone"],
    ]
    assert broken["status"][0] == 404
    with pytest.raises(CrawlError, match="links=True"):
        result_of(site.url).broken_links()
    assert result_of(serve({"/": "<p>No links"}).url, links=True).broken_links().empty


def test_diff_finds_added_removed_and_changed_rows(result_with):
    old = result_with({"id": 1, "v": BIG}, {"id": 2, "v": None, "t": ["a"]}, {"id": 3, "v": 3})
    new = result_with({"id": 4, "v": 4}, {"id": 2, "v": None, "t": ["a"]}, {"id": 1, "v": BIG + 1})
    changes = new.diff(old, "id")
    assert changes[["change", "id"]].values.tolist() == [
        ["added", 4],
        ["removed", 3],
        ["changed", 1],
    ]
    assert changes.iloc[2][["v", "v_before", "changed_columns"]].tolist() == [BIG + 1, BIG, "v"]
    assert changes.to_parquet()
    assert new.diff(new.df, ["id"]).empty
    with pytest.raises(InputError, match="does not tell rows apart"):
        new.diff(old, "page_url")
