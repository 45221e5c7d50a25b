import subprocess
import sys

import pandas as pd
import pexpect
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nbcrawl
from nbcrawl.command import main
from nbcrawl.starts.lists import parse_list

from .servers import links

FAST = ["--delay", "0", "--jitter", "0"]


def test_the_demo_goes_to_parquet_and_a_pipe_gets_no_bar(tmp_path):
    command = [sys.executable, "-m", "nbcrawl", "demo", "-o", tmp_path / "books.parquet"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    books = pd.read_parquet(tmp_path / "books.parquet")
    assert (len(books), books["price"][0]) == (48, 51.77)
    assert done.stderr.startswith("48 rows from 6 pages")
    assert not done.stdout


@pytest.mark.filterwarnings("ignore:.*forkpty")
def test_a_terminal_gets_a_bar(tmp_path):
    child = pexpect.spawn(sys.executable, ["-m", "nbcrawl", "demo", "-o", str(tmp_path / "b.csv")])
    assert "100%|" in child.read().decode()


def test_flags_become_selectors_and_settings(serve, capsys):
    site = serve({"/": '<p>1,5<a href="/a">x</a></p>', "/a": "<p>2</p>"})
    flags = ["--each", "p", "--field", "n=", "--field", "all[]=a[href='/a']@href", "--follow", "a",
             "--type", "n=float", "--locale", "de", "--no-robots", "--header", "X-A: b"]  # fmt: skip
    assert main([*flags, site.url, *FAST]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "n,all,page_url", f'1.5,"[""{site / "a"}""]",{site / ""}', f"2.0,[],{site / 'a'}",
    ]  # fmt: skip
    assert [request.headers["X-A"] for request in site.log] == ["b", "b"]


@pytest.mark.parametrize("name", ["f.csv", "f.xlsx", "f.warc.gz", "folder"])
def test_the_outputs_name_chooses_its_format(tmp_path, name):
    assert main(["demo", "-o", str(tmp_path / name)]) == 0
    read = {"f.csv": pd.read_csv, "f.xlsx": pd.read_excel, "folder": pd.read_parquet}.get(name)
    assert (
        len(read(tmp_path / name)) == 48
        if read
        else (tmp_path / name).read_bytes()[:2] == b"\x1f\x8b"
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--dely", "1"], "--delay"), (["-o", "f.docx"], "f.docx"), (["--field", "h1"], "NAME=CSS"),
     (["--max-pages", "x"], "--max-pages"), (["missing.csv"], "Cannot read missing.csv")],
)  # fmt: skip
def test_bad_input_exits_with_two_before_any_request(serve, capsys, flags, message):
    site = serve({"/": links()})
    assert main([site.url, *flags]) == 2
    assert message in capsys.readouterr().err
    assert not site.log


def test_the_cache_can_be_seen_and_cleared(capsys):
    main(["demo"])
    main(["--cache-info"])
    assert "7 pages of 1 host" in capsys.readouterr().out
    main(["--clear-cache", "127.0.0.1"])
    assert nbcrawl.cache_info().pages == 0


def test_a_csv_files_other_columns_are_carried(serve, tmp_path, capsys):
    site = serve({"*": links()})
    (tmp_path / "list.csv").write_bytes(f"Name;URL\r\nZoë;{site / 'a'}\r\n".encode("cp1252"))
    assert main([str(tmp_path / "list.csv"), "--field", "t=title", *FAST]) == 0
    assert capsys.readouterr().out.splitlines() == ["Name,t,page_url", f"Zoë,A page,{site / 'a'}"]


A, B = "https://example.org/a,b;c", "example.org/é"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.txt", f"{A}\n{B}"),
        ("l.txt", f"\ufeff# sites, mine\r\n\r\n  {A}  # first\r\n{B}\r\n\x1a"),
        ("l.txt", f"{A}\r{B}".encode("utf-16")),
        ("l.txt", f"My sites\n{A}\n{B}"),
        ("l.csv", f"url\n{A}\n{B}"),
        ("l.csv", f'"{A}"\n"{B}"'),
        ("l.csv", f'Sites,,\n,,\nid, Link ,\n1,"{A}",\n,,\n2,{B},'),
        ("l.csv", f'sep=;\nid;where\n1;"{A}"\n2;{B}'),
        ("l.csv", f'name,url\n#1 Pizza,"{A}"\nWebsite,{B}'),
        ("l.csv", f'1,"{A}"\n2,{B}'),
        (
            "l.csv",
            f'#,url,logo\n1,"{A}",https://example.org/1.png\n2,{B},https://example.org/2.png',
        ),
        ("l.txt", f"name\turl\nx\t{A}\ny\t{B}".encode("utf-16")),
    ],
)
def test_url_lists_as_people_save_them(name, content):
    data = content if isinstance(content, bytes) else content.encode()
    assert [row["url"] for row in parse_list(data, name)] == [A, B]


@pytest.mark.parametrize(
    ("content", "message"),
    [("https://example.org/\nnot a url", "line 2: 'not a url'"), ("a,b\n1,2", "no URLs"),
     ("from,to\nhttps://example.org/,https://example.org/", "both 'from' and 'to'"),
     ('url,n\nhttps://example.org/,"a\nhttps://example.org/2,b', "never closed"),
     ("url\nhttps://example.org/ https://example.org/2", "more than a URL"),
     ("PK\x03\x04", "Save it as CSV")],
)  # fmt: skip
def test_a_list_that_cannot_be_read_says_why(content, message):
    with pytest.raises(nbcrawl.InputError, match=message):
        parse_list(content.encode(), "l.csv")


@given(
    st.lists(
        st.tuples(
            st.from_regex(r"[a-z,;=?|]{0,8}", fullmatch=True), st.text('ab ,;"\t\n|', max_size=6)
        ),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t"),
)
def test_any_table_that_pandas_writes_gives_its_urls(rows, delimiter):
    frame = pd.DataFrame(
        [(f"n{note}", f"https://example.org/{path}") for path, note in rows],
        columns=["note", "url"],
    )
    found = parse_list(frame.to_csv(index=False, sep=delimiter).encode(), "l.csv")
    assert [row["url"] for row in found] == frame["url"].tolist()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "a.example,Shop\nb.example,Website\n127.0.0.1:80,Shop",
            ["a.example", "b.example", "127.0.0.1:80"],
        ),
        (
            "http://a.example/;id=1\nhttp://a.example/;id=2",
            ["http://a.example/;id=1", "http://a.example/;id=2"],
        ),
        ("name,page\nA,\nB,#N/A\nC,http://a.example/", ["", "", "http://a.example/"]),
    ],
)
def test_no_line_of_a_list_is_lost_or_cut(content, expected):
    assert [row["url"] for row in parse_list(content.encode(), "l.csv")] == expected


def test_importing_the_package_leaves_the_heavy_libraries_alone():
    code = "import sys; from nbcrawl import crawl; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "nbcrawl.api" in loaded
    assert not {"pandas", "pyarrow", "ipywidgets", "IPython", "playwright"} & set(loaded)
