"""Compares Flannel's Network setting with the nodes' pod CIDRs."""

import re
from collections.abc import Iterator, Sequence
from ipaddress import ip_network

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.read.endings import last_lines
from bundle.model import Bundle, Node, Quote

_SETTING = re.compile(
    r'FLANNEL_NETWORK=(?P<network>[\d./]+)|"Network": *"(?P<configured>[\d./]+)"'
    r"|(?:FLANNEL_SUBNET|--pod-network-cidr|--cluster-cidr)[= ](?P<cidr>[\d./]+)"
)
_MAX_TEXT_SIZE = 200_000


@check("network/flannel-cidr-mismatch")
def flannel_cidr_mismatch(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    networks, subnets = _cidrs_in_text(bundle)
    for config in bundle.all("ConfigMap"):
        if "flannel" in config.name and (found := _SETTING.search(str(config.get("data", {}).get("net-conf.json")))):
            networks[found["configured"]] = config.cite(found["configured"])
    if networks:
        subnets |= {str(cidr): node.cite(cidr) for node in bundle.all(Node) if (cidr := node.get("spec.podCIDR"))}
    for cidr, quote in subnets.items():
        if networks and all(_outside(cidr, network) for network in networks):
            network, source = next(iter(networks.items()))
            yield Hit(evidence=[quote, source], network=network, cidr=cidr)


def _cidrs_in_text(bundle: Bundle) -> tuple[dict[str, Quote], dict[str, Quote]]:
    """Flannel's networks and the pod subnets, read from subnet.env, net-conf.json and the installer's command line."""
    networks: dict[str, Quote] = {}
    subnets: dict[str, Quote] = {}
    texts = [file for file in bundle.files if "flannel" in f"{file.source.name} {file.path}" or not file.source.node]
    texts += [log for log in bundle.logs if log.source.kind in ("text", "unknown")]
    for text in (text for text in texts if text.size < _MAX_TEXT_SIZE):
        for line in last_lines(bundle, text, _MAX_TEXT_SIZE):
            if found := _SETTING.search(str(line.text)):
                (subnets if found["cidr"] else networks)[found[found.lastindex or 0]] = line.cite()
    return networks, subnets


def _outside(cidr: str, network: str) -> bool:
    try:
        inner, outer = ip_network(cidr, strict=False), ip_network(network, strict=False)
    except ValueError:
        return False
    return inner.version == outer.version and not inner.overlaps(outer)
