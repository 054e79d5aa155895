"""Finds the source of a log from its path, its prefix, its labels or the command that printed it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from bundle.ingest.text.commands import Command
from bundle.model import LogSource

_NODE_PROGRAM = re.compile(
    r"kubelet|containerd|dockerd?|cri-?o|cri-dockerd?|k3s(?:-agent)?|rke2-(?:server|agent)|rancher-system-agent"
    r"|k0s(?:controller|worker)|iscsid|multipathd|NetworkManager|firewalld|chronyd"
)
_KERNEL = re.compile(r"dmesg|kern|kernel")
_JOURNAL = re.compile(r"syslog|messages|journal|journalctl|journald|daemon")
_ENDING = re.compile(r"(?:\.(?:log|txt|out|gz|service|\d{1,8}))+$")
_PREVIOUS = re.compile(r"[._-](?:previous|prev)$")
_POD_LOG = re.compile(r"(?:^|/)pods/([a-z0-9-]+)_([a-z0-9.-]+)_[0-9a-f-]+/([a-z0-9-]+)/\d+\.log")
_CONTAINER_LOG = re.compile(r"([a-z0-9.-]+)_([a-z0-9-]+)_([a-z0-9-]+)-[0-9a-f]{64}\.log$")
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
_DOCKER_NAME = re.compile(r"k8s_([a-z0-9-]+)_([a-z0-9.-]+)_([a-z0-9-]+)_")
#: The name of a workload's pod. It ends in a hash without vowels, or in a StatefulSet's ordinal.
POD_NAME = r"(?<![\w.-])[a-z][a-z0-9.-]{0,250}-(?:[bcdfghjklmnpqrstvwxz2456789]{5}|\d{1,3})(?![\w.-])"
_HOST_NAME = re.compile(
    r"(?:.*(?:node|master|worker|server|agent|host|control|vm|cp|k8s|kube)[\w.-]*\d|ip-\d|\d+\.)[\w.-]*"
)
_LABELS = {
    field: re.compile(rf"(?:kubernetes|k8s|kube)?(?:{names})")
    for field, names in {
        "pod": "pod(?:name)?",
        "namespace": "(?:pod)?namespace(?:name)?",
        "container": "container(?:name)?",
        "unit": "(?:systemd)?unit",
        "node": "node(?:name)?|host(?:name)?|computer",
        "app": "(?:labels)?app(?:name|kubernetesioname)?|service(?:name)?",
        "file": "file(?:name|path)|logfilepath|logstream(?:name)?|source",
    }.items()
}
_LABEL_GROUP = re.compile(r"^(?:(?:_source|resource|resources|labels|fields|stream|attributes|tags)[._])+")


def source_of_labels(labels: Mapping[str, object]) -> LogSource | None:
    """The writer that the fields of an exported record name."""
    found: dict[str, str] = {}
    for name, value in labels.items():
        if isinstance(value, str) and len(value) > (value == "-") and (field := _label_field(name)):
            found.setdefault(field, value.strip())
    return _source_of_fields(**found)


@lru_cache(maxsize=1024)
def _label_field(name: str) -> str:
    plain = re.sub(r"[^a-z0-9]", "", _LABEL_GROUP.sub("", name.lower()))
    return next((field for field, names in _LABELS.items() if names.fullmatch(plain)), "")


@lru_cache(maxsize=1024)
def _source_of_fields(
    pod: str = "",
    namespace: str = "",
    container: str = "",
    unit: str = "",
    node: str = "",
    app: str = "",
    file: str = "",
) -> LogSource | None:
    if pod:
        return LogSource("container", "", namespace, pod, container)
    if file and (of_file := source_of_path(file)) and of_file.kind != "unknown":
        return replace(of_file, node="" if of_file.pod else node)
    if unit or _NODE_PROGRAM.fullmatch(app):
        return LogSource("unit", node, unit=(unit or app).removesuffix(".service"))
    if app or container:
        return LogSource("container", "", namespace, container=container, app=app or container)
    return LogSource("unknown", node) if node else None


@lru_cache(maxsize=1024)
def source_of_prefix(prefix: str) -> LogSource | None:
    """The writer in a line's prefix: `[pod/web-0/app]`, `shop web-0 app`, `db-1 |`, `node2:`, `kubelet.log:`."""
    if labels := re.findall(r'(\w+)="([^"]*)"', prefix):
        return source_of_labels(dict(labels))
    if file := re.search(r"[\w./-]+\.log", prefix):
        return source_of_path(file[0])
    if found := re.search(r"\[pod/([\w.-]+)(?:/([\w.-]+))?\]", prefix):
        return LogSource("container", pod=found[1], container=found[2] or "")
    names = [
        name for name in re.findall(r"\w[\w.-]*", prefix) if re.search(r"[a-z]|\..*\.", name) and name == name.lower()
    ]
    if len(names) == 1 and _HOST_NAME.fullmatch(names[0]) and not re.search(r"-[a-z0-9]{8,10}-\w{5}$", names[0]):
        return LogSource("unknown", names[0])
    pods = [index for index, name in enumerate(names) if re.fullmatch(POD_NAME, name)]
    if len(names) == 1 and ("|" in prefix or not pods):
        return _source_of_fields(app=re.sub(r"[-_]\d+$", "", names[0]))
    if not pods and not (len(names) in (2, 3) and "-" in names[-2]):
        return None
    index = pods[-1] if pods and pods[-1] < len(names) - 1 else pods[0] if pods else len(names) - 2
    namespace, container = names[index - 1] if index else "", "".join(names[index + 1 : index + 2])
    return LogSource("container", "", namespace, names[index], container)


def source_of_path(path: str) -> LogSource | None:
    """The writer that a file's path implies. A source of kind `unknown` identifies only the node."""
    *folders, name = PurePosixPath(path.replace("!/", "/").replace("\\", "/")).parts or ("",)
    # In an absolute path, the upper folders belong to the user's machine and do not describe the log.
    near = folders[-2:] if path.startswith("/") and "!/" not in path else folders
    node = near[near.index("nodes") + 1] if "nodes" in near[:-1] else ""
    if found := _POD_LOG.search(path):
        return LogSource("container", node, found[1], found[2], found[3])
    if found := _CONTAINER_LOG.match(name):
        return LogSource("container", node, found[2], found[1], found[3])
    stem = _ENDING.sub("", name)
    if program := source_of_program(stem, node):
        return program
    if node and re.fullmatch(r"kube-[a-z-]+|etcd", stem):
        return LogSource("unit", node, unit=stem)
    if "logs" in folders[-3:] and not node and (".log" in name or folders[-1] == "logs"):
        return _source_under_logs(folders[len(folders) - folders[::-1].index("logs") :], stem)
    return LogSource("unknown", node) if node else None


def source_of_program(name: str, node: str = "") -> LogSource | None:
    """The source for the name of a host log or a node program, such as `syslog` or `kubelet`. Otherwise None."""
    if _KERNEL.fullmatch(name):
        return LogSource("kernel", node)
    if _JOURNAL.fullmatch(name):
        return LogSource("journal", node)
    return LogSource("unit", node, unit=name) if _NODE_PROGRAM.fullmatch(name) else None


def _source_under_logs(folders: list[str], stem: str) -> LogSource:
    name = _PREVIOUS.sub("", stem)
    previous = name != stem
    if len(folders) == 2:
        return LogSource("container", namespace=folders[0], pod=folders[1], container=name, previous=previous)
    return LogSource("container", namespace="".join(folders), app=name, previous=previous)


def source_of_command(command: Command, node: str) -> LogSource | None:
    """The source of the log that a command prints, or None if the command does not print a log."""
    if command.verb in ("logs", "log"):
        return _kubectl_logs(command)
    if command.program == "dmesg" or (command.program == "talosctl" and "dmesg" in command.words):
        return LogSource("kernel", node if command.program == "dmesg" else "")
    if command.program == "journalctl":
        return _journalctl(command, node)
    if command.program in ("docker", "crictl", "nerdctl", "podman") and command.words[:1] == ("logs",):
        return _runtime_logs(command.words[-1], node)
    if command.program in ("cat", "tail", "head", "less", "more", "grep", "zcat") and command.words:
        return _printed_file(command.words[-1], node)
    return None


def _kubectl_logs(command: Command) -> LogSource:
    target, container = (*command.words[1:], "", "")[:2]
    kind, _, name = target.rpartition("/")
    name = name if _NAME.fullmatch(name) and "$" not in target else ""
    pod, app = (name, "") if kind in ("", "po", "pod", "pods") else ("", name)
    if label := re.search(r"(?:^|[,/-])(?:app|name)=([a-z0-9.-]+)", command.option("selector")):
        app = label[1]
    container = command.option("container") or (container if _NAME.fullmatch(container) else "")
    return LogSource("container", "", command.namespace, pod, container, app, previous=command.has("previous"))


def _journalctl(command: Command, node: str) -> LogSource:
    units = command.options.get("unit") or command.options.get("identifier") or []
    if command.has("dmesg"):
        return LogSource("kernel", node, previous=command.option("boot").startswith("-"))
    if len(units) == 1 and re.fullmatch(r"[\w@.-]+", units[0]):
        return LogSource("unit", node, unit=units[0].removesuffix(".service"))
    return LogSource("journal", node)


def _runtime_logs(name: str, node: str) -> LogSource:
    if found := _DOCKER_NAME.match(name):
        return LogSource("container", node, found[3], found[2], found[1])
    if name == "kubelet":
        return LogSource("unit", node, unit=name)
    named = _NAME.fullmatch(name) and not re.fullmatch(r"[0-9a-f]+", name)
    return LogSource("container", node, app=name if named else "")


def _printed_file(path: str, node: str) -> LogSource | None:
    if not re.search(r"\.log\b|/log/", path):
        return None
    source = source_of_path(path)
    if source is None or source.app:
        return LogSource("unknown", node)
    return LogSource(source.kind, node, source.namespace, source.pod, source.container, unit=source.unit)
