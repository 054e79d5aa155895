"""Collects from several nodes at once. For a node that it cannot log in to, it uses the API instead."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from bundle.collect.api.node_logs import SHELL_REMEDY
from bundle.collect.api.pod_and_node_fields import NodeInfo
from bundle.collect.api_collector import ApiCollector
from bundle.collect.failure import Failure
from bundle.collect.node import files, steps
from bundle.collect.node.local import LocalHost
from bundle.collect.node.shell import Host, Shell
from bundle.collect.node_pods.manifest import notice
from bundle.collect.options import NodePodOptions, Options, split_destination
from bundle.collect.prompts import Passwords
from bundle.collect.recorder import Recorder
from bundle.collect.workers import Workers

if TYPE_CHECKING:
    from bundle.collect.node_pods.jobs import NodePods
    from bundle.collect.ssh.connections import Connections

_NODES_AT_ONCE = 8
_SHUTDOWN_SECONDS = 1
_MAX_LOGIN_FAILURES = 8  # after this many failures and no success, more tries would only cost time


class NodeCollector:
    def __init__(
        self, options: Options, recorder: Recorder, passwords: Passwords, connections: "Connections | None"
    ) -> None:
        self._options = options
        self._recorder = recorder
        self._passwords = passwords
        self._connections = connections
        self.workers = Workers(_NODES_AT_ONCE, recorder.deadline)
        self._node_infos: Sequence[NodeInfo] = ()
        self._api: ApiCollector | None = None
        self._pods: NodePods | None = None
        self._opened: set[str] = set()
        self._naming = threading.Lock()
        self._login_failures: list[Failure] = []
        self._not_tried: list[str] = []

    def start(self, node_infos: Sequence[NodeInfo], api: ApiCollector | None) -> None:
        self._node_infos, self._api = node_infos, api
        if self._options.local:
            self._add("this machine", partial(self._collect, LocalHost(), None))
        if self._options.node_pods:
            self._start_pods(self._options.node_pods)
            return
        for host in self._options.hosts:
            self._add(host, partial(self._collect_named_host, host))
        if self._connections and not self._options.works_without_api:
            if api and not node_infos:
                message = "The API listed no nodes, so kubecase did not log in to any."
                self._recorder.gap("nodes", Failure("node-not-read", message, "Name each node with --node HOST."))
            for node_info in sorted(node_infos, key=lambda node_info: node_info.ready):
                self._add(node_info.name, partial(self._collect_listed_node, node_info))

    def _start_pods(self, options: NodePodOptions) -> None:
        from bundle.collect.node_pods.jobs import NodePods

        known = {node_info.name: node_info for node_info in self._node_infos}
        for name in [name for name in self._options.hosts if name not in known] if known else ["nodes"]:
            message = "The API lists no such node." if known else "The API listed no nodes, so no pod was created."
            self._recorder.gap(name, Failure("node-not-read", message, "Check the names with `kubectl get nodes`."))
        chosen = [known[name] for name in self._options.hosts or known if name in known]
        if self._api and chosen:
            self._recorder.progress.say(
                notice(options, chosen[0].name if len(chosen) == 1 else f"each of {len(chosen)} nodes")
            )
            self._pods = NodePods(self._api.client, options, self._recorder.deadline, self._recorder.progress.say)
            for node_info in chosen:
                self._add(node_info.name, partial(self._collect_listed_node, node_info))

    def close(self) -> None:
        self.workers.idle.wait(_SHUTDOWN_SECONDS)  # so that the workers close their shells
        if self._pods:
            self._pods.close()

    def finish(self) -> None:
        self.workers.wait()
        if self._not_tried:
            message = f"Every node that was tried failed, so {len(self._not_tried)} more were not tried."
            self._recorder.gap(
                "other nodes", Failure(self._login_failures[-1].code, message, self._login_failures[-1].remedy)
            )
        for node_info in self._node_infos:
            if self._api and node_info.name not in self._opened:
                self._add(node_info.name, partial(self._api.collect_node_logs, node_info.name))
        self.workers.wait()
        self._record_skipped_spec_items()

    def _record_skipped_spec_items(self) -> None:
        for node in dict.fromkeys(item.node for item in self._options.spec.node_items):
            if node not in self._opened and (node or not self._opened):
                message = f"The spec's items for {node or 'the nodes'} were skipped, because no shell was opened there."
                self._recorder.gap(f"{node or 'nodes'}: spec", Failure("node-not-read", message, SHELL_REMEDY))

    def _add(self, name: str, work: Callable[[], None]) -> None:
        def task() -> None:
            with self._recorder.attempt(name):
                work()
            self._recorder.progress.done("Nodes")

        self._recorder.progress.expect("Nodes")
        self.workers.add(task)

    def _collect_listed_node(self, node_info: NodeInfo) -> None:
        if len(self._login_failures) >= _MAX_LOGIN_FAILURES and not self._opened:
            self._not_tried.append(node_info.name)
            return
        try:
            host = self._open(node_info)
        except Failure as failure:
            if node_info.ready:
                self._login_failures.append(failure)
            raise
        self._collect(host, node_info.name)

    def _open(self, node_info: NodeInfo) -> Host:
        if not self._pods:
            assert self._connections
            return self._connections.to_node(node_info.name, node_info.addresses)
        host = self._pods.to_node(node_info)
        if not host.has_shell:
            message = "The node has no shell of its own, so its journals and unit states were not read."
            remedy = "Also send the output of the node's own tool: `talosctl support`, or `logdog` on Bottlerocket."
            self._recorder.gap(f"{node_info.name}: journals", Failure("node-not-read", message, remedy))
        return host

    def _collect_named_host(self, text: str) -> None:
        assert self._connections
        _, name, _ = split_destination(text)
        node_info = next((each for each in self._node_infos if name in (each.name, *each.addresses)), None)
        if node_info and text == node_info.name:
            self._collect(self._connections.to_node(node_info.name, node_info.addresses), node_info.name)
        else:
            self._collect(self._connections.to_host(text), node_info.name if node_info else None)

    def _collect(self, host: Host, node: str | None) -> None:
        recorder, options = self._recorder, self._options
        with contextlib.closing(host), contextlib.closing(Shell(host, self._passwords, recorder.deadline)) as shell:
            node = node or self._node_name_for(steps.host_name(shell))
            with self._naming:
                # Cloned machines share a host name, and their logs must not be mixed.
                node = next(
                    name
                    for name in (node, *(f"{node}-{n + 2}" for n in range(len(self._opened))))
                    if name not in self._opened
                )
                self._opened.add(node)
            recorder.register_hosts([node])
            spec, with_logs = options.spec.on(node), not options.excluded.logs
            reader = steps.start_reader(node, shell, recorder, options.since_seconds)
            steps.collect_node(reader, spec, with_logs)
            known = any(node_info.name == node for node_info in self._node_infos)
            if with_logs and (not self._api or self._api.lacks_pod_logs(node) or (self._node_infos and not known)):
                files.collect_pod_logs(reader, options.includes_namespace)
            steps.run_commands(reader, spec)

    def _node_name_for(self, host_name: str) -> str:
        """Finds a host's node name. One of the two names may be fully qualified while the other is short."""
        short = host_name.partition(".")[0]
        names = [node_info.name for node_info in self._node_infos if node_info.name.partition(".")[0] == short]
        return names[0] if len(names) == 1 else host_name
