"""Rancher's support-bundle-kit, which Harvester and Longhorn use."""

import re
from collections.abc import Iterator

import msgspec

from bundle.ingest.file_reader import FileReader, defaults_for
from bundle.ingest.formats.folder import Folder
from bundle.ingest.formats.host_logs import add_host_logs, system_logs
from bundle.ingest.object_documents import ReadResult
from bundle.model import Listing, LogSource, dig
from bundle.model.kinds import group_of
from bundle.model.times import parse_time

_LIST = r"yamls/(?:cluster|namespaced/([^/]+))/(?:([^/]+)/)?([^/]+)/([^/]+)\.yaml"
_NULL_VALUE = re.compile(rb'(?<!\\)":"null"')
_NULL_ITEM = re.compile(rb'(?<=[\[,])"null"(?=[,\]])')
# Resources that can only be created, such as token reviews, cannot be listed and hold nothing.
_NOTHING_TO_LIST = "the server does not allow this method"
_UNITS = (
    "rke2-server|rke2-agent|rancherd|rancher-system-agent|iscsid|wicked|NetworkManager|kubelet|containerd|k3s|k3s-agent"
)


def captured(folder: Folder) -> float | None:
    found = re.search(r'^bundlecreatedat: "?([\w:.+-]+)', folder.text("metadata.yaml"), re.MULTILINE | re.IGNORECASE)
    return parse_time(found[1]) if found else None


def read(folder: Folder, reader: FileReader) -> None:
    _read_objects(folder, reader)
    for found, file in folder.take(r"logs/([^/]+)/([^/]+)/([^/]+)\.log(\.1)?"):
        reader.add_log(file, LogSource("container", "", found[1], found[2], found[3], previous=bool(found[4])))
    nodes: dict[str, Folder] = {}
    # A node's zip, or the folder that it became when someone unzipped it in place.
    for found, file in folder.take(r"nodes/(?:[^/]+\.zip!/)?([^/]+)/(?:\1/)?(.+)"):
        nodes.setdefault(found[1], Folder(found[1], {}, damaged=folder.damaged)).files[found[2]] = file
    for node, files in nodes.items():
        _read_node(files, reader, node, captured(folder))
    reader.expect_logs_of(node.name for node in reader.builder.objects("", "Node"))
    for _, file in folder.take(r"bundleGenerationError\.log"):
        for line in file.head().decode(errors="replace").splitlines():
            if _NOTHING_TO_LIST not in line:
                reader.errors.add(file.path, line)
    reader.keep_unscanned(folder.take_named(r"metadata\.yaml|[^/!]+/.*"))


def _read_objects(folder: Folder, reader: FileReader) -> None:
    lists = folder.take(_LIST)
    files = {found.group(1, 2, 4) for found, _ in lists}
    kinds: dict[tuple[str, str], str] = {}
    namespaced: set[tuple[str, str]] = set()
    empty: set[tuple[str | None, str, str]] = set()
    for found, file in lists:
        namespace, group, resource = found[1], found[2] or "", found[4]
        if group == "events.k8s.io" and (namespace, None, resource) in files:
            continue
        default = defaults_for(resource if group == "events.k8s.io" else f"{resource}.{group}")
        read = reader.add_listing(file, default._replace(repair=_repaired), namespace)
        kinds.update(_kinds_by_resource(read, group, resource))
        if namespace and read.count:
            namespaced.add((group, resource))
        elif read.lists and not read.count and not read.lost:
            empty.add((namespace, group, resource))
    # Newer kits write no file for an empty list. If one namespace has a resource, the kit queried all namespaces.
    if not folder.damaged:
        errors = folder.text("bundleGenerationError.log")
        for namespace in {namespace for namespace, _, _ in files if namespace}:
            unwritten = (key for key in namespaced if (namespace, key[0] or None, key[1]) not in files)
            empty |= {(namespace, *key) for key in unwritten if f"/{namespace}/{key[1]}:" not in errors}
    for scope, group, resource in sorted(empty, key=str):
        kind = kinds.get((group, resource)) or defaults_for(f"{resource}.{group}").kind or _singular(resource)
        reader.builder.listings.append(Listing(group_of(f"{group}/v1", kind), kind, scope))


def _singular(resource: str) -> str:
    """Guesses the kind from a resource name.

    The guess is right for a one-word kind, such as Longhorn's Volume. A wrong guess is harmless, because no rule uses
    it.
    """
    return re.sub(r"ies$", "y", re.sub(r"(?<=ss)es$|(?<!ie)s$", "", resource)).capitalize()


def _kinds_by_resource(read: ReadResult, group: str, resource: str) -> Iterator[tuple[tuple[str, str], str]]:
    """Maps resources to kinds. An empty list does not name its kind, but a non-empty list or a CRD does."""
    if read.objects or read.count:
        yield (group, resource), read.objects[0].kind if read.objects else "Event"
    for item in read.objects if resource == "customresourcedefinitions" else ():
        spec = msgspec.json.decode(item.json).get("spec")
        yield (str(dig(spec, "group")), str(dig(spec, "names.plural"))), str(dig(spec, "names.kind", ""))


def _repaired(raw: bytes) -> bytes:
    """The kit writes both null and the empty string as "null"."""
    return _NULL_ITEM.sub(b'""', _NULL_VALUE.sub(b'":null', raw)) if b'"null"' in raw else raw


def _read_node(folder: Folder, reader: FileReader, node: str, now: float | None) -> None:
    units = folder.take(rf"logs/({_UNITS})(?:-service)?\.log")
    logs = [(file, LogSource("unit", unit=found[1])) for found, file in units]
    logs += [
        (file, LogSource("kernel", previous=bool(found[1]))) for found, file in folder.take(r"logs/kernel\.log(\.\d)?")
    ]
    logs += system_logs(folder, "logs/")
    logs += [(file, LogSource("kernel")) for _, file in folder.take(r"logs/dmesg\.log")]
    add_host_logs(reader, logs, node, now)
    reader.keep_unscanned(folder.files.items(), node)
