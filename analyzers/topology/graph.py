"""Typed edges between objects. Edges are computed on demand, because only the few failing objects need them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

from analyzers.topology.addresses import backends
from analyzers.topology.calls import declared_calls
from analyzers.topology.edits import edits_of
from analyzers.topology.references import named_objects
from analyzers.topology.specs import labels_of, template_of
from bundle.model import Bundle, Object, Ref, Workload
from bundle.model.selectors import selects

Verb = Literal["is owned by", "runs on", "selects", "uses", "calls", "is governed by"]
_USED_BY_PODS = ("Service", "PersistentVolumeClaim", "ConfigMap")
_UNCHANGED_FOR = 86_400  # Seconds
_NAMESPACE_WIDE_KINDS = ("ResourceQuota", "LimitRange")


class Edge(NamedTuple):
    verb: Verb
    target: Ref
    #: True if a spec declares the edge. False if the edge is guessed from a word in a setting.
    declared: bool = True


def edges(bundle: Bundle, ref: Ref) -> Sequence[Edge]:
    """What an object, or the workload of a pod, depends on."""
    return bundle.derived(_edge_cache)(bundle.workload_of(ref))


def needs(bundle: Bundle, ref: Ref, *verbs: Verb) -> list[Ref]:
    """The targets of an object's edges that have one of these verbs."""
    return [edge.target for edge in edges(bundle, ref) if edge.verb in verbs]


def owned_by(bundle: Bundle, owner: Ref) -> Sequence[Ref]:
    return bundle.derived(_objects_by_owner).get(owner, ())


def users_of(bundle: Bundle, ref: Ref) -> list[Ref]:
    """The workloads and Ingresses in an object's namespace that call or use the object."""
    nearby = bundle.derived(_possible_users).get(ref.namespace, ())
    return [user for user in nearby if ref in needs(bundle, user, "uses", "calls")]


def bindings_and_roles(bundle: Bundle, workload: Ref) -> Iterator[Ref]:
    """The bindings that name a workload's service account, and their roles."""
    account = template_of(bundle, workload)[1].get("serviceAccountName") or "default"
    for binding in (*bundle.all("RoleBinding"), *bundle.all("ClusterRoleBinding")):
        for subject in binding.get("subjects", ()) if f'"{account}"'.encode() in binding.json else ():
            if (subject.get("name"), subject.get("namespace") or binding.namespace) == (account, workload.namespace):
                role = bundle.get(str(binding.get("roleRef.kind")), str(binding.get("roleRef.name")), binding.namespace)
                yield from (binding.ref, *([role.ref] if role else ()))


def is_unused(bundle: Bundle, ref: Ref) -> bool:
    """Whether a Service, claim or ConfigMap is a leftover: it has not changed for a day, and nothing uses it."""
    item = bundle.find(ref)
    if item is None or ref.kind not in _USED_BY_PODS or not bundle.listed("Pod") or item.partial:
        return False
    unchanged_for = min(bundle.age(item) or 0, *(bundle.age(edit.time) or 0 for edit in edits_of(item)), _UNCHANGED_FOR)
    exposed = item.get("spec.type") in ("LoadBalancer", "NodePort")
    return unchanged_for == _UNCHANGED_FOR and not exposed and not users_of(bundle, ref)


def _edge_cache(bundle: Bundle) -> Callable[[Ref], list[Edge]]:
    @cache
    def known_edges(ref: Ref) -> list[Edge]:
        found: dict[Edge, None] = {}
        with suppress(AttributeError, TypeError):  # A field of the wrong type, in an object that was edited by hand.
            for edge in _edges(bundle, ref):
                found[edge] = None
        return list(found)

    return known_edges


def _edges(bundle: Bundle, ref: Ref) -> Iterator[Edge]:
    item = bundle.find(ref)
    yield from (Edge("is owned by", owner) for owner in (item.owners if item else ()))
    if (ref.kind, ref.group) == ("Service", ""):
        yield from (Edge("selects", workload) for workload in backends(bundle, ref))
    elif isinstance(item, Workload) or ref in bundle.pods_by_workload:
        pods = bundle.pods_by_workload.get(ref, ())
        specs = [template_of(bundle, ref)[1], *(pod.spec for pod in pods if ref.kind == "StatefulSet")]
        yield from (Edge("uses", used) for used in named_objects(bundle, specs, ref.namespace))
        called_services = (service for service in declared_calls(bundle, ref) if ref not in backends(bundle, service))
        yield from (Edge("calls", service, declared=False) for service in called_services)
        yield from (Edge("runs on", Ref("Node", "", pod.node)) for pod in pods if pod.node)
        yield from (Edge("is governed by", policy.ref) for policy in _policies_of(bundle, ref))
    elif item:
        yield from (
            Edge("uses", used) for used in named_objects(bundle, item.get("spec"), ref.namespace) if used != ref
        )


def _policies_of(bundle: Bundle, workload: Ref) -> Iterator[Object]:
    """The policies, quotas, disruption budgets and autoscalers that apply to a workload."""
    labels = labels_of(bundle, workload)
    for item in bundle.derived(_policies_by_namespace).get(workload.namespace, ()):
        selector = item.get("spec.podSelector", item.get("spec.selector"))
        scaled = (item.get("spec.scaleTargetRef.kind"), item.get("spec.scaleTargetRef.name"))
        chosen = isinstance(selector, dict) and selects(selector, labels)
        if chosen or item.kind in _NAMESPACE_WIDE_KINDS or scaled == (workload.kind, workload.name):
            yield item


def _policies_by_namespace(bundle: Bundle) -> dict[str, list[Object]]:
    found: dict[str, list[Object]] = {}
    for kind in ("NetworkPolicy", "PodDisruptionBudget", "HorizontalPodAutoscaler", *_NAMESPACE_WIDE_KINDS):
        for item in bundle.all(kind):
            found.setdefault(item.namespace, []).append(item)
    return found


def _objects_by_owner(bundle: Bundle) -> dict[Ref, list[Ref]]:
    found: dict[Ref, list[Ref]] = {}
    for kind in bundle.kinds:
        for item in bundle.all(kind):
            for owner in item.owners:
                known = bundle.find(owner)
                found.setdefault(known.ref if known else owner, []).append(item.ref)
    return found


def _possible_users(bundle: Bundle) -> dict[str, list[Ref]]:
    found: dict[str, list[Ref]] = {}
    for ref in (*bundle.pods_by_workload, *(item.ref for item in bundle.all("Ingress"))):
        found.setdefault(ref.namespace, []).append(ref)
    return found
