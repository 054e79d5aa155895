"""`kind export logs`: a folder of logs for each node, and no objects."""

import re

from bundle.ingest.file_reader import FileReader
from bundle.ingest.formats.folder import Folder
from bundle.ingest.formats.host_logs import add_host_logs
from bundle.ingest.formats.pod_logs import add_pod_logs
from bundle.model import LogSource


def read(folder: Folder, reader: FileReader) -> None:
    reader.keep_unscanned(folder.take_named(r"(?:kind-version|docker-info|podman-info)\.txt"))
    marks = (re.match(r"([^/!]+)/(?:journal\.log|kubelet\.log|serial\.log|pods/)", name) for name in folder.files)
    for node in sorted({found[1] for found in marks if found}):
        files = {found[1]: file for found, file in folder.take(rf"{re.escape(node)}/(.+)")}
        _read_node(Folder(node, files, damaged=folder.damaged), reader, node)


def _read_node(folder: Folder, reader: FileReader, node: str) -> None:
    units = [(file, LogSource("unit", unit=found[1])) for found, file in folder.take(r"(kubelet|containerd)\.log")]
    journal = [(file, LogSource("journal")) for _, file in folder.take(r"journal\.log")]
    add_host_logs(reader, units + journal, node, None)
    # The console log is the only log of a node that failed before its journal started.
    for _, file in folder.take(r"serial\.log"):
        reader.add_log(file, LogSource("unknown", node))
    add_pod_logs(folder, reader, node)
    reader.keep_unscanned(folder.files.items(), node)
