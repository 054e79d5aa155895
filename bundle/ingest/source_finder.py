"""Finds the pod, unit or node that wrote a file from the names in the file's path. Works for any tool's layout."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace

from bundle.ingest.files import File, Files
from bundle.ingest.text.log_sources import source_of_path, source_of_program
from bundle.ingest.text.logs import log_line
from bundle.model import BundleBuilder, LogSource, Pod

_LAST_PATH_PARTS = 6
_MOST_WORDS = 24
_SAMPLED_LINES = 20
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
# Without the Pod object, only a name that a Deployment or a DaemonSet generated is certainly a pod's name.
_GENERATED_POD = re.compile(
    rf"(?<![a-z0-9.-])(?:logs?-)?([a-z][a-z0-9-]*?-(?:{_RANDOM}{{8,10}}-{_RANDOM}{{5}}|(?=\w*\d)(?=\w*[a-z]){_RANDOM}{{5}}))"
    r"(?![a-z0-9]|-\w{5}(?!\w))"
)
_PREVIOUS = re.compile(r"(?<![a-z])(?:previous|prev|exited|terminated)(?![a-z])")
_LOG_WORD = re.compile(r"(?<![a-z])logs?(?![a-z])")
_NOT_A_CONTAINER = re.compile(r"logs?|current|previous|prev|stdout|stderr|output|all|txt|gz|containers?|\d+")
_HOSTNAME_FILE = re.compile(r"(.*/|)hostname(?:\.txt|\.log)?")


class SourceFinder:
    """Uses the pods, nodes and namespaces that the builder contained when this object was created."""

    def __init__(self, builder: BundleBuilder, files: Files) -> None:
        self._pods: dict[str, list[Pod]] = {}
        for pod in builder.objects("", "Pod"):
            if isinstance(pod, Pod):
                self._pods.setdefault(pod.name, []).append(pod)
        self._nodes = {node.name for node in builder.objects("", "Node")}
        self._namespaces = {pod.namespace for pods in self._pods.values() for pod in pods}
        self._namespaces |= {"kube-system", *(item.name for item in builder.objects("", "Namespace"))}
        hosts = ((found[1], file) for name, file in files.items() if (found := _HOSTNAME_FILE.fullmatch(name)))
        self._hosts = {folder: "".join(file.head().decode().lower().split()[:1]) for folder, file in hosts}

    def source(self, name: str, file: File, *, may_be_log: bool) -> LogSource | None:
        """The source of a file. A source of kind `unknown` identifies only the node."""
        from_path = source_of_path(file.path)
        if from_path and from_path.pod and from_path.container:
            return from_path
        path = "/".join(name.lower().replace("!/", "/").split("/")[-_LAST_PATH_PARTS:])
        is_log = may_be_log and _is_log(path, file)
        if is_log and (
            from_pod_name := self.pod_source(path, only_known=bool(from_path and from_path.kind == "container"))
        ):
            return from_pod_name
        if is_log and (from_path is None or from_path.kind in ("unknown", "container")):
            names = ("".join(parts) for parts in _phrases(path.rpartition("/")[2], 3))
            programs = filter(None, map(source_of_program, sorted(names, key=len, reverse=True)))
            # Prefer a unit to the journal: `journalctl-kubelet.txt` is the kubelet's log.
            program = min(programs, key=lambda source: source.kind == "journal", default=None)
            from_path = (
                replace(program, node=from_path.node if from_path else "")
                if program and not (from_path and from_path.app)
                else from_path
            )
        if from_path and (from_path.node or from_path.kind == "container"):
            return from_path
        node = _longest_name(path, self._nodes) or self._host_of(name)
        return replace(from_path or LogSource("unknown"), node=node) if node else from_path

    def pod_source(self, path: str, *, only_known: bool = False) -> LogSource | None:
        """The container whose pod the path names."""
        name = _longest_name(path, self._pods) or ("" if only_known else "".join(_GENERATED_POD.findall(path)[-1:]))
        if not name:
            return None
        before, _, after = path.rpartition(name)
        pods = self._pods.get(name, [])
        namespace = _longest_name(before, {pod.namespace for pod in pods} or self._namespaces)
        pods = [pod for pod in pods if pod.namespace == namespace or not namespace]
        if len(pods) == 1:
            namespace, known = pods[0].namespace, [str(container.get("name")) for container in pods[0].containers]
            container = _longest_name(after, known) or (known[0] if len(known) == 1 else "")
        else:
            words = re.findall(r"(?<=[/_])[a-z0-9-]+", _PREVIOUS.sub("", after))
            container = next((word.strip("-") for word in words if not _NOT_A_CONTAINER.fullmatch(word.strip("-"))), "")
        return LogSource("container", "", namespace, name, container, previous=bool(_PREVIOUS.search(after)))

    def _host_of(self, name: str) -> str:
        return self._hosts.get(max(filter(name.startswith, self._hosts), key=len, default="\0"), "")


def _is_log(path: str, file: File) -> bool:
    if _LOG_WORD.search(path):
        return True
    lines = file.head()[: 1 << 14].decode(errors="replace").split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]
    return 2 * sum(log_line(line) is not None for line in lines) > len(list(filter(None, lines)))


def _phrases(text: str, longest: int) -> Iterator[list[str]]:
    """Each run of up to `longest` words, with the dashes and dots between them."""
    for part in re.findall(r"[a-z0-9.-]+", text):
        pieces = re.split(r"([.-])", part)
        for start in range(0, len(pieces), 2):
            yield from (pieces[start:end] for end in range(start + 1, min(len(pieces), start + 2 * longest) + 1, 2))


def _longest_name(text: str, names: Container[str]) -> str:
    return max(filter(names.__contains__, map("".join, _phrases(text, _MOST_WORDS))), key=len, default="")
