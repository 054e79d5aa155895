"""Rancher's logs collector. Each archive is from one node. A server's archive also has tables of the whole cluster."""

import re
from collections.abc import Iterator

from bundle.ingest.file_reader import FileReader, defaults_for
from bundle.ingest.files import File
from bundle.ingest.formats import cluster_info
from bundle.ingest.formats.folder import Folder
from bundle.ingest.formats.host_logs import HostLog, add_host_logs, system_logs
from bundle.ingest.formats.pod_logs import add_pod_logs
from bundle.ingest.text.logs import utc_offset_of
from bundle.model import LogSource
from bundle.model.times import parse_time

_DISTRIBUTION = r"(?:rke2|k3s|rke|kubeadm|pod|k8s)/"
_LOCAL_TIME = re.compile(r"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d): ", re.MULTILINE)
_NAMED_TIME = re.compile(r"-(\d{4}-\d\d-\d\d)_(\d\d)_(\d\d)_(\d\d)")
_FACTS = rf"systeminfo/(?:dfh|dfi|freeh|freem|systemd-units)|{_DISTRIBUTION}(?:certs|pki)/.*"
_LINES_SAMPLED = 200


def captured(folder: Folder) -> float | None:
    local = _local_time(folder)
    return local and local - _utc_offset(folder)


def read(folder: Folder, reader: FileReader) -> None:
    node = "".join(folder.text("systeminfo/hostname").lower().split()[:1])
    now, utc_offset = captured(folder), _utc_offset(folder)
    add_host_logs(reader, list(_host_logs(folder)), node, now, utc_offset)
    _read_container_logs(folder, reader, node)
    add_pod_logs(folder, reader, node)
    _read_kubectl(folder, reader)
    for name, file in folder.take_named(_FACTS):
        reader.add_host_facts(file, name, node)
    reader.keep_unscanned(folder.take_named(r"collector-output\.log|versions|summary\.txt|[^/!]+/.*"), node)


def _local_time(folder: Folder) -> float | None:
    """The node's local time, read as if it were UTC. The output of `date` is not used, because it is localized."""
    logged, named = _LOCAL_TIME.findall(folder.text("collector-output.log")), _NAMED_TIME.search(folder.root)
    return parse_time(logged[-1] if logged else named and "{} {}:{}:{}".format(*named.groups()))


def _utc_offset(folder: Folder) -> int:
    """A zone's name can be ambiguous (CST), so the offset is computed from times known both in local time and UTC."""
    zone = re.search(r" (?:UTC|GMT|([+-])(\d\d)(\d\d)?)(?: |$)", folder.text("systeminfo/date").strip())
    if zone:
        return int(f"{zone[1] or ''}1") * (int(zone[2] or 0) * 3600 + int(zone[3] or 0) * 60)
    for name, file in folder.files.items():
        if name.startswith("journald/") and file.stored:
            lines = file.blocks[-1].lines()[-_LINES_SAMPLED:]
            if (offset := utc_offset_of(line.decode(errors="replace") for line in reversed(lines))) is not None:
                return offset
    nodes = folder.text(*(name for name in folder.files if name.endswith("/kubectl/nodes.json")))
    last_heartbeat = max(
        filter(None, map(parse_time, re.findall(r'"lastHeartbeatTime": "([^"]+)"', nodes))), default=None
    )
    local = _local_time(folder)
    return (
        round((local - last_heartbeat) / 1800) * 1800
        if local and last_heartbeat and abs(local - last_heartbeat) < 15 * 3600
        else 0
    )


def _host_logs(folder: Folder) -> Iterator[HostLog]:
    for pattern in (
        r"journald/([^/]+)",
        r"rke2/agent-logs/(kubelet)[^/]*\.log(?:\.gz)?",
        r"(?:rke2|k3s)/(containerd)\.log",
        r"(?:rke|k8s)/containerlogs/(kubelet)",
        r"systemlogs/(docker)(?:\.log)?",
    ):
        yield from ((file, LogSource("unit", unit=found[1])) for found, file in folder.take(pattern))
    files = system_logs(folder, "systemlogs/")
    yield from (log for log in files if log[1].kind == "kernel")
    yield from ((file, LogSource("kernel")) for _, file in folder.take("systeminfo/dmesg"))
    yield from (log for log in files if log[1].kind != "kernel")


def _read_container_logs(folder: Folder, reader: FileReader, node: str) -> None:
    for found, file in folder.take(r"(?:rke|k8s)/containerlogs/([^/]+)|rancher/containerlogs/(server|agent)-[^/]+"):
        reader.add_log(file, LogSource("container", node, app=found[1] or f"rancher-{found[2]}"))
    # Docker's name for a pod's container ends in the restart count.
    runs = folder.take(rf"{_DISTRIBUTION}podlogs/k8s_([^_]+)_([^_]+)_([^_]+)_[^_]+_(\d{{1,9}})")
    latest = {found.group(1, 2, 3): found for found, _ in sorted(runs, key=lambda run: int(run[0][4]))}
    for found, file in runs:
        previous = found is not latest[found.group(1, 2, 3)]
        reader.add_log(file, LogSource("container", node, found[3], found[2], found[1], previous=previous))
    # Both parts of `<namespace>-<pod>` may contain dashes, so the pod table is used to split the name.
    tables = (file for name, file in folder.files.items() if name.endswith("/kubectl/pods"))
    rows = (row.decode(errors="replace").split()[:2] for file in tables for row in file.read().split(b"\n"))
    pods = {"-".join(row): row for row in rows if len(row) == 2}
    for found, file in folder.take(rf"{_DISTRIBUTION}podlogs/([^/_]+?)(-previous)?"):
        namespace, pod = pods.get(found[1]) or _split_by_namespace(found[1], folder)
        reader.add_log_once(file, LogSource("container", "", namespace, pod, previous=bool(found[2])))


def _split_by_namespace(name: str, folder: Folder) -> tuple[str, str]:
    described = (path.rpartition("/")[2] for path in folder.files if "/poddescribe/" in path)
    namespace = max(
        (known for known in (*described, "kube-system") if name.startswith(known + "-")), key=len, default=""
    )
    return namespace, name.removeprefix(namespace + "-")


def _read_kubectl(folder: Folder, reader: FileReader) -> None:
    """All servers show the same cluster, so each command is read from the newest archive in which it succeeded."""
    for found, file in folder.take(rf"{_DISTRIBUTION}(?:kubectl/(.+)|(rancher-prov/.+))|(provisioning/.+)"):
        name = found[1] or found[2] or found[3]
        if not reader.failed(file) and file.size and reader.is_first("rancher", name):
            _read_output(name, file, reader)


def _read_output(name: str, file: File, reader: FileReader) -> None:
    folder, _, resource = name.rpartition("/")
    if name == "cluster-info_dump":
        cluster_info.read_stream(file, reader)
    elif name == "nodes.json":
        reader.add_listing(file, defaults_for("nodes"), None)
    elif name == "nodesdescribe":
        reader.add_kubectl_output(file, "kubectl describe nodes")
    elif folder == "poddescribe":
        reader.add_kubectl_output(file, f"kubectl describe pod -n {resource}")
    elif folder:
        found = reader.add_objects(file)
        if "." in resource:
            reader.mark_listed(found, None)
    elif defaults_for(name).kind:
        reader.add_kubectl_output(file, f"kubectl get {name} --all-namespaces -o wide")
    else:
        reader.keep_unscanned([(f"kubectl/{name}", file)])
