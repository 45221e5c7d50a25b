"""Keeping a public site from steering the crawler into a private network."""

import ipaddress
import socket

from .. import urls

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class PrivateAddress(Exception):
    def __init__(self, host: str) -> None:
        super().__init__(
            f"{host} is a private or loopback address that a public site pointed to. "
            "To allow it, name it in aliases="
        )


def is_private(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if ip in _NAT64:
        ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
    return not ip.is_global or ip.is_multicast


def _resolve(host: str) -> list[bool]:
    """Say of each of a host's addresses whether it is private. A proxy may know others."""
    name = urls.hostname(host).strip("[]")
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        return []
    return [is_private(str(entry[4][0])) for entry in found]


class AddressGuard:
    """A host may be private if the user named it, or if only private hosts led to it."""

    def __init__(self, named: urls.Hosts, led_by: dict[str, str]) -> None:
        self._named = named
        self._led_by = led_by
        self._public_only: dict[str, bool] = {}

    def introduce(self, host: str, by: str) -> None:
        """Record the host whose page, redirect or robots.txt first pointed to `host`."""
        if host != by and host not in self._named:
            self._led_by.setdefault(host, by)

    def check(self, host: str) -> bool:
        """Refuse a host that may not be private and is. Return whether it must stay public."""
        public_only = self._public_only.get(host)
        if public_only is None:
            public_only = not self._may_be_private(host)
            if public_only and any(_resolve(host)):
                raise PrivateAddress(host)
            self._public_only[host] = public_only
        return public_only

    def _may_be_private(self, host: str) -> bool:
        for _ in range(len(self._led_by) + 1):
            if host in self._named:
                return True
            host = self._led_by.get(host, "")
            if not host or not all(_resolve(host) or [False]):
                break
        return False
