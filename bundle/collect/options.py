"""What the user asked a collection to do."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from bundle.collect.exclusions import Exclusions
from bundle.collect.spec import Spec

_DESTINATION = re.compile(r"(?:ssh://)?(?:(?P<user>.+)@)?(?:\[(?P<bracketed>.+)\]|(?P<host>[^:]+))(?::(?P<port>\d+))?")


def split_destination(text: str) -> tuple[str | None, str, int | None]:
    """The user, host and port of `[user@]host[:port]`."""
    if found := _DESTINATION.fullmatch(text):
        return found["user"], found["bracketed"] or found["host"], int(found["port"]) if found["port"] else None
    user, _, host = text.rpartition("@")  # a bare IPv6 address
    return user or None, host, None


@dataclass(frozen=True)
class SshOptions:
    config: Path | None = None
    user: str | None = None
    keys: tuple[Path, ...] = ()
    jump: str | None = None


@dataclass(frozen=True)
class NodePodOptions:
    image: str
    namespace: str


@dataclass(frozen=True)
class Options:
    since_seconds: int
    timeout_seconds: int
    max_size: int
    max_log_size: int
    kubeconfig: Path | None = None
    context: str | None = None
    namespaces: tuple[str, ...] = ()
    """Empty means all."""
    hosts: tuple[str, ...] = ()
    """The hosts to log in to. Empty means the nodes that the API lists."""
    use_api: bool = True
    use_ssh: bool = True
    local: bool = False
    ssh: SshOptions = field(default_factory=SshOptions)
    node_pods: NodePodOptions | None = None
    """If set, nodes are read through pods instead of SSH, and `hosts` are their names."""
    spec: Spec = field(default_factory=Spec)
    excluded: Exclusions = field(default_factory=Exclusions)
    pseudonymize: bool = False
    encrypt_to: tuple[str, ...] = ()

    @property
    def wanted_namespaces(self) -> list[str]:
        """Empty means all that are not excluded."""
        named = dict.fromkeys((*self.namespaces, *self.spec.namespace_names)) if self.namespaces else ()
        return [name for name in named if name not in self.excluded.namespaces]

    def includes_namespace(self, name: str) -> bool:
        return name in self.wanted_namespaces if self.namespaces else name not in self.excluded.namespaces

    @property
    def works_without_api(self) -> bool:
        """Whether there is something to collect without the API."""
        return (bool(self.hosts) and not self.node_pods) or self.local

    @property
    def uses_ssh(self) -> bool:
        return not self.node_pods and (bool(self.hosts) or (self.use_ssh and not self.local))

    @property
    def opens_shells(self) -> bool:
        return self.uses_ssh or self.local or bool(self.node_pods)
