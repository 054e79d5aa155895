"""The objects in which a change could have caused a workload's failure, each weighted by how close it is."""

from collections.abc import Iterator

from analyzers.catalog.platform import NETWORK, layer_of, program_of
from analyzers.state.assessment import Trouble
from analyzers.topology.addresses import backends
from analyzers.topology.calls import dns_services, target_of
from analyzers.topology.graph import bindings_and_roles, needs, users_of
from bundle.model import Bundle, Node, Ref

# The weights: an error points to the object, the workload uses it, it is one step away, or it is only possible.
_NAMED, _OWN, _INDIRECT, _POSSIBLE = 3.0, 2.5, 2.0, 1.2
_CONNECTION_ERRORS = frozenset({"timed-out", "refused", "no-route", "dns-unanswered", "reset", "server-error"})
_SERVICE_NAME_LABEL = "kubernetes.io/service-name"
_APPLICATION_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/part-of")
_DNS_ERRORS = frozenset({"dns-unanswered", "name-not-resolved"})
#: Errors that show that a shared resource has run out.
_EXHAUSTION_ERRORS = frozenset({"limit-reached", "no-space", "out-of-memory", "locked", "too-many-files"})
#: Errors that another client can cause, by overloading a shared server or by changing its data.
_NEIGHBOUR_ERRORS = frozenset(
    {"timed-out", "server-error", "reset", "not-found", "read-only", "invalid-value", "other"}
)

_WeightedRefs = Iterator[tuple[Ref, float]]


def change_candidates(bundle: Bundle, trouble: Trouble) -> _WeightedRefs:
    workload = trouble.workload
    kinds = {message.error.kind.name for message in trouble.errors}
    blocked = not kinds.isdisjoint(_CONNECTION_ERRORS)
    yield from _workload_and_config(bundle, workload, _OWN, policies=blocked)
    yield from ((owner, _OWN) for owner in needs(bundle, workload, "is owned by"))
    yield from _governing_objects(bundle, trouble, kinds)
    named = [target for message in trouble.errors if (target := target_of(bundle, message))]
    named += dns_services(bundle) if kinds & _DNS_ERRORS else ()
    runs = bool(trouble.errors) or any(pod.phase == "Running" for pod in trouble.failing)
    declared = needs(bundle, workload, "calls") if runs and not named else []
    for target in dict.fromkeys((*named, *declared)):
        yield from _target_and_backends(
            bundle, target, _NAMED if named else _POSSIBLE + 0.5 * bool(kinds), policies=blocked
        )
    if kinds & (_EXHAUSTION_ERRORS | _NEIGHBOUR_ERRORS):
        shared = (*named, *declared, *_services_of(bundle, workload), *_claims(bundle, workload))
        others = {user for ref in shared if ref not in dns_services(bundle) for user in users_of(bundle, ref)}
        yield from ((user, _NAMED if kinds & _EXHAUSTION_ERRORS else _POSSIBLE) for user in sorted(others - {workload}))
    if kinds:
        yield from ((service, _INDIRECT) for service in _services_of(bundle, workload))
    if kinds & _NEIGHBOUR_ERRORS:
        yield from ((part, _POSSIBLE / 1.5) for part in _same_application(bundle, workload))
    if blocked:
        yield Ref("Namespace", "", workload.namespace), _POSSIBLE
        for agent in bundle.all("DaemonSet"):
            if layer_of(program_of(agent.name)) == NETWORK:
                yield from _workload_and_config(bundle, agent.ref, _POSSIBLE, policies=False)


def _governing_objects(bundle: Bundle, trouble: Trouble, kinds: set[str]) -> _WeightedRefs:
    """The objects that decide whether a workload's pods may be created, where they run and what they may do."""
    governors = needs(bundle, trouble.workload, "is governed by")
    yield from ((ref, _POSSIBLE) for ref in governors if ref.kind == "HorizontalPodAutoscaler")
    if "forbidden" in kinds:
        yield from ((ref, _NAMED) for ref in bindings_and_roles(bundle, trouble.workload))
    if not kinds:
        yield from ((ref, _INDIRECT) for ref in governors if ref.kind in ("ResourceQuota", "LimitRange"))
    if not trouble.failing:
        yield Ref("Namespace", "", trouble.workload.namespace), _INDIRECT
        for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy"):
            yield from ((item.ref, _POSSIBLE) for item in bundle.all(kind))
    elif not any(pod.node for pod in trouble.failing):
        yield from ((node.ref, _POSSIBLE) for node in bundle.all(Node))


def _workload_and_config(bundle: Bundle, workload: Ref, weight: float, *, policies: bool) -> _WeightedRefs:
    yield workload, weight
    yield from ((ref, weight) for ref in needs(bundle, workload, "uses") if ref.name != "kube-root-ca.crt")
    if policies:
        yield from ((ref, weight) for ref in needs(bundle, workload, "is governed by") if ref.kind == "NetworkPolicy")


def _target_and_backends(bundle: Bundle, target: Ref, weight: float, *, policies: bool) -> _WeightedRefs:
    if target.kind == "Service":
        slices = (item for item in bundle.all("EndpointSlice") if item.labels.get(_SERVICE_NAME_LABEL) == target.name)
        own = (item.ref for item in slices if item.namespace == target.namespace)
        yield from ((ref, weight) for ref in (target, target._replace(kind="Endpoints"), *own))
    for server in backends(bundle, target) if target.kind == "Service" else [bundle.workload_of(target)]:
        if server.kind != "Node":
            yield from _workload_and_config(bundle, server, weight * _INDIRECT / _OWN, policies=policies)
            # A server may pass on the failure of a server behind it without logging anything.
            for further in needs(bundle, server, "calls") if weight > _POSSIBLE else ():
                yield from _target_and_backends(bundle, further, _POSSIBLE, policies=policies)


def _services_of(bundle: Bundle, workload: Ref) -> list[Ref]:
    nearby = (service.ref for service in bundle.all("Service") if service.namespace == workload.namespace)
    return [ref for ref in nearby if workload in backends(bundle, ref)]


def _same_application(bundle: Bundle, workload: Ref) -> Iterator[Ref]:
    """The other workloads of the same application. They may depend on each other in hidden ways, such as a queue."""

    def application_names(ref: Ref) -> set[object]:
        item = bundle.find(ref)
        found = (
            [
                *map(item.labels.get, _APPLICATION_LABELS),
                item.get("metadata.annotations", {}).get("meta.helm.sh/release-name"),
            ]
            if item
            else []
        )
        return set(filter(None, found))

    own = application_names(workload)
    nearby = (ref for ref in bundle.pods_by_workload if ref.namespace == workload.namespace) if own else ()
    return (ref for ref in nearby if ref != workload and not own.isdisjoint(application_names(ref)))


def _claims(bundle: Bundle, workload: Ref) -> list[Ref]:
    return [ref for ref in needs(bundle, workload, "uses") if ref.kind == "PersistentVolumeClaim"]
