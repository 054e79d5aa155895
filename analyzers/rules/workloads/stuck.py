"""Operations that never finish or are repeatedly undone, even when every pod looks healthy."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from analyzers.catalog.hit import Hit
from analyzers.catalog.platform import APPLICATION, layer_of, program_of
from analyzers.catalog.rule import check, complete
from analyzers.observe.suspects import in_words
from analyzers.read.endings import last_lines
from analyzers.state.pods import troubled_pods
from analyzers.topology.edits import writers_of
from bundle.model import Bundle, Event, Node, Pod, Ref, Sighting, dig
from bundle.model.times import parse_time

_SCALED = re.compile(r"Scaled (up|down) replica set (\S+)(?: from \d+)? to (\d+)")
_RECENT_SECONDS = 600
_OFTEN = 3
_PREEMPTOR = re.compile(r"Preempted by (?:pod |a pod )?(\S+) on node")
_WORKLOADS_TOGETHER, _SAME_MINUTE = 3, 60


@check("workloads/drain-blocked", needs=["PodDisruptionBudget", Node, Pod])
def drain_blocked(bundle: Bundle) -> Iterator[Hit]:
    cordoned = {node.name: node for node in bundle.all(Node) if node.cordoned}
    for budget in bundle.all("PodDisruptionBudget") if cordoned else ():
        if budget.status.get("disruptionsAllowed") != 0 or budget.get("spec.selector") is None:
            continue
        pods = bundle.pods_selected(budget.get("spec.selector"), budget.namespace)
        # A node that is only cordoned keeps all its pods. On a drained node, only the pods with a PDB are left.
        held = [pod for pod in pods if pod.node in cordoned and not pod.deleting and _is_drained(bundle, pod.node)]
        for pod in held[:1]:
            yield Hit(
                budget,
                evidence=[
                    budget.cite("disruptionsAllowed"),
                    cordoned[pod.node].cite("unschedulable"),
                    pod.cite(pod.node),
                ],
                mentions=[bundle.workload_of(pod.ref), cordoned[pod.node].ref],
                depends_on=[bundle.workload_of(other.ref) for other in pods if other.failing],
                node=pod.node,
                pod=pod.name,
                healthy=budget.status.get("currentHealthy"),
                wanted=budget.status.get("desiredHealthy"),
            )


def _is_drained(bundle: Bundle, node: str) -> bool:
    movable = [pod for pod in bundle.pods_on(node) if bundle.workload_of(pod.ref).kind in ("Deployment", "StatefulSet")]
    protected = {
        pod.ref
        for budget in bundle.all("PodDisruptionBudget")
        for pod in bundle.pods_selected(budget.get("spec.selector", {}), budget.namespace)
    }
    return all(pod.ref in protected or pod.deleting or pod.phase != "Running" for pod in movable)


@check("workloads/replicas-fought-over", needs=["Deployment"])
def replicas_fought_over(bundle: Bundle) -> Iterator[Hit]:
    scalers = {
        (item.namespace, item.get("spec.scaleTargetRef.name")): item for item in bundle.all("HorizontalPodAutoscaler")
    }
    for deployment in bundle.all("Deployment"):
        events = [event for event in bundle.events_about(deployment.ref) if (event.age or 0) < _RECENT_SECONDS]
        scaler = scalers.get((deployment.namespace, deployment.name))
        rescales = (
            [event for event in bundle.events_about(scaler.ref) if event.reason == "SuccessfulRescale"]
            if scaler
            else []
        )
        # An autoscaler also scales down when the load drops, but its event then contains "below target".
        if _is_scaled_up_and_down(events) and not any("below target" in event.message for event in rescales):
            writers = [edit for edit in writers_of(deployment) if "f:replicas" in dig(edit.fields, "f:spec", {})]
            others = [
                edit.actor for edit in (*writers_of(deployment), *writers) if edit.actor != "kube-controller-manager"
            ]
            yield Hit(
                deployment,
                evidence=[event.cite() for event in (*rescales[:1], *events[:4])],
                mentions=[scaler.ref] if scaler else (),
                first=scaler and f"the HorizontalPodAutoscaler (HPA) {scaler.name}",
                second=(others and others[-1]) or None,
            )


def _is_scaled_up_and_down(events: list[Event]) -> bool:
    """Whether a ReplicaSet was scaled both up and down several times. A rollout scales each in one direction."""
    counts: Counter[tuple[str, str]] = Counter()
    for event in events:
        if found := _SCALED.match(event.message):
            counts[found[2], found[1]] += event.count
    return any(min(counts[name, "up"], counts[name, "down"]) >= _OFTEN for name, _ in list(counts))


@check("workloads/pods-keep-being-deleted", needs=[Pod])
def pods_keep_being_deleted(bundle: Bundle) -> Iterator[Hit]:
    """A ReplicaSet keeps creating pods that then disappear, and the ReplicaSet has deleted none of them."""
    by_set: dict[Ref, list[Event]] = {}
    for event in bundle.events:
        if (
            event.subject
            and event.subject.kind == "ReplicaSet"
            and event.age is not None
            and event.age < _RECENT_SECONDS
        ):
            by_set.setdefault(event.subject, []).append(event)
    for ref, events in by_set.items():
        made = [event for event in events if event.reason == "SuccessfulCreate"]
        names = [event.message.rpartition(" ")[2] for event in made]
        gone = [name for name in names if bundle.absent(Ref("Pod", ref.namespace, name))]
        recent = any((event.age or 0) < _SAME_MINUTE for event in made)
        if len(gone) >= _OFTEN and recent and not any(event.reason == "SuccessfulDelete" for event in events):
            victim = bundle.workload_of(ref)
            deleter, line = next(_workloads_that_log(bundle, gone, exclude=victim), (None, None))
            evidence = [*([line.cite()] if line else ()), *(event.cite() for event in made[-3:])]
            yield Hit(
                deleter,
                victim,
                evidence=evidence,
                victim=str(victim),
                deleter=deleter and str(deleter),
                deleted=len(gone),
            )


def _workloads_that_log(bundle: Bundle, pods: list[str], exclude: Ref) -> Iterator[tuple[Ref, Sighting]]:
    """The other applications whose logs name several of these pods."""
    for log in bundle.logs:
        writer = bundle.writer_of(log.source) if log.source.kind == "container" else None
        if (
            writer
            and (workload := bundle.workload_of(writer)) != exclude
            and layer_of(program_of(writer.name)) == APPLICATION
        ):
            lines = {pod: line for line in last_lines(bundle, log) for pod in pods if pod in line.decoded}
            if len(lines) > 1:
                yield workload, list(lines.values())[-1]


@check("scheduling/displaced", needs=[Pod])
def preempted(bundle: Bundle) -> Iterator[Hit]:
    """Preemption is a fault only if the replacements of the evicted pods cannot be scheduled."""
    waiting = {bundle.workload_of(pod.ref): pod for pod in bundle.derived(troubled_pods) if not pod.node}
    events = [event for event in bundle.events_with_reason("Preempted") if event.subject] if waiting else []
    pods = {
        name: pod for pod in (bundle.all(Pod) if events else ()) for name in (pod.uid, f"{pod.namespace}/{pod.name}")
    }
    for event in events:
        found = _PREEMPTOR.search(event.message)
        victim = next((ref for ref in waiting if event.subject and _is_pod_of(event.subject, ref)), None)
        if victim and found and (preemptor := pods.get(found[1])):
            yield Hit(
                bundle.workload_of(preemptor.ref),
                waiting[victim],
                evidence=[event.cite(), preemptor.cite("priorityClassName")],
                victim=str(victim),
                priority_class=preemptor.get("spec.priorityClassName"),
            )


def _is_pod_of(pod: Ref, workload: Ref) -> bool:
    """The pod no longer exists, so only its generated name shows which workload it belonged to."""
    return pod.namespace == workload.namespace and pod.name.startswith(f"{workload.name}-")


@check("workloads/lease-held-by-gone-pod", needs=["Lease", complete(Pod)])
def lease_held_by_gone_pod(bundle: Bundle) -> Iterator[Hit]:
    for lease in bundle.all("Lease"):
        holder = Ref("Pod", lease.namespace, str(lease.get("spec.holderIdentity", "")).partition("_")[0])
        silent, lasts = bundle.age(parse_time(lease.get("spec.renewTime"))), lease.get("spec.leaseDurationSeconds")
        if silent is not None and isinstance(lasts, int) and _SAME_MINUTE / 2 < silent < lasts - _SAME_MINUTE:
            for workload in bundle.pods_by_workload if bundle.absent(holder) else ():
                if _is_pod_of(holder, workload):
                    evidence = [lease.cite(holder.name), lease.cite("leaseDurationSeconds")]
                    yield Hit(lease, workload, evidence=evidence, holder=holder.name, lasts=in_words(lasts))


@check("nodes/probes-fail-together", needs=[Pod])
def probes_fail_together(bundle: Bundle) -> Iterator[Hit]:
    by_node: dict[str, list[tuple[Event, Pod]]] = {}
    for event in bundle.events_with_reason("Unhealthy"):
        timed_out = re.search("deadline exceeded|[Tt]imeout|timed out", event.message)
        pod = (
            bundle.find(event.subject) if timed_out and event.age is not None and event.age < _RECENT_SECONDS else None
        )
        # Probe failures are normal while a pod starts.
        if isinstance(pod, Pod) and (bundle.age(pod) or 0) - (event.first_age or 0) > _SAME_MINUTE / 2:
            by_node.setdefault(pod.node, []).append((event, pod))
    for node, failures in by_node.items():
        failures.sort(key=lambda pair: pair[0].age or 0)
        gaps = (
            number
            for number, (a, b) in enumerate(pairwise(failures), 1)
            if (b[0].age or 0) - (a[0].age or 0) > _SAME_MINUTE
        )
        burst = failures[: next(gaps, len(failures))]
        workloads = {bundle.workload_of(pod.ref) for _, pod in burst}
        if len(workloads) >= _WORKLOADS_TOGETHER:
            onset = max(event.first_age or 0 for event, _ in burst)
            newcomers = [pod for pod in bundle.pods_on(node) if 0 <= (bundle.age(pod) or 0) - onset <= 2 * _SAME_MINUTE]
            arrived = [ref for pod in newcomers if (ref := bundle.workload_of(pod.ref)) not in workloads]
            yield Hit(
                Ref("Node", "", node),
                evidence=[event.cite() for event, _ in burst],
                mentions=dict.fromkeys(arrived),
                recovered=(burst[0][0].age or 0) > 2 * _SAME_MINUTE and not any(pod.failing for _, pod in burst),
                workloads=len(workloads),
                newcomer=(arrived and f"{arrived[0]} started on the node just before the timeouts began.") or None,
            )
