"""Pods and other objects that a quota, a LimitRange or a security policy refuses."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.workloads.states import creation_is_over
from bundle.model import Bundle, Object, Workload, dig
from bundle.model.quantity import parse_quantity

_AMOUNTS = re.compile(r"requested: (\S+?),? used: (\S+?),? limited: ([\w./=,-]+)")
_QUOTA_NAME_BY_KIND = {
    "Service": "services",
    "PersistentVolumeClaim": "persistentvolumeclaims",
    "ConfigMap": "configmaps",
    "Secret": "secrets",
}
_QUOTA_NAME_ALIASES = {"cpu": "requests.cpu", "memory": "requests.memory"}


def _refusal(rule: str) -> Callable[[Bundle, Sequence[Match]], Iterator[Hit]]:
    @check(rule)
    def hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
        yield from (match.hit(recovered=creation_is_over(bundle, match)) for match in matches)

    return hits


def _quota(rule: str, covers: str) -> Callable[[Bundle, Sequence[Match]], Iterator[Hit]]:
    """`covers` matches the names of the resources that the rule is about."""

    @check(rule)
    def hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
        for match in matches:
            amounts = _AMOUNTS.search(match.text)
            facts = dict(zip(("requested", "used", "limited"), amounts.groups(), strict=True)) if amounts else {}
            yield match.hit(recovered=creation_is_over(bundle, match), **facts)
        yield from (hit for hit in bundle.derived(_objects_over_quota) if re.search(covers, str(hit.facts["resource"])))

    return hits


def _objects_over_quota(bundle: Bundle) -> list[Hit]:
    """Objects and pods that should exist, are missing, and would exceed a quota.

    The input may not show the refusal itself: only the client sees the error, and events expire.
    """
    quotas: dict[str, list[Object]] = {}
    for quota in bundle.all("ResourceQuota"):
        if not quota.is_intent and not quota.get("spec.scopes") and not quota.get("spec.scopeSelector"):
            quotas.setdefault(quota.namespace, []).append(quota)
    if not quotas:
        return []
    wanted = [(item, _quota_needed_by_object(item)) for item in bundle.unapplied]
    wanted += [
        (item, _quota_needed_by_pod(item))
        for item in bundle.all(Workload)
        if item.namespace in quotas and _lacks_pods(bundle, item)
    ]
    hits = (_exceeded(quota, item, needs) for item, needs in wanted for quota in quotas.get(item.namespace, ()))
    return list(filter(None, hits))


def _lacks_pods(bundle: Bundle, workload: Workload) -> bool:
    """Whether the workload has fewer pods than it should, and no event gives the reason."""
    made = workload.status.get("replicas", None if workload.partial else 0)
    short = isinstance(made, int) and made < (workload.wanted or 0) and not workload.is_intent
    return short and workload.kind in ("ReplicaSet", "StatefulSet") and not bundle.events_about(workload.ref)


def _quota_needed_by_object(item: Object) -> dict[str, float]:
    plural = _QUOTA_NAME_BY_KIND.get(item.kind)
    needs = {plural: 1.0, f"count/{plural}": 1.0} if plural else {}
    if item.kind == "Service" and (kind := item.get("spec.type")) in ("NodePort", "LoadBalancer"):
        needs["services.nodeports"] = len(item.get("spec.ports", ()))
        needs["services.loadbalancers"] = float(kind == "LoadBalancer")
    if item.kind == "PersistentVolumeClaim":
        needs["requests.storage"] = parse_quantity(item.get("spec.resources.requests.storage")) or 0
        by_class = f"{item.get('spec.storageClassName')}.storageclass.storage.k8s.io/"
        needs |= {by_class + name: amount for name, amount in needs.items()}
    return needs


def _quota_needed_by_pod(workload: Workload) -> dict[str, float]:
    containers = dig(workload.template, "spec.containers", ())
    needs = {"pods": 1.0, "count/pods": 1.0}
    for name in ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory"):
        needs[name] = sum(parse_quantity(dig(item, f"resources.{name}")) or 0 for item in containers)
    return needs | {short: needs[name] for short, name in _QUOTA_NAME_ALIASES.items()}


def _exceeded(quota: Object, item: Object, needs: Mapping[str, float]) -> Hit | None:
    hard, used = quota.status.get("hard") or {}, quota.status.get("used") or {}
    for resource, amount in needs.items():
        most, taken = parse_quantity(hard.get(resource)), parse_quantity(used.get(resource))
        if amount and most is not None and taken is not None and taken + amount > most:
            return Hit(
                quota,
                item,
                evidence=[quota.cite(resource), item.cite()],
                confidence="likely",
                quota=quota.name,
                resource=resource,
                refused=str(item.ref),
                used=f"{resource}={used[resource]}",
                limited=f"{resource}={hard[resource]}",
            )
    return None


cpu = _quota("admission/cpu-quota", r"\bcpu$")
memory = _quota("admission/memory-quota", r"\bmemory$")
pods = _quota("admission/pod-quota", r"\bpods$")
storage = _quota("admission/storage-quota", r"requests\.storage$|persistentvolumeclaims$")
services = _quota("admission/service-quota", r"\bservices\b")
others = _quota("admission/quota", r"(?:configmaps|secrets)$")
quota_needs_resources = _refusal("admission/quota-needs-resources")
limit_range = _refusal("admission/limit-range")
above_limit = _refusal("admission/request-above-limit")
pod_security = _refusal("admission/pod-security")
security_policy = _refusal("admission/pod-security-policy")
constraints = _refusal("admission/security-context-constraints")
priority_class = _refusal("admission/priority-class-missing")
runtime_class = _refusal("admission/runtime-class-missing")
critical_priority = _refusal("admission/priority-needs-quota")
privileged = _refusal("admission/privileged-disallowed")
