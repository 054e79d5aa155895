"""Finds the containers that keep exiting, with their exit codes and last log lines."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from analyzers.read.endings import FinalMessage, final_message
from analyzers.state.health import flapping
from analyzers.state.pods import has_failed, troubled_pods
from bundle.model import Bundle, ContainerStatus, Event, Log, Pod, Quote, Ref

_PROBE_KILL = re.compile(r"failed (?:liveness|startup) probe|Container failed liveness")
# A program that the kubelet stops exits with 0, with the signal's code (137, 143), or with 2 (Go programs).
_CODES_WHEN_STOPPED = (None, 0, 2, 137, 143)
_ENDED_ROW = re.compile(r"[^\n]{0,400}?\s\d+/\d+\s+(OOMKilled|Completed)\s")
_PODS_READ = 3  # Logs read per workload. The other pods are counted, but their logs would show the same error.
_OLD_POD_SECONDS = 86_400


@dataclass(frozen=True)
class Crash:
    pod: Pod
    status: ContainerStatus
    last_line: FinalMessage | None
    #: The event in which the kubelet reports that it stopped the container for a failed probe.
    probe_kill: Event | None

    @property
    def exit_code(self) -> int | None:
        return self.status.ending.exit_code if self.status.ending else None

    @property
    def reason(self) -> str:
        if self.status.ending:
            return self.status.ending.reason
        # `kubectl get -w` prints a row for each change, so an earlier row may show how the container ended.
        rows = (_ENDED_ROW.match(str(sighting.text)) for sighting in self.pod.sightings)
        return next((row[1] for row in rows if row), "")

    @property
    def explained(self) -> bool:
        return bool(self.last_line and self.last_line.explains)

    @property
    def container(self) -> Mapping[str, Any]:
        """The container's spec. Empty if the input does not include the spec."""
        return next((item for item in self.pod.containers if item.get("name") == self.status.name), {})

    def cite(self) -> Quote:
        codes = (f'"exitCode":{self.exit_code}', f'"exitCode": {self.exit_code}', f"exitCode: {self.exit_code}")
        watched = () if self.status.ending or not self.reason else (self.reason,)
        return self.pod.cite("OOMKilled", *watched, *codes, "Exit Code:", "CrashLoopBackOff")


def crashes(bundle: Bundle) -> list[Crash]:
    """All crashing containers. Call this through `bundle.derived`, which caches the result."""
    ending: dict[Ref, list[tuple[Pod, ContainerStatus]]] = {}
    for pod in bundle.derived(troubled_pods):
        for status in _exiting_containers(bundle, pod):
            ending.setdefault(bundle.workload_of(pod.ref), []).append((pod, status))
    # In pasted text, if only one workload crashes, a log of unknown source is assumed to belong to that workload.
    unassigned_logs = [log for log in bundle.logs if log.source.kind == "unknown"] if len(ending) == 1 else []
    found = []
    for workload, containers in ending.items():
        if any(has_failed(pod) for pod, _ in containers) and _has_recovered(bundle, workload):
            containers = [(pod, status) for pod, status in containers if not has_failed(pod)]
        for number, (pod, status) in enumerate(containers):
            words = (
                final_message(bundle, _logs(bundle, pod, status) or unassigned_logs) if number < _PODS_READ else None
            )
            found.append(Crash(pod, status, words, _probe_kill(bundle, pod, status)))
    return found


def crashing_workloads(bundle: Bundle) -> dict[Ref, Crash]:
    """Each workload's first crash. Call this through `bundle.derived`, which caches the result."""
    return {bundle.workload_of(crash.pod.ref): crash for crash in reversed(bundle.derived(crashes))}


def _exiting_containers(bundle: Bundle, pod: Pod) -> Iterator[ContainerStatus]:
    if has_failed(pod) and (pod.reason or _is_leftover(bundle, pod)):
        return
    statuses = pod.statuses
    for status in statuses:
        state = status.current
        if state is None or state.reason == "ContainerStatusUnknown":
            continue
        if state.reason == "CrashLoopBackOff":
            yield status
        elif state.state == "terminated":
            clean = state.exit_code == 0 or state.reason == "Completed"
            again = status.restarts > 1 or (status.last is not None and status.last.exit_code == 0)
            if (again and not status.init) if clean else _lasting_failure(bundle, pod, status):
                yield status
        elif state.state == "running" and status.restarts > 1 and flapping(bundle, pod) and _ran_briefly(status):
            yield status


def _lasting_failure(bundle: Bundle, pod: Pod, status: ContainerStatus) -> bool:
    """A new pod's first error is often only a dependency that is not up yet."""
    age = bundle.age(pod)
    killed = status.current is not None and status.current.reason != "Error"
    return killed or status.restarts > 0 or has_failed(pod) or age is None or age > 60


def _ran_briefly(status: ContainerStatus) -> bool:
    """A container that ended because its node rebooted is not crashing."""
    return status.last is None or (status.last.reason != "Unknown" and status.last.exit_code != 255) or not status.ready


def _is_leftover(bundle: Bundle, pod: Pod) -> bool:
    """An old failed pod, or one that an operator keeps as a record."""
    return (bundle.age(pod) or 0) > _OLD_POD_SECONDS or (bool(pod.owners) and bundle.workload_of(pod.ref) == pod.ref)


def _has_recovered(bundle: Bundle, workload: Ref) -> bool:
    """Whether the workload has a ready pod, or a succeeded pod that is no older than its failed pods."""
    pods = bundle.pods_by_workload.get(workload, ())
    failed = min((bundle.age(pod) or 0 for pod in pods if has_failed(pod)), default=0)
    return any(pod.ready or (pod.phase == "Succeeded" and (bundle.age(pod) or 0) <= failed) for pod in pods)


def _logs(bundle: Bundle, pod: Pod, status: ContainerStatus) -> list[Log]:
    """The container's logs, with the log of the crashed run first."""
    logs = [log for log in bundle.logs_of(pod.ref) if not status.name or log.source.container in ("", status.name)]
    running = status.current is not None and status.current.state == "running"
    return sorted(logs, key=lambda log: log.source.previous != running)


def _probe_kill(bundle: Bundle, pod: Pod, status: ContainerStatus) -> Event | None:
    ending = status.ending
    if ending and (ending.reason == "OOMKilled" or ending.exit_code not in _CODES_WHEN_STOPPED):
        return None
    for event in bundle.events_about(pod.ref):
        named = event.container or next(iter(re.findall(r"Container (\S+) failed", event.message)), "")
        if _PROBE_KILL.search(event.message) and (not named or status.name in ("", named)):
            return event
    return None
