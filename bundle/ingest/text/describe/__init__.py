"""Converts whole or partial output of `kubectl describe` into partial objects with the API's field names."""

import re
from collections.abc import Callable, Iterator

from bundle.ingest.text.describe import cluster, network, pods, volumes
from bundle.ingest.text.describe.generic import generic
from bundle.ingest.text.describe.outline import CONTAINER_KEYS, TOP_KEYS, Entry, Outline, key_of, read_outline
from bundle.ingest.text.describe.shared_fields import metadata
from bundle.ingest.text.events import read_event_rows, starts_events
from bundle.ingest.text.paste import Paste
from bundle.ingest.text.resource_names import is_cluster_wide, kind_named
from bundle.ingest.text.values import Fields, api_time
from bundle.model import Ref, Workload
from bundle.model.kinds import group_of

# The keys that identify a kind. The first matching entry is used.
_IDENTIFYING_KEYS = {
    "cronjobs": "Schedule, Concurrency Policy",
    "jobs": "Parallelism, Pods Statuses",
    "deployments": "StrategyType, NewReplicaSet, OldReplicaSets",
    "daemonsets": "Desired Number of Nodes Scheduled, Node-Selector",
    "statefulsets": "Update Strategy, Volume Claims",
    "replicasets": "Pods Status",
    "nodes": "Taints, Allocatable, System Info, Allocated resources, Non-terminated Pods, Roles, Unschedulable",
    "services": "TargetPort, Session Affinity, Endpoints, External Name",
    "pods": "Containers, Init Containers, QoS Class, Node, Node-Selectors, State, Last State, Restart Count, Liveness, "
    "Readiness, Startup, Exit Code, Container ID, Tolerations",
    "endpoints": "Subsets",
    "persistentvolumes": "Reclaim Policy, Claim",
    "persistentvolumeclaims": "Used By, Mounted By, Volume",
    "storageclasses": "IsDefaultClass",
    "ingresses": "Default backend, Ingress Class",
    "horizontalpodautoscalers": "Min replicas",
    "poddisruptionbudgets": "Min available, Max unavailable",
    "serviceaccounts": "Image pull secrets",
}
_IDENTIFYING_LINES = {
    "namespaces": re.compile(r"No resource quota|Resource Quotas|No LimitRange|Namespace\w+\s+(?:True|False)"),
    "resourcequotas": re.compile(r"Resource\s+Used\s+Hard"),
    "limitranges": re.compile(r"Type\s+Resource\s+Min"),
    "networkpolicies": re.compile(r"PodSelector:"),
    "nodes": re.compile(r"(?:(?:Memory|Disk|PID)Pressure|Ready(?=.* (?:Kubelet|NodeStatus)))\s+(?:True|False|Unknown)"),
    "pods": re.compile(r"Reason:\s+Evicted|PodScheduled\s+(?:True|False)|Container ID:|Restart Count:|Last State:"),
}
_READERS: dict[str, Callable[[Entry], Fields]] = {
    "Node": cluster.node,
    "Namespace": cluster.namespace,
    "ResourceQuota": cluster.quota,
    "LimitRange": cluster.limit_range,
    "HorizontalPodAutoscaler": cluster.autoscaler,
    "PodDisruptionBudget": cluster.disruption_budget,
    "ServiceAccount": cluster.service_account,
    "RoleBinding": cluster.binding,
    "ClusterRoleBinding": cluster.binding,
    "Role": cluster.role,
    "ClusterRole": cluster.role,
    "Service": network.service,
    "Endpoints": network.endpoints,
    "Ingress": network.ingress,
    "NetworkPolicy": network.network_policy,
    "PersistentVolumeClaim": volumes.claim,
    "PersistentVolume": volumes.volume,
    "StorageClass": volumes.storage_class,
}
_FRAGMENT_START = re.compile(
    r"\s*+(?:(?:Last )?State:\s+(?:Running|Waiting|Terminated)"
    r"|(?:Liveness|Readiness|Startup):\s+(?:http-get|tcp-|exec|grpc)"
    r"|Restart Count:\s+\d|Container ID:|Exit Code:\s+\d|Reason:\s+[A-Z]\w+$"
    r"|Status:\s+(?:Running|Pending|Failed|Terminating)"
    r"|(?:Init Containers|Containers|Conditions|Pod Template|Allocated resources|Allocatable|Capacity|Volumes|Status):$"
    r"|(?:Taints|Node-Selectors|Tolerations|Controlled By|QoS Class|Non-terminated Pods|Namespace|Node):"
    r"\s+\S+(?:$| op=| in t))"
)
_NAME = re.compile(r"\s*+Name:\s+[\w.:@-]+")
_INLINE_ERROR = re.compile(r"<error: |\(not found\)")
_MISSING_SERVICE = re.compile(r'<error: (?:endpoints|services) "([\w-]+)" not found>')
# Users write these values, so error words in them are not evidence.
_CONFIGURATION = frozenset({"Command", "Args", "Environment", "Annotations", "Labels", "Spec", "Metadata", "Source"})


def read_describe(paste: Paste, start: int) -> int:
    if not _starts_description(paste, start):
        return start
    outline = read_outline(paste, start)
    ref = _identify(paste, outline)
    in_messages = _add(paste, outline, ref) if ref else set()
    for entry in _entries_to_scan(outline.root, is_identified=bool(ref and ref.name), in_messages=in_messages):
        paste.keep(entry.index)
    end = paste.next_nonblank(outline.end)
    if end not in paste.fences and starts_events(paste.line(end)):
        end = read_event_rows(paste, end, ref if ref and (ref.name or ref.kind == "Pod") else None)
    else:
        end = outline.end
    paste.add_passage(f"{ref.kind.lower()} description" if ref else "unrecognized", start, end)
    return end


def _starts_description(paste: Paste, start: int) -> bool:
    line = paste.lines[start]
    if _FRAGMENT_START.match(line):
        return True
    key, below = key_of(line), key_of(paste.line(paste.next_nonblank(start + 1))) if ":" in line else ""
    if _NAME.fullmatch(line):
        return below in TOP_KEYS or below in ("IsDefaultClass", "Node-Selector") or paste.command.verb == "describe"
    if line.endswith(":") and key.islower():
        return below in ("Container ID", "Image")
    return paste.command.verb == "describe" and (key in TOP_KEYS or key in CONTAINER_KEYS)


def _identify(paste: Paste, outline: Outline) -> Ref | None:
    root, command = outline.root, paste.command
    kind_in_command = kind_named(command.resource) if command.verb == "describe" and command.resource else None
    stated = root["Kind"].value if "API Version" in root else ""
    kind = (
        (stated, group_of(root["API Version"].value, stated))
        if stated
        else kind_in_command or _kind_from_content(outline)
    )
    if kind is None:
        return None
    name = root["Name"].value or (command.names[0] if kind_in_command and len(command.names) == 1 else "")
    namespace = (
        "" if is_cluster_wide(*kind) else root["Namespace"].value or (command.namespace if kind_in_command else "")
    )
    return Ref(kind[0], namespace, name, kind[1])


def _kind_from_content(outline: Outline) -> tuple[str, str] | None:
    root = outline.root
    keys = {child.key for child in root.children}
    scope = "" if "Namespace" in keys else "cluster"
    if outline.data is not None:
        return kind_named("secrets" if "Type" in keys else "configmaps")
    if "PolicyRule" in keys:
        return kind_named(f"{scope}roles")
    if {"Role", "Subjects"} <= keys:
        return kind_named("rolebindings" if root["Role"]["Kind"].value == "Role" else "clusterrolebindings")
    for resource, identifying in _IDENTIFYING_KEYS.items():
        if not keys.isdisjoint(identifying.split(", ")):
            return kind_named(resource)
    for resource, shape in _IDENTIFYING_LINES.items():
        if any(shape.match(entry.text) for entry in root.walk()):
            return kind_named(resource)
    return None


def _fields(outline: Outline, ref: Ref) -> Fields:
    root = outline.root
    if "API Version" in root or (ref.group, ref.kind) != (group_of("", ref.kind), ref.kind):
        return generic(root)
    if ref.kind == "Pod":
        return pods.pod(root, outline.shortened)
    if ref.kind in Workload.KINDS:
        return pods.workload(root, outline.shortened, ref.kind)
    if ref.kind == "Secret":
        return cluster.secret(root, outline.data)
    if ref.kind == "ConfigMap":
        return cluster.config_map(outline.data)
    return _READERS.get(ref.kind, generic)(root)


def _add(paste: Paste, outline: Outline, ref: Ref) -> set[int]:
    """Adds the described object. Returns the indexes of the lines that became messages in the object's status."""
    root = outline.root
    fields = _fields(outline, ref)
    own, common = fields.get("metadata") or {}, metadata(root)
    if "annotations" in own and "annotations" in common:
        own["annotations"] = common["annotations"] | own["annotations"]
    names = {"name": ref.name} | ({"namespace": ref.namespace} if ref.namespace else {})
    fields["metadata"] = common | own | names | {key: common[key] for key in common.keys() & {"ownerReferences"}}
    if not ref.name and ref.kind != "Pod":
        return set()
    sighting = paste.sighting(root.index, outline.end)
    if not paste.add_object(fields, sighting, ref.kind, ref.group, _shown_columns(root, ref)):
        return set()
    paste.described.add(ref)
    if ref.kind == "Service" and ref._replace(kind="Endpoints") not in paste.described:
        if endpoints := network.endpoints_of_service(root):
            paste.add_object(endpoints | {"metadata": names}, sighting, "Endpoints", "", {})
    elif ref.kind == "Node":
        _add_node_pods_and_lease(paste, root, ref.name)
    return {entry.index for entry in _status_messages(root, ref)}


def _add_node_pods_and_lease(paste: Paste, root: Entry, node: str) -> None:
    for index, namespace, name, cells in cluster.pods_on_node(root):
        pod = {"metadata": {"name": name, "namespace": namespace}, "spec": {"nodeName": node}}
        paste.add_object(pod, paste.sighting(index), "Pod", "", cells, low_priority=True)
    if renewal := root["Lease"]["RenewTime"]:
        lease = {
            "metadata": {"name": node, "namespace": "kube-node-lease"},
            "spec": {"renewTime": api_time(renewal.value)},
        }
        paste.add_object(lease, paste.sighting(renewal.index), *kind_named("leases"), {})


def _shown_columns(root: Entry, ref: Ref) -> dict[str, str]:
    shown = cluster.node_allocation(root) if ref.kind == "Node" else {}
    if root["Status"].value.startswith("Terminating"):
        shown["STATUS"] = "Terminating"
        if lasts := re.search(r"\(lasts (\w+)\)", root["Status"].value):
            shown["TERMINATING FOR"] = lasts[1]
    # Check only the rules. The default backend is often missing, and that is harmless.
    if missing := [name for entry in root["Rules"].walk() for name in _MISSING_SERVICE.findall(entry.text)]:
        shown["MISSING SERVICES"] = ",".join(dict.fromkeys(missing))
    for key in ("Used By", "Mounted By", "Roles", "Pods Status", "NewReplicaSet", "OldReplicaSets"):
        if key in root:
            shown[key.upper()] = ",".join(root[key].lines())
    return shown


def _status_messages(root: Entry, ref: Ref) -> Iterator[Entry]:
    # The rows of the conditions table. A `Message:` here belongs to a status whose heading was cut off.
    yield from (entry for entry in root["Conditions"].walk() if entry.key != "Message")
    if ref.kind == "Pod":
        holders = [root, *(entry for entry in root.walk() if entry.key in ("State", "Last State"))]
    else:
        holders = [root] if ref.kind == "PersistentVolume" else [root["Status"], root["Status"]["Conditions"]]
    for holder in holders:
        for child in holder.children:
            if child.key == "Message":
                yield child
                yield from child.walk()


def _entries_to_scan(parent: Entry, *, is_identified: bool, in_messages: set[int]) -> Iterator[Entry]:
    """The lines that may contain a message that is in no object. For an unnamed fragment, that is nearly all."""
    for entry in parent.children:
        if (entry.index in in_messages and entry.text) or entry.key in _CONFIGURATION:
            continue
        if any(word in entry.key for word in ("Message", "Err", "Details", "Description")):
            yield from (entry, *entry.walk()) if entry.lines() else ()
            continue
        is_sentence = entry.key in ("Reason", "Status", "Note") and entry.value.count(" ") > 2
        if entry.text and (is_sentence or not is_identified or _INLINE_ERROR.search(entry.text)):
            yield entry
        yield from _entries_to_scan(entry, is_identified=is_identified, in_messages=in_messages)
