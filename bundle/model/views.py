"""Typed views of the kinds that many rules read. Use `get` for any other field."""

from collections.abc import Mapping
from typing import Any

from bundle.model.objects import Object, dig


class Node(Object):
    __slots__ = ("_fields",)
    KINDS = ("Node",)
    _fields: dict[str, Any]

    def get(self, path: str, default: Any = None) -> Any:
        """Caches each value, because rules read the same few fields of every node for each unschedulable pod."""
        try:
            value = self._fields[path]
        except (AttributeError, KeyError):
            value = super().get(path)
            self._fields = getattr(self, "_fields", {}) | {path: value}
        return default if value is None else value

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

    __slots__ = ()
    KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob")

    @property
    def template(self) -> Mapping[str, Any]:
        """The pod template, with `metadata` and `spec`; empty if it was not seen."""
        template: Mapping[str, Any] = self.get("spec.jobTemplate.spec.template") or self.get("spec.template", {})
        return template

    @property
    def pod_labels(self) -> Mapping[str, str]:
        return _labels(dig(self.template, "metadata.labels"))

    @property
    def wanted(self) -> int | None:
        """How many pods should run. Unknown for a Job or a CronJob."""
        wanted = self.get("status.desiredNumberScheduled" if self.kind == "DaemonSet" else "spec.replicas")
        return wanted if isinstance(wanted, int) else None

    @property
    def ready(self) -> int | None:
        """How many pods are ready. Unknown for a Job or a CronJob."""
        if self.kind in ("Job", "CronJob") or self.is_intent:
            return None
        ready = self.status.get("numberReady" if self.kind == "DaemonSet" else "readyReplicas")
        if isinstance(ready, int):
            return ready
        return None if self.partial else 0


class Service(Object):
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
