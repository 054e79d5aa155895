"""The path of each file in a bundle. All files of a folder have the same depth, so no file gets a folder's name."""

import hashlib
import re

from bundle.archive.manifest import FileEntry
from bundle.model import LogSource

#: The files that occur at most once in a bundle, by their `content`.
FIXED_PATHS = {
    "events": "events.jsonl",
    "facts": "facts.jsonl",
    "imported-objects": "imported/objects.jsonl",
    "imported-events": "imported/events.jsonl",
    "origins": "imported/origins.jsonl",
    "excerpts": "imported/excerpts.txt",
}
#: The most useful data per byte comes first, so that it survives a cut-off upload.
_MEMBER_ORDER = ("objects", "events.jsonl", "facts.jsonl", "imported", "api", "files", "logs")
_UNSAFE = re.compile(r"[^A-Za-z0-9._@+=-]+|^[.-]|\.$")
_MAX_NAME_LENGTH = 120


def safe_name(name: str) -> str:
    """Returns a path component that is safe in every file system and shell."""
    cleaned = _UNSAFE.sub("_", name) or "_"
    if len(cleaned) <= _MAX_NAME_LENGTH:
        return cleaned
    return f"{cleaned[: _MAX_NAME_LENGTH - 9]}-{hashlib.sha256(cleaned.encode()).hexdigest()[:8]}"


def bundle_name(file_name: str) -> str:
    return re.sub(r"(\.tar)?(\.t?gz)?(\.age)?$", "", file_name)


def objects_path(group: str, kind: str) -> str:
    return f"objects/{safe_name(group or 'core')}/{safe_name(kind)}.jsonl"


def api_path(url: str, body: bytes) -> str:
    return f"api/{safe_name(url.strip('/'))}.{'json' if body.lstrip().startswith(b'{') else 'txt'}"


def log_path(source: LogSource) -> str:
    if source.kind == "file":
        return f"files/{safe_name(source.node)}/{safe_name(source.name.strip('/'))}"
    ending = ".previous.log" if source.previous else ".log"
    if source.kind == "container":
        pod = safe_name(source.pod or source.app)
        return f"logs/pods/{safe_name(source.namespace)}/{pod}/{safe_name(source.container)}{ending}"
    name = safe_name(source.unit or source.name.strip("/") or source.app or source.kind).removesuffix(".log")
    if source.kind in ("unit", "kernel", "journal"):
        return f"logs/nodes/{safe_name(source.node)}/{name}{ending}"
    return f"logs/other/{name}{ending}"


def numbered(path: str, number: int) -> str:
    """Returns the path for a second or later file with the same name. It sorts after the first file's path."""
    folder, _, name = path.rpartition("/")
    stem, dot, ending = name.partition(".")
    return f"{folder}/{stem}~{number:03}{dot}{ending}"


def member_order(path: str) -> tuple[int, str]:
    return _MEMBER_ORDER.index(path.partition("/")[0]), path


def guessed_entry(path: str) -> FileEntry | None:
    """Builds a file's entry from its path alone, for a bundle whose manifest is lost."""
    for content, fixed in FIXED_PATHS.items():
        if path == fixed:
            return FileEntry(path, content)
    *folders, name = ("" if part == "_" else part for part in path.split("/"))
    stem = re.sub(r"(~\d+)?(\.previous)?\.(log|jsonl)$", "", name)
    previous = name.endswith(".previous.log")
    source: dict[str, object]
    match folders:
        case ["objects", group]:
            return FileEntry(path, "objects", group="" if group == "core" else group, kind=stem)
        case ["files", node]:
            source = {"kind": "file", "node": node, "name": name}
        case ["logs", "pods", namespace, pod]:
            source = {"kind": "container", "namespace": namespace, "pod": pod, "container": stem}
        case ["logs", "nodes", node] if stem in ("kernel", "journal"):
            source = {"kind": stem, "node": node}
        case ["logs", "nodes", node]:
            source = {"kind": "unit", "node": node, "unit": stem}
        case ["logs", "other"]:
            source = {"kind": "unknown"}
        case _:
            return None
    return FileEntry(path, "log", source=source | {"previous": previous})
