import json
import os
import signal
import sys
import threading

import psutil
import pytest
import requests

import nbcrawl
from nbcrawl import CrawlError, CrawlWarning

from ..helpers import Crawler, crawl, entry, fetch, needs, outcomes, paths, python, result_of, title
from ..servers import Reply, in_turn, links, redirect, text, wait_until

pytestmark = needs("chromium")


def script(code, body=""):
    return f"<!doctype html><body>{body}<p id=out></p><script>{code}</script>"


def data(value, **options):
    return Reply(json.dumps(value), type="application/json", **options)


def out(page, S):
    return {"out": S("#out").text()}


def browsers(process=None):
    found = []
    for child in (process or psutil.Process()).children(recursive=True):
        try:
            if "chrom" in child.name() and child.status() != psutil.STATUS_ZOMBIE:
                found.append(child)
        except psutil.NoSuchProcess:
            pass
    return found


def have_ended(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


LOAD = "fetch('/data').then(r => r.json()).then(d => out.textContent = d.word)"
SETTLING = {
    "/fetch": script(LOAD),
    "/later": script(f"setTimeout(() => {LOAD}, 400)"),
    "/chain": script(f"fetch('/data').then(() => setTimeout(() => {LOAD}, 200))"),
    "/xhr": script(
        "x = new XMLHttpRequest; x.onload = () => out.append(JSON.parse(x.response).word); x.open('POST', '/data'); x.send('q')"
    ),
    "/module": script("import('/module.js')"),
    "/clock": script(
        "out.append('café'); setInterval(() => tick.textContent = Date.now(), 5)", "<i id=tick></i>"
    ),
    "/poll": script("out.append('café'); (function poll() { setTimeout(poll, 20) })()"),
    "/shadow": script("out.attachShadow({mode: 'open'}).innerHTML = '<b>café</b>'"),
    "/latin": Reply(
        script("out.append('café')").encode("latin-1"), type="text/html; charset=latin-1"
    ),
}


def test_pages_are_read_once_settled_from_one_request_and_then_from_the_cache(serve):
    module = Reply(LOAD, type="text/javascript")
    site = serve({**SETTLING, "/data": data({"word": "café"}, wait=0.3), "/module.js": module})
    starts = [site.url + path for path in SETTLING]
    assert crawl(starts, out, render=True)["out"].tolist() == ["café"] * len(SETTLING)
    assert all(len(site.asked(path)) == 1 for path in SETTLING)
    assert not browsers()
    page = fetch(site / "fetch", render=True, offline=True, browser="no-such-browser")
    assert [(r.url, r.json()) for r in page.responses] == [(site / "data", {"word": "café"})]


def test_changing_wait_for_or_actions_renders_again(serve):
    site = serve(
        {
            "/": script(
                "go.onclick = () => out.append('x'); setTimeout(() => out.className = 'late', 3200)",
                "<button id=go>go</button>",
            )
        }
    )

    def clicking(times):
        return lambda tab: tab.click("#go", click_count=times)

    assert [
        fetch(site.url, actions=clicking(n), max_age=60).S("#out").text() for n in (1, 2, 2)
    ] == ["x", "xx", "xx"]
    assert fetch(site.url, wait_for=".late", max_age=60).S(".late")
    assert len(site.paths) == 3


def test_statuses_redirects_files_robots_and_scope_are_as_without_a_browser(serve):
    outside = serve({"*": links()})
    site = serve({
        "/robots.txt": text("User-agent: *\nDisallow: /no"),
        "/": script("for (const p of ['gone', 'r', 'file', 'js', 'sneak', 'leave', 'spy']) document.write(`<a href=/${p}>x</a>`)"),
        "/r": redirect("/a"), "/a": links(), "/b": links(), "/file": text("words"),
        "/js": script("location.href = '/b'"), "/sneak": script("location.replace('/no')"),
        "/leave": script(f"setTimeout(() => location = '{outside.url}', 50)"),
        "/spy": script("fetch('/no-data')", f'<iframe src="{outside.url}"></iframe><img src=/i.png>'),
    })  # fmt: skip
    result = result_of(site.url, render=True)
    assert outcomes(result) == {
        "/": "ok", "/gone": "http_error", "/r": "redirect", "/a": "ok", "/file": "non_html",
        "/js": "redirect", "/b": "ok", "/sneak": "redirect", "/no": "robots_blocked",
        "/leave": "redirect", "/spy": "ok",
    }  # fmt: skip
    assert len(site.paths) == len(set(site.paths)) == 10
    assert not outside.log
    assert "/no-data (robots.txt disallows it)" in repr(result)


def test_only_the_route_that_asks_is_rendered(serve):
    site = serve({"*": script("out.append('ran')")})
    crawler = Crawler().route("/a", out, render=True).route("/b", out)
    assert crawler.start([site / "a", site / "b"]).wait().df["out"].tolist() == ["ran", ""]


def test_cookies_flow_both_ways_and_credentials_stay_with_named_hosts(serve):
    other = serve({"*": data({})})
    code = f"out.append(document.cookie); document.cookie = 'js=3'; fetch('/data'); fetch('/away'); fetch('{other / 'x'}', {{credentials: 'include'}})"
    cookies = [("Set-Cookie", "open=1"), ("Set-Cookie", "hidden=2; HttpOnly")]
    site = serve({"/": Reply(script(code, links("/next")), headers=cookies), "/next": links(),
                  "/data": data({}), "/away": redirect(other / "y")})  # fmt: skip
    with requests.Session() as session:
        session.auth = ("me", "secret")
        assert crawl(site.url, out, follow="a", render=True, session=session)["out"][0] == "open=1"
    for path in ("/data", "/next"):
        headers = site.asked(path)[0].headers
        assert set(headers["Cookie"].split("; ")) == {"open=1", "hidden=2", "js=3"}
        assert headers["Authorization"]
    assert sorted(other.paths) == ["/x", "/y"]
    assert not any(r.headers["Cookie"] or r.headers["Authorization"] for r in other.log)


def test_a_busy_data_request_pauses_the_host_and_the_page_is_rendered_again(serve):
    busy = Reply(status=429, headers={"Retry-After": "1"})
    site = serve({"/": script(LOAD), "/data": in_turn(busy, data({"word": "late"}))})
    assert crawl(site.url, out, render=True)["out"].tolist() == ["late"]
    assert site.asked("/")[1].at - site.asked("/data")[0].at > 1
    with pytest.raises(nbcrawl.InputError, match="after '#'"):
        crawl(site / "#/view", render=True)


def test_a_scripts_cookie_bounce_is_followed(serve):
    gate = script("document.cookie = 'pass=1'; location.reload()")
    site = serve({"/": lambda request: links(title="in") if request.headers["Cookie"] else gate})
    assert crawl(site.url, title, render=True)["title"].tolist() == ["in"]


def test_a_public_page_cannot_load_from_a_private_address(serve, monkeypatch):
    from nbcrawl.fetching import addresses

    inside = serve({"*": data({})}, address="127.0.0.2")
    site = serve({"/": script(f"fetch('{inside / 'x'}')")})
    monkeypatch.setattr(addresses, "is_private", lambda address: address != "127.0.0.1")
    assert "private or loopback" in repr(result_of(site.url, title, render=True))
    assert not inside.log


def test_a_page_that_never_loads_fires_its_own_event(serve):
    site = serve(
        {
            "/spin": script("while (true);"),
            "/fine": script("out.append(innerWidth + ' ' + window.mark)"),
        }
    )
    crawler, seen = Crawler(render=True, page_load_timeout=4).route("*", out), []
    crawler.on("page_load_timeout")(lambda event: seen.append(event.url))

    @crawler.on("browser_init")
    def configure(event):
        seen.append(threading.current_thread().name)
        event.browser.add_init_script("window.mark = 'set'")

    with pytest.warns(CrawlWarning):
        result = crawler.run([site / "spin", site / "fine"])
    assert seen == ["nbcrawl-browser", site / "spin"]
    assert outcomes(result)["/spin"] == "timeout"
    assert result.df["out"].tolist() == ["1440 set"]


def test_a_failing_action_costs_only_its_page(serve):
    site = serve({"*": links()})
    result = result_of(
        [site / "a", site / "b"], title, actions=lambda tab: 1 / ("a" not in tab.url)
    )
    assert outcomes(result) == {"/a": "callback_error", "/b": "ok"}
    assert "ZeroDivisionError" in result.errors["error"][0]


@pytest.mark.parametrize(
    "victim", ["--type=renderer", "--remote-debugging-pipe"], ids=["tab", "browser"]
)
def test_a_crash_costs_one_retry(serve, victim):
    site, crashes = serve({"*": links()}), [1]

    def crash_once(tab):
        if crashes and crashes.pop():
            for process in browsers():
                if victim in " ".join(process.cmdline()):
                    process.kill()
        tab.title()

    result = result_of([site / "a", site / "b"], title, actions=crash_once, concurrency=1)
    assert paths(result.df) == ["/a", "/b"]
    assert (entry(result, "/a").attempts, entry(result, "/b").attempts) == (2, 1)


def test_images_are_loaded_only_for_a_screenshot(serve):
    site = serve({"/": "<img src=/i.png>"})
    page = fetch(site.url, render=True)
    assert not site.asked("/i.png")
    assert page.screenshot._repr_png_().startswith(b"\x89PNG")
    assert site.asked("/i.png")
    with pytest.raises(CrawlError, match="render=True"):
        assert fetch(site.url).screenshot


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_browser_outlives_its_crawl(serve, how):
    site = serve({"/": script("fetch('/hang')"), "/hang": Reply(wait=60)})
    code = """
        import sys, time, nbcrawl
        try:
            nbcrawl.crawl(sys.argv[1], render=True, delay=0)
        except KeyboardInterrupt:
            print("stopped", flush=True)
            time.sleep(60)
    """
    with python(code, site.url) as child:
        wait_until(lambda: site.asked("/hang"))
        running = browsers(psutil.Process(child.pid))
        os.kill(child.pid, how)
        assert child.stdout.readline() == ("stopped\n" if how == signal.SIGINT else "")
        assert running
        wait_until(lambda: have_ended(running))
        child.kill()


def test_a_missing_browser_or_extra_gives_the_command(serve, monkeypatch):
    site = serve({"/": links()})
    with pytest.raises(CrawlError, match="playwright install chromium"):
        fetch(site.url, render=True, browser="no-such-browser")
    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    with pytest.raises(CrawlError, match=r'pip install "\.\[browser\]"'):
        nbcrawl.fetch(site.url, render=True, delay=0)
