"""Keeps the tests and the notebooks' kernels away from the user's own cache."""

import os
import signal
import socket
import tempfile

import pytest
from hypothesis import settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None
)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and the tests of interrupts need it.
signal.signal(signal.SIGINT, signal.default_int_handler)

_home = tempfile.TemporaryDirectory(prefix="nbcrawl-tests-")
for _name in ("XDG_CACHE_HOME", "XDG_DATA_HOME", "IPYTHONDIR"):
    os.environ[_name] = _home.name


def pytest_unconfigure():
    _home.cleanup()


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):  # A notebook. Each output's plain text is compared.
        collector.skip_compare += ("text/html", "application/vnd.jupyter.widget-view+json")


def pytest_collection_modifyitems(items):
    from tests.helpers import needs

    for item in items:
        if "javascript" in item.path.name and item.path.suffix == ".ipynb":
            item.add_marker(needs("chromium"))


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fail a test that looks up any host but this machine, before the look-up is made."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **options):
        assert host in (None, "localhost", "::1") or str(host).startswith("127."), host
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
