"""Containers that keep exiting."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.workloads.endings import Crash, crashes
from analyzers.state.events import events_stopped_long_ago
from analyzers.state.health import Health, health
from analyzers.state.pods import GRACE, cite_state, troubled_pods
from bundle.model import Bundle, Pod, dig
from bundle.model.quantity import parse_quantity

_LONGEST_QUOTE = 90
_LEAST_MEMORY = 4 * 2**20  # runc itself needs about this much to set a container up.
# Below this limit, runc's init process may still be killed. runc then reports only that the process did not answer.
_LOW_MEMORY = 16 * 2**20
_START_FAILED = re.compile(r"OCI runtime|failed to (?:create|start) containerd task")
_INIT_DIED = re.compile(
    r"procReady not received|from pipe: EOF|init-p: |broken pipe|signal: killed|cannot allocate|cgroup|context canceled"
)
_RECENT_SECONDS = 5 * GRACE
_SIGNALS = {132: "SIGILL", 134: "SIGABRT", 135: "SIGBUS", 137: "SIGKILL", 139: "SIGSEGV", 143: "SIGTERM"}
_SHELL_CODES = {126: "not executable", 127: "not found"}
_LEVEL = re.compile(r"^(?:\[?(?:FATAL|ERROR|[Ee]rror|[Ff]atal)\]?:? +)+")


def crash_hit(crash: Crash, **details: Any) -> Hit:
    logged = [crash.last_line.quote] if crash.last_line else []
    evidence = [*logged, crash.cite()] if crash.explained else [crash.cite(), *logged]
    return Hit(crash.pod, evidence=evidence, container=crash.status.name, restarts=crash.status.restarts, **details)


@check("workloads/crash-loop")
def crash_loop(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for crash in sorted(bundle.derived(crashes), key=lambda crash: not crash.explained):
        if not crash.probe_kill:
            confidence = "likely" if crash.explained else None
            once = crash.pod.phase == "Failed" and not crash.status.restarts
            yield crash_hit(crash, how=_exit_description(crash), does="fails" if once else None, confidence=confidence)
    for match in matches:
        if health(bundle, match.subject) is Health.UNKNOWN:
            yield match.hit(recovered=match.recovered or events_stopped_long_ago(bundle, match.subject))


def _exit_description(crash: Crash) -> str:
    if crash.last_line and crash.explained:
        text = _LEVEL.sub("", crash.last_line.message)
        return f'with "{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."}"'
    if crash.exit_code is None:
        return ""
    signal = f" ({_SIGNALS[crash.exit_code]})" if crash.exit_code in _SIGNALS else ""
    return f"with exit code {crash.exit_code}{signal}"


@check("workloads/memory-limit")
def memory_limit(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    # The input may hold only a fragment of a pod's status.
    yield from (match.hit(shown="OOMKilled") for match in matches if match.source == "unknown")
    for crash in bundle.derived(crashes):
        limit = dig(crash.container, "resources.limits.memory")
        if crash.reason == "OOMKilled":
            yield _oom_hit(crash, limit, confirmed=bool(limit))
        elif crash.exit_code == 137 and limit and not crash.probe_kill and not _may_be_a_probe_kill(bundle, crash):
            yield _oom_hit(crash, limit, confirmed=False)
    for crash in _oom_killed_once(bundle):
        limit = dig(crash.container, "resources.limits.memory")
        hit = _oom_hit(crash, limit, confirmed=bool(limit))
        hit.severity = "warning"
        yield hit


def _oom_killed_once(bundle: Bundle) -> Iterator[Crash]:
    """Containers that were OOM-killed once in the last few minutes, and have restarted."""
    for pod in bundle.all(Pod):
        if pod.restarts == 1 and not pod.deleting and b"OOMKilled" in pod.json:
            since = pod.last_restart_age(bundle.captured)
            for status in pod.statuses if since is not None and since < _RECENT_SECONDS else ():
                if status.last and status.ending is status.last and status.last.reason == "OOMKilled":
                    yield Crash(pod, status, None, None)


@check("workloads/memory-limit-too-low-to-start")
def too_low_to_start(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """The runtime's message depends on when its init process is killed, so a tiny limit is evidence too."""
    yield from (match.hit() for match in matches)
    for pod in bundle.derived(troubled_pods):
        warnings = [event for event in bundle.events_about(pod.ref) if _START_FAILED.search(event.message)]
        for container in pod.containers if warnings else ():
            limit = dig(container, "resources.limits.memory")
            died = any(_INIT_DIED.search(event.message) for event in warnings)
            if 0 < (parse_quantity(limit) or 0) < (_LOW_MEMORY if died else _LEAST_MEMORY):
                yield Hit(
                    pod, evidence=[warnings[0].cite(), pod.cite(str(limit)), cite_state(pod)], confidence="likely"
                )


def _oom_hit(crash: Crash, limit: object, *, confirmed: bool) -> Hit:
    return Hit(
        crash.pod,
        evidence=[crash.cite(), *([crash.pod.cite(str(limit))] if limit else [])],
        confidence="confirmed" if confirmed else "likely",
        container=crash.status.name,
        limit=limit,
        of_limit=limit and f"of {limit} ",
        shown="OOMKilled" if crash.reason == "OOMKilled" else "exit code 137",
    )


def _may_be_a_probe_kill(bundle: Bundle, crash: Crash) -> bool:
    """A kill after a failed probe also gives exit code 137. Only the pod's events can exclude that cause."""
    if "livenessProbe" not in crash.container and "startupProbe" not in crash.container:
        return False
    events = bundle.events_about(crash.pod.ref)
    failures = sum(event.count for event in events if event.message.startswith(("Liveness probe", "Startup probe")))
    # The kubelet's events are rate-limited, so their count falls behind the restarts.
    return not events or failures >= min(crash.status.restarts, 3) > 0


@check("workloads/exits-when-done", needs=[Pod])
def exits_when_done(bundle: Bundle) -> Iterator[Hit]:
    for crash in bundle.derived(crashes):
        clean = crash.exit_code == 0 or crash.reason == "Completed"
        # A control-plane pod also ends cleanly when it is stopped again and again from outside.
        stopped = any(event.reason in ("SandboxChanged", "Killing") for event in bundle.events_about(crash.pod.ref))
        stopped = stopped or crash.pod.namespace == "kube-system"
        if clean and not (crash.status.init or crash.probe_kill or crash.explained or stopped):
            yield crash_hit(crash)


@check("workloads/command-not-run", needs=[Pod])
def command_not_run(bundle: Bundle) -> Iterator[Hit]:
    for crash in bundle.derived(crashes):
        # The runtime gives these codes too, with a reason and a message of its own.
        if crash.exit_code in _SHELL_CODES and crash.reason == "Error" and not crash.explained:
            yield crash_hit(crash, code=crash.exit_code, problem=_SHELL_CODES[crash.exit_code])


@check("apps/cpu-too-old")
def cpu_too_old(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    for crash in () if matches else bundle.derived(crashes):
        if crash.exit_code == 132 and not crash.explained:
            yield crash_hit(crash, confidence="likely")


@check("workloads/segmentation-fault", needs=[Pod])
def segmentation_fault(bundle: Bundle) -> Iterator[Hit]:
    for crash in bundle.derived(crashes):
        if crash.exit_code == 139 and not crash.explained:
            yield crash_hit(crash)
