"""Separates a damaged etcd database from other crashes in bbolt, a library that containerd and Docker also use."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.read.endings import last_lines
from bundle.model import Bundle

#: The captures for a memory fault and for a bbolt stack frame.
_CRASH_PARTS = {"fault", "frame"}
_RUNS_ETCD = ("etcd", "k3s", "rke2")
_RUNTIMES = ("github.com/containerd/containerd", "github.com/docker/docker")


@check("etcd/data-corrupt")
def data_corrupt(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    # Any Go program can have a memory fault, and any stack dump can show bbolt. One log must show both.
    seen = {(match.subject, part) for match in matches for part in _CRASH_PARTS & match.captures.keys()}
    for match in matches:
        is_part = bool(_CRASH_PARTS & match.captures.keys())
        if match.subject is None and (is_part or "panic: " in match.text) and bundle.derived(_runtime_crashed):
            continue
        etcd = match.subject is None or any(name in match.subject.name for name in _RUNS_ETCD)
        if not is_part or (etcd and all((match.subject, other) in seen for other in _CRASH_PARTS)):
            yield match.hit()


def _runtime_crashed(bundle: Bundle) -> bool:
    """Whether a log of unknown source ends in a container runtime's stack trace."""
    logs = (log for log in bundle.logs if log.source.kind in ("unknown", "text"))
    lines = (str(line.text) for log in logs for line in last_lines(bundle, log))
    return any(runtime in line for line in lines for runtime in _RUNTIMES)
