"""Adapts commands that are written for kubeadm's services to the distribution that a node runs."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bundle.model import Bundle, Node, Ref, Unit


class Distribution(NamedTuple):
    name: str
    #: The text that identifies the distribution in a kubelet version, a node label, a unit name or a rule id.
    sign: str
    #: The units that run the kubelet, on a server and on an agent.
    server: str
    agent: str
    #: Where the kubelet's settings go.
    settings: str
    #: The container runtime's unit, if the runtime has a separate unit.
    runtime: str = ""
    #: Other commands, each as a regular expression and what takes its place.
    commands: tuple[tuple[str, str], ...] = ()


def _journal(unit: str) -> str:
    return rf"journalctl -u {unit}(?! -u)(?: --no-pager| --since[ =]\S+| -n \d+| -b)*(?= \||$)"


_DISTRIBUTIONS = (
    Distribution(
        "k3s",
        "k3s",
        "k3s",
        "k3s-agent",
        "kubelet-arg in /etc/rancher/k3s/config.yaml",
        commands=(
            (_journal("containerd"), "cat /var/lib/rancher/k3s/agent/containerd/containerd.log"),
            (r"(?<!k3s )(?<![\w/])(crictl|ctr) ", r"k3s \1 "),
            ("kubeadm certs check-expiration", "k3s certificate check"),
        ),
    ),
    Distribution(
        "RKE2",
        "rke2",
        "rke2-server",
        "rke2-agent",
        "kubelet-arg in /etc/rancher/rke2/config.yaml",
        commands=(
            (_journal("containerd"), "cat /var/lib/rancher/rke2/agent/containerd/containerd.log"),
            (_journal("kubelet"), "cat /var/lib/rancher/rke2/agent/logs/kubelet.log"),
            (r"(?<![\w/])crictl ", "/var/lib/rancher/rke2/bin/crictl -r unix:///run/k3s/containerd/containerd.sock "),
            (r"vi /etc/kubernetes/manifests/\S+", "vi /etc/rancher/rke2/config.yaml"),
            ("kubeadm certs check-expiration", "rke2 certificate check"),
        ),
    ),
    Distribution(
        "MicroK8s",
        "microk8s",
        "snap.microk8s.daemon-kubelite",
        "snap.microk8s.daemon-kubelite",
        "/var/snap/microk8s/current/args/kubelet",
        runtime="snap.microk8s.daemon-containerd",
        commands=((r"(?<!microk8s )(?<![\w/])ctr ", "microk8s ctr "),),
    ),
    Distribution("k0s", "k0s", "k0scontroller", "k0sworker", "a worker profile in k0s.yaml"),
)
_SERVICE_COMMAND = re.compile(r"\b(?:systemctl|journalctl) [^|;&#]*")
_ABOUT_THE_KUBELET = re.compile(r"[Rr]estart (?:the )?kubelet|kubelet's config|/var/lib/kubelet/config\.yaml")
_SERVER_LABELS = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/etcd")


class Host(NamedTuple):
    """What the input shows about how a node runs Kubernetes."""

    distribution: Distribution
    #: The unit that runs the kubelet. Empty if it is unknown whether the node is a server or an agent.
    unit: str
    #: The units that the input shows on the node. k3s may use a runtime that runs as a separate service.
    units: frozenset[str]

    def fit_command(self, command: str) -> str:
        kind = self.distribution
        if re.search(kind.sign, command):
            return command
        for old, new in kind.commands if "containerd" not in self.units else ():
            command = re.sub(old, new, command)
        fitted = _SERVICE_COMMAND.sub(lambda found: self._with_units(found[0]), command)
        if fitted != command and not self.unit and "systemctl" in fitted:
            return f"{fitted}  # on an agent: {kind.agent}"
        return fitted

    def note_for(self, remedy: str) -> str:
        """A note on where this distribution runs and configures the kubelet, if the remedy mentions the kubelet."""
        kind = self.distribution
        if not _ABOUT_THE_KUBELET.search(remedy) or kind.name.lower() in remedy.lower():
            return ""
        unit = self.unit or f"{kind.server} or {kind.agent}"
        return f"On {kind.name}, the kubelet is part of the service {unit}, and its settings go in {kind.settings}."

    def _with_units(self, command: str) -> str:
        kind = self.distribution
        either = f"{kind.server} -u {kind.agent}" if command.startswith("journalctl") else kind.server
        kubelet = self.unit or either
        embedded = {"kubelet": kubelet, "containerd": kind.runtime or kubelet}
        words = (word if word in self.units else embedded.get(word, word) for word in command.split(" "))
        # After the replacement, the kubelet and the runtime may be the same unit. Name that unit only once.
        return re.sub(rf"((?: -u)? {re.escape(kubelet)})\1(?!\S)", r"\1", " ".join(words))


def host_of(bundle: Bundle, node: str, subjects: Sequence[Ref], rule: str) -> Host | None:
    """How a node runs Kubernetes. None for kubeadm and similar setups, and if the distribution is unknown."""
    seen = bundle.derived(_units_by_node)
    units = {ref.name for ref in subjects if ref.kind == "Unit"}.union(
        *((seen.get(node, ()), seen.get("", ())) if node else seen.values())
    )
    known = bundle.get(Node, node) if node else None
    described = known or bundle.derived(_first_node)
    signs = " ".join((*_signs(described), *(() if "kubelet" in units else (*units, rule.partition("/")[0]))))
    kind = next((kind for kind in _DISTRIBUTIONS if kind.sign in signs), None)
    if kind is None:
        return None
    roles = units & {kind.server, kind.agent}
    if kind.server == kind.agent:
        roles = {kind.server}
    elif known and known.labels and len(roles) != 1:
        roles = {kind.server if any(label in known.labels for label in _SERVER_LABELS) else kind.agent}
    running = {unit.name for unit in bundle.facts(Unit) if unit.load == "loaded" and node in ("", unit.node)}
    return Host(kind, roles.pop() if len(roles) == 1 else "", frozenset(running))


def _first_node(bundle: Bundle) -> Node | None:
    return next(iter(bundle.all(Node)), None)


def _signs(node: Node | None) -> Iterator[str]:
    if node:
        yield str(node.get("status.nodeInfo.kubeletVersion") or node.shown.get("VERSION", ""))
        yield from (label for label in node.labels if label.startswith("microk8s.io/"))


def _units_by_node(bundle: Bundle) -> dict[str, set[str]]:
    units: dict[str, set[str]] = {}
    for log in bundle.logs:
        if log.source.unit:
            units.setdefault(log.source.node, set()).add(log.source.unit)
    for unit in bundle.facts(Unit):
        if unit.load != "not-found" and (unit.enabled or unit.active != "inactive"):
            units.setdefault(unit.node, set()).add(unit.name)
    return units
