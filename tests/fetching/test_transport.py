import gzip
import select
import socket
import ssl
import struct
import time
import zlib
from compression import zstd

import brotli
import pytest
import requests
import trustme
from hypothesis import given
from hypothesis import strategies as st

from nbcrawl import CrawlError
from nbcrawl.fetching import bodies

from ..helpers import crawl, entry, fetch, outcomes, python, result_of, title
from ..servers import Reply, links

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
PAGE = b"<title>whole</title>" + bytes(range(32, 127)) * 300
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstd.compress,
}


def raw(data):
    return lambda request: request.connection.sendall(data)


def drip(start):
    def answer(request):
        request.connection.sendall(start)
        for _ in range(200):
            request.connection.sendall(b"x")
            time.sleep(0.05)

    return answer


def reset(request):
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    socket.close(request.connection.detach())


def encoded(body, coding):
    return Reply(body, headers={"Content-Encoding": coding})


def halved(data):
    return data[: len(data) // 2]


@pytest.fixture(params=["our adapter", "the user's session"])
def session(request):
    if request.param == "our adapter":
        yield None
    else:
        with requests.Session() as own:
            yield own


BAD = {
    "silent": (Reply(wait=30), "timeout"),
    "dripping headers": (drip(HEAD + b"X: "), "timeout"),
    "dripping body": (drip(HEAD + b"\r\n"), "timeout"),
    "reset": (reset, "network_error"),
    "not http": (raw(b"hello\r\n\r\n"), "network_error"),
    "cut headers": (raw(HEAD), "network_error"),
    "endless headers": (raw(HEAD + b"X: y\r\n" * 100_000), "network_error"),
    "cut body": (raw(HEAD + b"Content-Length: 99\r\n\r\nhalf"), "network_error"),
    "cut chunks": (raw(HEAD + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"), "network_error"),
    "huge": (Reply("x" * 2_000_000), "too_large"),
    "huge, undeclared": (raw(HEAD + b"\r\n" + b"x" * 2_000_000), "too_large"),
    **{
        f"cut {c}": (encoded(halved(pack(PAGE)), c), "network_error") for c, pack in PACKERS.items()
    },
    **{
        f"{c} bomb": (encoded(pack(b"x" * 5_000_000), c), "too_large")
        for c, pack in PACKERS.items()
    },
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_server_ends_one_url_with_a_named_outcome(serve, session, kind):
    reply, outcome = BAD[kind]
    site = serve({"/bad": reply, "/good": links(title="good")})
    settings = {"timeout": 0.5, "retries": 0, "max_bytes": 10**6, "per_host": 1, "session": session}
    result = result_of([site / "bad", site / "good"], title, **settings)
    assert outcomes(result) == {"/bad": outcome, "/good": "ok"}
    assert entry(result, "/bad").error
    assert result.df["title"].tolist() == ["good"]


GOOD = {
    **{coding: encoded(pack(PAGE), coding) for coding, pack in PACKERS.items()},
    "raw deflate": encoded(zlib.compress(PAGE)[2:-4], "deflate"),
    "two members and a stray line": encoded(
        gzip.compress(PAGE[:9]) + gzip.compress(PAGE[9:]) + b"\n", "gzip"
    ),
    "a charset for a coding": encoded(PAGE, "UTF-8"),
    "until the close": raw(b"HTTP/1.0 200 OK\nContent-Type:\n text/html\nodd line\n\n" + PAGE),
    "chunked": raw(
        HEAD + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(PAGE), PAGE)
    ),
    "many headers": Reply(PAGE, headers=[(f"X-{n}", "y") for n in range(300)]),
}


@pytest.mark.parametrize("kind", GOOD)
def test_every_framing_gives_the_whole_body(serve, session, kind):
    assert fetch(serve({"/": GOOD[kind]}).url, session=session, retries=0).content == PAGE


@given(st.sampled_from(list(PACKERS)), st.binary(max_size=500), st.integers(2, 40))
def test_decoding_does_not_depend_on_where_chunks_end(coding, body, size):
    packed = PACKERS[coding](body)
    chunks = [packed[n : n + size] for n in range(0, len(packed), size)]
    assert b"".join(bodies.decoded(chunks, coding)) == body


def test_early_hints_do_not_shift_bodies_onto_the_next_url(serve, session):
    def hinted(request):
        request.connection.sendall(b"HTTP/1.1 103 Early Hints\r\nLink: </s.css>\r\n\r\n")
        return links(title=request.path)

    site = serve({"*": hinted})
    if session:  # Its pool then has a connection that nbcrawl did not make.
        session.get(site / "robots.txt")
    frame = crawl([site / "a", site / "b%zz%20"], title, per_host=1, session=session)
    assert frame["title"].tolist() == ["/a", "/b%zz%20"]
    assert len(site.connections) == 1


def test_a_stalled_tls_handshake_times_out(session):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(CrawlError, match=r"within 0.3 s"),
    ):
        fetch(
            f"https://127.0.0.1:{listener.getsockname()[1]}/",
            timeout=0.3,
            retries=0,
            session=session,
        )


@pytest.fixture
def authority(tmp_path):
    issuer, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    issuer.cert_pem.write_to_path(tmp_path / "ca.pem")
    return context, str(tmp_path / "ca.pem")


def test_tls_is_verified(serve, session, authority, monkeypatch):
    context, bundle = authority
    site, misnamed = (
        serve({"/": links()}, tls=context, address=a) for a in ("127.0.0.1", "127.0.0.2")
    )
    with pytest.raises(CrawlError, match="certificate not trusted"):
        fetch(site.url, session=session)
    if session:
        session.verify = bundle
    else:
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", bundle)
    assert fetch(site.url, session=session).status == 200
    with pytest.raises(CrawlError, match="mismatch"):
        fetch(misnamed.url, session=session)


def tunnel(request):
    host, port = request.path.split(":")
    with socket.create_connection((host, int(port))) as server:
        request.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        other = {server: request.connection, request.connection: server}
        while (ready := select.select(list(other), [], [], 5)[0]) and (
            data := ready[0].recv(65536)
        ):
            other[ready[0]].sendall(data)


def test_a_proxy_is_used_and_the_sessions_beats_the_environments(
    serve, session, authority, monkeypatch
):
    plain, secure = serve({}), serve({"/": links(title="tunnelled")}, tls=authority[0])
    proxy = serve({secure.host: tunnel, "*": links(title="proxied")})
    address = f"http://me:secret@{proxy.host}"
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", authority[1])
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for scheme in ("http", "https"):
        monkeypatch.setenv(f"{scheme}_proxy", plain.url if session else address)
    if session:
        session.proxies = {"http": address, "https": address}
    frame = crawl([plain.url, secure.url], title, session=session)
    assert frame["title"].tolist() == ["proxied", "tunnelled"]
    assert not plain.log
    assert all(request.headers["Proxy-Authorization"] for request in proxy.log)
    assert "Proxy-Authorization" not in secure.log[-1].headers


def test_the_sessions_adapters_are_used_and_it_still_works_afterwards(serve):
    class Counting(requests.adapters.HTTPAdapter):
        def send(self, request, **options):
            sent.append(request.url)
            return super().send(request, **options)

    site, sent = serve({"/": Reply(links(), headers={"Set-Cookie": "new=1"})}), []
    with requests.Session() as session:
        session.mount("http://", Counting())
        fetch(site.url, session=session)
        assert sent == [site / "robots.txt", site / ""]
        assert not session.cookies
        assert session.get(site.url).cookies["new"] == "1"
    assert len(site.connections) == 1


def test_limits_hold_under_a_cap_on_memory_and_descriptors(serve):
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join([*(packer.compress(b"x" * 10**7) for _ in range(150)), packer.flush()])
    site = serve(
        {"/bomb": encoded(bomb, "gzip"), "/deep": "<div><b>" * 100_000 + "<title>deep</title>"}
    )
    many = [serve({"/": links()}) for _ in range(40)]
    script = """
        import resource, sys, nbcrawl, pandas
        from nbcrawl.fetching import adapter
        adapter.MAX_IDLE = 8
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        nbcrawl.crawl(sys.argv[1:], fields={"text": "body"}, delay=0, jitter=0, concurrency=4, retries=0)
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        outcomes = nbcrawl.last().stats["outcomes"]
        print(outcomes["ok"], outcomes["too_large"], grown >> (20 if sys.platform == "darwin" else 10))
    """
    child = python(script, site / "bomb", site / "deep", *(other.url for other in many))
    read, refused, megabytes = map(int, child.communicate(timeout=60)[0].split())
    assert (read, refused) == (41, 1)
    assert megabytes < 400
