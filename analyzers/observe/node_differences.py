"""How one node differs from the others, and which of those differences can break a network."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bundle.model import Bundle, Clock, Node, Quote
from bundle.model.node_settings import Setting, collected_areas, node_settings

#: These settings normally differ: they are unique to a node, or depend on its memory, its role or its pods.
_EXPECTED_TO_DIFFER = re.compile(
    r"(?i)subnet|podCIDR|nodename|hostname|providerID|nodeIP|conntrack_(?:max|buckets)|file-max|threads-max|pid_max|_mem\b"
    r"|inotify|dport 22\b|KUBE-|cali[-:]|CILIUM|CNI-|tlsCert|tlsPriv|staticPod|\broot\b|\bstate\b.*dir"
)
_NETWORK_AREAS = ("interface", "route", "routing-rule", "firewall", "resolver", "cni", "module")
_NETWORK_KEY = re.compile(r"(?i)^net\.|dns|resolv|hairpin")
_VERSIONS = ("kubeletVersion", "containerRuntimeVersion", "kernelVersion", "osImage", "architecture")
_SKEW = 30  # Seconds.
HARMLESS, POSSIBLE, HARMFUL = range(3)

_Key = tuple[str, str]


class Difference(NamedTuple):
    words: str
    quote: Quote
    #: Whether this is a network setting. None if the setting may affect anything.
    network: bool | None
    #: HARMLESS, POSSIBLE or HARMFUL: how likely this node's value is to cause failures by itself.
    harm: int


def differences_of(bundle: Bundle, node: str) -> list[Difference]:
    """How a node differs from most other nodes, the most harmful difference first."""
    found = [
        *_setting_differences(bundle, node),
        *_version_differences(bundle, node),
        *_clock_differences(bundle, node),
    ]
    return sorted(found, key=lambda difference: -difference.harm)


def _by_node(bundle: Bundle) -> dict[str, dict[_Key, Setting]]:
    found: dict[str, dict[_Key, Setting]] = {}
    for setting in bundle.derived(node_settings):
        if not _EXPECTED_TO_DIFFER.search(setting.key):
            found.setdefault(setting.node, {})[setting.area, setting.key] = setting
    return found


def _setting_differences(bundle: Bundle, node: str) -> Iterator[Difference]:
    every, read = bundle.derived(_by_node), bundle.derived(collected_areas)
    own = every.get(node, {})
    others = {name: settings for name, settings in every.items() if name != node}
    reported = set()
    for key in dict.fromkeys((*own, *(key for settings in others.values() for key in settings))):
        peers = [settings.get(key) for name, settings in others.items() if (name, key[0]) in read]
        if not peers or (node, key[0]) not in read:
            continue
        usual, votes = Counter(peer.value if peer else None for peer in peers).most_common(1)[0]
        mine, theirs = own.get(key), next((peer for peer in peers if peer and peer.value == usual), None)
        if (mine and mine.value) != usual and 2 * votes > len(peers) and (shown := mine or theirs):
            # A kubelet setting appears twice: in the config file and in the running configuration.
            if (identity := (key[1].split(".0")[0], mine and mine.value)) not in reported:
                network = key[0] in _NETWORK_AREAS or bool(_NETWORK_KEY.search(key[1]))
                yield Difference(
                    _describe(key, mine, usual), shown.cite(), network, _harm(bundle, node, key, mine, usual)
                )
            reported.add(identity)


def _describe(key: _Key, mine: Setting | None, usual: str | None) -> str:
    area, name = key[0].removesuffix("-file"), key[1]
    if mine is None:
        return f"the node lacks the {area} {'rule' if area == 'firewall' else 'entry'} {name}"
    if area == "firewall":
        matched = f", which has matched {mine.packets:,} packets" if mine.packets else ""
        return f"only this node has the firewall rule {name}{matched}"
    elsewhere = f"instead of {usual}" if usual else "while the other nodes do not have this setting"
    return f"the node's {area} setting {name} is {mine.value}, {elsewhere}"


def _harm(bundle: Bundle, node: str, key: _Key, mine: Setting | None, usual: str | None) -> int:
    area, name = key
    value = mine.value if mine else ""
    if area == "firewall":
        blocks = value in ("drop", "reject")
        return (
            HARMFUL
            if blocks and mine and mine.packets != 0
            else POSSIBLE
            if blocks or (mine and mine.packets)
            else HARMLESS
        )
    if area == "route":
        if mine:
            return HARMLESS if value == "routed" else HARMFUL
        return HARMFUL if name == "default" or name in _pod_ranges(bundle, excluding=node) else HARMLESS
    if area == "interface":
        smaller = value.isdecimal() and usual is not None and usual.isdecimal() and int(value) < int(usual)
        return HARMFUL if usual and (smaller or value in ("down", "no carrier")) else HARMLESS
    if area == "sysctl" and re.search("forward|bridge-nf-call", name):
        return HARMFUL if value == "0" else HARMLESS
    if "clusterDNS" in name:
        served = any(str(service.get("spec.clusterIP")) in value for service in bundle.all("Service"))
        return HARMLESS if served else HARMFUL
    return POSSIBLE if mine or area == "module" else HARMLESS


def _pod_ranges(bundle: Bundle, excluding: str) -> set[str]:
    return {str(node.get("spec.podCIDR")) for node in bundle.all(Node) if node.name != excluding}


def _version_differences(bundle: Bundle, node: str) -> Iterator[Difference]:
    infos: Mapping[str, Mapping[str, str]] = {item.name: item.status.get("nodeInfo") or {} for item in bundle.all(Node)}
    item = bundle.get(Node, node)
    for field in _VERSIONS if item else ():
        others = Counter(str(info[field]) for name, info in infos.items() if name != node and field in info)
        if item and others and (mine := infos[item.name].get(field)) and mine not in others:
            words = f"the node's {field} is {mine}, instead of {others.most_common(1)[0][0]}"
            yield Difference(words, item.cite(str(mine)), None, POSSIBLE)


def _clock_differences(bundle: Bundle, node: str) -> Iterator[Difference]:
    clocks = {clock.node: clock for clock in bundle.facts(Clock) if clock.skew is not None}
    others = [clock.skew or 0 for name, clock in clocks.items() if name != node]
    if node in clocks and others and abs(off := (clocks[node].skew or 0) - sorted(others)[len(others) // 2]) > _SKEW:
        yield Difference(f"the node's clock is {abs(off):.0f} seconds off", clocks[node].cite(), None, POSSIBLE)
