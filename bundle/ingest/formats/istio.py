"""`istioctl bug-report`."""

from dataclasses import replace

from bundle.ingest.file_reader import FileReader
from bundle.ingest.files import File
from bundle.ingest.formats.folder import Folder
from bundle.ingest.source_finder import SourceFinder
from bundle.model import Block, LogSource
from bundle.model.logs import count_newlines

# The log of the previous run is appended to the current log, below this line.
_PREVIOUS = b"========= Previous log =========\n"
_CONTAINERS = {"operator": "istio-operator"}


def read(folder: Folder, reader: FileReader) -> None:
    folder.take(r"cluster/secrets")
    has_pod_objects = False
    for _, file in folder.take(r"cluster/(?:k8s-resources|crs)"):
        found = reader.add_objects(file)
        reader.mark_listed(found, None)
        has_pod_objects |= any(item.kind == "Pod" for item in found.objects)
    for _, file in folder.take(r"cluster/nodes"):
        reader.add_kubectl_output(file, "kubectl describe nodes")
    # If the complete objects were read, their tables and descriptions add nothing.
    for _, file in () if has_pod_objects else folder.take(r"cluster/(?:describe-pods|events|pods)"):
        reader.add_text(file)
    for match, file in folder.take(r"(?:proxies|istio|operator)/([^/]+)/([^/]+)/([^/]+)\.log"):
        _read_log(file, reader, LogSource("container", "", match[1], match[2], _CONTAINERS.get(match[3], match[3])))
    finder = SourceFinder(reader.builder, {})
    for match, file in folder.take(r"cni/([^/]+)/cni\.log"):
        _read_log(file, reader, finder.pod_source(match[1]) or LogSource("container", pod=match[1]))
    for _, file in folder.take(r"analyze/.+"):
        reader.add_log(file, LogSource("text"))
    reader.keep_unscanned(folder.take_named(r"bug-report\.log|versions|[^/!]+/.*"))


def _read_log(file: File, reader: FileReader, source: LogSource) -> None:
    blocks = file.blocks
    for index, block in enumerate(blocks):
        current, mark, previous = block.read().partition(_PREVIOUS)
        if mark:
            reader.add_log(file, source, [*blocks[:index], Block.of(current, block.first_line)])
            rest = Block.of(previous, block.first_line + count_newlines(current) + 1)
            reader.add_log(file, replace(source, previous=True), [rest, *blocks[index + 1 :]])
            return
    reader.add_log(file, source)
