"""Replaces addresses, host names and domains with pseudonyms that keep the relations between them."""

import hmac
import os
import re
import threading
from collections.abc import Iterable

from bundle.redact.addresses import AddressScrambler
from bundle.redact.domains import split_private_domain
from bundle.redact.patterns import LazyPattern

# A name starts a word, or follows an escape (`\n`, `\u003e`, `%2F`), which must stay whole.
_START = rb"(?:(?<![A-Za-z0-9\\%])|(?<=\\[nrt])|(?<=\\u00[0-9a-f]{2})|(?<=%[23][0-9A-F]))"
_IPV4 = rb"(?<!\d\.)(?P<ipv4>\d{1,3}(?:\.\d{1,3}){3})(?![A-Za-z\d]|\.\d{1,3}\b)"
_IPV6 = rb"(?P<ipv6>(?=[23fF]\w{3}:)H(?::H){7}|H(?::H){0,6}::(?:H(?::H){0,6})?)(?!\w|:H|\.\d)".replace(
    b"H", b"[0-9a-fA-F]{1,4}"
)
_DASHED = rb"(?<=ip-)(?P<dashed>\d{1,3}(?:-\d{1,3}){3})(?!\d)"
_DOMAIN = rb"(?<![A-Za-z0-9][.-])(?P<domain>[A-Za-z0-9-]{1,63}+(?:\.[A-Za-z0-9-]{1,63}+){1,12}+)"
_ADDRESSES = LazyPattern(rb"(?=[0-9a-fA-F]{1,4}+[.:-])" + _START + rb"(?:%s|%s|%s)" % (_IPV4, _IPV6, _DASHED))
_DOMAINS = LazyPattern(_START + _DOMAIN)
_VERSION_BEFORE = LazyPattern(rb"""(?i)(?:version|\bver|release|firmware|\btag)[\\"':= ]{1,6}$|/[\w.-]+:$|[a-z]-$""")
_VERSION_AFTER = LazyPattern(rb"-\d+\.[a-z]|-(?:microsoft|generic|rc|alpha|beta)|[+~]\w")
_HOST_BEFORE = LazyPattern(rb"""(?i)(?:://|lookup |(?:host|hostname|server)[\\"']*[:=][\\"' ]{0,4})$""")
_IMAGE_BEFORE = LazyPattern(rb"""(?i)(?:image(?:id)?|repository|reference)[\\"':= ]{1,8}$""")
_GROUP_BEFORE = LazyPattern(rb"""(?i)(?:group|apiVersion|driver|provisioner|attacher)s?[\\"':= \[]{1,6}$""")
_PREFIX_AFTER = LazyPattern(rb"/v\d+(?:(?:alpha|beta)\d+)?\b(?!/)|/[A-Za-z][\w.-]*(?:\\*\"[:,\]}]|=)")
_KEY_BEFORE = LazyPattern(rb"(?:^|  |[\n{]|\\n)$")
_KEY_AFTER = LazyPattern(rb"/[A-Za-z][\w.-]*:\s")
_PREFIX_LENGTH = LazyPattern(rb"/(\d{1,3})\b")
_NEVER_A_DOMAIN = (b".go", b"k8s.io", b"kubernetes.io")  # a fast path for the most common names in logs
# A host with one of these names keeps it. Replacing the name would change the same word in every message.
_ORDINARY_WORDS = frozenset(
    b"localhost master worker node server agent control-plane controlplane default kubernetes etcd host ubuntu "
    b"debian docker rancher harvester minikube linux".split()
)


class Pseudonyms:
    """The pseudonyms of one bundle. They are random for each bundle, so only `mapping()` gives the real names."""

    def __init__(self, key: bytes | None = None) -> None:
        self._key = os.urandom(32) if key is None else key
        self._scrambler = AddressScrambler(self._key)
        self._addresses: dict[bytes, bytes] = {}
        self._domains: dict[bytes, bytes] = {}
        self._hosts: dict[bytes, bytes] = {}
        self._private_domains: set[bytes] = set()
        self._host_pattern: re.Pattern[bytes] | None = None
        self._lock = threading.Lock()

    def add_hosts(self, names: Iterable[str]) -> None:
        """Registers host names, which cannot be recognised from the text alone. Call this before redacting."""
        with self._lock:
            for name in sorted(names):
                host, _, domain = name.lower().encode().partition(b".")
                if host.isdigit() or b":" in host or len(host) < 2:
                    continue
                if b"." in domain or (domain and not split_private_domain(host + b"." + domain, is_host=True)):
                    self._private_domains.add(domain)
                if host not in _ORDINARY_WORDS and not host.startswith(b"ip-"):
                    self._hosts.setdefault(host, self._label(b"host-", host))
            if self._hosts:
                longest_first = b"|".join(map(re.escape, sorted(self._hosts, key=len, reverse=True)))
                self._host_pattern = re.compile(_START + rb"(?i:%s)(?![A-Za-z0-9])" % longest_first)

    def mapping(self) -> dict[str, dict[str, str]]:
        """Returns each real address, host and domain with its pseudonym. The customer must never send this map."""
        with self._lock:
            tables = {"addresses": self._addresses, "hosts": self._hosts, "domains": self._domains}
            return {
                title: {
                    real.decode(): pseudonym.decode() for real, pseudonym in sorted(table.items()) if real != pseudonym
                }
                for title, table in tables.items()
            }

    def replace(self, data: bytes) -> bytes:
        with self._lock:
            data = _DOMAINS.re.sub(self._domain, data)
            if self._host_pattern:
                data = self._host_pattern.sub(lambda match: self._hosts[match[0].lower()], data)
            return _ADDRESSES.re.sub(self._address, data)

    def _label(self, prefix: bytes, name: bytes) -> bytes:
        return prefix + hmac.digest(self._key, name, "sha256")[:4].hex().encode()

    def _address(self, match: re.Match[bytes]) -> bytes:
        if match["ipv4"] and _is_version(match):
            return match[0]
        real = match[0].replace(b"-", b".")
        length = _PREFIX_LENGTH.re.match(match.string, match.end())
        suffix = length[0] if length else b""
        if real + suffix not in self._addresses:
            pseudonym = self._scrambler.scramble(real.decode(), int(length[1]) if length else None)
            if pseudonym is None:
                return match[0]
            self._addresses[real + suffix] = pseudonym.encode() + suffix
        address = self._addresses[real + suffix].removesuffix(suffix)
        return address.replace(b".", b"-") if match["dashed"] else address

    def _domain(self, match: re.Match[bytes]) -> bytes:
        name = match[0].lower()
        if name.endswith(_NEVER_A_DOMAIN) or name[-1] < 0x61:
            return match[0]
        is_port = match.string[match.end() : match.end() + 2].rstrip(b"0123456789") == b":"
        is_host = _before(_HOST_BEFORE, match) or _before(_IMAGE_BEFORE, match)
        parts = split_private_domain(match[0], is_host=is_host, has_port=is_port, known=self._private_domains)
        if not parts:
            return match[0]
        if not is_host and _is_group_or_prefix(match):
            return match[0]
        labels, suffix = parts
        pseudonym = b".".join([*map(self._domain_label, labels), suffix])
        self._domains[name] = pseudonym
        return pseudonym

    def _domain_label(self, label: bytes) -> bytes:
        if label.startswith(b"ip-") and label[3:].replace(b"-", b"").isdigit():
            return label  # The address in this label gets the same pseudonym as elsewhere.
        return self._hosts.get(label) or self._label(b"d", label)


def _is_version(match: re.Match[bytes]) -> bool:
    if match[0].startswith((b"10.", b"172.", b"192.168.")):  # a node may be named by its address, as in etcd-10.0.0.1
        return False
    return _before(_VERSION_BEFORE, match) or _after(_VERSION_AFTER, match)


def _is_group_or_prefix(match: re.Match[bytes]) -> bool:
    is_yaml_key = _after(_KEY_AFTER, match) and _before(_KEY_BEFORE, match)
    return is_yaml_key or _after(_PREFIX_AFTER, match) or _before(_GROUP_BEFORE, match)


def _after(pattern: LazyPattern, match: re.Match[bytes]) -> bool:
    return pattern.re.match(match.string, match.end()) is not None


def _before(pattern: LazyPattern, match: re.Match[bytes]) -> bool:
    return pattern.re.search(match.string, max(match.start() - 40, 0), match.start()) is not None
