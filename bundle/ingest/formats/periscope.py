"""AKS Periscope: one node's zip with a folder for each collector, or the same files in one flat folder of blobs."""

import re
from dataclasses import replace

from bundle.ingest.file_reader import FileReader
from bundle.ingest.files import File
from bundle.ingest.formats.folder import Folder
from bundle.ingest.formats.host_logs import add_host_logs
from bundle.ingest.source_finder import SourceFinder
from bundle.model import Block, LogSource, dig


def read(folder: Folder, reader: FileReader) -> None:
    named = re.search(r"(aks[\w-]+?)(?:\.zip!)?/$", folder.root)
    node = named[1] if named else ""
    for found, file in folder.take(r"(?:kubeobjects/)?([a-z0-9-]+)_([a-z.0-9]+)_([a-z0-9.:-]+)"):
        if not file.head().startswith(b"Name:"):
            folder.files[found.string] = file
        elif reader.is_first("periscope", found.group(1, 2, 3)):
            reader.add_kubectl_output(file, f"kubectl describe {found[2]} {found[3]} -n {found[1]}")
    logs = [
        (file, LogSource("unit", unit=found[1])) for found, file in folder.take(r"(?:systemlogs/)?(kubelet|docker)")
    ]
    add_host_logs(reader, logs, node, None)
    for _, file in folder.take(r"(?:nodelogs/)?var_log_[^/]+"):
        reader.add_log(file, LogSource("unknown", node))
    finder = SourceFinder(reader.builder, {})
    for name, file in folder.take_named(r"[^!]+"):
        if file.head().startswith(b'{"name":') and isinstance(dig(record := file.decoded(), "containerLog"), str):
            _read_container_log(file, record, reader, finder)
        else:
            reader.keep_unscanned([(name, file)], node)


def _read_container_log(file: File, record: dict[str, str], reader: FileReader, finder: SourceFinder) -> None:
    """Every node saves every pod's log, as one string in a record that names no namespace."""
    pod, container = str(record["name"]), str(record.get("containerName", ""))
    known = finder.pod_source(pod, only_known=True)
    source = LogSource("container", "", known.namespace if known and known.pod == pod else "", pod, container)
    text = Block.of(record["containerLog"].encode(errors="replace"))
    reader.add_log_once(replace(file, path=f"{file.path}!/containerLog", stored=[text]), source)
