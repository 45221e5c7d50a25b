import codecs
import html
import re

import pytest

from nbcrawl import InputError, Page

from ..helpers import crawl, fetch
from ..servers import Reply


@pytest.mark.parametrize(
    ("body", "kind", "expected"),
    [
        ("<meta charset=utf-8><p>café".encode(), "text/html", "café"),
        ("<p>café".encode(), "text/html", "café"),
        (codecs.BOM_UTF8 + "<p>café".encode(), "text/html; charset=latin-1", "café"),
        ("<p>café".encode("utf-16"), None, "café"),
        ("<p>①日本".encode("cp932"), "text/html; charset=Shift_JIS", "①日本"),
        ("<p>“quoted”".encode("cp1252"), "text/html; charset=ISO-8859-1", "“quoted”"),
        ("<meta charset=koi8-r><p>привет".encode("koi8-r"), "text/html", "привет"),
        (b"<P>no type", None, "no type"),
        (
            b'<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><script src="x"'
            b"/></head><body><p>after<br/>it</p></body></html>",
            "application/xhtml+xml",
            "after\nit",
        ),
    ],
)
def test_text_is_what_a_browser_shows(serve, body, kind, expected):
    site = serve({"/": Reply(body, type=kind)})
    assert crawl(site.url, fields={"p": "p"})["p"].tolist() == [expected]


def test_links_are_the_urls_a_browser_requests():
    hrefs = [" /b ", "/\nb", "/b#x", "\\docs\\a", "HTTPS://EXAMPLE.ORG:443/a", "/café", "?q=1", "",
             "mailto:a@example.org", "http://[url=x", "//me:pw@example.org/u", "c//d"]  # fmt: skip
    page = Page.from_html("".join(f'<a href="{h}">' for h in hrefs), "https://example.org/x/y?z")
    assert [link.removeprefix("https://example.org") for link in page.links] == [
        "/b", "/docs/a", "/a", "/caf%C3%A9", "/x/y?q=1", "/x/y?z", "/u", "/x/c//d",
    ]  # fmt: skip


def test_pages_of_one_folder_resolve_their_own_queries():
    source = '<a href="?p=2"></a><a href=""></a><a href="https:?s"></a><a href=" "></a>'
    for name in "ab":
        url = f"https://example.org/{name}"
        assert Page.from_html(source, url).links == [f"{url}?p=2", url, f"{url}?s"]


def test_a_query_is_sent_in_the_encoding_of_its_page():
    page = Page.from_html('<meta charset=latin-1><a href="/ü?q=ü">'.encode("latin-1"))
    assert page.links == ["https://example.org/%C3%BC?q=%FC"]


def test_fields_take_every_form(serve):
    site = serve({"/": '<li data-n=1><a href="x#y">A</a><i>p</i><i>q</i><li data-n=2>B'})
    fields = {
        "name": "a",
        "link": "a@href",
        "tags": ["i"],
        "n": "@data-n",
        "size": lambda S: len(S("i")),
    }
    frame = crawl(site.url, each="li", fields=fields)
    assert frame.iloc[0].tolist() == ["A", site / "x#y", ["p", "q"], "1", 2, site / ""]
    assert frame.iloc[1].isna().tolist() == [True, True, False, False, False, False]


def table(markup):
    frame = Page.from_html(f"<table>{markup}</table>").tables()[0]
    return [list(frame.columns), *frame.astype(object).where(frame.notna(), None).values.tolist()]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<tr><th>a<th>b<th>c<tr><td>53,2<td>01234<td>NA", [["a", "b", "c"], ["53,2", "01234", "NA"]]),
        ("<tr><td>1<td>2<tr><td>3", [["0", "1"], ["1", "2"], ["3", None]]),
        ("<tr><th>a<th>b<tr><td rowspan=2>1<td>2<tr><td>3", [["a", "b"], ["1", "2"], ["1", "3"]]),
        ("<tr><th>a<th>b<tr><td>1<td rowspan=0>2<tr><td>3", [["a", "b"], ["1", "2"], ["3", "2"]]),
        ('<tr><th>a<th>b<tr><td colspan="100%">none', [["a", "b"], ["none", "none"]]),
        ("<tr><th colspan=2>Title<tr><th>a<th>b<tr><td>1<td>2", [["a", "b"], ["1", "2"]]),
        ("<tr><td colspan=2>Title<tr><th>a<th>b<tr><td>1<td>2", [["a", "b"], ["1", "2"]]),
        (
            "<tr><th rowspan=2>k<th colspan=2>2024<tr><th>x<th>y<tr><td>1<td>2<td>3",
            [["k", "2024 x", "2024 y"], ["1", "2", "3"]],
        ),
        ("<tr><th>a<th>a<th><tr><td>1<td><td>3", [["a", "a 2", "2"], ["1", "", "3"]]),
        ("<tr><td><th>x<tr><th>r<td>1", [["0", "x"], ["r", "1"]]),
        ("<tr><th>k<td>v<tr><th>l<td>w", [["0", "1"], ["k", "v"], ["l", "w"]]),
        ("<tfoot><tr><td>sum</tfoot><thead><tr><td>h<tbody><tr><td>1", [["h"], ["1"], ["sum"]]),
        ('<tr><th>a<tr><td><span style="display: none">09</span>9', [["a"], ["9"]]),
        ("<tr><th>a<th>b<tr><td>1<td><table><tr><td>x<td>y</table>", [["a", "b"], ["1", "x\ny"]]),
        ("<tr><th>a<th>b<tr><th colspan=2>Group<tr><td>1<td>2", [["a", "b"], ["Group"] * 2, ["1", "2"]]),
        ("<thead><tr><th>a<th>b<tbody><tr><th>sum<th>3<tr><td>1<td>2", [["a", "b"], ["sum", "3"], ["1", "2"]]),
        ("<tr><th>a<th>b<tr><th>1<th>2<tr><th>3<th>4", [["a", "b"], ["1", "2"], ["3", "4"]]),
        ("<tr><th>a<th>b<td><tr><td>1<td>2<td>3", [["a", "b", "2"], ["1", "2", "3"]]),
        ("", [[]]),
    ],
)  # fmt: skip
def test_tables_keep_text_as_shown_in_the_right_column(markup, expected):
    assert table(markup) == expected


def test_hidden_rows_are_counted_and_can_be_kept():
    page = Page.from_html("<div><table><tr><td>1<tr hidden><td>2</table></div>")
    assert (len(page.tables("div")[0]), page.tables()[0].attrs) == (1, {"hidden_rows": 1})
    assert len(page.tables(hidden=True)[0]) == 2


def test_a_table_that_spans_without_bound_is_refused():
    with pytest.raises(InputError, match="spans more than"):
        table("<tr>" + "<td colspan=1000 rowspan=0>x" * 50 + "<tr><td>y" * 5000)


def test_structured_data_gets_past_a_broken_block():
    data = Page.from_html(
        '<script type="application/ld+json">{"broken": </script>'
        '<script type="application/ld+json">//<![CDATA[\n[{"name": "a\nb"}];//]]></script>'
        '<meta property="og:title" content="T">'
        '<div itemscope itemtype="https://schema.org/Book"><a itemprop=url href="/b">b</a></div>'
    ).structured()
    assert data["json_ld"] == [{"name": "a\nb"}]
    assert data["opengraph"] == {"og:title": "T"}
    assert data["microdata"][0]["properties"] == {"url": ["https://example.org/b"]}


def test_markdown_has_absolute_links_and_leaves_the_page_alone():
    page = Page.from_html('<title>t</title><h1>Tea</h1><script>x</script><a href="/m">more</a>')
    assert page.markdown().split() == ["#", "Tea", "[more](https://example.org/m)"]
    assert page.S("a").attr("href") == "/m"


def test_a_page_that_is_not_json_says_what_it_is(serve):
    with pytest.raises(InputError, match=r"is not JSON.*<p>Sorry"):
        fetch(serve({"/": "<p>Sorry"}).url).json()


def test_an_xml_response_can_be_selected_from(serve):
    feed = "<rss><item><link>/1?a&b=&eacute;</link><title><![CDATA[A & B]]></title></item></rss>"
    site = serve({"/": Reply(feed, type="application/rss+xml")})
    assert fetch(site.url).S("item link").text() == "/1?a&b=é"
    assert crawl(site.url, each="item", fields={"t": "title"})["t"].tolist() == ["A & B"]


ATTACK = "<img src=x onerror=alert(1)>"


def test_scraped_text_is_escaped_wherever_it_is_shown():
    text = html.escape(ATTACK)
    page = Page.from_html(f'<title>{text}</title><h1 id="{text}">{text}</h1><h1>b</h1>')
    for shown in (page, page.S("h1"), page.suggest(name=ATTACK), page.preview("h1")):
        assert "<img" not in shown._repr_html_()
        assert "img src=x" in shown._repr_html_()


def test_a_preview_highlights_matches_and_can_load_nothing():
    page = Page.from_html(
        '<script>run()</script><link rel=stylesheet href=/s><meta http-equiv=refresh content="0;/x">'
        '<img src="/i"><p onclick="run()">hit</p><input type=hidden value=token>'
    )
    frame = Page.from_html(page.preview("p")._repr_html_()).S("iframe")
    source = frame.attr("srcdoc")
    assert frame.attr("sandbox") == ""
    assert "default-src 'none'" in source
    assert '<p data-nbcrawl-match="">hit' in source
    assert not re.search(r"run\(\)|/s\b(?!tyle)|/i\b|refresh|token", source)
