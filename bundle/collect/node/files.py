"""Files on a node: configs, log files, pod logs and certificates."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from bundle.collect import certificates
from bundle.collect.failure import Failure
from bundle.collect.node.never_copy import is_never_copied
from bundle.collect.node.reader import LAST_LINES, ROOT_REMEDY, NodeReader, command_failure
from bundle.collect.timestamps import from_runtime_log
from bundle.model import LogSource
from bundle.model.times import format_time

POD_LOGS = "/var/log/pods/*/*/*.log"
_POD_LOG = re.compile(r"/var/log/pods/([^_/]+)_([^_/]+)_[^/]+/([^/]+)/(\d+)\.log")
_LOG_FILE = re.compile(r"/logs?/|\.log\b")
_MAX_FILES = 200
_READ_SECONDS = 60


@dataclass(frozen=True)
class File:
    path: str
    real_path: str
    size: int
    modified: int
    readable: bool

    @property
    def never_copied(self) -> bool:
        return is_never_copied(self.path) or is_never_copied(self.real_path)


def as_pattern(path: str) -> str:
    """Quotes the path for a shell, except for the wildcards * and ?."""
    return "".join(part if part in ("*", "?") else shlex.quote(part) for part in re.split(r"([*?])", path) if part)


def find(reader: NodeReader, patterns: Sequence[str]) -> list[File]:
    if not patterns:
        return []
    result = reader.shell.run(
        f'for f in {" ".join(map(as_pattern, patterns))}; do test -f "$f" || continue; test -r "$f";'
        r""" printf '%s\0%s\0%s\0%s\0' $? "$f" "$(readlink -f "$f")" "$(stat -L -c '%s %Y' "$f")"; done"""
    )
    if result.status:
        reader.gap(f"files such as {patterns[0]}", command_failure(result))
    fields = iter(result.output.decode(errors="surrogateescape").split("\0"))
    files = {}
    for denied, path, real_path, numbers in zip(fields, fields, fields, fields, strict=False):
        if real_path and (found := re.fullmatch(r"(\d+) (\d+)", numbers)):
            files[path] = File(path, real_path, int(found[1]), int(found[2]), denied == "0")
    return list(files.values())


def collect_files(
    reader: NodeReader, patterns: Sequence[str], *, asked_for: bool = False, with_logs: bool = True
) -> None:
    """A missing file is a gap only if a spec `asked_for` it. A profile's files are optional."""
    files = find(reader, patterns)
    if asked_for and not files:
        remedy = "Check the path in the spec." if reader.shell.is_root else ROOT_REMEDY
        reader.gap(patterns[0], Failure("file-missing", "The file was not found on this node.", remedy))
    if len(files) > _MAX_FILES:
        message = f"{len(files)} files match; only the first {_MAX_FILES} were collected."
        reader.gap(patterns[0], Failure("log-skipped", message, "Use a narrower pattern."))
    for file in files[:_MAX_FILES]:
        if not with_logs and _LOG_FILE.search(file.real_path):
            continue
        if (text := _read_end(reader, file)) is None:
            continue
        if b"\0" in text[:8192]:
            message = "The file is not text, so it cannot be redacted."
            reader.gap(
                _display_path(file), Failure("file-refused", message, "If the file is needed, send it separately.")
            )
        else:
            reader.keep(_display_path(file), text)


def collect_logs(reader: NodeReader, logs: Mapping[str, str]) -> None:
    for pattern, unit in logs.items():
        for file in find(reader, [pattern]):
            if text := _read_end(reader, file, only_last_lines=file.modified < reader.since):
                reader.recorder.log(log_file_source(reader.node, _display_path(file), unit), [text])


def log_file_source(node: str, path: str, unit: str) -> LogSource:
    if unit == "kernel":
        return LogSource(kind="kernel", node=node, name=path)
    return LogSource(kind="unit" if unit else "journal", node=node, unit=unit, name=path)


def collect_pod_logs(reader: NodeReader, includes_namespace: Callable[[str], bool]) -> None:
    """Each container's last two runs from the node's disk, the control plane and restarted containers first."""
    runs: dict[tuple[str, str, str], list[tuple[int, int, File]]] = {}
    for file in find(reader, [POD_LOGS]):
        if (found := _POD_LOG.fullmatch(file.path)) and includes_namespace(found[1]):
            runs.setdefault((found[1], found[2], found[3]), []).append((file.modified, int(found[4]), file))
    for key in sorted(runs, key=lambda key: (key[0] != "kube-system", len(runs[key]) == 1, key)):
        newest_first = sorted(runs[key], key=lambda run: run[:2], reverse=True)
        for previous, (modified, restarts, file) in zip((False, True), newest_first, strict=False):
            stale = modified < reader.since
            if stale and not restarts and not previous:
                continue
            if text := _read_end(reader, file, only_last_lines=stale):
                namespace, pod, container = key
                source = LogSource(
                    kind="container",
                    namespace=namespace,
                    pod=pod,
                    container=container,
                    previous=previous,
                    node=reader.node,
                )
                reader.recorder.log(source, from_runtime_log([text], "" if stale else format_time(reader.since)))


def collect_certificates(reader: NodeReader, patterns: Sequence[str]) -> None:
    for file in find(reader, patterns)[:_MAX_FILES]:
        if file.readable and not file.path.endswith("-key.pem"):
            pem = reader.shell.run(f"{certificates.EXTRACT} {shlex.quote(file.real_path)}").output
            if found := certificates.describe(pem):  # The file's other certificates are the issuers of the first.
                reader.keep(_display_path(file), found.as_openssl_prints().encode(), facts=True)


def _display_path(file: File) -> str:
    return file.path.encode(errors="surrogateescape").decode(errors="replace")


def _read_end(reader: NodeReader, file: File, only_last_lines: bool = False) -> bytes | None:
    """Returns the end of the file, from a line start.

    All files are read here, so the never-copy list always applies.
    """
    if file.never_copied:
        message = "The file is on the never-copy list, because it holds credentials."
        reader.gap(_display_path(file), Failure("file-refused", message, "Ask only for the setting that you need."))
        return None
    if not file.readable:
        reader.gap(
            _display_path(file), Failure("no-root", f"The user {reader.shell.user} may not read the file.", ROOT_REMEDY)
        )
        return None
    limit = reader.recorder.max_log_size
    command = f"tail -c {limit + 1} {shlex.quote(file.real_path)}"
    result = reader.shell.run(
        command + (f" | tail -n {LAST_LINES}" if only_last_lines else ""), _READ_SECONDS, limit + 1
    )
    if result.status and len(result.output) <= limit:
        reader.gap(_display_path(file), command_failure(result))
        return None
    return reader.recorder.trim_to_limit(f"{reader.node}: {_display_path(file)}", result.output)
