"""References to objects, hosts and systemd units."""

from typing import NamedTuple

from bundle.model.kinds import group_and_kind


class Ref(NamedTuple):
    """An object, a host (kind `Node`) or a systemd unit (kind `Unit`). An empty field is unknown or does not apply."""

    kind: str
    namespace: str
    name: str
    group: str = ""
    node: str = ""

    @classmethod
    def to(cls, kind: str, name: str, namespace: str = "") -> "Ref":
        """`kind` is `Deployment`, or `Volume.longhorn.io` for a custom resource."""
        group, bare_kind = group_and_kind(kind)
        return cls(bare_kind, namespace, name, group)

    @classmethod
    def to_unit(cls, name: str, node: str = "") -> "Ref":
        return cls("Unit", "", name.removesuffix(".service"), node=node)

    def __str__(self) -> str:
        if self.kind == "Unit":
            return f"unit {self.name} on {self.node}" if self.node else f"unit {self.name}"
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"
