"""Collects container logs through the API, failing workloads first. An unreachable node costs only one timeout."""

import itertools
import threading
from collections.abc import Iterable, Sequence
from functools import partial

from bundle.collect.api.client import ApiError, ApiUnreachable, Client, Query
from bundle.collect.api.log_stream import KUBELET_SECONDS, LogFiles, LogStream, log_path
from bundle.collect.api.pod_and_node_fields import ContainerLog
from bundle.collect.failure import Failure
from bundle.collect.node.reader import LAST_LINES
from bundle.collect.recorder import Recorder
from bundle.collect.workers import Workers
from bundle.model import LogSource

_LOGS_AT_ONCE = 6
_PROBES_AT_ONCE = 16
_PROBE_WAIT_SECONDS = 2
_MIN_LINE_BYTES = 20  # A line's timestamp alone is longer.
_MIN_FREE_BYTES = 10_000
_NOT_A_LOG = (b"unable to retrieve container logs", b"failed to try resolving symlinks", b"failed to open log file")


class PodLogCollector:
    def __init__(self, client: Client, recorder: Recorder, since: str, nodes_read: threading.Event) -> None:
        self._client = client
        self._recorder = recorder
        self._since = since
        self._files = LogFiles(client, recorder.max_log_size)
        self._nodes_read = nodes_read
        self._workers = Workers(_LOGS_AT_ONCE, recorder.deadline)
        self._answering: list[str] = []
        self._failures: dict[str, int] = {}
        self._forbidden: dict[str, Failure] = {}
        self._without_room: list[ContainerLog] = []
        self._unreachable: dict[str, Failure] = {}
        self._by_node: dict[str, list[ContainerLog]] = {}
        self._probes = Workers(_PROBES_AT_ONCE, recorder.deadline)
        self._probed: dict[str, threading.Event] = {}
        self._probing = threading.Event()

    def probe(self, logs: Sequence[ContainerLog], ready_nodes: set[str]) -> None:
        """Starts requesting one byte of a log from each node. Logs are collected only from the nodes that answer."""
        for log in logs:
            self._by_node.setdefault(log.node, []).append(log)
        for node in sorted(self._by_node, key=lambda node: node not in ready_nodes):
            self._probed[node] = threading.Event()
            self._probes.add(partial(self._probe, self._by_node[node][0]))
        self._probing.set()

    def failure_of(self, node: str) -> Failure | None:
        """Why the API server cannot reach the node's kubelet. Waits until that is known."""
        self._recorder.deadline.wait(self._probing)
        if node in self._probed:
            self._recorder.deadline.wait(self._probed[node])
        return self._unreachable.get(node)

    def collect(self) -> None:
        last_round = False
        while not last_round:
            self._probes.wait(_PROBE_WAIT_SECONDS)
            last_round = self._probes.idle.is_set()
            self._queue([log for node in list(self._answering) for log in self._by_node.pop(node, ())])
        self._workers.wait()
        if self._without_room:
            message = f"{len(self._without_room)} more logs were left out, to stay within --max-size."
            self._recorder.gap("pod logs", Failure("size-limit", message, "Raise --max-size, or narrow -n or --since."))

    def _queue(self, logs: Sequence[ContainerLog]) -> None:
        self._recorder.progress.expect("Logs", len(logs))
        for log in _alternate_nodes(log for log in logs if log.failing):
            self._workers.add(partial(self._collect, log))
        if any(log.failing for log in logs):
            self._workers.wait(KUBELET_SECONDS)  # Otherwise, the logs of healthy pods could fill the bundle first.
        for log in _alternate_nodes(log for log in logs if not log.failing):
            self._workers.add(partial(self._collect, log), 1 if log.namespace == "kube-system" else 2)

    def _probe(self, log: ContainerLog) -> None:
        query: Query = {"container": log.container, "tailLines": 1, "limitBytes": 1}
        with self._recorder.attempt(f"pod logs on {log.node}"):
            try:
                self._client.get(log_path(log), query, KUBELET_SECONDS)
            except Failure as failure:
                if _is_node_failure(failure):
                    self._mark_unreachable(log.node, failure)
        if log.node not in self._unreachable:
            self._answering.append(log.node)
        self._probed[log.node].set()

    def _mark_unreachable(self, node: str, cause: Failure) -> None:
        if isinstance(cause, ApiUnreachable) and not cause.read_timed_out:
            failure: Failure = cause
        else:
            reason = f"no answer in {KUBELET_SECONDS} s" if isinstance(cause, ApiUnreachable) else cause.message
            remedy = "Collect over SSH, which reads these logs from the node's disk, or run with --local on the node."
            failure = Failure("kubelet-unreachable", f"The API server cannot get logs from {node}: {reason}.", remedy)
        if self._unreachable.setdefault(node, failure) is failure:
            self._recorder.gap(f"pod logs on {node}", failure)

    def _collect(self, log: ContainerLog) -> None:
        what = f"{'previous ' if log.previous else ''}log of {log.namespace}/{log.pod}/{log.container}"
        with self._recorder.attempt(what):
            try:
                if log.node not in self._unreachable and log.namespace not in self._forbidden:
                    self._read(log)
            except Failure as failure:
                self._record_failure(log, failure)
        self._recorder.progress.done("Logs")

    def _record_failure(self, log: ContainerLog, failure: Failure) -> None:
        """Records one gap for a failure that affects a whole namespace or node. Raises any other failure."""
        if failure.code == "forbidden":
            if self._forbidden.setdefault(log.namespace, failure) is failure:
                self._recorder.gap(f"pods/log in {log.namespace}", failure)
            return
        if _is_node_failure(failure):
            # This node has answered before, so a single failure may affect only this log.
            self._failures[log.node] = self._failures.get(log.node, 0) + 1
            if self._failures[log.node] > 1:
                self._mark_unreachable(log.node, failure)
                return
        if failure.code in ("api-error", "api-unreachable"):
            raise _unavailable(failure.message)
        raise failure

    def _read(self, log: ContainerLog) -> None:
        limit = self._recorder.max_log_size
        if not log.failing and self._recorder.room < limit * _LOGS_AT_ONCE:
            self._recorder.deadline.wait(self._nodes_read)  # Space is short, and journals are more useful.
        if self._recorder.room < _MIN_FREE_BYTES:
            self._without_room.append(log)
            return
        query: dict[str, str | int] = {"container": log.container, "timestamps": "true"}
        query |= {"previous": "true"} if log.previous else {}
        # limitBytes would keep the oldest lines. This many lines always fill the limit, and the node does not have to
        # send the older lines.
        window: dict[str, str | int] = {"sinceTime": self._since, "tailLines": limit // _MIN_LINE_BYTES + 1}
        stream = LogStream(self._client, self._files, log, query | window)
        first = next(blocks := iter(stream), b"")
        if not first and log.failing and not stream.cut:
            stream = LogStream(self._client, self._files, log, query | {"tailLines": LAST_LINES})
            first = next(blocks := iter(stream), b"")
        if first.startswith(_NOT_A_LOG):
            raise _unavailable(first[:300].decode(errors="replace").strip())
        if not first and stream.cut:
            raise stream.cut
        source = LogSource(
            kind="container",
            namespace=log.namespace,
            pod=log.pod,
            container=log.container,
            previous=log.previous,
            node=log.node,
        )
        self._recorder.log(source, itertools.chain([first], blocks))
        if stream.cut:
            message = (
                f"The connection broke in the middle of the log, so its newest lines are missing. {stream.cut.message}"
            )
            raise Failure("log-cut", message, "Collect again.")


def _is_node_failure(failure: Failure) -> bool:
    if isinstance(failure, ApiError):
        # The API server quotes the kubelet's URL when its own request failed.
        return failure.status > 500 or (failure.status == 500 and "/containerLogs/" in failure.message)
    return isinstance(failure, ApiUnreachable)


def _unavailable(reason: str) -> Failure:
    return Failure("log-unavailable", reason, "The container may have been removed. If it still exists, collect again.")


def _alternate_nodes(logs: Iterable[ContainerLog]) -> list[ContainerLog]:
    """Alternates between nodes, so that one kubelet does not get all the requests at once."""
    turns: dict[str, itertools.count[int]] = {}
    return sorted(logs, key=lambda log: next(turns.setdefault(log.node, itertools.count())))
