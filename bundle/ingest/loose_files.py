"""Reads the files that belong to no known bundle format. Each file's content decides how it is read."""

import re
from dataclasses import replace

from bundle.ingest.converters import pictures_gap
from bundle.ingest.file_reader import FileReader, starts_as_objects
from bundle.ingest.files import File, Files
from bundle.ingest.formats.folder import Folder
from bundle.ingest.formats.pod_logs import add_pod_logs
from bundle.ingest.limits import DEFAULT_LIMITS
from bundle.ingest.object_documents import ObjectDefaults
from bundle.ingest.source_finder import SourceFinder
from bundle.ingest.text.log_sources import source_of_path
from bundle.ingest.text.structure import has_structure
from bundle.ingest.unopenable import binary_gap
from bundle.model import Block, Gap, LogSource, Passage
from bundle.own_reports import is_own_report

_DUMP_STREAM = re.compile(
    rb'(?:(?:Warning: |[EIW]\d{4} ).*\n)*+\s*\{\s*(?:"kind": "NodeList"|"selfLink": "/api/v1/nodes")'
    rb"|(?:---\n)?apiVersion: v1\nitems:"
)
_DUMP_PROOF = re.compile(rb'==== START logs for container |"kind": "ReplicationControllerList"|\nkind: NodeList\n')
_OBJECTS_NAME = re.compile(r"\.(?:ya?ml|jsonl?)(?:\.\w{2,3})?$", re.IGNORECASE)
_PAGE_START = re.compile(
    rb"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(!doctype html|html|head|body|meta|\w+)", re.I | re.S
)
_PAGE_END = re.compile(rb"</(?:html|body|pre|div|table)>\s*(?:<!--.*-->\s*)?\Z", re.IGNORECASE)
_KINDLESS = re.compile(rb'items:\n|\s*(?:\[\s*)?\{\s*"(?:metadata|items)"')
_SAMPLE = 1 << 16
_LARGEST_PASTE = 1 << 20
_MANIFESTS = ObjectDefaults()


def read_loose_files(loose: Folder, reader: FileReader, every_file: Files) -> None:
    builder = reader.builder
    if add_pod_logs(loose, reader, ""):
        builder.formats.append("text")
    reader.outside_links += [file for file in loose.files.values() if file.link]
    if binary := [file.path for file in loose.files.values() if file.binary]:
        builder.gaps.append(binary_gap(binary))
    reports: list[str] = []
    # Objects come first and logs last, since a log's path may hold the name of a pod or a node.
    objects: dict[str, File] = {}
    outputs: dict[str, File] = {}
    logs: dict[str, File] = {}
    for name in _without_duplicates(loose.files, every_file):
        file = loose.files[name]
        head = file.head()[:_SAMPLE]
        if is_own_report(head):
            reports.append(file.path)
        elif _is_web_page(file, head):
            outputs[name] = _page_text(file, reader)
        else:
            (objects if starts_as_objects(head) else outputs if has_structure(head) else logs)[name] = file
    for files in filter(None, (objects, outputs, logs)):
        # A single file that a person chose and named may contain anything, so its name is not used.
        finder = SourceFinder(builder, loose.files) if len(every_file) > 1 else None
        for name, file in files.items():
            guess = finder.source(name, file, may_be_log=files is logs) if finder else None
            builder.formats.append(_read_by_content(file, reader, guess))
    builder.gaps += [_own_reports_gap(reports)] if reports else []


def _own_reports_gap(paths: list[str]) -> Gap:
    others = f" The input has {len(paths)} such reports." if len(paths) > 1 else ""
    message = f"{paths[0]} is a report that kubecase wrote, so it was not read as evidence.{others}"
    return Gap(paths[0], "own-report", message, "Give the files that the report was made from.")


def _without_duplicates(files: Files, every_file: Files) -> list[str]:
    """The names to read, so that a file and its links are read only once. Prefers a name that identifies a log."""
    taken = {id(file.stored) for name, file in every_file.items() if name not in files}
    chosen: dict[int, str] = {}
    for name, file in files.items():
        if file.size and not file.binary and id(file.stored) not in taken:
            other = files[chosen.setdefault(id(file.stored), name)]
            if other is not file and source_of_path(file.path) and not source_of_path(other.path):
                chosen[id(file.stored)] = name
    return list(chosen.values())


def _is_web_page(file: File, head: bytes) -> bool:
    """Whether a file is a web page. The start is not enough, because a paste may start with the output of `curl`."""
    if not _PAGE_START.match(head, 0, 4096):
        return False
    return file.path.lower().endswith((".html", ".htm", ".xhtml")) or bool(
        _PAGE_END.search(file.blocks[-1].read()[-300:])
    )


def _page_text(file: File, reader: FileReader) -> File:
    from bundle.ingest.converters.web_pages import page_text
    from bundle.ingest.spool import blocks_of

    text, pictures = page_text(file.read().decode(errors="replace"))
    reader.builder.gaps += [pictures_gap(file.path, pictures)] if pictures else []
    blocks = blocks_of([text.encode(errors="replace")], lambda data: Block.of(data).read)
    return replace(file, path=f"{file.path}!/text", stored=blocks)


def _read_by_content(file: File, reader: FileReader, guess: LogSource | None) -> str:
    """Reads a file, and returns the name of the detected format."""
    if _DUMP_STREAM.match(file.head()) and any(_DUMP_PROOF.search(block.read()) for block in file.blocks):
        from bundle.ingest.formats.cluster_info import read_stream

        read_stream(file, reader)
        return "cluster-info dump"
    # The paste reader is slower and uses only the default limits, but it detects an object that a person shortened.
    is_saved_output = file.size > _LARGEST_PASTE or _OBJECTS_NAME.search(file.path) or reader.limits != DEFAULT_LIMITS
    # A list that names no kind was written by a program.
    if (is_saved_output or _KINDLESS.match(file.head())) and reader.add_if_objects(file, _MANIFESTS):
        last = file.stored[-1]
        reader.builder.passages.append(Passage(file.path, 1, last.first_line + len(last.lines()) - 1, "objects"))
    else:
        reader.add_text(file, guess)
    return "text"
