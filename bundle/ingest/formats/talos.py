"""`talosctl support`: a folder for each node, named by its host name or address."""

import re

from bundle.ingest.file_reader import FileReader, defaults_for
from bundle.ingest.files import File
from bundle.ingest.formats.folder import Folder
from bundle.model import LogSource, Node, Pod, Sighting, Unit

# Maps Talos service states to systemd states. `Skipped` and `Finished` are not faults.
_STATES = {
    "Running": ("active", "running"),
    "Failed": ("failed", "failed"),
    "Finished": ("inactive", "exited"),
    "Skipped": ("inactive", "exited"),
    "Stopping": ("deactivating", "stop"),
}
_STARTING = ("activating", "start")
_UNITS = {"cri": "containerd", "containerd": "system-containerd"}


def read(folder: Folder, reader: FileReader) -> None:
    for found, file in folder.take(r"(?:cluster/)?kubernetesResources/(nodes|systemPods)\.yaml"):
        is_nodes = found[1] == "nodes"
        reader.add_listing(file, defaults_for("nodes" if is_nodes else "pods"), None if is_nodes else "kube-system")
    hosts = {
        name.partition("/")[0] for name in folder.files if re.match(r"[^/!]+/(?:service-logs/|dmesg|summary)", name)
    }
    listed = [node for node in reader.builder.objects("", "Node") if isinstance(node, Node)]
    nodes = {str(address): node.name for node in listed for address in node.addresses}
    for host in sorted(hosts):
        files = {found[1]: file for found, file in folder.take(rf"{re.escape(host)}/(.+)")}
        _read_node(Folder(host, files, damaged=folder.damaged), reader, nodes.get(host, host))
    reader.expect_logs_of(node.name for node in listed)


def _read_node(folder: Folder, reader: FileReader, node: str) -> None:
    reader.expect_logs_of([node])
    for _, file in folder.take(r"dmesg\.log"):
        reader.add_log(file, LogSource("kernel", node))
    for found, file in folder.take(r"(?:service-logs/)?([^/]+)\.log"):
        reader.add_log(file, LogSource("unit", node, unit=_UNITS.get(found[1], found[1])))
    for found, file in folder.take(r"service-logs/([^/]+)\.state"):
        _read_state(file, reader, node, _UNITS.get(found[1], found[1]))
        reader.keep_unscanned([(found.string, file)], node)
    pods = [pod for pod in reader.builder.objects("", "Pod") if isinstance(pod, Pod) and pod.node == node]
    logs = folder.take(r"kubernetes-logs/([^/]+)/([^/]+?)(-exited)?\.log(?: \(\d+\))?")
    running = {found[2] for found, _ in logs if not found[3]}
    for found, file in logs:
        # The file name has only the container's name, so look up the pod.
        owners = [pod.name for pod in pods if any(item.get("name") == found[2] for item in pod.containers)]
        pod, app = (owners[0], "") if len(owners) == 1 else ("", found[2])
        previous = bool(found[3]) and found[2] in running
        reader.add_log(file, LogSource("container", node, found[1], pod, found[2], app, previous=previous))
    reader.keep_unscanned(folder.files.items(), node)


def _read_state(file: File, reader: FileReader, node: str, name: str) -> None:
    if found := re.search(rb"^STATE +(\w+)", file.head(), re.MULTILINE):
        active, sub = _STATES.get(found[1].decode(), _STARTING)
        sighting = Sighting(file.path, 1, file.head())
        reader.builder.facts.append(
            Unit(node=node, sighting=sighting, name=name, load="loaded", active=active, sub=sub)
        )
