"""Errors that show only that a network agent is not running. Their root cause is the fault that stops the agent."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle, Node, Pod, Ref

_AGENT = re.compile(r"flannel|calico-node|canal|cilium|weave-net|aws-node|kube-router|kindnet|antrea|kube-ovn|ovnkube")
_AGENT_WITH_OWN_IPAM = re.compile(r"calico-node|cilium|weave-net|aws-node|kube-ovn")


@check("network/cni-not-ready")
def cni_not_ready(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    nodes = bundle.all(Node)
    all_ready = bool(nodes) and all(node.ready for node in nodes)
    none_installed = bundle.listed(Pod, "kube-system") and not bundle.derived(_agents)
    for match in matches:
        node = match.subject.name if match.subject and match.subject.kind == "Node" else match.node
        yield Hit(
            Ref("Node", "", node) if node else match.subject,
            evidence=match.evidence,
            count=match.count,
            first_age=match.first_age,
            last_age=match.last_age,
            recovered=match.recovered or all_ready,
            depends_on=bundle.derived(_failing_agents),
            installed="No pod of a known network plugin is listed." if none_installed else None,
        )


@check("network/flannel-not-running")
def flannel_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _linked_to_failing_agents(bundle, matches)


@check("network/calico-not-running")
def calico_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _linked_to_failing_agents(bundle, matches)


@check("network/cilium-not-running")
def cilium_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _linked_to_failing_agents(bundle, matches)


@check("network/weave-not-running")
def weave_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _linked_to_failing_agents(bundle, matches)


@check("network/aws-node-not-running")
def aws_node_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _linked_to_failing_agents(bundle, matches)


@check("network/multus-waits-for-default")
def multus_waits_for_default(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _linked_to_failing_agents(bundle, matches)


@check("network/cni-daemon-not-running")
def cni_daemon_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _linked_to_failing_agents(bundle, matches)


@check("network/cluster-cidr-exhausted")
def cluster_cidr_exhausted(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """Some plugins assign pod addresses themselves by default. With those, a missing node subnet is only `info`."""
    has_own_ipam = any(_AGENT_WITH_OWN_IPAM.search(ref.name) for ref in bundle.derived(_agents))
    return (match.hit(severity="info" if has_own_ipam else None) for match in matches)


def _linked_to_failing_agents(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (match.hit(depends_on=bundle.derived(_failing_agents)) for match in matches)


def _agents(bundle: Bundle) -> list[Ref]:
    return [ref for ref in bundle.pods_by_workload if _AGENT.search(ref.name)]


def _failing_agents(bundle: Bundle) -> list[Ref]:
    failing = (ref for ref in bundle.derived(_agents) if any(pod.failing for pod in bundle.pods_by_workload[ref]))
    return list(failing)
