import pytest

import nbcrawl
from nbcrawl import CrawlWarning, InputError, Page

from ..helpers import crawl, fetch


def test_a_suggestion_is_ready_for_crawl():
    url = nbcrawl.demo.serve()
    found = fetch(url).suggest(title="A Light in the Attic", price="£51.77", link=url + "book/1")
    assert found["each"] == "article.book"
    assert found["fields"]["price"] == ".price"
    frame = crawl(url, **found, follow="a.next")
    assert frame["link"].nunique() == 48
    assert "The Hound of the Baskervilles" in set(frame["title"])  # Cut short in the link's text.
    assert found.df.equals(frame.drop(columns="page_url").head(8))


MENU = '<ul><li><a href="/">Home</a><li><a href="/a">About</a></ul>'


@pytest.mark.parametrize(
    ("frame", "record"),
    [
        ("<table><tr><th>Name<th>x<th>Value</tr>{}</table>", "<tr><td>{name}<td>-<td>{value}"),
        ("<dl>{}</dl>", "<dt>{name}</dt><dd>{value}</dd>"),
        ("<main><ul>{}</ul></main>", '<li><a href="/i">{name}</a> <em>{value}</em>'),
        ("<main>{}</main>", "<h2>{name}</h2><p>{value}</p>"),
        ("{}", '<div class="p-4 flex"><img alt="{name}"><div><span>{value}</span></div></div>'),
        (
            "<table>{}</table>",
            "<tr class=t><td><a>{name}</a><tr><td><span class=s>{value}</span><tr>",
        ),
    ],
)
def test_common_layouts_give_every_record(frame, record):
    rows = [{"name": f"Name {n}", "value": f"{n}.50"} for n in range(6)]
    page = Page.from_html(MENU + frame.format("".join(record.format(**row) for row in rows)))
    assert page.suggest(**rows[1]).rows == rows


def test_a_detail_page_gives_one_row_and_works_on_its_siblings():
    url = nbcrawl.demo.serve()
    found = fetch(url + "book/1").suggest(title="A Light in the Attic", code="00137")
    assert found["each"] is None
    assert crawl(url + "book/2", **found).iloc[0, :2].tolist() == ["Pride and Prejudice", "00274"]


def test_an_example_that_is_not_there_names_the_nearest_text():
    with pytest.raises(InputError, match="nearest text is 'Blue kettle'"):
        Page.from_html("<p>Blue kettle</p>").suggest(name="Blue kettles")


@pytest.mark.parametrize(
    ("spec", "nearest"),
    [(".prise", ".price"), ("#price", ".price"), ("h3 a@titel", "h3 a@title"), ("h2 a", "h3 a"),
     ("h3@href", "h3 a@href"), ("span.price", ".price")],
)  # fmt: skip
def test_an_empty_field_is_reported_with_the_nearest_selector(spec, nearest):
    with pytest.warns(CrawlWarning, match="'x' is empty in every row") as caught:
        crawl(nbcrawl.demo.serve(), each="article", fields={"x": spec, "y": "h3"})
    assert f"nearest selector that does is {nearest!r}" in str(caught[0].message)


def test_the_nearest_selector_is_sought_beyond_the_first_page():
    with pytest.warns(CrawlWarning, match=r"'td\.stock'"):
        crawl(nbcrawl.demo.serve(), follow="h3 a", fields={"x": "td.stok"})


def test_a_callbacks_empty_column_is_reported_too():
    with pytest.warns(CrawlWarning, match=r"'price' is empty.*'\.price'"):
        crawl(nbcrawl.demo.serve(), lambda page, S: {"price": S(".prices").text()})


def test_an_empty_result_says_why():
    with pytest.warns(CrawlWarning, match=r"No rows.*'article\.book'"):
        frame = crawl(nbcrawl.demo.serve(), each="article.books", fields={"title": "h3"})
    assert list(frame.columns) == ["title", "page_url"]


def test_a_script_rendered_page_is_pointed_out():
    with pytest.warns(CrawlWarning, match="script-rendered: try render=True"):
        crawl(nbcrawl.demo.serve() + "live", each="article.book", fields={"title": "h3"})
