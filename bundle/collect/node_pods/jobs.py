"""Creates each node's Job, waits for its pod, and deletes it again."""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from bundle.collect.api.client import ApiError, Client
from bundle.collect.api.pages import decoded
from bundle.collect.api.pod_and_node_fields import NodeInfo
from bundle.collect.deadline import Deadline, Stopped
from bundle.collect.failure import Failure
from bundle.collect.node_pods import manifest
from bundle.collect.node_pods.host import PodHost
from bundle.collect.options import NodePodOptions
from bundle.model import dig

_START_SECONDS = 120
_POLL_SECONDS = 0.5
_SSH_REMEDY = "Collect this node over SSH, or run `kubecase collect --local` on it."
_IMAGE_REMEDY = "Give --node-pod-image an image that the nodes can pull, with sh, timeout and nsenter, such as BusyBox."
_NAMESPACE_REMEDY = "Give --node-pod-namespace a namespace that allows privileged pods."
_RBAC_REMEDY = "Ask for the roles that `kubecase collect --node-pods --print-rbac` prints."


class NodePods:
    def __init__(
        self, client: Client, options: NodePodOptions, deadline: Deadline, notify: Callable[[str], None]
    ) -> None:
        self._client = client
        self._options = options
        self._deadline = deadline
        self._notify = notify
        self._namespace = f"namespaces/{quote(options.namespace, safe='')}"
        self._lock = threading.Lock()  # so that `close` sees a Job whose creation is under way
        self._jobs: set[str] = set()
        self._closed = False

    def to_node(self, node_info: NodeInfo) -> PodHost:
        if not node_info.ready:
            raise _failed("the node is not Ready, so its kubelet would not start a pod", _SSH_REMEDY)
        name = manifest.NAME_PREFIX + secrets.token_hex(4)
        with contextlib.ExitStack() as undo:
            undo.callback(self._delete, name)
            try:
                self._create(name, node_info.name)
                path = f"/api/v1/{self._namespace}/pods/{self._running_pod(name)}"
                host = PodHost(self._client, path, lambda: self._delete(name))
            except ApiError as api_error:
                remedy = {403: _RBAC_REMEDY, 404: _NAMESPACE_REMEDY}.get(api_error.status, _SSH_REMEDY)
                raise _failed(api_error.message, remedy) from api_error
            undo.pop_all()
        return host

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for name in list(self._jobs):
            self._delete(name)

    def _create(self, name: str, node: str) -> None:
        job = manifest.job(self._options, name, node, self._deadline.seconds_left + _START_SECONDS)
        with self._lock:
            if self._closed or self._deadline.cause:
                raise Stopped
            self._jobs.add(name)
            try:
                self._client.change("POST", f"/apis/batch/v1/{self._namespace}/jobs", job)
            except ApiError as api_error:
                if api_error.status < 500:  # After a server error, the Job may exist anyway.
                    self._jobs.discard(name)
                raise

    def _delete(self, name: str) -> None:
        if name not in self._jobs:
            return
        try:
            path = f"/apis/batch/v1/{self._namespace}/jobs/{name}"
            self._client.change("DELETE", path, {"propagationPolicy": "Background"})
        except (Failure, Stopped) as error:
            if not (isinstance(error, ApiError) and error.status == 404):
                self._notify(
                    f"The Job {name} could not be deleted. The cluster deletes it when its pod ends; to check, run:"
                    f" kubectl -n {self._options.namespace} get jobs -l {manifest.LABEL}"
                )
        self._jobs.discard(name)

    def _running_pod(self, job: str) -> str:
        end = time.monotonic() + _START_SECONDS
        pod = None
        while time.monotonic() < end:
            self._deadline.sleep(_POLL_SECONDS)
            pod = next(iter(self._list("pods", labelSelector=f"job-name={job}")), None)
            if not pod:
                self._raise_for_warning(job)
            elif dig(pod, "status.phase") == "Running":
                return str(pod["metadata"]["name"])
            else:
                _raise_if_stuck(pod)
        if pod:
            self._raise_for_warning(pod["metadata"]["name"])
        cause = "the pod did not start" if pod else "the controller manager did not create the pod"
        raise _failed(f"{cause} within {_START_SECONDS} s", _SSH_REMEDY)

    def _raise_for_warning(self, name: str) -> None:
        """Only events explain why a pod was refused, because the pod was never created or is already deleted."""
        events = self._list("events", fieldSelector=f"involvedObject.name={name}")
        for event in events:
            if event.get("reason") == "SuccessfulCreate":
                self._raise_for_warning(str(event.get("message")).removeprefix("Created pod: "))
        for event in events:
            if event.get("type") == "Warning":
                remedy = _NAMESPACE_REMEDY if event.get("reason") == "FailedCreate" else _SSH_REMEDY
                raise _failed(str(event.get("message")), remedy)

    def _list(self, plural: str, **selector: str) -> list[Any]:
        body = self._client.get(f"/api/v1/{self._namespace}/{plural}", selector)
        return decoded(body, dict[str, Any], "a list").get("items") or []


def _raise_if_stuck(pod: Any) -> None:
    for container in dig(pod, "status.containerStatuses") or ():
        state = dig(container, "state.waiting") or dig(container, "state.terminated") or {}
        if state.get("reason", "ContainerCreating") != "ContainerCreating":
            raise _failed(f"{state['reason']}: {state.get('message', 'its container ended at once')}", _IMAGE_REMEDY)
    if dig(pod, "status.phase") == "Failed":
        raise _failed(str(dig(pod, "status.message")), _SSH_REMEDY)


def _failed(reason: str, remedy: str) -> Failure:
    return Failure("node-pod-failed", f"No pod could be used on the node: {reason[:500].rstrip('.')}.", remedy)
