"""Collects each kubelet's settings, health, and disk, memory and volume usage through nodes/proxy."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote

import msgspec
from msgspec import Struct, field

from bundle.collect.api.client import ApiError, ApiUnreachable, Client
from bundle.collect.api.log_stream import KUBELET_SECONDS
from bundle.collect.api.pages import decoded
from bundle.collect.failure import Failure
from bundle.collect.recorder import Recorder
from bundle.model import Disk, Fact, LogSource, Memory, Sighting
from bundle.model.hosts import VolumeUsage
from bundle.model.node_settings import KUBELET_SETTINGS

PATHS = ("/configz", "/stats/summary")
PATHS_WITHOUT_SHELL = ("/healthz", "/metrics")
_MIN_VOLUME_BYTES = 2 << 20  # a ConfigMap's or a Secret's volume is smaller
# The rest of /metrics is hundreds of kilobytes of histograms.
_METRICS = re.compile(
    rb"^(?:kubelet_(?:certificate_manager_|server_expiration|evictions|pleg_(?:last_seen|discard)|running_|started_"
    rb"|runtime_operations_errors|orphan|cgroup_version)|process_start_time|rest_client_requests_total).*\n",
    re.MULTILINE,
)


class _Usage(Struct, rename="camel"):
    capacity_bytes: int | None = None
    used_bytes: int | None = None
    available_bytes: int | None = None
    inodes: int | None = None
    inodes_free: int | None = None


class _Name(Struct):
    name: str = ""
    namespace: str = ""


class _Volume(_Usage):
    name: str = ""
    pvc_ref: _Name = field(default_factory=_Name)


class _Pod(Struct, rename="camel"):
    pod_ref: _Name
    volume: list[_Volume] = []


class _Memory(Struct, rename="camel"):
    available_bytes: int | None = None
    working_set_bytes: int = 0


class _Runtime(Struct, rename="camel"):
    image_fs: _Usage | None = None


class _Node(Struct):
    fs: _Usage | None = None
    memory: _Memory = field(default_factory=_Memory)
    runtime: _Runtime = field(default_factory=_Runtime)


class _Summary(Struct):
    node: _Node
    pods: list[_Pod] | None = None


class _Settings(Struct):
    kubeletconfig: msgspec.Raw


class KubeletCollector:
    def __init__(self, client: Client, recorder: Recorder, includes_namespace: Callable[[str], bool]) -> None:
        self._client = client
        self._recorder = recorder
        self._includes_namespace = includes_namespace
        self._usage: dict[str, _Node] = {}
        self._api_errors: dict[int, ApiError] = {}

    def collect(self, node: str) -> None:
        if self._api_errors:
            return
        try:
            settings = decoded(self._get(node, "/configz"), _Settings, "a kubelet's settings").kubeletconfig
            self._keep(node, KUBELET_SETTINGS, msgspec.json.format(bytes(settings)) + b"\n")
            summary = decoded(self._get(node, "/stats/summary"), _Summary, "a kubelet's summary")
        except (ApiError, ApiUnreachable) as failure:
            self._record_failure(node, failure)
            return
        self._usage[node] = summary.node
        pods = (pod for pod in summary.pods or () if self._includes_namespace(pod.pod_ref.namespace))
        self._recorder.facts([volume for pod in pods for volume in _volumes(node, pod)])

    def collect_without_shell(self, node: str) -> None:
        """Collects the kubelet's equivalents of `df`, `free` and `systemctl status`."""
        if node not in self._usage:
            return
        self._recorder.facts(_host_facts(node, self._usage[node]))
        try:
            health = self._get(node, "/healthz", verbose="true")
        except ApiError as api_error:
            if api_error.status != 500:  # with 500, the body names the check that fails
                raise
            health = api_error.body
        self._keep(node, "kubelet-healthz", health)
        self._keep(node, "kubelet-metrics", b"".join(_METRICS.findall(self._get(node, "/metrics"))))

    def _get(self, node: str, path: str, **query: str) -> bytes:
        return self._client.get(f"/api/v1/nodes/{quote(node, safe='')}/proxy{path}", query, KUBELET_SECONDS)

    def _keep(self, node: str, name: str, text: bytes) -> None:
        self._recorder.log(LogSource(kind="file", node=node, name=name), [text])

    def _record_failure(self, node: str, failure: ApiError | ApiUnreachable) -> None:
        if isinstance(failure, ApiError) and failure.status == 403:
            if self._api_errors.setdefault(failure.status, failure) is failure:
                self._recorder.gap("nodes/proxy", failure)
            return
        read_timed_out = isinstance(failure, ApiUnreachable) and failure.read_timed_out
        reason = f"no answer in {KUBELET_SECONDS} s" if read_timed_out else failure.message.rstrip(".")
        message = f"The kubelet did not return its settings and the usage of its volumes: {reason}."
        remedy = "Check that the kubelet runs, and that the API server can reach its port 10250."
        self._recorder.gap(f"{node}: kubelet API", Failure("kubelet-unreachable", message, remedy))


def _volumes(node: str, pod: _Pod) -> Iterator[VolumeUsage]:
    for volume in pod.volume:
        claim = volume.pvc_ref.name
        if claim or (volume.used_bytes or 0) >= _MIN_VOLUME_BYTES:
            what = f"Volume {volume.name}{f' (claim {claim})' if claim else ''}"
            yield VolumeUsage(
                node=node,
                sighting=_usage_sighting(f"{what} of pod {pod.pod_ref.namespace}/{pod.pod_ref.name}", volume),
                namespace=pod.pod_ref.namespace,
                pod=pod.pod_ref.name,
                volume=volume.name,
                claim=claim,
                size=volume.capacity_bytes,
                used=volume.used_bytes,
                available=volume.available_bytes,
                inodes=volume.inodes,
                inodes_free=volume.inodes_free,
            )


def _host_facts(node: str, usage: _Node) -> Iterator[Fact]:
    for name, disk in (("nodefs", usage.fs), ("imagefs", usage.runtime.image_fs)):
        if disk:
            yield Disk(
                node=node,
                sighting=_usage_sighting(f"The kubelet's {name} on {node}", disk),
                mount=name,
                size=disk.capacity_bytes,
                available=disk.available_bytes,
                used_percent=_percent_used(disk.capacity_bytes, disk.available_bytes),
                inodes_used_percent=_percent_used(disk.inodes, disk.inodes_free),
            )
    if (available := usage.memory.available_bytes) is not None:
        total = available + usage.memory.working_set_bytes
        text = f"The memory of {node} has {available} of {total} bytes available"
        yield Memory(node=node, sighting=Sighting("", 1, text), total=total, available=available)


def _percent_used(total: int | None, free: int | None) -> int | None:
    return max(0, 100 - 100 * free // total) if total and free is not None else None


def _usage_sighting(what: str, usage: _Usage) -> Sighting:
    text = f"{what} has {usage.available_bytes} of {usage.capacity_bytes} bytes available"
    return Sighting("", 1, text + (f", and {usage.inodes_free} of {usage.inodes} inodes" if usage.inodes else ""))
