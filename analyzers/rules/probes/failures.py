"""Each probe that currently fails, with its events and its definition in the pod's spec."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analyzers.catalog.hit import Hit
from analyzers.read.endings import last_lines
from analyzers.rules.workloads.endings import Crash, crashing_workloads
from analyzers.state.events import event_is_over, events_stopped_long_ago
from analyzers.state.health import Health, health
from analyzers.state.pods import is_starting
from bundle.model import Bundle, Event, Log, Pod, Quote, Ref, Service, Workload, containers_of, dig

_MESSAGE = re.compile(r"(Liveness|Readiness|Startup) probe (?:failed|errored)[^:]*:?\s*(.*)", re.DOTALL)
_PORT = re.compile(r"(?:\d+\.\d+\.\d+\.\d+|\]|localhost):(\d{1,5})\b")
_NO_ANSWER = re.compile(r"connection refused|failed to connect service|i/o timeout|waiting for connection")
_HANDLERS = ("httpGet", "tcpSocket", "grpc", "exec")
_JUST_RESTARTED = 300
_MANY_RESTARTS = 20
_CONTAINER_GONE = re.compile(r"CONTAINER_EXITED|no running task found|cannot exec in a \w+ (?:state|container)")
_UNTHROTTLED, _LONG_SILENT = 20, 180  # The kubelet does not rate-limit a pod's first events.
_LARGEST_PASTE = 100_000
_PODS_READ = 5  # Per workload.

Spec = Mapping[str, Any]


def handler_of(probe: Spec) -> str:
    return next((handler for handler in _HANDLERS if handler in probe), "")


def port_of(probe: Spec, container: Spec) -> int | None:
    """The number of the port that a probe connects to, even if the probe gives the port by name."""
    port = dig(probe, f"{handler_of(probe)}.port")
    named = {item.get("name"): item.get("containerPort") for item in container.get("ports") or () if item.get("name")}
    number = str(named.get(port, port))
    return int(number) if number.isdecimal() else None


def _often_restarted(bundle: Bundle) -> dict[str, set[str]]:
    """Maps the name of each workload whose pods have restarted many times to its namespaces."""
    found: dict[str, set[str]] = {}
    for workload, pods in bundle.pods_by_workload.items():
        if any(pod.restarts >= _MANY_RESTARTS for pod in pods):
            found.setdefault(workload.name, set()).add(workload.namespace)
    return found


@dataclass
class ProbeFailure:
    bundle: Bundle
    pod: Ref
    #: `liveness`, `readiness` or `startup`.
    kind: str
    #: The probe's events, the latest first.
    events: list[Event]

    @cached_property
    def messages(self) -> str:
        return " ".join(event.message for event in self.events)

    @property
    def count(self) -> int:
        return sum(event.count for event in self.events)

    @property
    def unanswered(self) -> bool:
        return bool(_NO_ANSWER.search(self.messages))

    @property
    def lasting(self) -> bool:
        """Whether the failure is more than a slow start or a brief interruption."""
        state = health(self.bundle, self.pod)
        if state is Health.UNKNOWN and self.restarts_often:
            return True
        if state is Health.UNKNOWN and not self.only_in_events and not events_stopped_long_ago(self.bundle, self.pod):
            return not self._was_starting_or_stopping and (
                self.count >= 3
                or self.killed
                or (self.count == 1 and not self.unanswered and self.events[0].age is None)
            )
        return state is Health.FAILING and not is_starting(self.bundle, self.pod)

    @property
    def _was_starting_or_stopping(self) -> bool:
        """Whether the events alone show a pod that was only starting or stopping."""
        latest = self.events[0]
        if self.killed or latest.age is None:
            return not self.killed and bool(_CONTAINER_GONE.search(latest.message))
        events = self.bundle.events_about(latest.subject)
        stops = (event for event in events if event.message.startswith("Stopping container"))
        if any(event.age is not None and event.age + 1 >= (latest.first_age or latest.age) for event in stops):
            return not any(event.reason == "BackOff" for event in events)
        began = latest.first_age or latest.age
        return self.count < _UNTHROTTLED and latest.age > max(_LONG_SILENT, 3 * (began - latest.age))

    @cached_property
    def killed(self) -> bool:
        events = self.bundle.events_about(self.events[0].subject)
        return any(f"failed {self.kind} probe" in event.message for event in events)

    @property
    def restarts_often(self) -> bool:
        """A table of events shows no counts, but many restarts of the workload's pods confirm a liveness failure."""
        workload = self.bundle.workload_of(self.pod)
        namespaces = self.bundle.derived(_often_restarted).get(workload.name, ())
        return self.kind == "liveness" and any(workload.namespace in ("", namespace) for namespace in namespaces)

    @property
    def only_in_events(self) -> bool:
        """The input lists other pods, but has only events about this pod. The user was not investigating this pod."""
        unseen = self.events[0].subject is not None and not self.bundle.find(self.pod)
        return self.bundle.holds("Pod") and unseen and not self.restarts_often

    @property
    def logs(self) -> Sequence[Log]:
        """In a paste whose events name no pod, the only log is taken to be that pod's."""
        if self.pod.name:
            return self.bundle.logs_of(self.pod)
        logs = [log for log in self.bundle.logs if log.source.kind in ("container", "unknown")]
        return logs if len(logs) == 1 else []

    @property
    def own_crash(self) -> Crash | None:
        """The crash, if the program exits by itself. The probe failure is then only a symptom."""
        crash = self.bundle.derived(crashing_workloads).get(self.bundle.workload_of(self.pod))
        return crash if crash and not crash.probe_kill and not self.killed else None

    @cached_property
    def holder(self) -> Pod | Workload | None:
        """The pod or workload whose spec lists the pod's containers."""
        pod, workload = self.bundle.find(self.pod), self.bundle.find(self.bundle.workload_of(self.pod))
        if isinstance(pod, Pod) and pod.containers:
            return pod
        return workload if isinstance(workload, Workload) else None

    @cached_property
    def containers(self) -> list[Spec]:
        if isinstance(self.holder, Workload):
            return containers_of(self.holder.template.get("spec") or {})
        return self.holder.containers if self.holder else []

    @cached_property
    def container(self) -> Spec:
        """The spec of the probed container. Empty if the input does not show which container is probed."""
        key, name = f"{self.kind}Probe", self.events[0].container
        having = [item for item in self.containers if item.get(key) and name in ("", item.get("name"))]
        if len(having) > 1:
            having = [item for item in having if port_of(item[key], item) == self._port_in_message]
        return having[0] if len(having) == 1 else {}

    @property
    def probe(self) -> Spec:
        return self.container.get(f"{self.kind}Probe") or {}

    @property
    def port(self) -> int | None:
        return port_of(self.probe, self.container) or self._port_in_message

    @property
    def _port_in_message(self) -> int | None:
        found = _PORT.search(self.messages)
        return int(found[1]) if found else None

    def passing_siblings(self) -> list[Spec]:
        """The container's other probes that pass: they fail much less often, or the pod is ready."""
        pod = self.bundle.find(self.pod)
        found = []
        for kind in ("readiness", "liveness"):
            if kind != self.kind and (probe := self.container.get(f"{kind}Probe")) and self.kind != "startup":
                events = self.bundle.events_about(self.pod)
                failures = max((e.count for e in events if e.message.lower().startswith(f"{kind} probe")), default=0)
                ready = kind == "readiness" and isinstance(pod, Pod) and pod.ready
                if ready or failures * 2 < max(event.count for event in self.events):
                    found.append(probe)
        return found

    def named_protocol(self) -> str:
        """`grpc` or `httpGet`, if the port's name in the container or in its Service shows the protocol."""
        ports = [item for item in self.container.get("ports") or () if item.get("containerPort") == self.port]
        service = self.bundle.get(Service, self.bundle.workload_of(self.pod).name, self.pod.namespace)
        ports += [item for item in (service.ports if service else ()) if str(item.get("targetPort")) == str(self.port)]
        names = {str(item.get("appProtocol") or item.get("name")).partition("-")[0] for item in ports}
        return "grpc" if "grpc" in names else "httpGet" if "http" in names else ""

    def hit(self, *proof: Quote, **details: Any) -> Hit:
        name = str(self.container.get("name") or self.events[0].container)
        spec = (
            [self.holder.cite(f"{self.kind.capitalize()}:", f"{self.kind}Probe")] if self.holder and self.probe else []
        )
        facts: dict[str, Any] = {
            "probe": self.kind,
            "port": self.port,
            "container": name,
            "last_age": self.events[0].age,
        }
        facts |= {"path": dig(self.probe, "httpGet.path"), "field": f"{self.kind}Probe"} | details
        facts["severity"] = "warning" if self.only_in_events else None
        evidence = [self.events[0].cite(), *spec, *proof, *(event.cite() for event in self.events[1:3])]
        return Hit(self.pod, evidence=evidence, count=self.count, **facts)


def _events_from_pasted_text(bundle: Bundle) -> Iterator[Event]:
    """Probe messages that were copied out of their events, as from a dashboard."""
    for log in bundle.logs:
        if log.source.kind in ("text", "unknown") and log.size < _LARGEST_PASTE:
            for line in last_lines(bundle, log, _LARGEST_PASTE):
                if found := _MESSAGE.search(str(line.text)):
                    yield Event(line, "Warning", "Unhealthy", found[0])


def _is_current(bundle: Bundle, event: Event) -> bool:
    """A pod that its liveness probe restarted minutes ago may be ready again, until its next start."""
    if not event_is_over(bundle, event):
        return True
    pod = bundle.find(event.subject) if event.message.startswith("Liveness") else None
    since = pod.last_restart_age(bundle.captured) if isinstance(pod, Pod) and pod.restarts else None
    return since is not None and since < _JUST_RESTARTED


def probe_failures(bundle: Bundle) -> list[ProbeFailure]:
    """All current probe failures. Call this through `bundle.derived`, which caches the result."""
    found: dict[tuple[Ref, str], list[Event]] = {}
    pods: dict[Ref, set[Ref]] = {}
    for event in (*bundle.events, *_events_from_pasted_text(bundle)):
        if " probe " in event.message and (parts := _MESSAGE.match(event.message)) and _is_current(bundle, event):
            ref = event.subject or Ref("Pod", "", "")
            pod = bundle.find(ref)
            read = pods.setdefault(bundle.workload_of(ref), set())
            if not (pod and pod.deleting) and (ref in read or len(read) < _PODS_READ):
                read.add(ref)
                found.setdefault((ref, parts[1].lower()), []).append(event)
    return [
        ProbeFailure(bundle, ref, kind, sorted(events, key=lambda event: event.age or 0))
        for (ref, kind), events in found.items()
    ]
