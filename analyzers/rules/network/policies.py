"""NetworkPolicies that block a call. The caller's log must show that the call fails."""

from collections.abc import Iterator, Mapping
from typing import Any

from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import check
from analyzers.rules.network.calls import Call, failed_calls
from analyzers.rules.network.programs import Program, programs
from analyzers.topology.addresses import backends, resolve
from bundle.model import Bundle, Object, Service
from bundle.model.selectors import selects


@check("network/policy-blocks-dns", needs=["NetworkPolicy"])
def policy_blocks_dns(bundle: Bundle) -> Iterator[Hit]:
    for program in _callers(bundle):
        policies = _isolating_policies(program, "egress")
        if policies and not any(
            _allows_port(rule, 53, "UDP") for item in policies for rule in item.get("spec.egress", ())
        ):
            for call in [call for call in failed_calls(program) if call.lookup][:1]:
                evidence = [call.quote, policies[0].cite("Egress")]
                yield Hit(policies[0], program.ref, evidence=evidence, host=call.host)


@check("network/policy-blocks-ingress", needs=["NetworkPolicy"])
def policy_blocks_ingress(bundle: Bundle) -> Iterator[Hit]:
    for caller, server, port, call in bundle.derived(_timeouts):
        if not _denying_policies(caller, "egress", server, port) and (
            policies := _denying_policies(server, "ingress", caller, port)
        ):
            yield _hit(policies[0], caller, server, port, call)


@check("network/policy-blocks-egress", needs=["NetworkPolicy"])
def policy_blocks_egress(bundle: Bundle) -> Iterator[Hit]:
    for caller, server, port, call in bundle.derived(_timeouts):
        if policies := _denying_policies(caller, "egress", server, port):
            yield _hit(policies[0], caller, server, port, call)


def _hit(policy: Object, caller: Program, server: Program, port: object, call: Call) -> Hit:
    return Hit(policy, caller.ref, evidence=[call.quote, policy.cite()], server=server.ref.name, port=port)


def _callers(bundle: Bundle) -> list[Program]:
    known = (item for item in programs(bundle).values() if failed_calls(item))
    return [item for item in known if item.labels and not item.spec.get("hostNetwork")]


def _timeouts(bundle: Bundle) -> list[tuple[Program, Program, int | None, Call]]:
    found = []
    for caller in _callers(bundle) if bundle.holds("NetworkPolicy") else ():
        for call in failed_calls(caller):
            target = None if call.lookup else resolve(bundle, call.host, caller.ref.namespace)
            if target is None:
                continue
            service, port = bundle.find(target), call.port
            owners = [bundle.workload_of(target)]
            if isinstance(service, Service):
                owners = list(backends(bundle, target))
                port = next((item.get("targetPort") for item in service.ports if item.get("port") == port), None)
            server = programs(bundle).get(owners[0]) if owners else None
            if server and server.labels and not server.failing:
                found.append((caller, server, port, call))
    return found


def _by_namespace(bundle: Bundle) -> dict[str, list[Object]]:
    found: dict[str, list[Object]] = {}
    for policy in bundle.all("NetworkPolicy"):
        if policy.get("spec.podSelector") is not None:
            found.setdefault(policy.namespace, []).append(policy)
    return found


def _isolating_policies(program: Program, direction: str) -> list[Object]:
    def covers(policy: Object) -> bool:
        implied = ["Ingress", *(["Egress"] if policy.get("spec.egress") else [])]
        return direction.title() in policy.get("spec.policyTypes", implied)

    policies = program.bundle.derived(_by_namespace).get(program.ref.namespace, ())
    return [item for item in policies if covers(item) and selects(item.get("spec.podSelector"), program.labels)]


def _denying_policies(program: Program, direction: str, other: Program, port: object) -> list[Object]:
    """The policies that isolate the program. Empty if any of those policies might allow the call."""
    policies = _isolating_policies(program, direction)
    for rule in (rule for policy in policies for rule in policy.get(f"spec.{direction}", ())):
        peers = rule.get("from") or rule.get("to")
        if _allows_port(rule, port, "TCP") and (
            not peers or any(_peer_matches(peer, program, other) for peer in peers)
        ):
            return []
    return policies


def _allows_port(rule: Mapping[str, Any], port: object, protocol: str) -> bool:
    def covers(entry: Mapping[str, Any]) -> bool:
        first = entry.get("port")
        if isinstance(first, int) and isinstance(port, int):
            return first <= port <= int(entry.get("endPort") or first)
        # A named or unknown port cannot be compared, so assume that it matches.
        return True

    entries = rule.get("ports")
    return not entries or any((entry.get("protocol") or "TCP") == protocol and covers(entry) for entry in entries)


def _peer_matches(peer: Mapping[str, Any], program: Program, other: Program) -> bool:
    if "ipBlock" in peer:
        # Whether a block of addresses covers pods depends on the network plugin.
        return True
    if (namespace_selector := peer.get("namespaceSelector")) is None:
        namespace_matches = other.ref.namespace == program.ref.namespace
    else:
        namespace = other.bundle.get("Namespace", other.ref.namespace)
        namespace_matches = namespace is None or not namespace.labels or selects(namespace_selector, namespace.labels)
    return namespace_matches and selects(peer.get("podSelector") or {}, other.labels)
