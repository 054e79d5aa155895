"""The typed view of a pod. Every property except `spec` and `containers` is cheap enough to use on all pods."""

import re
from collections.abc import Mapping
from sys import intern
from typing import Any

import msgspec

from bundle.model.objects import Condition, Head, Object, SpecHead, dig
from bundle.model.times import parse_duration, parse_time

_PHASE_OF_STATUS = {
    "Running": "Running",
    "CrashLoopBackOff": "Running",
    "Completed": "Succeeded",
    "Succeeded": "Succeeded",
    "Failed": "Failed",
    "Evicted": "Failed",
    "Pending": "Pending",
    "ContainerCreating": "Pending",
    "PodInitializing": "Pending",
    "ImagePullBackOff": "Pending",
    "ErrImagePull": "Pending",
}
_TERMINATED_REASONS = {"Completed", "Error", "OOMKilled", "StartError", "ContainerCannotRun", "ContainerStatusUnknown"}
_NOT_A_CONTAINER_STATE = {"Pending", "Terminating", "Evicted", "Failed", "Succeeded", "Unknown", "SchedulingGated", ""}
_RESTARTS = re.compile(r"(\d{1,9})(?: \((\w+) ago\))?")


class ContainerState(msgspec.Struct, frozen=True, gc=False):
    """`state` is `running`, `waiting` or `terminated`."""

    state: str
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    started: float | None = None
    finished: float | None = None


class ContainerStatus(msgspec.Struct, frozen=True, gc=False):
    """A table row produces one status with an empty name, which describes the whole pod."""

    name: str
    image: str
    init: bool
    ready: bool
    restarts: int
    current: ContainerState | None
    last: ContainerState | None

    @property
    def ending(self) -> ContainerState | None:
        """The state of the last run that ended. In a crash loop, that state may be `current` or `last`."""
        return self.current if self.current and self.current.state == "terminated" else self.last


class _Container(msgspec.Struct, rename="camel", gc=False):
    name: Any = ""
    image: Any = ""
    ready: bool | None = None
    restart_count: Any = None
    state: dict[str, dict[str, Any] | None] | None = None
    last_state: dict[str, dict[str, Any] | None] | None = None

    @property
    def restarts(self) -> int:
        if isinstance(self.restart_count, int):
            return self.restart_count
        # Someone may have replaced the count with text. The rest of the status is still valid.
        return int(count) if (count := str(self.restart_count)).isdecimal() else 0


class _Condition(msgspec.Struct, gc=False):
    type: Any = ""
    status: Any = ""


class _Status(msgspec.Struct, rename="camel", gc=False):
    phase: str | None = None
    reason: str | None = None
    ip: str | None = msgspec.field(default=None, name="podIP")
    conditions: list[_Condition] | None = None
    init_container_statuses: list[_Container] | None = None
    container_statuses: list[_Container] | None = None


_decode_status = msgspec.json.Decoder(_Status | None, strict=False).decode
_NO_STATUS = _Status()


class Pod(Object):
    __slots__ = ("_statuses", "failing", "ip", "node", "phase", "ready", "reason", "restarts")
    KINDS = ("Pod",)

    node: str
    ip: str
    phase: str
    #: The pod's own reason, such as `Evicted`.
    reason: str
    ready: bool | None
    restarts: int
    #: Whether the pod is known to be neither ready nor finished. That includes a pod that is still starting.
    failing: bool
    _statuses: list[ContainerStatus] | None

    def _read_head(self, head: Head) -> None:
        status, shown = _typed_status(head.status), self.shown.get("STATUS", "")
        self.node = intern(str(head.spec.node_name or "")) if isinstance(head.spec, SpecHead) else ""
        self.ip = status.ip or ""
        self.phase = intern(
            status.phase or ("Pending" if shown.startswith("Init:") else _PHASE_OF_STATUS.get(shown, ""))
        )
        self.reason = status.reason or ("Evicted" if shown == "Evicted" else "")
        self.ready = self._readiness(status)
        self.failing = self.ready is False and self.phase != "Succeeded"
        self.restarts = 0
        for container in (*(status.init_container_statuses or ()), *(status.container_statuses or ())):
            self.restarts += container.restarts
        if not self.restarts and self.shown:
            self.restarts = self._shown_restarts()[0]
        # Most rules look at these few pods.
        self._statuses = self._container_statuses(status) if self.failing or self.restarts else None

    def _readiness(self, status: _Status) -> bool | None:
        for condition in status.conditions or ():
            if condition.type == "Ready":
                return str(condition.status) == "True"
        ready, slash, wanted = self.shown.get("READY", "").partition("/")
        if slash:
            return ready == wanted
        known = [item.ready for item in status.container_statuses or () if item.ready is not None]
        if known:
            return all(known)
        return False if status.phase in ("Pending", "Failed", "Succeeded") else None

    def _shown_restarts(self) -> tuple[int, float | None]:
        found = _RESTARTS.match(self.shown.get("RESTARTS", ""))
        return (int(found[1]), parse_duration(found[2] or "")) if found else (0, None)

    @property
    def statuses(self) -> list[ContainerStatus]:
        """The container statuses, with init containers first."""
        if self._statuses is None:
            return self._container_statuses(_typed_status(self._raw_status()))
        return list(self._statuses)

    def _container_statuses(self, status: _Status) -> list[ContainerStatus]:
        found = [_status(item, init=True) for item in status.init_container_statuses or ()]
        found += [_status(item, init=False) for item in status.container_statuses or ()]
        return found or self._shown_statuses()

    def _shown_statuses(self) -> list[ContainerStatus]:
        shown = self.shown.get("STATUS", "")
        if shown in _NOT_A_CONTAINER_STATE:
            return []
        reason = shown.removeprefix("Init:")
        if reason == "Running":
            state = ContainerState("running")
        elif reason in _TERMINATED_REASONS or reason.startswith(("ExitCode:", "Signal:")):
            state = ContainerState("terminated", reason)
        else:
            state = ContainerState("waiting", "PodInitializing" if "/" in reason else reason)
        return [ContainerStatus("", "", shown != reason, bool(self.ready), self.restarts, state, None)]

    def last_restart_age(self, now: float | None) -> float | None:
        """Seconds since a container last ended and was restarted, if that is known."""
        ends = [status.last.finished for status in self.statuses if status.last and status.last.finished]
        # `now` is the latest time in the whole input, which may be minutes after the table was printed.
        ages = (max(now - max(ends), 0) if ends and now is not None else None, self._shown_restarts()[1])
        return min((age for age in ages if age is not None), default=None)

    @property
    def unschedulable(self) -> Condition | None:
        condition = self.condition("PodScheduled") if not self.node else None
        return condition if condition and condition.status == "False" else None

    @property
    def spec(self) -> Mapping[str, Any]:
        spec: Mapping[str, Any] = self.get("spec", {})
        return spec

    @property
    def containers(self) -> list[Mapping[str, Any]]:
        return containers_of(self.spec)


def containers_of(pod_spec: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The containers of a pod or a template, init containers first."""
    lists = (dig(pod_spec, key) for key in ("initContainers", "containers"))
    return [item for items in lists if isinstance(items, list) for item in items if isinstance(item, dict)]


def claims_of(pod_spec: Mapping[str, Any]) -> list[str]:
    """The names of the claims that a pod or a template mounts."""
    volumes = dig(pod_spec, "volumes")
    names = (dig(volume, "persistentVolumeClaim.claimName") for volume in volumes) if isinstance(volumes, list) else ()
    return [str(name) for name in names if name]


def _typed_status(raw: msgspec.Raw) -> _Status:
    try:
        return (_decode_status(raw) if len(raw) else None) or _NO_STATUS
    except msgspec.ValidationError:
        return _NO_STATUS


def _status(item: _Container, *, init: bool) -> ContainerStatus:
    name, image = str(item.name or ""), str(item.image or "")
    return ContainerStatus(
        name, image, init, bool(item.ready), item.restarts, _state(item.state), _state(item.last_state)
    )


def _state(states: Mapping[str, Mapping[str, Any] | None] | None) -> ContainerState | None:
    for state, fields in (states or {}).items():
        if fields is not None:
            code = fields.get("exitCode")
            return ContainerState(
                state,
                str(fields.get("reason") or ""),
                str(fields.get("message") or ""),
                code if isinstance(code, int) else None,
                parse_time(fields.get("startedAt")),
                parse_time(fields.get("finishedAt")),
            )
    return None
