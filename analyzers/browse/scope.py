"""The part of a bundle that a user is looking at."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from bundle.errors import KubecaseError
from bundle.model import Bundle, Log, Pod, Ref
from bundle.model.lines import Line
from bundle.model.times import parse_duration, parse_time


@dataclass(frozen=True)
class Scope:
    """A filter. An empty field matches everything. Names are globs, and `pod` also matches a workload's name."""

    namespace: str = ""
    pod: str = ""
    node: str = ""
    unit: str = ""
    since: float | None = None
    until: float | None = None

    @property
    def timed(self) -> bool:
        return self.since is not None or self.until is not None

    def includes_time(self, time: float | None) -> bool:
        if time is None:
            return not self.timed
        return (self.since is None or time >= self.since) and (self.until is None or time <= self.until)

    def includes(self, bundle: Bundle, ref: Ref | None, node: str = "") -> bool:
        ref = ref or Ref("", "", "")
        if self.node and not node:
            pod = bundle.find(ref) if ref.kind == "Pod" else None
            node = pod.node if isinstance(pod, Pod) else ref.name if ref.kind == "Node" else ref.node
        names = (ref.name, bundle.workload_of(ref).name) if self.pod and ref.kind not in ("Unit", "Node") else ("",)
        return (
            _fits(ref.name if ref.kind == "Namespace" else ref.namespace, self.namespace)
            and any(_fits(name, self.pod) for name in names)
            and _fits(node, self.node)
            and _fits(ref.name if ref.kind == "Unit" else "", self.unit.removesuffix(".service"))
        )

    def may_include_log(self, bundle: Bundle, log: Log) -> bool:
        """Whether a log may hold lines in this scope. For a log of several writers, `includes_line` decides."""
        if is_mixed(log):
            return not (self.namespace or self.pod)
        return self.includes(bundle, writer_of(bundle, log), log.source.node)

    def includes_line(self, bundle: Bundle, log: Log, line: Line) -> bool:
        return not is_mixed(log) or self.includes(bundle, writer_of(bundle, log, line))


def moment(text: str | None, bundle: Bundle, flag: str) -> float | None:
    """Parses a time given in RFC 3339 (UTC if it has no zone), or as a duration before the capture."""
    if text is None:
        return None
    if (before := parse_duration(text)) is not None:
        if bundle.captured is None:
            raise KubecaseError(f"{flag} {text} counts back from the capture, but the input has no timestamps")
        return bundle.captured - before
    if (time := parse_time(text)) is None:
        raise KubecaseError(f"{flag} takes a time such as 2026-03-04T10:00:00Z or a duration such as 2h, not {text!r}")
    return time


def is_mixed(log: Log) -> bool:
    return log.source.kind in ("journal", "unknown", "text") and not (log.source.app or log.source.unit)


def writer_of(bundle: Bundle, log: Log, line: Line | None = None) -> Ref | None:
    if log.source.kind == "kernel":
        return Ref.to_unit("kernel", log.source.node)
    if line and line.program and is_mixed(log):
        return Ref.to_unit(line.program, log.source.node or bundle.node_of(line.host))
    return bundle.writer_of(log.source)


def _fits(name: str, glob: str) -> bool:
    return not glob or (bool(name) and fnmatchcase(name, glob))
