"""Pods, and the workloads that contain a pod template."""

import re

from bundle.ingest.text.describe.containers import container_spec, container_status
from bundle.ingest.text.describe.outline import CONTAINER_KEYS, STATE_KEYS, Entry
from bundle.ingest.text.describe.shared_fields import Scalars, assignments, conditions, metadata, put_scalars
from bundle.ingest.text.describe.volumes import volume_source
from bundle.ingest.text.values import (
    Fields,
    access_modes,
    api_time,
    boolean,
    known,
    label_selector,
    listed,
    number,
    put,
    word,
)

_LISTS = {"Init Containers": "initContainer", "Containers": "container", "Ephemeral Containers": "ephemeralContainer"}
_TOLERATION = re.compile(r"(?!op=)([^\s=:]*)(?:=([^\s:]*))?(?::(\w+))?|")
_SPREAD = re.compile(r"(\S+):(\w+) when max skew (\d{1,9}) is exceeded(?: for selector (.*))?")
_SPEC: Scalars = {
    "Service Account": ("serviceAccountName", known),
    "Priority": ("priority", number),
    "Priority Class Name": ("priorityClassName", known),
    "PriorityClassName": ("priorityClassName", known),
    "Runtime Class Name": ("runtimeClassName", known),
}
_POD: Scalars = {
    "Node": ("spec.nodeName", lambda text: word(text.partition("/")[0])),
    "Start Time": ("status.startTime", api_time),
    "Status": ("status.phase", lambda text: text if text.isalpha() and text != "Terminating" else None),
    "Reason": ("status.reason", known),
    "IP": ("status.podIP", word),
    "QoS Class": ("status.qosClass", known),
    "NominatedNodeName": ("status.nominatedNodeName", known),
    "Termination Grace Period": ("metadata.deletionGracePeriodSeconds", number),
}
_WORKLOAD: Scalars = {
    "Selector": ("spec.selector", lambda text: label_selector(text) if word(text) else None),
    "StrategyType": ("spec.strategy.type", known),
    "Update Strategy": ("spec.updateStrategy.type", known),
    "MinReadySeconds": ("spec.minReadySeconds", number),
    "Desired Number of Nodes Scheduled": ("status.desiredNumberScheduled", number),
    "Current Number of Nodes Scheduled": ("status.currentNumberScheduled", number),
    "Number of Nodes Scheduled with Up-to-date Pods": ("status.updatedNumberScheduled", number),
    "Number of Nodes Scheduled with Available Pods": ("status.numberAvailable", number),
    "Number of Nodes Misscheduled": ("status.numberMisscheduled", number),
    "Suspend": ("spec.suspend", boolean),
    "Schedule": ("spec.schedule", known),
    "Concurrency Policy": ("spec.concurrencyPolicy", known),
    "Last Schedule Time": ("status.lastScheduleTime", api_time),
    "Start Time": ("status.startTime", api_time),
    "Completed At": ("status.completionTime", api_time),
}
_JOB: Scalars = {
    "Parallelism": ("parallelism", number),
    "Completions": ("completions", number),
    "Backoff Limit": ("backoffLimit", number),
    "Active Deadline Seconds": ("activeDeadlineSeconds", number),
}
_COUNTS = {
    "desired": "spec.replicas",
    "updated": "status.updatedReplicas",
    "total": "status.replicas",
    "current": "status.replicas",
    "available": "status.availableReplicas",
    "unavailable": "status.unavailableReplicas",
    "Active": "status.active",
    "Running": "status.active",
    "Succeeded": "status.succeeded",
    "Failed": "status.failed",
}


def pod(root: Entry, shortened: bool) -> Fields:
    _move_container_lines(root)
    fields: Fields = {"spec": _pod_spec(root, shortened)}
    put_scalars(fields, root, _POD)
    put(fields, "status.hostIP", root["Node"].value.partition("/")[2] or None)
    put(fields, "status.message", "\n".join(root["Message"].lines()) or None)
    put(fields, "status.conditions", conditions(root["Conditions"]))
    for key, name in _LISTS.items():
        statuses = [status for entry in _containers(root[key]) if (status := container_status(entry))]
        put(fields, f"status.{name}Statuses", statuses or None)
    if "Name" in root and "Containers" in root and "Status" in root and not shortened:
        put(fields, "metadata.ownerReferences", [])
    return fields


def workload(root: Entry, shortened: bool, kind: str) -> Fields:
    fields: Fields = {}
    put_scalars(fields, root, _WORKLOAD)
    spec = fields.setdefault("spec", {})
    job = spec.setdefault("jobTemplate", {}).setdefault("spec", {}) if kind == "CronJob" else spec
    put_scalars(job, root, _JOB)
    if template := root["Pod Template"]:
        job["template"] = {"metadata": metadata(template), "spec": _pod_spec(template, shortened)}
    if selector := root["Node-Selector"]:
        put(job, "template.spec.nodeSelector", assignments(selector))
    for count, name in re.findall(r"\b(\d{1,9}) (\w+)", f"{root['Replicas'].value} {root['Pods Statuses'].value}"):
        if name in _COUNTS:
            put(fields, _COUNTS[name], int(count))
    # `describe` does not count ready pods, but a pod is available only once it is ready.
    status = fields.setdefault("status", {})
    put(status, "readyReplicas", status.get("availableReplicas"))
    put(status, "numberReady", status.get("numberAvailable"))
    put(status, "conditions", conditions(root["Conditions"]))
    if active := root["Active Jobs"]:
        status["active"] = [{"kind": "Job", "name": name} for name in listed(active.value)]
    if claims := root["Volume Claims"]:
        spec["volumeClaimTemplates"] = _claim_templates(claims)
    return fields


def _containers(entry: Entry) -> list[Entry]:
    """The containers under an entry. A fragment that starts below a container's name gives an unnamed container."""
    named = [child for child in entry.children if child.key and child.key not in CONTAINER_KEYS and child.children]
    stray = [child for child in entry.children if child.key in CONTAINER_KEYS]
    return [Entry(entry.index, "", children=stray), *named] if stray else named


def _move_container_lines(root: Entry) -> None:
    """Moves the container lines of a fragment to their position in a complete description."""
    if "Exit Code" in root:
        ending = [child for child in root.children if child.key in STATE_KEYS]
        state = root["Last State"] or root["State"]
        root.children = [child for child in root.children if child.key not in STATE_KEYS]
        if state and not state.children:
            state.children = ending
        else:
            root.children.append(Entry(root.index, "", "Last State", "Terminated", ending))
    stray = [child for child in root.children if child.key in CONTAINER_KEYS or "Image" in child or "State" in child]
    stray = [child for child in stray if child.key not in _LISTS]
    if stray:
        moved = {child.index for child in stray}
        root.children = [child for child in root.children if child.index not in moved]
        if "Containers" not in root:
            root.children.append(Entry(root.index, "", "Containers"))
        root["Containers"].children[:0] = stray


def _pod_spec(entry: Entry, shortened: bool) -> Fields:
    spec: Fields = {}
    put_scalars(spec, entry, _SPEC)
    for key, name in _LISTS.items():
        if found := entry[key]:
            spec[f"{name}s"] = [container_spec(child, shortened=shortened) for child in _containers(found)]
    if volumes := entry["Volumes"]:
        spec["volumes"] = [{"name": child.key} | volume_source(child) for child in volumes.children if child.key]
    put(spec, "nodeSelector", assignments(entry["Node-Selectors"]))
    if tolerations := entry["Tolerations"]:
        spec["tolerations"] = [_toleration(line) for line in tolerations.lines()]
    spreads = filter(None, map(_SPREAD.match, entry["Topology Spread Constraints"].lines()))
    constraints = [
        {
            "topologyKey": key,
            "whenUnsatisfiable": action,
            "maxSkew": int(skew),
            "labelSelector": label_selector(selector),
        }
        for key, action, skew, selector in (found.groups("") for found in spreads)
    ]
    put(spec, "topologySpreadConstraints", constraints or None)
    if "Labels" in entry and "Containers" in entry and "Volumes" in entry and not shortened:
        spec.setdefault("initContainers", [])
    return spec


def _toleration(line: str) -> Fields:
    found = _TOLERATION.match(line)
    key, value, effect = found.groups("") if found else ("", "", "")
    fields: Fields = {name: text for name, text in (("key", key), ("value", value), ("effect", effect)) if text}
    # Older versions of kubectl do not print the operator, which with no value is nearly always Exists.
    fields["operator"] = "Equal" if value else "Exists"
    put(fields, "tolerationSeconds", number(line.partition(" for ")[2]))
    return fields


def _claim_templates(entry: Entry) -> list[Fields]:
    scalars: Scalars = {
        "Name": ("metadata.name", known),
        "StorageClass": ("spec.storageClassName", known),
        "Capacity": ("spec.resources.requests.storage", known),
        "Access Modes": ("spec.accessModes", access_modes),
    }
    templates: list[Fields] = []
    for child in entry.children:
        if child.key == "Name":
            templates.append({})
        if templates and child.key in scalars:
            path, read = scalars[child.key]
            put(templates[-1], path, read(child.value))
    return templates
