"""Checks of a node's conditions, disks and clock."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.health import Health, health
from bundle.model import Bundle, Clock, Disk, Fact, Node, Pod, Ref

_JOINING = 90  # Seconds in which a new node waits for its network plugin.
_EVICTING = 90  # Percent: the kubelet's default threshold.
_FULL = 99  # Percent.
_MOST_SKEW = 60  # Seconds.
_NODE_DATA = re.compile(r"/|/run|/var(?:/log|/lib(?:/(?:kubelet|containerd|containers|docker|rancher|etcd))?)?")
_IMAGES = ("/dev/loop", "/dev/sr", "composefs")


@check("nodes/not-ready")
def not_ready(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    # Use the pods' events only if the input has no Node objects.
    if not bundle.holds("Node"):
        yield from (match.hit(detail="The node controller marked the node's pods as not ready.") for match in matches)
    for node in bundle.all(Node):
        age = bundle.age(node)
        if node.ready is not False or (age is not None and age < _JOINING):
            continue
        ready = node.condition("Ready")
        message = ready.message if ready else ""
        silent = bool(ready and ready.status == "Unknown")
        detail = f"The kubelet reports: {message.rstrip('.')}." if message else "The input does not show the cause."
        yield Hit(
            node,
            evidence=[node.cite(*filter(None, (message, "NotReady")), after="Ready")],
            first_age=bundle.age(ready.since) if ready else None,
            gist=": its kubelet stopped posting status" if silent else None,
            detail="The kubelet or the host is down, or cannot reach the API server." if silent else detail,
        )


@check("nodes/pod-evicted", needs=[Pod])
def pod_evicted(bundle: Bundle) -> Iterator[Hit]:
    for pod in bundle.all(Pod):
        if pod.ready is not True and "Evicted" in (pod.reason, pod.shown.get("STATUS")):
            yield Hit(pod, evidence=[pod.cite("Evicted")], recovered=_replaced(bundle, pod))


@check("nodes/disk-pressure")
def disk_pressure(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for hit in _pressure(bundle, matches, "DiskPressure"):
        # Image garbage collection is routine, and the eviction threshold may not be the default.
        # So image collection and a nearly full disk matter only when pods are also evicted.
        hit.severity = "info" if "routine" in hit.facts else None
        yield hit
    for disk in _data_disks(bundle):
        if _EVICTING <= (disk.used_percent or 0) < _FULL:
            yield Hit(_host(disk), evidence=[disk.cite()], severity="info")


@check("nodes/memory-pressure")
def memory_pressure(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _pressure(bundle, matches, "MemoryPressure")


@check("nodes/disk-full")
def disk_full(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    for disk in _data_disks(bundle):
        if (disk.used_percent or 0) >= _FULL:
            yield Hit(_host(disk), evidence=[disk.cite()], place=disk.mount)


@check("nodes/inodes-exhausted")
def inodes_exhausted(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for disk in _data_disks(bundle):
        if (disk.inodes_used_percent or 0) >= _FULL:
            yield Hit(_host(disk), evidence=[disk.cite()], place=disk.mount)
    yield from _pressure(bundle, matches, "DiskPressure")


@check("nodes/clock-skew")
def clock_skew(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    clocks = [clock for clock in bundle.facts(Clock) if clock.skew is not None]
    # If all hosts have the same skew, the collector's clock is the wrong one.
    skews = [clock.skew or 0 for clock in clocks]
    usual = min(skews, key=abs, default=0)
    for clock, skew in zip(clocks, skews, strict=True):
        if abs(skew - usual) > _MOST_SKEW:
            gist = f": {abs(skew - usual):.0f} seconds {'ahead' if skew > usual else 'behind'}"
            yield Hit(_host(clock), evidence=[clock.cite("skew")], confidence="confirmed", gist=gist)
    yield from (match.hit() for match in matches)


def _pressure(bundle: Bundle, matches: Sequence[Match], condition: str) -> Iterator[Hit]:
    """The node's condition decides whether the pressure is over, because an evicted pod never loses its message."""
    for match in matches:
        about_node = match.subject is not None and match.subject.kind == "Node"
        node = bundle.get(Node, match.subject.name if match.subject and about_node else match.node)
        now = node.condition(condition) if node else None
        pod = bundle.find(match.subject)
        if now and now.status in ("True", "False"):
            over = now.status == "False" and (not isinstance(pod, Pod) or _replaced(bundle, pod))
            yield match.hit(recovered=over and (match.source == "status" or match.recovered or match.count < 3))
        else:
            yield match.hit()


def _replaced(bundle: Bundle, pod: Pod) -> bool:
    return bundle.derived(_replaced_workloads).get(bundle.workload_of(pod.ref), False)


def _replaced_workloads(bundle: Bundle) -> dict[Ref, bool]:
    """For each workload with failed pods: whether its other pods are healthy, and are not just partial objects."""
    found = {}
    for workload, pods in bundle.pods_by_workload.items():
        others = [pod for pod in pods if pod.phase != "Failed" and pod.shown.get("STATUS") != "Evicted"]
        if len(others) < len(pods):
            well = bool(others) and all(health(bundle, pod.ref) is Health.HEALTHY for pod in others)
            found[workload] = well and not others[0].partial
    return found


def _data_disks(bundle: Bundle) -> Iterator[Disk]:
    """The file systems that hold the node's data. Read-only images are left out, because they are always full."""
    return (d for d in bundle.facts(Disk) if _NODE_DATA.fullmatch(d.mount) and not d.device.startswith(_IMAGES))


def _host(fact: Fact) -> Ref | None:
    return Ref("Node", "", fact.node) if fact.node else None
