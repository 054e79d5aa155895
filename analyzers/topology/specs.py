"""Assembles a pod's spec from all parts of the input that show it."""

from collections.abc import Mapping
from typing import Any

from bundle.model import Bundle, Object, Pod, Quote, Ref, Workload


def pod_spec(bundle: Bundle, pod: Pod) -> Mapping[str, Any]:
    """A pod's spec, completed from its workload or manifest. `describe` omits affinity, DNS settings and more."""
    spec: dict[str, Any] = {}
    for source in reversed(_sources(bundle, pod)):
        spec |= source.template.get("spec") or {} if isinstance(source, Workload) else source.get("spec", {})
    return spec


def cite_spec(bundle: Bundle, pod: Pod, key: str, *needles: str) -> Quote:
    """The line that shows one of the keys of `pod_spec`."""
    source = next((item for item in _sources(bundle, pod) if f'"{key}"'.encode() in item.json), pod)
    return source.cite(*needles, key, after=key)


def _sources(bundle: Bundle, pod: Pod) -> list[Object]:
    """The objects that show a pod's spec, the most reliable first."""
    if not pod.partial:
        return [pod]
    owner = bundle.find(bundle.workload_of(pod.ref))
    return [item for item in (pod, pod.intent, owner, owner and owner.intent) if item]


def template_of(bundle: Bundle, workload: Ref) -> tuple[Object | None, Mapping[str, Any]]:
    """The pod spec of a workload, and the object that it was read from: the workload itself or one of its pods."""
    item = bundle.find(workload)
    if isinstance(item, Workload) and isinstance(spec := item.template.get("spec"), dict) and spec.get("containers"):
        return item, spec
    pod = max(bundle.pods_by_workload.get(workload, ()), key=lambda pod: len(pod.json), default=None)
    return (pod, pod_spec(bundle, pod)) if pod else (None, {})


def labels_of(bundle: Bundle, workload: Ref) -> Mapping[str, str]:
    item = bundle.find(workload)
    pods = (pod.labels for pod in bundle.pods_by_workload.get(workload, ()) if pod.labels)
    return next(pods, item.pod_labels if isinstance(item, Workload) else {})
