"""The reachability detector: reads the probes of a follow-up collection, and reports where a failed call stops."""

import re
from collections.abc import Iterator, Mapping, Sequence

from analyzers.catalog.hit import Hit
from analyzers.observe.failed_calls import DNS_ERRORS, FailedCall, address_to_try, backend_addresses, failed_calls
from analyzers.observe.faults import Fault
from analyzers.topology.addresses import resolve, split_address
from bundle.model import Bundle, Pod, Quote, Ref
from bundle.model.hosts import Probe

_OUTCOMES = {"refused": "is refused", "timed-out": "times out", "no-route": "finds no route"}
# A timeout while reading proves nothing about the network.
_WHILE_CONNECTING = re.compile(r"(?i)\bdial|connect(?!ion reset)|no route|unreachable")
_MOST_NODES_NAMED = 3

#: The probes of one name or address, by node.
_Results = Mapping[str, Probe]


def reachability_hits(bundle: Bundle, _known: Sequence[Fault]) -> Iterator[tuple[str, Hit]]:
    """Yields faults for the calls that fail and were probed from the caller's node. A probe alone is no fault."""
    results: dict[str, dict[str, Probe]] = {}
    for probe in bundle.facts(Probe):
        if probe.outcome not in ("not-run", "failed"):
            results.setdefault(probe.target, {})[probe.node] = probe
    for call in failed_calls(bundle) if results else ():
        found = _lookup_fault(bundle, call, results) or _connection_fault(bundle, call, results)
        if found:
            rule, hit = found
            hit.evidence += call.message.root_evidence[:1]
            hit.facts["caller"] = str(call.caller or "a program")
            hit.first_age, hit.last_age = call.message.lately.first_age, call.message.lately.last_age
            hit.explains = [call.caller] if call.caller else []
            yield f"reachability/{rule}", hit


def _lookup_fault(bundle: Bundle, call: FailedCall, results: Mapping[str, _Results]) -> tuple[str, Hit] | None:
    probes = results.get(call.name, {})
    if (own := probes.get(call.node)) is None:
        return None
    resolved = [probe for probe in probes.values() if probe.outcome == "ok" and probe is not own]
    looks_up = call.message.error.kind.name in DNS_ERRORS
    if own.outcome != "ok":
        if resolved and not call.from_pod_network:
            return "node-cannot-resolve", _hit(_node(call.node), own, resolved, host=call.name)
        others = [probe for probe in probes.values() if probe is not own]
        return ("name-unknown", _hit(call.caller, own, others, host=call.name)) if looks_up and not resolved else None
    if looks_up:
        return ("pods-cannot-resolve", _hit(call.caller, own, [], host=call.name)) if call.from_pod_network else None
    # Large sites return different addresses to each client, so a difference counts only if the connection fails too.
    connections = results.get(address_to_try(bundle, call), {})
    right = [
        probe
        for probe in resolved
        if set(probe.detail.split()).isdisjoint(own.detail.split()) and _worked(connections.get(probe.node))
    ]
    if right and call.node in connections and not _worked(connections[call.node]):
        hit = _hit(_node(call.node), own, right, host=call.name, wrong=own.detail, right=right[0].detail)
        hit.evidence[1:1] = _hosts_lines(bundle, call.node, call.name)
        return "stale-address", hit
    return None


def _connection_fault(bundle: Bundle, call: FailedCall, results: Mapping[str, _Results]) -> tuple[str, Hit] | None:
    address = address_to_try(bundle, call)
    probes = results.get(address, {})
    if (own := probes.get(call.node)) is None or call.message.error.kind.name in DNS_ERRORS:
        return None
    backends = [probe for one in backend_addresses(bundle, call) if (probe := results.get(one, {}).get(call.node))]
    if own.outcome == "ok":
        only_pods = call.from_pod_network and all(map(_worked, backends)) and call.message.lately.count > 1
        if only_pods and _WHILE_CONNECTING.search(call.message.error.whole):
            return "pods-cannot-connect", _hit(call.caller, own, [], address=address)
        return None
    if own.outcome not in _OUTCOMES:
        return None
    how = _OUTCOMES[own.outcome]
    worked = [probe for probe in probes.values() if _worked(probe)]
    failed = [probe for probe in probes.values() if probe.outcome in _OUTCOMES and probe is not own]
    if any(map(_worked, backends)):
        # If only some of the Service's pods answer, a probe of the Service's address succeeds or fails by chance.
        proven = worked and all(map(_worked, backends))
        hit = _hit(_node(call.node), own, [*backends, *worked], address=address, how=how)
        return ("service-rules", hit) if proven else None
    server = _node_at_address(bundle, address)
    if [probe.node for probe in worked] == [server]:
        rule, faulty_node = ("server-firewall", server) if failed else ("between-nodes", call.node)
        hit = _hit(
            _node(faulty_node), own, [*worked, *failed], address=address, how=how, server=server, client=call.node
        )
        hit.mentions = [] if failed else [_node(server)]
        return rule, hit
    if worked:
        hit = _hit(_node(call.node), own, worked, address=address, how=how)
        # A Service or a name with several addresses may have sent the two probes to different servers.
        addresses = {one for probe in results.get(call.name, {}).values() for one in probe.detail.split()}
        hit.confidence = "likely" if len(addresses) > 1 or (call.target and call.target.kind == "Service") else None
        return "node-cannot-connect", hit
    if failed and not (call.target and call.target.kind in ("Service", "Pod")):
        rule = "not-listening" if all(probe.outcome == "refused" for probe in (own, *failed)) else "no-node-connects"
        return rule, _hit(_node(server) if server else call.caller, own, failed, address=address, how=how)
    return None


def _hit(subject: Ref | None, own: Probe, others: Sequence[Probe], **facts: str) -> Hit:
    shown = others[:_MOST_NODES_NAMED]
    nodes = dict.fromkeys(probe.node for probe in shown if probe.node != own.node)
    hit = Hit(subject, evidence=[probe.cite() for probe in (own, *shown)], node=own.node, others=" and ".join(nodes))
    hit.facts |= facts
    return hit


def _worked(probe: Probe | None) -> bool:
    return probe is not None and probe.outcome == "ok"


def _node(name: str) -> Ref:
    return Ref("Node", "", name)


def _node_at_address(bundle: Bundle, address: str) -> str:
    ref = resolve(bundle, split_address(address)[0])
    pod = bundle.find(ref)
    return pod.node if isinstance(pod, Pod) else ref.name if ref and ref.kind == "Node" else ""


def _hosts_lines(bundle: Bundle, node: str, name: str) -> list[Quote]:
    files = (file for file in bundle.files if (file.source.node, file.source.name) == (node, "/etc/hosts"))
    return [
        line.cite(name) for file in files for line in file.tail(1000) if name in line.decoded.partition("#")[0].split()
    ][-1:]
