"""Finds the Node for a host name. A shell prompt or a journal often spells the name differently."""

from collections.abc import Iterable

from bundle.model.views import Node


class NodeNames:
    """Allows for three differences: the kubelet lowercases names, clouds add a domain, and syslog drops the domain."""

    def __init__(self, nodes: Iterable[Node], others: Iterable[str]) -> None:
        """`others` are the nodes that pods and events name."""
        spellings = {name: {name} for name in others if name}
        for node in nodes:
            aliases = (node.labels.get("kubernetes.io/hostname", ""), *node.addresses)
            spellings[node.name] = {node.name, *filter(None, map(str, aliases))}
        self._nodes = spellings.keys()
        self._by_first_label: dict[str, list[tuple[str, str]]] = {}
        for name, known in spellings.items():
            for label, domain in map(_label_and_domain, known):
                self._by_first_label.setdefault(label, []).append((domain, name))

    def of(self, host: str) -> str:
        """The name of the only Node that matches a host name. Otherwise returns the host name."""
        if not host or host in self._nodes:
            return host
        label, domain = _label_and_domain(host)
        candidates = self._by_first_label.get(label, ())
        names = {name for node_domain, name in candidates if node_domain == domain or not (node_domain and domain)}
        return names.pop() if len(names) == 1 else host


def _label_and_domain(host: str) -> tuple[str, str]:
    label, _, domain = host.lower().partition(".")
    return (host, "") if label.isdecimal() else (label, domain)
