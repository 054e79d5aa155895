"""A copy of a node's /var/log/pods and /var/log/containers."""

from bundle.ingest.file_reader import FileReader
from bundle.ingest.formats.folder import Folder
from bundle.model import LogSource

_RUN = r"(?:.*/)?([a-z0-9-]+)_([a-z0-9.-]+)_([0-9a-f-]{8,})/([a-z0-9-]+)/(\d{1,9})\.log(?:\.[\w.-]+)?"
_LINK = r"(?:.*/)?([a-z0-9.-]+)_([a-z0-9-]+)_([a-z0-9-]+)-[0-9a-f]{64}\.log"


def add_pod_logs(folder: Folder, reader: FileReader, node: str) -> bool:
    """Adds the container logs, and returns whether there were any.

    Each file is named after the restart count, so all files except the one with the highest count are previous runs.
    """
    runs, links = folder.take(_RUN), folder.take(_LINK)
    latest: dict[tuple[str, ...], int] = {}
    for found, _ in runs:
        latest[found.group(1, 2, 3, 4)] = max(latest.get(found.group(1, 2, 3, 4), 0), int(found[5]))
    for found, file in runs:
        previous = int(found[5]) < latest[found.group(1, 2, 3, 4)]
        source = LogSource("container", node, found[1], found[2], found[4], previous=previous)
        if not reader.has_log(source):
            reader.add_log(file, source)
    # /var/log/containers links to the same files, so a copy of that folder contains duplicates.
    copied = {found.group(2, 1, 4) for found, _ in runs}
    for found, file in links:
        source = LogSource("container", node, found[2], found[1], found[3])
        if found.group(1, 2, 3) not in copied and not reader.has_log(source):
            reader.add_log(file, source)
    return bool(runs or links)
