"""For each relation, the keys of a cause and of an effect. Two faults are related if they share a key."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from analyzers.observe.faults import WORKLOAD_KINDS, Fault, fact_of, nodes_of
from analyzers.topology.addresses import backends, resolve
from analyzers.topology.graph import needs
from bundle.model import Bundle, Claim, Pod, Ref, claims_of

Keys = set[Hashable]
#: What a hit depends on when it waits for a node that the input does not name.
SOME_NODE = Ref("Node", "", "")


class Guess(NamedTuple):
    """A key that only suggests a relation."""

    key: Hashable


class Relation(NamedTuple):
    cause_keys: Callable[[Fault], Keys]
    effect_keys: Callable[[Fault], Keys]
    #: Whether a fault without keys has an unknown location, and so may be related to any other fault.
    unplaced: Callable[[Fault], bool] = lambda _fault: False


def _owners(fault: Fault) -> Keys:
    """The workloads of a fault's subjects. Nodes count only if all subjects are nodes, and units never count."""
    objects = [ref for ref in fault.subjects if ref.kind not in ("Node", "Unit")]
    only_nodes = all(ref.kind == "Node" for ref in fault.subjects)
    return {fault.bundle.workload_of(ref) for ref in (fault.subjects if only_nodes else objects)}


def _nodes(fault: Fault) -> Keys:
    nodes: Keys = {node for hit in fault.hits for node in nodes_of(fault.bundle, hit)}
    return nodes or {pod.node for pod in _pods(fault) if pod.node}


def _units(fault: Fault) -> list[tuple[str, str]]:
    # RKE2 and k3s log under the program's name, whichever of their two units runs it.
    return [
        (ref.name.partition("-")[0] if ref.name.startswith(("rke2", "k3s")) else ref.name, ref.node)
        for ref in fault.subjects
        if ref.kind == "Unit"
    ]


def _unit_cause_keys(fault: Fault) -> Keys:
    """Each unit with its node. `Guess` keys match by the unit's name alone if either fault's node is unknown."""
    units = _units(fault)
    return {*units, *(Guess((name, "")) for name, _ in units), *(Guess(name) for name, node in units if not node)}


def _unit_effect_keys(fault: Fault) -> Keys:
    units = _units(fault)
    return {*units, *(Guess(name) for name, _ in units), *(Guess((name, "")) for name, node in units if not node)}


def _pods(fault: Fault) -> list[Pod]:
    named = [pod for ref in fault.subjects if ref.kind == "Pod" and isinstance(pod := fault.bundle.find(ref), Pod)]
    if named:
        return named
    owned = [pod for ref in fault.subjects if ref.kind in WORKLOAD_KINDS for pod in fault.bundle.pods_of(ref)]
    return [pod for pod in owned if pod.failing] or owned


def _volumes(fault: Fault) -> Keys:
    claims = {ref for ref in fault.subjects if ref.kind == "PersistentVolumeClaim"}
    # A storage system names its own volume object after the PersistentVolume.
    volumes: Keys = {ref.name for ref in fault.subjects if ref.kind in ("PersistentVolume", "Volume")}
    if not claims and not volumes:
        claims = {
            Ref.to("PersistentVolumeClaim", name, pod.namespace) for pod in _pods(fault) for name in claims_of(pod.spec)
        }
    known = [claim for ref in claims if isinstance(claim := fault.bundle.find(ref), Claim)]
    return {
        *claims,
        *volumes,
        *(claim.ref for claim in known),
        *(claim.volume_name for claim in known if claim.volume_name),
    }


def _volume_cause_keys(fault: Fault) -> Keys:
    return _volumes(fault) | {Guess(namespace) for namespace in (*_namespaces(fault), "")}


def _volume_effect_keys(fault: Fault) -> Keys:
    # A pod that was seen only in a table may mount any claim of its namespace.
    return _volumes(fault) or {Guess(namespace) for namespace in _namespaces(fault) or {""}}


def _providers(fault: Fault) -> Keys:
    providers = _owners(fault) | {ref for ref in fault.subjects[:1] if ref.kind in ("Node", "Unit")}
    return providers | set(map(Guess, (*providers, SOME_NODE)))


def _dependencies(fault: Fault) -> Keys:
    bundle = fault.bundle
    targets = {ref for ref in fault.subjects if (ref.kind, ref.group) == ("Service", "")}
    for hit in fault.hits:
        targets.update(hit.depends_on)
        namespace = str(fact_of(bundle, hit, "namespace") or "") if hit.addresses else ""
        targets.update(filter(None, (resolve(bundle, address, namespace) for address in hit.addresses)))
    guesses = {
        Guess(key) for hit in fault.hits for ref in hit.may_depend_on for key in _with_backends_and_owners(bundle, ref)
    }
    return {*guesses, *(key for ref in targets for key in _with_backends_and_owners(bundle, ref))}


def _with_backends_and_owners(bundle: Bundle, ref: Ref) -> Iterator[Ref]:
    yield bundle.workload_of(ref)
    if ref.kind == "Service":
        for server in backends(bundle, ref):
            yield from (server, *needs(bundle, server, "is owned by"))
        yield from needs(bundle, ref, "is owned by")


def _namespaces(fault: Fault) -> Keys:
    named = {hit.facts["namespace"] for hit in fault.hits if "namespace" in hit.facts}
    return named | {ref.name if ref.kind == "Namespace" else ref.namespace for ref in fault.subjects} - {""}


def _everywhere(_fault: Fault) -> Keys:
    return {""}


def _has_no_subjects(fault: Fault) -> bool:
    return not fault.subjects


def _node_is_unknown(fault: Fault) -> bool:
    """Whether the input does not show the fault's node. False for an unscheduled pod, which has no node at all."""
    if fault.subjects and fault.bundle.listed(Pod) and not any(pod.partial for pod in _pods(fault)):
        return False
    return not any(pod.unschedulable or pod.shown.get("STATUS") == "Pending" for pod in _pods(fault))


KEYS = {
    "owner": Relation(_owners, _owners, _has_no_subjects),
    "node": Relation(_nodes, _nodes, _node_is_unknown),
    "unit": Relation(_unit_cause_keys, _unit_effect_keys, _has_no_subjects),
    "volume": Relation(_volume_cause_keys, _volume_effect_keys),
    "dependency": Relation(_providers, _dependencies),
    "namespace": Relation(_namespaces, _namespaces, lambda _fault: True),
    "cluster": Relation(_everywhere, _everywhere),
}
