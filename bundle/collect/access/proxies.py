"""Chooses a proxy from the environment by Go's rules, which kubectl follows. Python's rules are different."""

import contextlib
import ipaddress
import os

from urllib3.util import Url, parse_url

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def proxy_for(server: str) -> str | None:
    url = parse_url(server)
    host = (url.host or "").strip("[]")
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return None
    exceptions = (entry.strip().lower() for entry in _setting("NO_PROXY").split(","))
    if any(_covers(entry, host, url) for entry in exceptions if entry):
        return None
    return _setting(f"{url.scheme}_PROXY".upper()) or None


def _setting(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _address(host: str) -> _Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _covers(entry: str, host: str, url: Url) -> bool:
    if entry == "*":
        return True
    address = _address(host)
    with contextlib.suppress(ValueError):
        network = ipaddress.ip_network(entry, strict=False)
        return address is not None and address in network
    name, colon, port = entry.rpartition(":")
    if not colon:
        name = entry
    elif port != str(url.port or (443 if url.scheme == "https" else 80)):
        return False
    if address:
        return address == _address(name.strip("[]"))
    # `example.com` covers that host and those below it; `.example.com` and `*.example.com` only those below.
    name = name.removeprefix("*") if name.startswith("*.") else name
    return host.endswith(name) if name.startswith(".") else host == name or host.endswith(f".{name}")
