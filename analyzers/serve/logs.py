"""Serves a container's log."""

import re
from collections import deque
from collections.abc import Iterator, Mapping

from analyzers.serve.status import ApiError
from analyzers.serve.store import Store
from bundle.model import Log, Object
from bundle.model.times import parse_time

# What the kubelet or the runtime put before the container's own text.
_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)) (?:std(?:out|err) [FP] )?")


def log_lines(store: Store, pod: Object, query: Mapping[str, str]) -> Iterator[bytes]:
    """A container's log lines. Raises ApiError at once if there is no log. `--since` counts back from the capture."""
    log = _find(store, pod, query.get("container", ""), previous=query.get("previous") == "true")
    since = parse_time(query.get("sinceTime"))
    if "sinceSeconds" in query:
        since = store.bundle.time_at(_number(query, "sinceSeconds"))
    lines = _lines(store, log, since, stamps=query.get("timestamps") == "true")
    if "tailLines" in query:
        lines = iter(deque(lines, _number(query, "tailLines")))
    return _limited(lines, _number(query, "limitBytes")) if "limitBytes" in query else lines


def _find(store: Store, pod: Object, container: str, *, previous: bool) -> Log:
    logs = [log for log in store.bundle.logs_of(pod.ref) if log.source.previous == previous]
    if log := next((log for log in logs if log.source.container in (container, "") or not container), None):
        return log
    which = f"{'previous ' if previous else ''}log of container {container or '(any)'} in pod {pod.name}"
    gap = next((gap for gap in store.bundle.gaps if pod.name in gap.source), None)
    raise ApiError(400, f"the bundle holds no {which}" + (f": {gap.message}" if gap else ""))


def _lines(store: Store, log: Log, since: float | None, *, stamps: bool) -> Iterator[bytes]:
    mask = store.masker.stream()
    for block in log.blocks:
        lines = block.lines()
        for line in mask(b"\n".join([*lines, b""])).split(b"\n")[:-1]:
            stamp = _STAMP.match(line)
            if not stamp:
                yield line + b"\n"
            elif since is None or (parse_time(stamp[1].decode()) or since) >= since:
                yield (stamp[1] + b" " if stamps else b"") + line[stamp.end() :] + b"\n"


def _limited(lines: Iterator[bytes], room: int) -> Iterator[bytes]:
    for line in lines:
        yield line[:room]
        if (room := room - len(line)) <= 0:
            return


def _number(query: Mapping[str, str], name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", query[name]):
        raise ApiError(400, f"{name} must be a whole number, 0 or more")
    return int(query[name])
