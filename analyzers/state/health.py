"""Whether a pod, workload, node or unit is healthy according to its own status."""

from enum import Enum

from analyzers.read.conditions import is_good
from analyzers.read.endings import last_parsed
from bundle.model import Bundle, Claim, Node, Object, Pod, Ref, Unit, Workload

# Seconds. A pod that is ready between two crashes is not healthy. The back-off lasts five minutes at most.
_STABLE_AFTER = 600
# Seconds. `systemctl status` shows no restart count, and a unit that keeps failing runs briefly after each start.
_BETWEEN_FAILURES = 10
_STOP_LINES = 40
_SYSTEMD_JOB_PREFIXES = ("Stopping ", "Starting ", "Started ", "Failed to start ")
_SHORTEST_STEADY_RUN = 120


class Health(Enum):
    HEALTHY = "healthy"
    FAILING = "failing"
    GONE = "gone"
    UNKNOWN = "unknown"


def health(bundle: Bundle, ref: Ref | None) -> Health:
    if ref is None:
        return Health.UNKNOWN
    known = bundle.derived(_health_cache)
    if ref not in known:
        known[ref] = _health(bundle, ref)
    return known[ref]


def flapping(bundle: Bundle, pod: Pod) -> bool:
    """Whether a pod has restarted more than once, and the last restart was recent."""
    if pod.restarts < 2 or pod.phase == "Succeeded":
        return False
    since = pod.last_restart_age(bundle.captured)
    age = bundle.age(pod)
    if since is None:
        since = age
    elif pod.ready is not False and age is not None and since > max(_SHORTEST_STEADY_RUN, age - since):
        # The pod restarted only while it was new, and has since run for longer than all those attempts took.
        return False
    return since is not None and since < _STABLE_AFTER


def stopped_on_request(bundle: Bundle, unit: Unit) -> bool:
    """Whether someone stopped the unit. Some programs exit with an error on a stop, so the unit may be `failed`."""
    if unit.active != "failed":
        return unit.active == "inactive"
    lines = (parsed.line for log in bundle.logs_of(unit.ref) for parsed in last_parsed(bundle, log, _STOP_LINES))
    jobs = [
        line.message for line in lines if line.program == "systemd" and line.message.startswith(_SYSTEMD_JOB_PREFIXES)
    ]
    return bool(jobs) and jobs[-1].startswith("Stopping ")


def _health_cache(_bundle: Bundle) -> dict[Ref, Health]:
    return {}


def _to_health(healthy: bool | None) -> Health:
    return Health.UNKNOWN if healthy is None else Health.HEALTHY if healthy else Health.FAILING


def _health(bundle: Bundle, ref: Ref) -> Health:
    if ref.kind == "Unit":
        if unit := bundle.unit(ref.name, ref.node):
            if unit.running and unit.restarts is None and unit.age is not None and unit.age < _BETWEEN_FAILURES:
                return Health.UNKNOWN
            # One restart is usual at boot, when what the unit needs is not up yet.
            looping = (unit.restarts or 0) > 1 and unit.age is not None and unit.age < 60
            return _to_health(unit.running and not looping)
        on_a_ready_node = ref.node and health(bundle, Ref("Node", "", ref.node)) is Health.HEALTHY
        return Health.HEALTHY if on_a_ready_node else Health.UNKNOWN
    item = bundle.find(ref)
    if item is not None and not item.is_intent:
        return _object_health(bundle, item)
    if pods := bundle.pods_by_workload.get(ref):
        return _to_health(all(health(bundle, pod.ref) is not Health.FAILING for pod in pods))
    # A host that never joined the cluster has no Node object, but the host still exists.
    return Health.GONE if ref.kind != "Node" and bundle.absent(ref) else Health.UNKNOWN


def _object_health(bundle: Bundle, item: Object) -> Health:
    if isinstance(item, Pod):
        if item.failing or flapping(bundle, item):
            return Health.FAILING
        return Health.HEALTHY if item.ready is not None or _runs_steadily(bundle, item) else Health.UNKNOWN
    if isinstance(item, Workload):
        return _workload_health(bundle, item)
    if isinstance(item, Node):
        return _to_health(item.ready)
    if isinstance(item, Claim):
        return _to_health(item.status.get("phase") == "Bound" if "phase" in item.status else None)
    if item.deleting:
        return Health.FAILING
    verdicts = [c.status != "False" for c in item.conditions if c.type == "ScalingActive"]
    verdicts += [good for c in item.conditions if (good := is_good(c)) is not None]
    return _to_health(all(verdicts) if verdicts or not item.partial else None)


def _runs_steadily(bundle: Bundle, pod: Pod) -> bool:
    """Whether all containers have run for a while. A container runtime's list does not show readiness."""
    ages = [
        bundle.age(status.current.started) if status.current and status.current.state == "running" else None
        for status in pod.statuses
        if not status.init
    ]
    return bool(ages) and all(age is not None and age >= _SHORTEST_STEADY_RUN for age in ages)


def _workload_health(bundle: Bundle, workload: Workload) -> Health:
    if workload.kind == "Job":
        done = workload.condition("Complete")
        return _to_health(bool(done and done.status == "True") or bool(workload.status.get("succeeded")))
    if workload.wanted is not None and workload.ready is not None and workload.ready < workload.wanted:
        return Health.FAILING
    pods = bundle.pods_by_workload.get(workload.ref, ())
    if any(pod.failing or flapping(bundle, pod) for pod in pods):
        return Health.FAILING
    return Health.HEALTHY if pods or not workload.partial or workload.ready is not None else Health.UNKNOWN
