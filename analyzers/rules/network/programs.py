"""One `Program` for each workload, with what the network checks need: labels, ports and environment variables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from analyzers.catalog.hit import Severity
from analyzers.state.health import Health, health
from analyzers.topology.specs import cite_spec, pod_spec
from bundle.model import Bundle, Object, Pod, Quote, Ref, Service, Workload, containers_of, dig

MESH_CONTAINERS = frozenset({"istio-proxy", "istio-init", "istio-validation", "linkerd-proxy", "linkerd-init"})


class Setting(NamedTuple):
    """An environment variable, and the object that holds its value."""

    name: str
    value: str
    source: Object


@dataclass(frozen=True)
class Program:
    bundle: Bundle
    ref: Ref
    #: One of the workload's pods, or the workload itself if it has no pods.
    sample: Pod | Workload

    @cached_property
    def spec(self) -> Mapping[str, Any]:
        if isinstance(self.sample, Pod):
            return pod_spec(self.bundle, self.sample)
        return self.sample.template.get("spec") or {}

    @cached_property
    def labels(self) -> Mapping[str, str]:
        if isinstance(self.sample, Pod) and self.sample.labels:
            return self.sample.labels
        owner = self.bundle.find(self.ref)
        labels = dig(owner.template, "metadata.labels", {}) if isinstance(owner, Workload) else {}
        return {key: str(value) for key, value in labels.items()}

    @cached_property
    def containers(self) -> list[Mapping[str, Any]]:
        """The pod's containers, without the containers that a service mesh adds."""
        return [item for item in containers_of(self.spec) if item.get("name") not in MESH_CONTAINERS]

    @cached_property
    def ports(self) -> list[Mapping[str, Any]]:
        return [port for container in self.containers for port in container.get("ports") or ()]

    @property
    def failing(self) -> bool:
        return health(self.bundle, self.ref) is Health.FAILING

    def cite(self, key: str, *needles: str) -> Quote:
        if isinstance(self.sample, Pod):
            return cite_spec(self.bundle, self.sample, key, *needles)
        return self.sample.cite(*needles, key, after=key)

    def settings(self) -> Iterator[dict[str, Setting]]:
        """Each container's environment, as far as the input shows its values."""
        for container in self.containers:
            found: dict[str, Setting] = {}
            for entry in container.get("envFrom") or ():
                for key, setting in self._values(entry, "configMapRef", "secretRef").items():
                    name = f"{entry.get('prefix') or ''}{key}"
                    found[name] = setting._replace(name=name)
            for entry in container.get("env") or ():
                name = str(entry.get("name"))
                found.pop(name, None)
                if entry.get("value") is not None:
                    found[name] = Setting(name, str(entry["value"]), self.sample)
                elif source := entry.get("valueFrom"):
                    key = str(dig(source, "configMapKeyRef.key") or dig(source, "secretKeyRef.key"))
                    if known := self._values(source, "configMapKeyRef", "secretKeyRef").get(key):
                        found[name] = known._replace(name=name)
            yield found

    def _values(self, entry: Mapping[str, Any], map_key: str, secret_key: str) -> dict[str, Setting]:
        # From a Secret, read only the plain `stringData` of a manifest.
        kind, key, field = ("ConfigMap", map_key, "data") if map_key in entry else ("Secret", secret_key, "stringData")
        item = self.bundle.get(kind, str(dig(entry, f"{key}.name")), self.ref.namespace) if key in entry else None
        value_of = self.bundle.unmasked if kind == "Secret" else str
        for source in (item, item and item.intent):
            if source and isinstance(values := source.get(field), dict) and values:
                return {name: Setting(name, value_of(value), source) for name, value in values.items()}
        return {}


def programs(bundle: Bundle) -> Mapping[Ref, Program]:
    return bundle.derived(_programs)


def programs_in(bundle: Bundle, namespace: str) -> Sequence[Program]:
    found = bundle.derived(_by_namespace)
    return found.get(namespace) or found.get("", ())


def services_in(bundle: Bundle, namespace: str) -> Mapping[str, Service]:
    found = bundle.derived(_services_by_namespace)
    return found.get(namespace) or found.get("", {})


def severity_for(bundle: Bundle, item: Object) -> Severity:
    """`info` for a system namespace in a whole cluster, otherwise `warning`.

    Distributions ship Services and routes for components that are not installed. Those matter only if a call fails.
    """
    return "info" if item.namespace.startswith(("kube-", "openshift")) and covers_whole_cluster(bundle) else "warning"


def covers_whole_cluster(bundle: Bundle) -> bool:
    """Whether the input covers the whole cluster, and not only objects that someone chose as relevant."""
    return bundle.listed(Service, "kube-system") or len(bundle.derived(_services_by_namespace)) > 2


def _programs(bundle: Bundle) -> dict[Ref, Program]:
    found = {}
    for ref, pods in bundle.pods_by_workload.items():
        if live := [pod for pod in pods if pod.phase != "Succeeded" and not pod.deleting]:
            # Prefer a failing pod, then the largest: a described pod has more detail than a pod that was only listed.
            found[ref] = Program(bundle, ref, max(live, key=lambda pod: (pod.failing, pod.json_size)))
    for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicationController"):
        for workload in bundle.all(kind):
            if isinstance(workload, Workload) and workload.ref not in found:
                found[workload.ref] = Program(bundle, workload.ref, workload)
    if not bundle.pods_by_workload:
        found |= {pod.ref: Program(bundle, pod.ref, pod) for pod in bundle.all(Pod)}
    return found


def _by_namespace(bundle: Bundle) -> dict[str, list[Program]]:
    found: dict[str, list[Program]] = {}
    for program in programs(bundle).values():
        found.setdefault(program.ref.namespace, []).append(program)
    return found


def _services_by_namespace(bundle: Bundle) -> dict[str, dict[str, Service]]:
    found: dict[str, dict[str, Service]] = {}
    for service in bundle.all(Service):
        found.setdefault(service.namespace, {})[service.name] = service
    return found
