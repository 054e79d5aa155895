"""The fields of pods and nodes that the collector itself needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
from msgspec import Struct, field


class _Annotations(Struct):
    static_pod_uid: str = field(name="kubernetes.io/config.mirror", default="")


class _Metadata(Struct):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    annotations: _Annotations | None = None


class _Terminated(Struct, rename="camel"):
    exit_code: int = 0


class _State(Struct):
    running: Struct | None = None
    terminated: _Terminated | None = None


class _ContainerStatus(Struct, rename="camel"):
    name: str = ""
    ready: bool = False
    restart_count: int = 0
    state: _State = field(default_factory=_State)
    last_state: _State = field(default_factory=_State)


class _PodStatus(Struct, rename="camel"):
    phase: str = ""
    init_container_statuses: list[_ContainerStatus] | None = None
    container_statuses: list[_ContainerStatus] | None = None
    ephemeral_container_statuses: list[_ContainerStatus] | None = None


class _PodSpec(Struct, rename="camel"):
    node_name: str = ""


class _Pod(Struct):
    metadata: _Metadata
    spec: _PodSpec = field(default_factory=_PodSpec)
    status: _PodStatus = field(default_factory=_PodStatus)


class _AddressOrCondition(Struct):
    type: str = ""
    address: str = ""
    status: str = ""


class _NodeStatus(Struct):
    addresses: list[_AddressOrCondition] | None = None
    conditions: list[_AddressOrCondition] | None = None


class _Node(Struct):
    metadata: _Metadata
    status: _NodeStatus = field(default_factory=_NodeStatus)


class _Named(Struct):
    metadata: _Metadata


_POD = msgspec.json.Decoder(_Pod)


@dataclass(frozen=True, slots=True)
class ContainerLog:
    namespace: str
    pod: str
    container: str
    previous: bool
    node: str
    failing: bool
    """Its pod is failing, or the container has been restarted."""
    file: str
    """The path of the log file on the node, below /var/log/pods."""


@dataclass(frozen=True)
class NodeInfo:
    name: str
    addresses: tuple[str, ...] = ()
    ready: bool = False


def logs_of(raw_pod: bytes) -> Iterator[ContainerLog]:
    """Yields the pod's logs that exist. A container that never started has no log, so it needs no request."""
    pod = _POD.decode(raw_pod)
    meta, status = pod.metadata, pod.status
    uid = (meta.annotations and meta.annotations.static_pod_uid) or meta.uid
    main = status.container_statuses or []
    is_failing = status.phase != "Succeeded" and (status.phase != "Running" or not all(each.ready for each in main))
    for each in (*(status.init_container_statuses or ()), *main, *(status.ephemeral_container_statuses or ())):
        restarted = each.last_state.terminated is not None
        started = restarted or each.state.running is not None or each.state.terminated is not None
        for previous in (False, True)[: started + restarted]:
            # While a container waits to restart, its current and its previous log are the same run's.
            run = each.restart_count - (previous and (each.state.running or each.state.terminated) is not None)
            file = f"{meta.namespace}_{meta.name}_{uid}/{each.name}/{run}.log"
            yield ContainerLog(
                meta.namespace, meta.name, each.name, previous, pod.spec.node_name, is_failing or restarted, file
            )


def node_info_of(raw_node: bytes) -> NodeInfo:
    node = msgspec.json.decode(raw_node, type=_Node)
    entries = node.status.addresses or []
    addresses = [each.address for wanted in ("InternalIP", "ExternalIP") for each in entries if each.type == wanted]
    ready = any(each.type == "Ready" and each.status == "True" for each in node.status.conditions or ())
    return NodeInfo(node.metadata.name, tuple(dict.fromkeys(addresses)), ready)


def name_of(raw_object: bytes) -> str:
    return msgspec.json.decode(raw_object, type=_Named).metadata.name


def namespace_of(raw_object: bytes) -> str:
    return msgspec.json.decode(raw_object, type=_Named).metadata.namespace
