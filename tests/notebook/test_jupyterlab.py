"""The dashboard in real JupyterLab. Set SCREENSHOTS to a folder to keep pictures of it."""

import os
import re
import subprocess
import sys
import urllib.request
import uuid

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from nbcrawl.fetching.browser.renderer import find_browser

from ..helpers import needs
from ..servers import Reply, free_port, links, wait_until

pytestmark = needs("chromium")
expect.set_options(timeout=60_000)
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("lab"), free_port()
    url = f"http://127.0.0.1:{port}"
    command = [
        sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1",
        f"--port={port}", "--IdentityProvider.token=test", "--expose-app-in-browser",
        "--LabApp.news_url=", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    own = {name: str(folder / ".jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}

    def is_up():
        try:
            return urllib.request.urlopen(f"{url}/api").status == 200
        except OSError:
            return False

    with subprocess.Popen(
        command, cwd=folder, env=os.environ | own, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_until(is_up, 60)
            with sync_playwright() as playwright:
                yield (
                    folder,
                    url,
                    playwright.chromium.launch(
                        executable_path=find_browser(None), args=[LOOPBACK_ONLY]
                    ),
                )
        finally:
            server.terminate()


@pytest.fixture
def notebook(lab):
    """Open a notebook of some cells, and run them all."""
    folder, url, browser = lab
    tab = browser.new_page(viewport={"width": 1300, "height": 1500})

    def run(*cells):
        name = uuid.uuid4().hex[:6]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        sources = ["%load_ext nbcrawl\nimport nbcrawl", *cells]
        document = nbformat.v4.new_notebook(
            cells=list(map(nbformat.v4.new_code_cell, sources)), metadata=kernel
        )
        nbformat.write(document, folder / f"{name}.ipynb")
        tab.goto(f"{url}/doc/workspaces/{name}/tree/{name}.ipynb?token=test")
        expect(tab.get_by_text("| Idle")).to_be_visible()
        command(tab, "notebook:run-all-cells")
        return tab

    yield run
    tab.close()


def command(tab, name, **arguments):
    tab.evaluate(
        "([name, args]) => { window.jupyterapp.commands.execute(name, args) }", [name, arguments]
    )


def keep(target, name):
    if folder := os.getenv("SCREENSHOTS"):
        target.screenshot(path=f"{folder}/{name}.png")


def endless(serve):
    return serve(
        {"*": lambda request: Reply(links(f"/{int(request.path[1:] or 0) + 1}"), wait=0.02)}
    )


def test_the_widget_moves_during_a_blocking_crawl_and_the_interrupt_stops_it(notebook, serve):
    site = endless(serve)
    tab = notebook(f"df = crawl({site.url!r}, delay=0.1, jitter=0)")
    title = tab.locator(".nbc .title")
    for pages in (r"\d", r"1\d"):
        expect(title).to_have_text(re.compile(rf"Crawling\s+{pages} of"))
    command(tab, "notebook:interrupt-kernel")
    expect(title).to_contain_text("Stopped")
    expect(tab.locator(".jp-OutputArea").last).to_contain_text("KeyboardInterrupt")
    keep(tab, "interrupted")


def test_the_buttons_work_in_a_background_crawl(notebook, serve):
    site = endless(serve)
    tab = notebook(f"job = Crawler(delay=0.05, jitter=0).start({site.url!r})", "6 * 7")
    title = tab.locator(".nbc .title")
    expect(tab.get_by_text("42", exact=True).last).to_be_visible()
    tab.get_by_role("button", name="Pause").click()
    expect(title).to_contain_text("Paused")
    keep(tab, "paused")
    tab.wait_for_timeout(300)
    requests = len(site.log)
    tab.wait_for_timeout(700)
    assert len(site.log) == requests
    tab.get_by_role("button", name="Resume").click()
    wait_until(lambda: len(site.log) > requests)
    tab.get_by_role("button", name="Stop").click()
    expect(title).to_contain_text("Stopped")


def test_the_dashboard_stays_small_with_many_hosts_in_both_themes(notebook):
    tab = notebook(
        "shops = [nbcrawl.demo.serve(n) + ('busy' if n < 2 else '') for n in range(30)] + [nbcrawl.demo.serve() + 'gone']",
        'books = crawl(shops, each="article.book", follow="a.next", delay=1.5,\n'
        '              fields={"title": "h3 a@title", "author": ".author", "price": ".price"})',
    )
    card = tab.locator(".nbc")
    expect(card).to_contain_text("Retry-After")
    expect(card).to_contain_text("8 of 30 hosts")
    keep(tab.locator(".jp-OutputArea-output").last, "dashboard")
    command(tab, "apputils:change-theme", theme="JupyterLab Dark")
    expect(tab.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    expect(tab.locator("#jupyterlab-splash")).to_have_count(0)
    keep(tab, "dark")
    assert card.bounding_box()["height"] < 700
    assert card.evaluate("card => getComputedStyle(card).color").startswith("rgba(255, 255, 255")
    command(tab, "apputils:change-theme", theme="JupyterLab Light")
    expect(card).to_contain_text("Crawled")


def test_a_preview_shows_its_matches_and_loads_nothing(notebook, serve):
    spy = (
        '<img src=/i><style>@import "/s"; p{background:url(/b)}</style><script>fetch("/f")</script>'
    )
    site = serve({"/": f"{spy}<p>From $5 to $9</p>"})
    tab = notebook(
        "%fetch demo", '$(".price")', 'page.suggest(title="A Light in the Attic", price="£51.77")',
        'page.preview(".price", 330)', f"other = fetch({site.url!r})\ndisplay(other.S('p'))\nother.preview('p', 60)",
    )  # fmt: skip
    expect(tab.frame_locator("iframe").first.locator("[data-nbcrawl-match]")).to_have_count(8)
    keep(tab, "looking")
    expect(tab.locator(".nbc td", has_text="From $5 to $9")).to_have_count(1)
    expect(tab.locator("iframe")).to_have_count(2)
    tab.locator("iframe").last.scroll_into_view_if_needed()
    expect(tab.frame_locator("iframe").last.locator("[data-nbcrawl-match]")).to_have_count(1)
    assert site.paths == ["/"]
