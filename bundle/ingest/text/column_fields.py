"""Maps each column of a `kubectl get` table to the API field that it shows."""

import re
from collections.abc import Callable
from typing import Any

from bundle.ingest.text import values
from bundle.ingest.text.values import Fields, boolean, known, number, put, word

_Cells = dict[str, str]
_Column = tuple[str, str, Callable[[str], Any]]


def _before_slash(text: str) -> int | None:
    return number(text) if "/" in text else None


def _after_slash(text: str) -> int | None:
    return number(text.partition("/")[2])


def _phase(text: str) -> str | None:
    return None if text == "Terminating" else text


def _service_ports(text: str) -> list[Fields]:
    return [
        {"port": int(port), "protocol": protocol} | ({"nodePort": int(node_port)} if node_port else {})
        for port, node_port, protocol in re.findall(r"(\d{1,5})(?::(\d{1,5}))?/(\w+)", text)
    ]


def _condition(name: str) -> Callable[[str], list[Fields] | None]:
    def read(text: str) -> list[Fields] | None:
        found = re.fullmatch(r"(True|False|Unknown)(?: \((\w+)\))?", text)
        return [{"type": name, "status": found[1]} | ({"reason": found[2]} if found[2] else {})] if found else None

    return read


_SELECTOR: _Column = ("SELECTOR", "spec.selector", values.label_selector)
_READY_AND_DESIRED: tuple[_Column, ...] = (
    ("READY", "status.readyReplicas", _before_slash),
    ("READY", "spec.replicas", _after_slash),
    ("DESIRED", "spec.replicas", number),
    ("CURRENT", "status.replicas", number),
)
_REPLICAS: tuple[_Column, ...] = (*_READY_AND_DESIRED[2:], ("READY", "status.readyReplicas", number))
_COLUMNS: dict[str, tuple[_Column, ...]] = {
    "Pod": (("NODE", "spec.nodeName", word), ("IP", "status.podIP", word)),
    "Node": (
        ("VERSION", "status.nodeInfo.kubeletVersion", known),
        ("OS-IMAGE", "status.nodeInfo.osImage", known),
        ("KERNEL-VERSION", "status.nodeInfo.kernelVersion", known),
        ("CONTAINER-RUNTIME", "status.nodeInfo.containerRuntimeVersion", known),
        ("STATUS", "spec.unschedulable", lambda text: "SchedulingDisabled" in text),
    ),
    "Namespace": (("STATUS", "status.phase", word),),
    "Service": (
        ("TYPE", "spec.type", word),
        ("CLUSTER-IP", "spec.clusterIP", word),
        ("PORT(S)", "spec.ports", _service_ports),
        ("SELECTOR", "spec.selector", values.pairs),
    ),
    "Endpoints": (("ENDPOINTS", "subsets", values.subsets),),
    "Deployment": (
        *_READY_AND_DESIRED,
        ("UP-TO-DATE", "status.updatedReplicas", number),
        ("AVAILABLE", "status.availableReplicas", number),
        _SELECTOR,
    ),
    "StatefulSet": _READY_AND_DESIRED,
    "ReplicaSet": (*_REPLICAS, _SELECTOR),
    "ReplicationController": _REPLICAS,
    "DaemonSet": (
        ("DESIRED", "status.desiredNumberScheduled", number),
        ("CURRENT", "status.currentNumberScheduled", number),
        ("READY", "status.numberReady", number),
        ("UP-TO-DATE", "status.updatedNumberScheduled", number),
        ("AVAILABLE", "status.numberAvailable", number),
        ("NODE SELECTOR", "spec.template.spec.nodeSelector", values.pairs),
        _SELECTOR,
    ),
    "Job": (
        ("COMPLETIONS", "status.succeeded", _before_slash),
        ("COMPLETIONS", "spec.completions", _after_slash),
        (
            "STATUS",
            "status.conditions",
            lambda text: _condition(text)("True") if text in ("Complete", "Failed") else None,
        ),
        _SELECTOR,
    ),
    "CronJob": (("SCHEDULE", "spec.schedule", word), ("SUSPEND", "spec.suspend", boolean)),
    "PersistentVolumeClaim": (
        ("STATUS", "status.phase", _phase),
        ("VOLUME", "spec.volumeName", word),
        ("CAPACITY", "status.capacity.storage", known),
        ("ACCESS MODES", "status.accessModes", values.access_modes),
        ("STORAGECLASS", "spec.storageClassName", known),
        ("VOLUMEMODE", "spec.volumeMode", known),
    ),
    "PersistentVolume": (
        ("STATUS", "status.phase", _phase),
        ("CAPACITY", "spec.capacity.storage", known),
        ("ACCESS MODES", "spec.accessModes", values.access_modes),
        ("RECLAIM POLICY", "spec.persistentVolumeReclaimPolicy", known),
        ("CLAIM", "spec.claimRef", lambda text: values.namespaced_name(text) or {}),
        ("STORAGECLASS", "spec.storageClassName", word),
        ("VOLUMEMODE", "spec.volumeMode", known),
    ),
    "StorageClass": (
        ("PROVISIONER", "provisioner", word),
        ("RECLAIMPOLICY", "reclaimPolicy", word),
        ("VOLUMEBINDINGMODE", "volumeBindingMode", word),
        ("ALLOWVOLUMEEXPANSION", "allowVolumeExpansion", boolean),
        ("NAME", "metadata.annotations", lambda text: values.default_class(text.endswith("(default)"))),
    ),
    "VolumeAttachment": (
        ("ATTACHER", "spec.attacher", word),
        ("PV", "spec.source.persistentVolumeName", word),
        ("NODE", "spec.nodeName", word),
        ("ATTACHED", "status.attached", boolean),
    ),
    "Ingress": (("CLASS", "spec.ingressClassName", word), ("ADDRESS", "status.loadBalancer", values.load_balancer)),
    "IngressClass": (("CONTROLLER", "spec.controller", word),),
    "NetworkPolicy": (("POD-SELECTOR", "spec.podSelector", values.label_selector),),
    "HorizontalPodAutoscaler": (
        ("REFERENCE", "spec.scaleTargetRef", values.reference),
        ("MINPODS", "spec.minReplicas", number),
        ("MAXPODS", "spec.maxReplicas", number),
        ("REPLICAS", "status.currentReplicas", number),
    ),
    "PodDisruptionBudget": (
        ("MIN AVAILABLE", "spec.minAvailable", lambda text: values.number_or_name(text) if word(text) else None),
        ("MAX UNAVAILABLE", "spec.maxUnavailable", lambda text: values.number_or_name(text) if word(text) else None),
        ("ALLOWED DISRUPTIONS", "status.disruptionsAllowed", number),
    ),
    "APIService": (
        ("SERVICE", "spec.service", values.namespaced_name),
        ("AVAILABLE", "status.conditions", _condition("Available")),
    ),
    "CertificateSigningRequest": (
        ("SIGNERNAME", "spec.signerName", word),
        ("REQUESTOR", "spec.username", word),
        (
            "CONDITION",
            "status.conditions",
            lambda text: [
                {"type": name, "status": "True"} for name in text.split(",") if name not in ("Pending", "Issued")
            ],
        ),
    ),
    "Secret": (("TYPE", "type", word),),
    "RoleBinding": (("ROLE", "roleRef", values.reference),),
    "ClusterRoleBinding": (("ROLE", "roleRef", values.reference),),
}
_CUSTOM_COLUMNS: tuple[_Column, ...] = (
    ("PHASE", "status.phase", known),
    ("STATE", "status.state", known),
    ("ROBUSTNESS", "status.robustness", known),
    ("READY", "status.conditions", _condition("Ready")),
)


def fields_of_row(kind: str, group: str, cells: _Cells) -> Fields:
    fields: Fields = {}
    built_in = "." not in group or group.endswith(".k8s.io")
    for title, path, read in _COLUMNS.get(kind, _CUSTOM_COLUMNS) if built_in else _CUSTOM_COLUMNS:
        if title in cells:
            put(fields, path, read(cells[title]))
    if "LABELS" in cells:
        put(fields, "metadata.labels", values.pairs(cells["LABELS"]))
    if "CONTAINERS" in cells and "IMAGES" in cells:
        names, images = values.listed(cells["CONTAINERS"]), values.listed(cells["IMAGES"])
        template = "spec.jobTemplate.spec.template" if kind == "CronJob" else "spec.template"
        containers = [{"name": name, "image": image} for name, image in zip(names, images, strict=False)]
        put(fields, f"{template}.spec.containers", containers)
    if built_in and kind in _EXTRA_READERS:
        _EXTRA_READERS[kind](fields, cells)
    return fields


def _node_addresses(fields: Fields, cells: _Cells) -> None:
    shown = {"InternalIP": cells.get("INTERNAL-IP", ""), "ExternalIP": cells.get("EXTERNAL-IP", "")}
    addresses = [{"type": kind, "address": address} for kind, address in shown.items() if word(address)]
    put(fields, "status.addresses", addresses or None)


def _external_address(fields: Fields, cells: _Cells) -> None:
    if cells.get("TYPE") == "LoadBalancer" and "EXTERNAL-IP" in cells:
        put(fields, "status.loadBalancer", values.load_balancer(cells["EXTERNAL-IP"]))
    elif cells.get("TYPE") == "ExternalName":
        put(fields, "spec.externalName", cells.get("EXTERNAL-IP"))


def _quota_use(fields: Fields, cells: _Cells) -> None:
    shown = re.findall(r"([\w./-]+): ([\w.]+)/([\w.]+)", f"{cells.get('REQUEST', '')} {cells.get('LIMIT', '')}")
    put(fields, "status.used", {name: used for name, used, _ in shown})
    for path in ("spec.hard", "status.hard"):
        put(fields, path, {name: hard for name, _, hard in shown})


_EXTRA_READERS = {"Node": _node_addresses, "Service": _external_address, "ResourceQuota": _quota_use}
