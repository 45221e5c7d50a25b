import base64
import io
import os
import socket
import sqlite3
import ssl
from compression import zstd
from contextlib import closing
from pathlib import Path

import pytest
import requests
import trustme

import nbcrawl
from nbcrawl import CrawlError, InputError

from ..helpers import Crawler, crawl, fetch, paths, title
from ..servers import Reply, links, redirect, text

SECRET = "hunter2secret"
TELLING = ("Authorization", "Cookie", "X-Key", "X-Session-Key")


@pytest.fixture
def identity():
    with requests.Session() as session:
        session.auth = ("me", SECRET)
        session.cookies.set("sid", SECRET)
        session.headers["X-Session-Key"] = SECRET
        yield {"session": session, "headers": {"X-Key": SECRET}}


def told(site):
    return {name for request in site.log for name in TELLING if name in request.headers}


@pytest.mark.parametrize("way", ["redirect", "robots", "sitemap"])
def test_credentials_go_only_to_hosts_that_the_user_named(serve, identity, way):
    other = serve({"*": links()})
    pointers = {
        "redirect": {"/": redirect(other / "x", Set_Cookie="site=1")},
        "robots": {"/robots.txt": redirect(other / "x")},
        "sitemap": {"/robots.txt": text(f"Sitemap: {other / 'x'}")},
    }
    site = serve({"/": links()} | pointers[way])
    crawl(site.url, **identity)
    assert told(site) == set(TELLING)
    assert other.asked("/x")
    assert not told(other)


def test_credentials_never_go_from_https_down_to_http(serve, identity, tmp_path):
    issuer, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    issuer.cert_pem.write_to_path(tmp_path / "ca.pem")
    identity["session"].verify = tmp_path / "ca.pem"
    plain = serve({"*": links()})
    secure = serve({"/": links(plain / "x")}, tls=context)
    assert len(crawl(secure.url, aliases="127.0.0.1", **identity)) == 2
    assert not told(plain)
    assert "Referer" not in plain.asked("/x")[0].headers


def test_netrc_logins_go_to_their_own_host_and_never_replace_the_users(
    serve, tmp_path, monkeypatch
):
    (tmp_path / "netrc").write_text(
        "machine 127.0.0.2 login a password b\ndefault login c password d"
    )
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    listed, other = serve({"*": links()}, address="127.0.0.2"), serve({"*": links()})
    crawl([listed.url, other.url])
    fetch(listed / "own", headers={"Authorization": "Bearer mine"})
    assert listed.asked("/")[0].headers["Authorization"] == "Basic YTpi"
    assert listed.asked("/own")[0].headers["Authorization"] == "Bearer mine"
    assert not told(other)


def test_digest_auth_works(serve):
    def guarded(request):
        challenge = {"WWW-Authenticate": 'Digest realm="r", nonce="n", qop="auth"'}
        return links() if request.headers["Authorization"] else Reply(status=401, headers=challenge)

    with requests.Session() as session:
        session.auth = requests.auth.HTTPDigestAuth("me", SECRET)
        assert fetch(serve({"/": guarded}).url, session=session).status == 200


def shop(serve, method="post"):
    form = (
        '<form action="/search"><input name=q></form>'
        f'<form method={method} action="/in"><input type=hidden name=token value=t><input name=user>'
        "<input type=password name=word><button name=go value=1>Go</button></form>"
    )

    def log_in(request):
        sent = request.body.decode() or request.path.partition("?")[2]
        if sent == f"token=t&user=me&word={SECRET}&go=1":
            return redirect("/", 303, Set_Cookie=f"sid={SECRET}; Path=/")
        return f"<p class=error>Wrong password</p>{form}"

    def home(request):
        return links(title="in" if SECRET in request.headers.get("Cookie", "") else "out")

    return serve({"/robots.txt": text("User-agent: *\nDisallow: /login"), "/login": form,
                  "/open": form, "/in": log_in, "/": home})  # fmt: skip


def test_a_login_gives_its_own_pages_and_a_failed_one_says_so(serve):
    site = shop(serve)
    assert crawl(site.url, title)["title"][0] == "out"
    crawler = Crawler(max_age=60).route("/", title)
    for _ in range(2):
        assert (
            crawler.login(site / "login", {"user": "me", "word": SECRET})
            .run(site.url)
            .df["title"][0]
            == "in"
        )
    assert len(site.asked("/in")) == 2
    assert crawl(site.url, title, max_age=60)["title"][0] == "out"
    with pytest.raises(CrawlError, match=r"failed.*Wrong password"):
        crawler.login(site / "login", {"user": "me", "word": "guess"})
    with pytest.raises(InputError, match=r"'wrod'.*'word'"):
        crawler.login(site / "login", {"user": "me", "wrod": SECRET})


def test_a_login_inside_a_crawl_does_not_leak_its_pages_to_others(serve):
    site = shop(serve)

    def log_in(page, S):
        page.submit("form", {"user": "me", "word": SECRET}, title)

    for _ in range(2):
        assert crawl(site / "open", log_in, max_age=60)["title"][0] == "in"
    assert crawl(site.url, title, max_age=60)["title"][0] == "out"


@pytest.mark.parametrize("method", ["post", "get"])
def test_no_secret_reaches_a_cache_an_export_or_a_log(serve, identity, tmp_path, caplog, method):
    site = shop(serve, method)
    site.pages["/echo"] = Reply(
        links("/gone"), headers={"X-Key": SECRET, "Set-Cookie": f"a={SECRET}"}
    )
    site.pages["/r"] = redirect(f"http://me:{SECRET}@{site.host}/")
    crawler = Crawler(links=True, follow=True, **identity).log("debug")
    crawler.login(site / "login", {"user": "me", "word": SECRET})
    crawler.route(
        "/open", lambda page, S: page.submit("form", {"user": "me", "word": SECRET}, title)
    )
    with pytest.warns(nbcrawl.CrawlWarning) as caught:
        result = crawler.run([f"http://me:{SECRET}@{site.host}/echo", site / "r", site / "open"])
    result.to_warc(tmp_path / "all.warc")
    shown = [caplog.text, caught[0].message, crawler, crawler._repr_html_(), result._repr_html_(),
             result.pages.to_csv(), result.links.to_csv(), result.df.attrs]  # fmt: skip
    written = [file.read_bytes() for folder in (tmp_path, Path(os.environ["XDG_CACHE_HOME"]))
               for file in folder.rglob("*") if file.is_file()]  # fmt: skip
    with closing(sqlite3.connect(nbcrawl.cache_info().path)) as db:
        written += [
            zstd.decompress(body) for (body,) in db.execute("SELECT body FROM pages") if body
        ]
    everything = b"".join([*written, *(str(item).encode() for item in shown)])
    assert b"/echo" in everything
    assert SECRET.encode() not in everything
    assert base64.b64encode(f"me:{SECRET}".encode()) not in everything


@pytest.fixture
def pretend(monkeypatch):
    """A resolver and a transport that connect to nothing."""
    names = {"site.test": "93.184.216.34", "www.site.test": "93.184.216.34",
             "cdn.test": "93.184.216.35", "inside.test": "10.0.0.5", "nas.test": "192.168.1.9"}  # fmt: skip
    sent = {}

    def resolve(name, *args, **options):
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (names.get(name, name), 0))]

    def connect(*args):
        raise AssertionError("nothing may connect")

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect)

    def web(redirects):
        def answer(request):
            sent[request.url] = request.headers
            response = requests.Response()
            response.status_code, response.raw = 200, io.BytesIO(b"<title>x</title>")
            if request.url in redirects:
                response.status_code, response.headers["Location"] = 302, redirects[request.url]
            return response

        return {"request_processor": answer, "retries": 0, "sitemaps": False}

    return web, sent


@pytest.mark.parametrize(
    "target",
    [
        "127.0.0.1",
        "2130706433",
        "[::1]",
        "[::ffff:10.0.0.1]",
        "169.254.7.7",
        "inside.test",
        "0.0.0.0",
    ],
)
def test_a_public_site_cannot_redirect_into_a_private_network(pretend, target):
    web, sent = pretend
    moves = {
        "http://site.test/": f"http://{target}/",
        "http://site.test/robots.txt": "http://cdn.test/",
    }
    with pytest.raises(CrawlError, match="private or loopback"):
        crawl("http://site.test/", **web(moves))
    assert set(sent) == {*moves, "http://cdn.test/"}


def test_a_private_address_is_fine_if_named_or_reached_from_inside(pretend):
    web, _ = pretend
    moves = {
        "http://site.test/": "http://inside.test/a",
        "http://nas.test/": "http://inside.test/b",
    }
    assert paths(crawl("http://site.test/", aliases="inside.test", **web(moves))) == ["/a"]
    assert paths(crawl("http://nas.test/", **web(moves))) == ["/b"]


def test_credentials_follow_to_the_www_twin(pretend):
    web, sent = pretend
    crawl(
        "http://site.test/",
        headers={"X-Key": SECRET},
        **web({"http://site.test/": "https://www.site.test/"}),
    )
    assert sent["https://www.site.test/"]["X-Key"] == SECRET


def test_wildcard_aliases(pretend):
    web, _ = pretend

    def wander(page, S):
        for host in ("www.site.test", "cdn.test", "notsite.test"):
            page.follow(f"http://{host}/")
        return {}

    frame = crawl("http://site.test/", wander, aliases="*.site.test", **web({}))
    assert frame["page_url"].tolist() == ["http://site.test/", "http://www.site.test/"]
