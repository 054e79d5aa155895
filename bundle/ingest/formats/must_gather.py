"""OpenShift's must-gather, and `oc adm inspect`, which writes the same layout."""

import re

from bundle.ingest.file_reader import LIVE, FileReader, defaults_for
from bundle.ingest.formats.folder import Folder
from bundle.model import LogSource
from bundle.model.times import parse_time

_GO_TIME = re.compile(r"^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\S* ([+-]\d{4}) ", re.MULTILINE)
_CONTAINER = r"namespaces/([^/]+)/pods/([^/]+)/([^/]+)/[^/]+/logs/"
# These files are not scanned. The errors in the collector's own log are about the collecting pod.
FILES_BESIDE_FOLDER = r"timestamp|must-gather\.logs?|gather\.logs|event-filter\.html"


def captured(folder: Folder) -> float | None:
    times = (parse_time(f"{day}T{time}{zone}") for day, time, zone in _GO_TIME.findall(folder.text("timestamp")))
    return max(filter(None, times), default=None)


def read(folder: Folder, reader: FileReader) -> None:
    _read_logs(folder, reader)
    _read_objects(folder, reader)
    for _, file in folder.take(r"monitoring/.*\.stderr"):
        reader.errors.add(file.path, file.head().decode(errors="replace"))
    reader.keep_unscanned(folder.take_named(rf"{FILES_BESIDE_FOLDER}|version|[^/!]+/.*"))


def _read_objects(folder: Folder, reader: FileReader) -> None:
    """Only a resource's list file is complete. A folder of single objects has only those that an operator named."""
    listed = set()
    lists = r"(?:namespaces/([^/]+)|cluster-scoped-resources)/([^/]+)/([^/]+)\.yaml"
    for found, file in folder.take(lists):
        namespace, group, resource = found.groups()
        default = defaults_for(resource if group == "core" else f"{resource}.{group}")
        listed |= {(namespace, resource, item.name) for item in reader.add_listing(file, default, namespace).objects}
    for found, file in folder.take(r"(?:namespaces/([^/]+)|cluster-scoped-resources)/([^/]+)/([^/]+)/([^/]+)\.yaml"):
        namespace, group, resource, name = found.groups()
        if (namespace, "pods" if group == "pods" else resource, name) not in listed:
            reader.add_objects(file)
    for _, file in folder.take(r"namespaces/[^/]+/[^/]+\.yaml|web_hooks/.*\.yaml"):
        reader.add_objects(file, LIVE)


def _read_logs(folder: Folder, reader: FileReader) -> None:
    # The insecure copy is a second attempt, made without checking the kubelet's certificate.
    for pattern in (r"(current|previous)\.log", r"(current|previous)\.insecure\.log"):
        for found, file in folder.take(_CONTAINER + pattern):
            source = LogSource("container", "", found[1], found[2], found[3], previous=found[4] == "previous")
            reader.add_log_once(file, source)
    # `N.log` on the node is a duplicate of a log above. `N.log.<time>` is an older part of such a log.
    for found, file in folder.take(_CONTAINER + r"rotated/\d+\.log(\..+)?"):
        if found[4]:
            reader.add_log(file, LogSource("container", "", found[1], found[2], found[3]))
    shared = set()
    for found, file in folder.take(r"host_service_logs/[^/]+/([^/]+)_service\.log"):
        if not re.fullmatch(rb"(?:-- .*\n)*", file.head()) and reader.add_log(
            file, LogSource("journal", unit=found[1])
        ):
            shared.add(found[1])
    masters = _masters(folder)
    for found, file in folder.take(r"nodes/([^/]+)/[^/]+_logs_([^/]+?)(?:\.gz)?"):
        if found[2] not in shared or found[1] not in masters:
            reader.add_log(file, LogSource("unit", found[1], unit=found[2]))
    for found, file in folder.take(r"nodes/([^/]+)/dmesg"):
        reader.add_log(file, LogSource("kernel", found[1]))


def _masters(folder: Folder) -> set[str]:
    nodes = (re.fullmatch(r"cluster-scoped-resources/core/nodes/(.+)\.yaml", name) for name in folder.files)
    return {found[1] for found in nodes if found and "node-role.kubernetes.io/master:" in folder.text(found.string)}
