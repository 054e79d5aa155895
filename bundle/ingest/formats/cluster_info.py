"""`kubectl cluster-info dump`, as a folder or as the single stream that it prints without --output-directory."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import msgspec

from bundle.ingest.document_splitting import json_documents, yaml_documents
from bundle.ingest.file_reader import LIVE, FileReader, defaults_for
from bundle.ingest.files import File
from bundle.ingest.formats.folder import Folder
from bundle.ingest.object_documents import ObjectDefaults, read_documents
from bundle.model import Block, LogSource

# kubectl adds no newline before END, so the END marker may be on the log's last line.
_MARK = re.compile(rb"==== (START|END) logs for container (\S+) of pod ([^/\s]+)/(\S+) ====(?:\n|\Z)")
_LISTS = "events|replication-controllers|services|daemonsets|deployments|replicasets|pods"
# The stream has the nodes, then these lists for each namespace. Old versions name no kind, so a list's position
# identifies its kind.
_NAMESPACE_ORDER = _LISTS.replace("-", "").split("|")
_KUBECTL_MESSAGE = re.compile(rb"^(?:Cluster info dumped to |Warning: |[EIW]\d{4} \d\d:).*", re.MULTILINE)
_USER_KEYS = frozenset({"labels", "annotations", "matchLabels", "nodeSelector", "limits", "requests"})
_METADATA = re.compile(
    r"name|generateName|namespace|uid|(?:creation|deletion)Timestamp|generation|labels|annotations|ownerReferences"
    r"|finalizers|resourceVersion|selfLink"
)


class _Section(NamedTuple):
    """A container's log. If `source` is None, the text between two logs."""

    source: LogSource | None
    blocks: list[Block]


def read(folder: Folder, reader: FileReader) -> None:
    for found, file in folder.take(rf"(?:([^/]+)/({_LISTS})|nodes)\.(?:json|yaml|txt)"):
        default = _for_version(defaults_for((found[2] or "nodes").replace("-", "")), file.head())
        reader.add_listing(file, default, found[1])
    for _, file in folder.take(r"[^/]+/[^/]+/logs\.txt"):
        for source, blocks in _sections(file):
            if source:
                reader.add_log(file, source, blocks)


def read_stream(file: File, reader: FileReader) -> None:
    position = 0
    for source, blocks in _sections(file):
        if source:
            reader.add_log(file, source, blocks)
        elif blocks:
            reader.check_size(file.path, blocks)
            data = _KUBECTL_MESSAGE.sub(b"", b"".join(block.read() for block in blocks))
            position = _read_lists(file, reader, data, blocks[0].first_line, position)


def _read_lists(file: File, reader: FileReader, data: bytes, line: int, position: int) -> int:
    """Reads the lists between two groups of logs. `position` is the number of lists before them."""
    lists, counted = [], 0
    for document in json_documents(data) if data.lstrip().startswith(b"{") else yaml_documents(data):
        start, end = document.span
        line, counted = line + data.count(b"\n", counted, start), start
        resource = _NAMESPACE_ORDER[(position - 1) % len(_NAMESPACE_ORDER)] if position else "nodes"
        text = data[start:end]
        default = _for_version(defaults_for(resource), text) if b'"Items":' in text[:500] else LIVE
        cut = file.cut and end == len(data)
        found = read_documents(reader.builder, file.path, text, line, default=default, cut=cut, limits=reader.limits)
        reader.report_unparseable(file.path, found.lost, found.count)
        lists.append(found)
        position += 1
        # An empty list does not name its namespace, but the other lists of the same namespace may.
        if resource in ("nodes", "pods"):
            namespaces = {item.namespace for found in lists for item in found.objects}
            for found in lists if resource == "nodes" or len(namespaces) == 1 else ():
                reader.mark_listed(found, min(namespaces, default=None))
            lists = []
    return position


def _sections(file: File) -> Iterator[_Section]:
    section = _Section(None, [])
    for block in file.blocks:
        data, start, line = block.read(), 0, block.first_line
        for mark in (*_MARK.finditer(data), None):
            opens = bool(mark and mark[1] == b"START")
            # A log may contain a marker as text. Only the END marker of the same container closes the log.
            if mark and not (opens if section.source is None else not opens and _source(mark) == section.source):
                continue
            end = mark.start() if mark else len(data)
            if end > start:
                section.blocks.append(Block(line, end - start, _part(block, data, start, end)))
            if mark:
                yield section
                section = _Section(_source(mark) if opens else None, [])
                start, line = mark.end(), line + data.count(b"\n", start, mark.end())
    yield section


def _part(block: Block, data: bytes, start: int, end: int) -> Callable[[], bytes]:
    return block.read if end - start == len(data) else partial(_slice, block, start, end)


def _slice(block: Block, start: int, end: int) -> bytes:
    return block.read()[start:end]


def _source(mark: re.Match[bytes]) -> LogSource:
    container, namespace, pod = (part.decode(errors="replace") for part in mark.group(2, 3, 4))
    return LogSource("container", namespace=namespace, pod=pod, container=container)


def _for_version(default: ObjectDefaults, start: bytes) -> ObjectDefaults:
    return default._replace(repair=_from_go_form) if b'"Items":' in start[:500] else default


def _from_go_form(raw: bytes) -> bytes:
    """Converts the Go structs that old versions print, which have capitalized fields and inline metadata."""
    return msgspec.json.encode(_with_metadata(_lowered(msgspec.json.decode(raw))))


def _with_metadata(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    if isinstance(item.get("spec"), dict) and "template" in item["spec"]:
        item["spec"]["template"] = _with_metadata(item["spec"]["template"])
    return {"metadata": {key: item.pop(key) for key in list(item) if _METADATA.fullmatch(key)}} | item


def _lowered(value: Any) -> Any:
    if isinstance(value, list):
        return [_lowered(item) for item in value]
    if not isinstance(value, dict):
        return value
    keys = {key: re.sub(r"^[A-Z]+?(?=[A-Z]?[a-z]|$)", lambda found: found[0].lower(), key) for key in value}
    return {new: value[old] if new in _USER_KEYS else _lowered(value[old]) for old, new in keys.items()}
