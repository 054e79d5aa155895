"""Typed views of the kinds that many rules read. Use `get` for any other field."""

from collections.abc import Mapping
from typing import Any

from bundle.model.objects import Head, Object, SpecHead, dig


class _CachingView(Object):
    """Caches each value of `get`, because many rules read the same few fields of every object of the kind."""

    __slots__ = ("_fields",)
    _fields: dict[str, Any]

    def _read_head(self, head: Head) -> None:
        self._fields = {}

    def get(self, path: str, default: Any = None) -> Any:
        if path not in self._fields:
            # The spec is cached too, so that reading another of its fields does not decode the object again.
            in_spec = path.startswith("spec.")
            self._fields[path] = dig(self.get("spec"), path.removeprefix("spec.")) if in_spec else super().get(path)
        value = self._fields[path]
        return default if value is None else value


class Node(_CachingView):
    __slots__ = ()
    KINDS = ("Node",)

    @property
    def ready(self) -> bool | None:
        if condition := self.condition("Ready"):
            return condition.status == "True"
        shown = self.shown.get("STATUS")
        return "Ready" in shown.split(",") if shown else None

    @property
    def cordoned(self) -> bool:
        return bool(self.get("spec.unschedulable")) or "SchedulingDisabled" in self.shown.get("STATUS", "")

    @property
    def addresses(self) -> list[str]:
        listed = self.status.get("addresses")
        return (
            [str(address) for item in listed if (address := dig(item, "address"))] if isinstance(listed, list) else []
        )


class Workload(Object):
    """An object that creates pods from a template."""

    __slots__ = ("ready", "wanted")
    KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob")

    #: How many pods should run. Unknown for a Job or a CronJob.
    wanted: int | None
    #: How many pods are ready. Unknown for a Job or a CronJob.
    ready: int | None

    def _read_head(self, head: Head) -> None:
        status = self.status
        if self.kind == "DaemonSet":
            wanted, ready = status.get("desiredNumberScheduled"), status.get("numberReady")
        else:
            wanted = head.spec.replicas if isinstance(head.spec, SpecHead) else None
            ready = status.get("readyReplicas")
        self.wanted = wanted if isinstance(wanted, int) else None
        if self.kind in ("Job", "CronJob") or self.is_intent:
            self.ready = None
        else:
            self.ready = ready if isinstance(ready, int) else None if self.partial else 0

    @property
    def template(self) -> Mapping[str, Any]:
        """The pod template, with `metadata` and `spec`; empty if it was not seen."""
        template: Mapping[str, Any] = self.get("spec.jobTemplate.spec.template") or self.get("spec.template", {})
        return template

    @property
    def pod_labels(self) -> Mapping[str, str]:
        return _labels(dig(self.template, "metadata.labels"))


class Service(_CachingView):
    __slots__ = ()
    KINDS = ("Service",)

    @property
    def selector(self) -> Mapping[str, str]:
        return _labels(self.get("spec.selector"))

    @property
    def ports(self) -> list[Mapping[str, Any]]:
        return list(self.get("spec.ports", ()))


class Claim(Object):
    __slots__ = ()
    KINDS = ("PersistentVolumeClaim",)

    @property
    def pending(self) -> bool:
        return self.status.get("phase") == "Pending"

    @property
    def class_name(self) -> str | None:
        """None if the claim names no class or the field was not seen. Empty if the claim sets the class to ""."""
        name = self.get("spec.storageClassName")
        return None if name is None else str(name)

    @property
    def volume_name(self) -> str:
        return str(self.get("spec.volumeName", ""))


def _labels(value: object) -> Mapping[str, str]:
    """The value if it is a mapping, otherwise no labels. Pasted YAML may have any type in place of labels."""
    return value if isinstance(value, dict) else {}
