"""Each node's settings in one form, so that a failing node can be compared with a healthy one.

The settings are parsed from the files in a bundle, so bundles from every kubecase release have them.
"""

import contextlib
import itertools
import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bundle.model.bundle import Bundle
from bundle.model.evidence import Sighting
from bundle.model.firewall import iptables_rules, nftables_rules
from bundle.model.hosts import Fact
from bundle.model.logs import Log

KUBELET_SETTINGS = "kubelet-configz"

_LARGEST_FILE = 32 << 20
_LARGEST_CONFIG = 256 << 10
_MOST_KEYS = 2000
_DEEPEST = 12
_INTERFACE = re.compile(r"\d+: ([^:@\s]+)\S*: <([^>]*)> mtu (\d+)")
_ADDRESS = re.compile(r"\s+inet6? ([\da-f.:]+)/\d+ .*scope global")
# Network plugins create an interface with a random name for each pod.
_POD_INTERFACE = re.compile(r"(?:veth|cali|lxc|eni|azv|gke|vlan\.eth\.)[\da-f]{7,}|[\da-f]{15}")
_ROUTE = re.compile(r"(?:(blackhole|unreachable|prohibit|throw) )?(default|[\da-f]*[.:][\da-f.:]*(?:/\d+)?)(?: (.*))?$")
_POLICY_ROUTE = re.compile(r"\d+:\s+(from .*)")
_COUNTERS = ("net.netfilter.nf_conntrack_count",)


@dataclass(frozen=True, slots=True, kw_only=True)
class Setting(Fact):
    """One setting. Healthy nodes usually have the same `value`. Parts that differ between nodes go in `detail`.

    | area         | key                              | value                                    |
    |--------------|----------------------------------|------------------------------------------|
    | interface    | `eth0 mtu`, `eth0 state`         | `1500`; `up`, `down` or `no carrier`     |
    | route        | `10.78.1.0/24`, `default`        | `routed`, `blackhole`, `unreachable`, ... |
    | routing-rule | `from all lookup main`           | `present`                                |
    | firewall     | table, chain and rule or policy  | `accept`, `drop`, `reject` or `other`    |
    | resolver     | `nameserver`, `search`, `options` | the words that follow                    |
    | sysctl       | `net.ipv4.ip_forward`            | `1`                                      |
    | module       | `br_netfilter`                   | `loaded`                                 |
    | kubelet      | `evictionHard.memory.available`  | what the running kubelet uses            |
    | kubelet-file, runtime, cni | the path to the value in the file | the value                 |
    """

    area: str
    key: str
    value: str
    detail: str = ""
    packets: int | None = None
    """How many packets a firewall rule has matched, if the rule has a counter."""


class _ParsedSetting(NamedTuple):
    line: int
    key: str
    value: str
    detail: str = ""
    packets: int | None = None


_Reader = Callable[[Sequence[str]], Iterator[_ParsedSetting]]


def node_settings(bundle: Bundle) -> list[Setting]:
    """The settings of all nodes. Call this function through `Bundle.derived`.

    In keys and values, `<node>` replaces the node's own name, and `<address>` replaces its own addresses.
    """
    by_node: dict[str, list[Log]] = {}
    for file in bundle.files:
        if file.source.node and _readers_of(file) and file.size <= _LARGEST_FILE:
            by_node.setdefault(file.source.node, []).append(file)
    return [setting for node, files in by_node.items() for setting in _settings_of_node(node, files)]


def collected_areas(bundle: Bundle) -> set[tuple[str, str]]:
    """The (node, area) pairs that were collected. Only for these pairs does a missing key prove a missing setting."""
    return {
        (file.source.node, area)
        for file in bundle.files
        if file.source.node and file.size <= _LARGEST_FILE
        for area, _ in _readers_of(file)
    }


def _settings_of_node(node: str, files: Sequence[Log]) -> Iterator[Setting]:
    texts = {file: [text for _, text in file.lines()] for file in files}
    lines = (line for file, lines in texts.items() if file.source.name == "ip-address" for line in lines)
    placeholders = {found[1]: "<address>" for found in map(_ADDRESS.match, lines) if found} | {node: "<node>"}
    own_names = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, placeholders))})(?![\w-]|\.\d)")
    seen = set()
    for file, text in texts.items():
        for area, read in _readers_of(file):
            for found in read(text):
                key, value = (
                    own_names.sub(lambda word: placeholders[word[0]], part) for part in (found.key, found.value)
                )
                if (area, key) not in seen:
                    seen.add((area, key))
                    yield Setting(
                        node=node,
                        sighting=Sighting(file.path, found.line + 1, text[found.line]),
                        area=area,
                        key=key,
                        value=value,
                        detail=found.detail,
                        packets=found.packets,
                    )


def _interfaces(lines: Sequence[str]) -> Iterator[_ParsedSetting]:
    line_by_pod_mtu: dict[int, int] = {}
    for index, line in enumerate(lines):
        if not (found := _INTERFACE.match(line)) or found[1] == "lo":
            continue
        name, flags, mtu = found[1], found[2].split(","), found[3]
        if _POD_INTERFACE.fullmatch(name):
            line_by_pod_mtu.setdefault(int(mtu), index)
        else:
            yield _ParsedSetting(index, f"{name} mtu", mtu)
            state = "down" if "UP" not in flags else "no carrier" if "NO-CARRIER" in flags else "up"
            yield _ParsedSetting(index, f"{name} state", state)
    if line_by_pod_mtu:
        yield _ParsedSetting(
            line_by_pod_mtu[min(line_by_pod_mtu)], "pod interfaces mtu", " ".join(map(str, sorted(line_by_pod_mtu)))
        )


def _routes(lines: Sequence[str]) -> Iterator[_ParsedSetting]:
    for index, line in enumerate(lines):
        if not (found := _ROUTE.match(line.strip())) or found[2].startswith(("fe80:", "ff00:")):
            continue
        kind, destination, rest = found[1], found[2], found[3] or ""
        words = rest.replace(" lock ", " ").split()
        options = dict(itertools.pairwise(words))
        # Calico and some other plugins reserve the node's own block of pod addresses with a blackhole route.
        own_block = kind == "blackhole" and options.get("proto") in ("bird", "80")
        value = kind if kind and not own_block else "routed"
        if not _POD_INTERFACE.fullmatch(options.get("dev", "")):
            key = destination + (f" table {options['table']}" if "table" in options else "")
            yield _ParsedSetting(index, key, value + (f" mtu {options['mtu']}" if "mtu" in options else ""), rest)


def _routing_rules(lines: Sequence[str]) -> Iterator[_ParsedSetting]:
    for index, line in enumerate(lines):
        if found := _POLICY_ROUTE.match(line):
            yield _ParsedSetting(index, found[1].strip(), "present")


def _iptables(lines: Sequence[str]) -> Iterator[_ParsedSetting]:
    return itertools.starmap(_ParsedSetting, iptables_rules(lines))


def _nftables(lines: Sequence[str]) -> Iterator[_ParsedSetting]:
    return itertools.starmap(_ParsedSetting, nftables_rules(lines))


def _resolver(lines: Sequence[str], prefix: str = "") -> Iterator[_ParsedSetting]:
    rows = [(index, line.partition("#")[0].split()) for index, line in enumerate(lines)]
    for key in ("nameserver", "search", "options"):
        if found := [(index, words[1:]) for index, words in rows if words[:1] == [key]]:
            yield _ParsedSetting(found[0][0], prefix + key, " ".join(word for _, words in found for word in words))


def _sysctls(lines: Sequence[str]) -> Iterator[_ParsedSetting]:
    for index, line in enumerate(lines):
        path, colon, value = line.partition(":")
        if colon and (key := path.replace("/", ".")) not in _COUNTERS:
            yield _ParsedSetting(index, key, " ".join(value.split()))


def _modules(lines: Sequence[str]) -> Iterator[_ParsedSetting]:
    return (_ParsedSetting(index, line.strip(), "loaded") for index, line in enumerate(lines) if line.strip())


def _config_reader(parse: Callable[[str], Any]) -> _Reader:
    def read(lines: Sequence[str]) -> Iterator[_ParsedSetting]:
        text = "\n".join(lines)
        with contextlib.suppress(ValueError, RecursionError):  # The file is truncated, or masking broke it.
            document = parse(text) if len(text) <= _LARGEST_CONFIG else None
            for path, value in itertools.islice(_leaves(document, ()), _MOST_KEYS):
                if path:
                    yield _ParsedSetting(_line_of(path, text), ".".join(path), value)

    return read


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        yield path, " ".join(map(_as_text, value))
    elif not isinstance(value, dict | list):
        yield path, _as_text(value)
    elif not value or len(path) >= _DEEPEST:
        yield path, ""
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, str(key)))


def _as_text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _line_of(path: Sequence[str], text: str) -> int:
    position = 0
    for key in itertools.filterfalse(str.isdigit, path):
        found = re.compile(rf"(?<![\w-]){re.escape(key)}(?![\w-])").search(text, position)
        position = found.start() if found else position
    return text.count("\n", 0, position)


def _yaml(text: str) -> Any:
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)  # BaseLoader creates only strings, lists and maps.
    except yaml.YAMLError as error:
        raise ValueError from error


_READERS: Sequence[tuple[re.Pattern[str], str, _Reader]] = [
    (re.compile(name), area, reader)
    for name, area, reader in (
        ("ip-address", "interface", _interfaces),
        ("ip-route", "route", _routes),
        ("ip-route", "routing-rule", _routing_rules),
        ("ip6?tables(-legacy)?", "firewall", _iptables),
        ("nftables", "firewall", _nftables),
        ("/etc/resolv.conf", "resolver", _resolver),
        ("/run/systemd/resolve/resolv.conf", "resolver", lambda lines: _resolver(lines, "upstream ")),
        ("sysctl", "sysctl", _sysctls),
        ("modules", "module", _modules),
        (KUBELET_SETTINGS, "kubelet", _config_reader(json.loads)),
        ("/var/lib/kubelet/config.yaml|/etc/kubernetes/kubelet.yaml", "kubelet-file", _config_reader(_yaml)),
        (".*/etc/containerd/config.toml|/etc/containerd/config.toml", "runtime", _config_reader(tomllib.loads)),
        ("/etc/docker/daemon.json", "runtime", _config_reader(json.loads)),
        (r"/etc/cni/net.d/.*\.conf(list)?", "cni", _config_reader(json.loads)),
    )
]


def _readers_of(file: Log) -> list[tuple[str, _Reader]]:
    return [(area, reader) for name, area, reader in _READERS if name.fullmatch(file.source.name)]
