"""The part of a collection that goes through the API server."""

import threading
import time
from collections.abc import Sequence
from functools import partial

from bundle.collect.access.session import Session
from bundle.collect.api.client import Client
from bundle.collect.api.kubelets import KubeletCollector
from bundle.collect.api.node_logs import SHELL_REMEDY, collect_node_logs
from bundle.collect.api.objects import ObjectCollector, unknown_kinds
from bundle.collect.api.pod_and_node_fields import NodeInfo
from bundle.collect.api.pod_logs import PodLogCollector
from bundle.collect.failure import Failure
from bundle.collect.options import Options
from bundle.collect.recorder import Recorder
from bundle.collect.workers import Workers
from bundle.errors import KubecaseError
from bundle.model.times import format_time

_HEAD_START_SECONDS = 15
_KUBELETS_AT_ONCE = 8


class ApiCollector:
    def __init__(self, session: Session, options: Options, recorder: Recorder, nodes_read: threading.Event) -> None:
        self._options = options
        self._recorder = recorder
        self._own_namespace = session.namespace
        self._since = format_time(max(0, time.time() - options.since_seconds))
        self.client = Client(session, recorder.deadline)
        self._objects = ObjectCollector(self.client, recorder, options.excluded)
        self._pod_logs = PodLogCollector(self.client, recorder, self._since, nodes_read)
        self._kubelets = KubeletCollector(self.client, recorder, options.includes_namespace)

    def is_reachable(self) -> bool:
        with self._recorder.attempt("API server") as attempt:
            self._objects.collect_version()
        return attempt.failure is None

    def check_exclusions(self) -> None:
        """A mistyped name would exclude nothing, and the bundle would hold what the user wanted left out."""
        excluded = self._options.excluded
        for name in unknown_kinds(self.client.get, excluded.kinds):
            raise KubecaseError(
                f"The cluster has no kind '{name}' to exclude. Check the name with `kubectl api-resources`."
            )
        existing = self._objects.namespace_names if excluded.namespaces else []
        for name in excluded.namespaces:
            if existing and name not in existing:
                raise KubecaseError(f"There is no namespace '{name}' to exclude. Check the name with `kubectl get ns`.")

    def collect_nodes(self) -> list[NodeInfo]:
        self._objects.use_cache_if_etcd_is_down()
        return self._objects.collect_nodes()

    def collect_objects_and_logs(self, node_infos: Sequence[NodeInfo]) -> None:
        objects = self._objects
        objects.start(self._options.wanted_namespaces, [self._own_namespace, *self._options.spec.namespace_names])
        self._recorder.deadline.wait(objects.pods_listed)
        logs = [] if self._options.excluded.logs else objects.logs
        self._pod_logs.probe(logs, {node_info.name for node_info in node_infos if node_info.ready})
        kubelets = Workers(_KUBELETS_AT_ONCE, self._recorder.deadline)
        for node_info in node_infos:
            kubelets.add(partial(self._collect_kubelet, node_info.name), 0 if node_info.ready else 1)
        # Objects are collected first, so that logs cannot fill the bundle before the objects are in it.
        objects.workers.wait(_HEAD_START_SECONDS)
        self._pod_logs.collect()
        objects.workers.wait()
        kubelets.wait()

    def _collect_kubelet(self, node: str) -> None:
        with self._recorder.attempt(f"{node}: kubelet API"):
            # An unreachable kubelet already has a gap, and another request would only time out.
            if not self._pod_logs.failure_of(node):
                self._kubelets.collect(node)

    def lacks_pod_logs(self, node: str) -> bool:
        return self._pod_logs.failure_of(node) is not None or self._objects.pods_failed

    def collect_node_logs(self, node: str) -> None:
        if self._pod_logs.failure_of(node):
            message = "Without SSH there are no journals: the API server cannot reach the kubelet either."
            raise Failure("node-not-read", message, "Run `kubecase collect --local` on the node.")
        with self._recorder.attempt(f"{node}: kubelet API"):
            self._kubelets.collect_without_shell(node)
        if self._options.excluded.logs:
            message = "Without a shell on the node, there are no unit states, network settings or clock."
            raise Failure("node-not-read", message, SHELL_REMEDY)
        collect_node_logs(self.client, self._recorder, node, self._since)

    def close(self) -> None:
        self.client.close()
