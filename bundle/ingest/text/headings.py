"""Reads the `==> name <==` headings that `minikube logs` prints, and that `tail` and `head` print for several files."""

import re
from collections.abc import Sequence

from bundle.ingest.text.crictl import container_row
from bundle.ingest.text.log_sources import source_of_path, source_of_program
from bundle.model import LogSource
from bundle.model.lines import parse_line

_HEADING = re.compile(r"==> (.{1,300}?)(?: \[\"?([0-9a-f]{12,64})\"?\])? <==")
_CONTROL_PLANE = re.compile(r"kube-[a-z-]+|etcd|coredns|storage-provisioner|kubernetes-dashboard")
_NOT_LOGS = frozenset({"Audit", "container status", "kernel"})


def is_heading(line: str) -> bool:
    return line.startswith("==> ") and bool(_HEADING.fullmatch(line))


class Headings:
    def __init__(self, lines: Sequence[str]) -> None:
        self._containers = {row.id: row for row in map(container_row, lines) if row}
        journal = (parse_line(line[:200]) for line in lines if "kubelet[" in line[:200])
        self._node = next((line.host for line in journal if line.host), "")

    def source(self, heading: str) -> LogSource | None:
        """The writer of the lines below a heading. None if they are not one program's log."""
        found = _HEADING.fullmatch(heading)
        name, identifier = found.groups("") if found else ("", "")
        if name in _NOT_LOGS:
            return LogSource("file", self._node, name=name)
        if container := self._containers.get(identifier[:12]):
            runs = (row for row in self._containers.values() if (row.pod, row.name) == (container.pod, container.name))
            previous = not container.running and any(run.attempt > container.attempt for run in runs)
            namespace = container.namespace or ("kube-system" if _CONTROL_PLANE.fullmatch(name) else "")
            app = "" if container.pod else name
            return LogSource("container", self._node, namespace, container.pod, container.name, app, previous=previous)
        if identifier or _CONTROL_PLANE.fullmatch(name):
            return LogSource("container", self._node, container=name, app=name)
        if "." in name or "/" in name:
            source = source_of_path(name)
            return source if source and source.kind != "unknown" else None
        return source_of_program(name.lower().replace("cri-o", "crio"), self._node)
