"""Replicated's Troubleshoot: support bundles and preflight bundles."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from bundle.ingest.file_reader import LIVE, FileReader, defaults_for
from bundle.ingest.files import File
from bundle.ingest.formats.folder import Folder
from bundle.ingest.formats.host_logs import add_host_logs
from bundle.model import Clock, Disk, LogSource, Memory, Sighting, Unit, dig
from bundle.model.times import parse_time

_RESOURCE_ALIASES = {"pvcs": "pvc", "pvs": "pv"}
_NOT_OBJECTS = r"cluster-resources/(?:(?:groups|resources|license)\.json|auth-cani-list/.*)"
_ERRORS = r".*(?:errors?\.json|-logs-errors\.log|/error\.txt)|[^/]+-errors/.*"
_FILES_WITH_RECENT_TIMES = re.compile(r"cluster-resources/(?:nodes\.json|leases/|events/|pods/[^/]+\.json)")
_RECENT_TIME = re.compile(
    rb'"(?:lastHeartbeatTime|renewTime|lastTimestamp|eventTime|finishedAt|startTime)": ?"([\d:T.-]+Z)"'
)
_NODE_FOLDER = re.compile(r"host-collectors/(?!run-host/|system/)([^/]+)/(?:system|journald|run-host|diskUsage)/")
_HOST_COMMANDS = r"df|free|timedatectl|systemctl"


def captured(folder: Folder) -> float | None:
    """Troubleshoot does not record when it ran.

    Nodes, leases and events change constantly, so use their latest time.
    """
    files = (file for name, file in folder.files.items() if _FILES_WITH_RECENT_TIMES.match(name))
    latest = max(
        (time for file in files for block in file.stored for time in _RECENT_TIME.findall(block.read())), default=b""
    )
    return parse_time(latest.decode())


def read(folder: Folder, reader: FileReader) -> None:
    # Drop these files. They contain registry logins and Secrets' values under ordinary keys, and explain no fault.
    folder.take(r"secrets/.*|cluster-resources/image-pull-secrets/.*")
    for _, file in folder.take(_ERRORS):
        for error in _error_messages(_decoded(file) or file.head().decode(errors="replace")):
            reader.errors.add(file.path, error)
    version = dig(_decoded(folder.files.get("cluster-info/cluster_version.json")), "info")
    if version:
        reader.builder.api_documents["/version"] = lambda: msgspec.json.encode(version)
    reader.keep_unscanned(folder.take_named(_NOT_OBJECTS))
    pod_namespaces = _read_objects(folder, reader)
    _read_logs(folder, reader, pod_namespaces)
    # Collectors that ran in a pod on every node put each node's files in a folder named after the node.
    nodes = {found[1] for name in folder.files if (found := _NODE_FOLDER.match(name))}
    for node in ("", *sorted(nodes)):
        _read_host(folder, reader, node)
    # A collector that runs a pod saves that pod and its events in the collector's own folder.
    for name, file in folder.take_named(r"[^/!]+/.*|[^/]+\.json|version\.yaml"):
        kind = "events" if name.endswith("-events.json") else "pods" if b'"containers":' in file.head() else ""
        if not (name.endswith(".json") and reader.add_if_objects(file, defaults_for(kind))):
            reader.keep_unscanned([(name, file)])


def _read_objects(folder: Folder, reader: FileReader) -> dict[str, str]:
    """Reads the objects, and returns the namespace of each pod by its name."""
    custom = folder.take(r"cluster-resources/custom-resources/([^/]+?)(?:/([^/]+))?\.(json|yaml)")
    as_json = {found.group(1, 2) for found, _ in custom if found[3] == "json"}
    for found, file in custom:
        if found[3] == "json" or found.group(1, 2) not in as_json:
            reader.add_listing(file, LIVE, found[2])
    pod_namespaces: dict[str, str] = {}
    for found, file in folder.take(r"cluster-resources/([^/]+?)(?:/([^/]+))?\.json"):
        default = defaults_for(_RESOURCE_ALIASES.get(found[1], found[1].replace("-", "")))
        read = reader.add_objects(file, default)
        # If the spec selects namespaces, the file is a bare array of only those namespaces.
        if default.kind != "Namespace" or b'"NamespaceList"' in file.head():
            reader.mark_listed(read, found[2])
        pod_namespaces |= {item.name: item.namespace for item in read.objects if item.kind == "Pod"}
    return pod_namespaces


def _read_logs(folder: Folder, reader: FileReader, pod_namespaces: dict[str, str]) -> None:
    taken = set()
    for found, file in folder.take(
        r"(?:cluster-resources/pods/logs|pod-logs)/([^/]+)/([^/]+)/([^/]+?)(-previous)?\.log"
    ):
        reader.add_log(file, LogSource("container", "", found[1], found[2], found[3], previous=bool(found[4])))
        taken |= {found.group(2, 3, 4), (found[2], None, found[4])}
    # A collector's folder links to the logs above. Old versions, and tools that follow links, put real files there.
    for found, file in folder.take(r"(?!host-collectors/)[^!]*?([^/]+)/([^/]+?)(-previous)?\.log"):
        pod, container = (found[2], None) if found[2] in pod_namespaces else (found[1], found[2])
        if (pod, container, found[3]) in taken or (pod == container and (pod, None, found[3]) in taken):
            continue
        if pod in pod_namespaces:
            reader.add_log(
                file, LogSource("container", "", pod_namespaces[pod], pod, container or "", previous=bool(found[3]))
            )
        else:
            reader.add_log(file, LogSource("unknown"))


def _read_host(folder: Folder, reader: FileReader, node: str) -> None:
    """Reads one host's files. An empty `node` means the host on which Troubleshoot itself ran."""
    top = f"host-collectors/{node}/" if node else "host-collectors/"
    node = node or str(dig(_decoded(folder.files.get(f"{top}system/hostos_info.json")), "name", ""))
    under = re.escape(top)
    for _, file in folder.take(rf"{under}journald/.*-stderr\.txt"):
        reader.errors.add(file.path, file.head().decode(errors="replace"))
    logs = [
        (file, _journal_source(folder.text(f"{found[1]}-info.json")))
        for found, file in folder.take(rf"({under}(?:journald/[^/]+|run-host/[^/]*(?:journalctl|dmesg)[^/]*))\.txt")
    ]
    if logs or node:
        add_host_logs(reader, sorted(logs, key=lambda log: log[1].kind == "journal"), node, None)
    for name, file in folder.take_named(rf"{under}run-host/(?:{_HOST_COMMANDS})[^/]*\.txt"):
        reader.add_host_facts(file, name, node)
    for name, file in folder.files.items():
        if name.startswith((f"{top}system/", f"{top}diskUsage/")):
            # Some versions put the node's folder inside the collector's.
            reader.builder.facts += _host_facts(name, file, "".join(name.removeprefix(top).split("/")[1:-1]) or node)


def _journal_source(command: str) -> LogSource:
    """The source of a host log. `command` is the collector's record of the command that it ran."""
    units = re.findall(r"(?:--unit|-u)[ =]([\w@.-]+)", command)
    if re.search(r"dmesg| -k\b", command):
        return LogSource("kernel")
    return LogSource("unit", unit=units[0].removesuffix(".service")) if len(units) == 1 else LogSource("journal")


def _host_facts(name: str, file: File, node: str) -> Iterator[Clock | Disk | Memory | Unit]:
    sighting = Sighting(file.path, 1, file.head())
    match name.rpartition("/")[2], _decoded(file):
        case "memory.json", {"total": int(total)}:
            yield Memory(node=node, sighting=sighting, total=total)
        case "time.json", {"ntp_synchronized": bool(synchronized)}:
            yield Clock(node=node, sighting=sighting, synchronized=synchronized)
        case "systemctl_services.json", list(units):
            for unit in units:
                service, load, active, sub = (str(dig(unit, key, "")) for key in ("Unit", "Load", "Active", "Sub"))
                service = service.removesuffix(".service")
                yield Unit(node=node, sighting=sighting, name=service, load=load, active=active, sub=sub)
        case label, {"total_bytes": int(size), "used_bytes": int(used)} if size > 0:
            # The file is named after the collector in the spec, not after the path that was measured.
            mount, percent = label.removesuffix(".json"), 100 * used // size
            yield Disk(
                node=node, sighting=sighting, mount=mount, size=size, available=size - used, used_percent=percent
            )


def _decoded(file: File | None) -> Any:
    return file.decoded() if file else None


def _error_messages(errors: Any) -> list[str]:
    """The error messages in a string, a list of strings, strings by namespace, or a record with an `error`."""
    if isinstance(errors, dict):
        errors = [errors["error"]] if "error" in errors else list(errors.values())
    return [error for error in (errors if isinstance(errors, list) else [errors]) if isinstance(error, str)]
