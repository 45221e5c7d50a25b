import dataclasses
import email
import threading
import tracemalloc
from urllib.parse import parse_qsl

import pytest

from ..helpers import Crawler, crawl, outcomes, result_of, title
from ..servers import Reply, links, redirect


def sent(serve, form, values, kind="text/html; charset=utf-8"):
    site = serve({"/": Reply(form, type=kind), "/to": links()})
    crawl(site.url, lambda page, S: page.submit("form", values, title))
    return site.log[-1]


@pytest.mark.parametrize(
    ("controls", "values", "query"),
    [
        ("<input type=hidden name=h value=1><input name=q value=old>", {"q": "a b&é"}, "h=1&q=a+b%26%C3%A9"),
        ("<input name=a disabled><fieldset disabled><input name=b></fieldset><input name=c>", {}, "c="),
        ("<input type=checkbox name=a checked><input type=checkbox name=b value=2>", {}, "a=on"),
        ("<input type=checkbox name=a checked><input type=checkbox name=b value=2>", {"a": False, "b": True}, "b=2"),
        ("<input type=radio name=r value=1 checked><input type=radio name=r value=2>", {"r": 2}, "r=2"),
        ("<select name=s><option value=1>One<option value=2>Two</select>", {}, "s=1"),
        ("<select name=s multiple><option value=1>One<option value=2>Two</select>", {"s": ["Two", 1]}, "s=2&s=1"),
        ("<textarea name=t>a\nb</textarea>", {}, "t=a%0D%0Ab"),
        ("<button name=b value=1></button><input type=submit name=b value=2>", {}, "b=1"),
        ("<button name=a value=1></button><input type=submit name=b value=2>", {"b": 2}, "b=2"),
        ("<input type=hidden name=_charset_>", {}, "_charset_=UTF-8"),
        ("<input type=image name=i>", {}, "i.x=0&i.y=0"),
        ("<input name=a form=other></form><input name=b form=f value=1>", {}, "b=1"),
    ],
)  # fmt: skip
def test_a_form_is_sent_as_a_browser_would(serve, controls, values, query):
    assert (
        sent(serve, f'<form id=f action="/to?old=1">{controls}</form>', values).path
        == f"/to?{query}"
    )


def test_a_form_between_table_rows_keeps_its_fields_and_its_pages_encoding(serve):
    form = '<table><form method=POST action="/to"><tr><td><input name=q></td></tr></form></table>'
    request = sent(serve, form, {"q": "é"}, "text/html; charset=latin-1")
    assert (request.method, request.body) == ("POST", b"q=%E9")


def test_a_form_that_the_parser_closes_early_keeps_its_fields_and_no_others(serve):
    form = (
        "<div><form action=/to><input name=q></div><input name=token value=1></form><input name=x>"
    )
    assert sent(serve, form, {"q": "a"}).path == "/to?q=a&token=1"


def test_a_multipart_form(serve):
    request = sent(
        serve,
        '<form method=post action=/to enctype="multipart/form-data"><input name=q>',
        {"q": "é"},
    )
    message = email.message_from_bytes(
        f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + request.body
    )
    assert [part.get_payload(decode=True) for part in message.get_payload()] == ["é".encode()]


FORM = '<form method=post action="/to"><input name=q><input type=hidden name=token value={}></form>'
WAIT = Reply('<meta http-equiv=refresh content="0; url=/wait">')


def test_posts_are_distinct_pages_even_after_a_redirect_and_replay_offline(serve):
    site = serve(
        {
            "/": FORM.format(1),
            "/to": lambda r: redirect("/done", 303),
            "/done": lambda r: links(title=len(site.log)),
        }
    )

    def search(page, S):
        for word in "aba":
            page.submit("form", {"q": word}, title)

    live = crawl(site.url, search)
    assert live["title"].nunique() == 2
    assert [r.method for r in site.asked("/done")] == ["GET", "GET"]
    assert crawl(site.url, search, offline=True).equals(live)


def search_all(page, S):
    for word in "abcdef":
        page.submit("form", {"q": word}, title, carry={"q": word})


@pytest.mark.parametrize("begins_with", ["/", "/to", "a header"])
@pytest.mark.parametrize("onward", [redirect("/wait", 303), redirect("/wait", 307), WAIT])
def test_each_post_gets_its_own_answer_from_a_session(serve, begins_with, onward):
    def with_cookie(path, reply):
        cookie = {"Set-Cookie": "id=1"} if path == begins_with else {}
        return dataclasses.replace(reply, headers=reply.headers | cookie)

    def search(request):
        session.update(parse_qsl(request.body.decode()))
        return with_cookie("/to", onward)

    session = {}
    site = serve(
        {
            "/": with_cookie("/", Reply(FORM.format(1))),
            "/to": search,
            "/wait": redirect("/results", 303),
            "/results": lambda request: links(title=session["q"]),
        }
    )
    headers = {"Cookie": "id=1"} if begins_with == "a header" else {}
    live = crawl(site.url, search_all, headers=headers)
    assert list(live["title"]) == list(live["q"]) == list("abcdef")
    assert crawl(site.url, search_all, headers=headers, offline=True).equals(live)


def test_posts_to_a_site_without_sessions_go_side_by_side(serve):
    def search(request):
        if len(site.asked("/to")) > 1:
            together.wait(10)
        return links(title=request.body.decode()[2])

    site, together = serve({"/": FORM.format(1), "/to": search}), threading.Barrier(5)
    assert list(crawl(site.url, search_all, per_host=5)["title"]) == list("abcdef")


def test_a_post_is_not_retried(serve):
    site = serve({"/": FORM.format(1), "/to": Reply(status=500)})
    result = result_of(site.url, lambda page, S: page.submit("form", {"q": "x"}))
    assert outcomes(result)["/to"] == "http_error"
    assert len(site.asked("/to")) == 1


def test_a_stored_form_is_fetched_again_before_its_token_is_sent(serve):
    site = serve({"/": lambda request: FORM.format(len(site.asked("/"))), "/to": links()})
    for word in "aab":
        crawl(site.url, lambda page, S: page.submit("form", {"q": word}, title), max_age=60)  # noqa: B023
    assert [request.body for request in site.asked("/to")] == [b"q=a&token=1", b"q=b&token=2"]


def saving(folder, **settings):
    crawler = Crawler(**settings)
    crawler.on("non_html_response")(lambda event: {"path": event.page.save(folder)})
    return crawler


def test_saved_files_stay_in_the_folder_and_apart(serve, tmp_path):
    def file(request):
        name = (
            {"Content-Disposition": 'attachment; filename="../../evil.sh"'}
            if "named" in request.path
            else {}
        )
        return Reply(request.path, headers=name, type="application/pdf")

    hrefs = ["/a/r.pdf", "/b/r.pdf", "/a/R.pdf", "/a/r.pdf?v=2", "/%2e%2e%2f%2e%2e%2fup", "/named", "/CON",
             "/" + "é" * 200, "/dir/", "/a%00%5Cb.pdf"]  # fmt: skip
    site = serve({"/": links(*hrefs), "*": file})
    for _ in range(2):
        frame = saving(tmp_path / "files").run(site.url).df
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert sorted(frame["path"]) == list(map(str, files))
    assert {path.parent for path in files} == {tmp_path / "files"}
    assert len({path.read_bytes() for path in files}) == len(hrefs)
    assert frame["path"].str.endswith((".pdf", ".sh")).all()


def test_a_large_file_streams_to_disk_and_through_the_cache(serve, tmp_path):
    site = serve(
        {
            "/": links("/big.bin"),
            "/big.bin": Reply(bytes(100_000_000), type="application/octet-stream"),
        }
    )
    for offline in (False, True):
        tracemalloc.start()
        frame = saving(tmp_path / str(offline), max_bytes=10**9, offline=offline).run(site.url).df
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (tmp_path / frame["path"][0]).stat().st_size == 100_000_000
        assert peak < 60_000_000
