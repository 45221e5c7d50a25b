import socket
import subprocess

import pytest

from nbcrawl.engine.memory import shared_paces

from .servers import Site, free_port, wait_until


@pytest.fixture
def serve():
    """Start sites that stop when the test ends."""
    sites = []

    def start(pages, **options):
        sites.append(Site(pages, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()
    shared_paces().clear()  # The next test may be given the same port.


@pytest.fixture
def redis_port(tmp_path):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        wait_until(is_up)
        yield port
        server.terminate()
