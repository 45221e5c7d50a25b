import html
import threading

import pytest

from ..helpers import needs
from ..servers import Reply, in_turn, links, text, wait_until
from .kernel import Kernel

SETUP = """
%load_ext nbcrawl
import nbcrawl
url = nbcrawl.demo.serve()
fast = dict(delay=0, jitter=0)
"""


@pytest.fixture(scope="module")
def kernel():
    started = Kernel()
    started.run(SETUP)
    yield started
    started.close()


def test_dollar_works_in_callbacks_and_f_strings(kernel):
    cell = """
def book(page, $):
    return {"line": f"{$('h1').text()} costs ${$('.price').text()[1:]}"}  # Only $5

print(crawl(url + "book/1", book, **fast).line[0])
"""
    assert kernel.run(cell).text == "A Light in the Attic costs $51.77\n"


def test_other_dollars_and_the_users_names_are_untouched(kernel):
    cell = """
S = _ = word = "mine"
$ = 5
shell = !echo $word
print("$", '''a
$b''', shell, S, $ + 1)
"""
    assert kernel.run(cell).text == "$ a\n$b ['mine'] mine 6\n"


def test_a_traceback_shows_the_code_as_typed(kernel):
    cell = 'def broken(page, $):\n    return $("h1").text() + 1\ncrawl(url, broken, **fast)'
    output = kernel.run(cell, may_fail=True)
    assert output.error == "TypeError"
    assert 'return $("h1").text() + 1' in output.text
    assert "nbcrawl/" not in output.text
    assert "While reading http://127.0.0.1" in output.text


def test_loading_twice_and_unloading_leave_the_users_names():
    own = Kernel()
    try:
        own.run("fetch = 'mine'\n%load_ext nbcrawl\n%load_ext nbcrawl\n%reload_ext nbcrawl")
        assert own.run("$ = 1\nprint($, fetch, crawl.__name__)").text == "1 mine crawl\n"
        own.run("%unload_ext nbcrawl")
        assert own.run("$", may_fail=True).error == "SyntaxError"
        assert own.run("print(fetch, 'crawl' in globals())").text == "mine False\n"
        assert "not found" in own.run("%crawl demo", may_fail=True).text
    finally:
        own.close()


def test_the_line_magic_takes_variables_and_leaves_selectors_alone(kernel):
    cell = r"""
pages, limit = [url, url + "?page=2"], 1
df = %crawl $pages --each article --field "title=a[href$='1']@title" --include \d$ --delay 0 --max-pages {limit+1}
print(len(df), df.title[0])
"""
    assert kernel.run(cell).text == "16 A Light in the Attic\n"


def test_the_cell_magic_takes_a_callbacks_body(kernel):
    cell = """%%crawl demo --into books
$("a.next").follow()
for card in $("article").items():
    yield {"price": card(".price").text(), "text": '''a
b'''}
"""
    kernel.run(cell)
    assert kernel.run("print(len(books), repr(books.text[0]))").text == "48 'a\\nb'\n"


def test_magics_see_local_names_and_a_cells_last_value_is_its_rows(kernel):
    cell = """
def job(url, skip):
    df = %crawl $url --follow a.next --exclude $skip --delay 0
    return len(df)
job(url, ["page=3"])
"""
    assert kernel.run(cell).text == "2"
    kernel.run("%%crawl demo/book/1 --into df\nyield {'n': 1}\npage.tables()[0]")
    assert kernel.run("len(df)").text == "5"


def test_the_fetch_magic_binds_page_and_dollar(kernel):
    assert "All books" in kernel.run("%fetch demo").shown[-1]["text/html"]
    assert kernel.run("print(page.status)").text == "200\n"
    assert "8 matches" in kernel.run('$(".price")').shown[-1]["text/html"]


@pytest.mark.parametrize(
    ("line", "message"),
    [("%crawl", "Give a URL"), ("%crawl demo --eech p", "Did you mean --each"),
     ("%crawl demo --each 'a['", "not a CSS selector"), ("%fetch $nowhere", "Cannot fill in $nowhere"),
     ("%crawl demo --each 'p", "No closing quotation"), ("%crawl --help", "--max-pages")],
)  # fmt: skip
def test_magics_have_help_and_clear_usage_errors(kernel, line, message):
    output = kernel.run(line, may_fail=True)
    assert message in output.text
    assert "Traceback" not in output.text


def test_settings_complete_and_shift_tab_has_help(kernel):
    reply = kernel.client.complete("crawl(url, max_p", reply=True)
    assert "max_pages=" in reply["content"]["matches"]
    for name in (
        "crawl",
        "fetch",
        "Crawler",
        "Crawler.route",
        "nbcrawl.Page.tables",
        "nbcrawl.Result.diff",
    ):
        help_text = kernel.client.inspect(name, reply=True)["content"]["data"]["text/plain"]
        assert "ignature:" in help_text
        assert "<no docstring>" not in help_text


def test_an_earlier_cells_pages_are_reused_but_a_loop_asks_the_server(kernel, serve):
    site = serve({"/": links()})
    call = f"crawl({site.url!r}, fields={{'t': 'title'}}, **fast)"
    kernel.run(call)
    assert "1 page reused" in kernel.run(call).shown[-2]["text/html"]
    assert len(site.paths) == 1
    kernel.run(f"for _ in range(3): {call}")
    assert len(site.paths) == 3
    kernel.run(call.replace("**fast", "max_age=0, **fast"))
    assert len(site.paths) == 4
    other = Kernel()
    try:
        other.run(SETUP)
        other.run(call)
    finally:
        other.close()
    assert len(site.paths) == 5


def test_the_dashboard_says_why_hosts_wait_and_leaves_a_static_summary(kernel, serve):
    attack = "<img src=x onerror=alert(1)>"
    page = links("/a", "/gone", title=html.escape(attack))
    slow = serve({"/robots.txt": text("User-agent: *\nCrawl-delay: 0.6"), "/": page, "/a": page})
    busy = serve({"/": in_turn(Reply(status=429, headers={"Retry-After": "2"}), "<p>")})
    output = kernel.run(f"df = crawl({[slow.url, busy.url]}, **fast)")
    live = "".join(output.widget_html)
    for expected in (
        "Crawl-delay 0.6 s",
        "Retry-After, 1 s left",
        "+0.5 s",
        "HTTP 404",
        "&lt;img",
        "pages/s",
    ):
        assert expected in live
    assert "<img" not in live
    assert "application/vnd.jupyter.widget-view+json" in output.shown[0]
    assert set(output.shown[-1]) == {"text/html", "text/plain"}
    assert "3 rows from 4 pages" in output.shown[-1]["text/html"]


def test_the_kernels_interrupt_stops_a_crawl(kernel, serve):
    site = serve({"/": links("/a"), "/a": Reply(wait=60)})

    def interrupt():
        wait_until(lambda: site.asked("/a"))
        kernel.manager.interrupt_kernel()

    threading.Thread(target=interrupt).start()
    assert kernel.run(f"crawl({site.url!r}, **fast)", may_fail=True).error == "KeyboardInterrupt"
    assert kernel.run("print(len(nbcrawl.last().df))").text == "1\n"


def test_a_result_and_a_crawler_display(kernel):
    kernel.run('shop = Crawler(**fast).route("/book/:id", lambda page, $: {"t": $("h1")})')
    assert "/book/:id" in kernel.run("shop").shown[-1]["text/html"]
    assert "A Light in the Attic" in kernel.run('shop.run(url + "book/1")').shown[-1]["text/html"]


@needs("chromium")
def test_rendering_works_in_a_kernel(kernel):
    assert (
        kernel.run('print(len(fetch(url + "live", render=True, **fast).S("article")))').text
        == "8\n"
    )
