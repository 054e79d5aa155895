"""Nodes, namespaces, quotas, autoscalers, RBAC and configuration."""

import re
from collections.abc import Iterator

from bundle.ingest.text.describe.generic import field_name
from bundle.ingest.text.describe.outline import Entry
from bundle.ingest.text.describe.shared_fields import Scalars, conditions, put_scalars, rows
from bundle.ingest.text.values import (
    Fields,
    boolean,
    known,
    label_selector,
    listed,
    number,
    number_or_name,
    put,
    reference,
    word,
)

_TAINT = re.compile(r"([^\s=:]+)(?:=([^\s:]*))?:(\w+)")
_SHARE = r"(\S+ \(\d+%\))"
_ALLOCATED = re.compile(rf"(\S+)\s+{_SHARE}\s+{_SHARE}")
_POD_ON_NODE = re.compile(rf"([a-z0-9-]+)\s+([a-z0-9.-]+)\s+{_SHARE}\s+{_SHARE}\s+{_SHARE}\s+{_SHARE}(?:\s+(\S+))?")
_POD_COLUMNS = ("CPU REQUESTS", "CPU LIMITS", "MEMORY REQUESTS", "MEMORY LIMITS", "AGE")
_QUOTA_ROW = re.compile(r"([a-z][\w./-]+)\s+(\d\w*)\s+(\d\w*)")
_POLICY_RULE = re.compile(r"(\S*)\s*\[([^\]]*)\]\s+\[([^\]]*)\]\s+\[([^\]]*)\]")
_LIMIT_COLUMNS = ("min", "max", "defaultRequest", "default", "maxLimitRequestRatio")
_NODE: Scalars = {
    "Unschedulable": ("spec.unschedulable", boolean),
    "PodCIDR": ("spec.podCIDR", known),
    "PodCIDRs": ("spec.podCIDRs", listed),
    "ProviderID": ("spec.providerID", known),
}
_AUTOSCALER: Scalars = {
    "Reference": ("spec.scaleTargetRef", reference),
    "Min replicas": ("spec.minReplicas", number),
    "Max replicas": ("spec.maxReplicas", number),
}
_BUDGET: Scalars = {
    "Min available": ("spec.minAvailable", number_or_name),
    "Max unavailable": ("spec.maxUnavailable", number_or_name),
    "Selector": ("spec.selector", label_selector),
}
_BUDGET_STATUS: Scalars = {
    "Allowed disruptions": ("status.disruptionsAllowed", number),
    "Current": ("status.currentHealthy", number),
    "Desired": ("status.desiredHealthy", number),
    "Total": ("status.expectedPods", number),
}


def node(root: Entry) -> Fields:
    fields: Fields = {}
    put_scalars(fields, root, _NODE)
    put(fields, "status.conditions", conditions(root["Conditions"]))
    if taints := root["Taints"]:
        found = filter(None, map(_TAINT.match, taints.lines()))
        put(fields, "spec.taints", [{"key": t[1], "effect": t[3]} | ({"value": t[2]} if t[2] else {}) for t in found])
    for key in ("Capacity", "Allocatable"):
        put(fields, f"status.{key.lower()}", root[key].pairs() or None)
    addresses = [{"type": child.key, "address": child.value} for child in root["Addresses"].children if child.key]
    put(fields, "status.addresses", addresses or None)
    info = {field_name(key.replace("-", " ")): value for key, value in root["System Info"].pairs().items()}
    put(fields, "status.nodeInfo", info or None)
    if "Non-terminated Pods" in root and "System Info" in root:
        fields.setdefault("spec", {}).setdefault("podCIDR", "")
    return fields


def node_allocation(root: Entry) -> dict[str, str]:
    """The total requests and limits of a node's pods (`CPU REQUESTS` and so on), and their number (`PODS`)."""
    shown: dict[str, str] = {}
    for found in filter(None, map(_ALLOCATED.fullmatch, root["Allocated resources"].lines())):
        shown |= {f"{found[1].upper()} REQUESTS": found[2], f"{found[1].upper()} LIMITS": found[3]}
    if (count := number(root["Non-terminated Pods"].value.lstrip("("))) is not None:
        shown["PODS"] = str(count)
    return shown


def pods_on_node(root: Entry) -> Iterator[tuple[int, str, str, dict[str, str]]]:
    """The line, namespace, name and columns of each pod in a node's description."""
    for entry in root["Non-terminated Pods"].walk():
        if found := _POD_ON_NODE.fullmatch(entry.text):
            cells = {title: cell for title, cell in zip(_POD_COLUMNS, found.groups()[2:], strict=True) if cell}
            yield entry.index, found[1], found[2], cells


def namespace(root: Entry) -> Fields:
    fields: Fields = {}
    put(fields, "status.phase", known(root["Status"].value))
    put(fields, "status.conditions", conditions(root["Conditions"]))
    return fields


def quota(root: Entry) -> Fields:
    found = [row for entry in root.walk() if (row := _QUOTA_ROW.fullmatch(entry.text))]
    hard, used = {row[1]: row[3] for row in found}, {row[1]: row[2] for row in found}
    return {"spec": {"hard": hard}, "status": {"hard": hard, "used": used}} if found else {}


def limit_range(root: Entry) -> Fields:
    limits: dict[str, Fields] = {}
    for kind, resource, *amounts in (words for entry in root.walk() if len(words := entry.text.split()) == 7):
        for name, amount in zip(_LIMIT_COLUMNS, amounts, strict=True):
            if amount[0].isdecimal():
                limits.setdefault(kind, {"type": kind}).setdefault(name, {})[resource] = amount
    return {"spec": {"limits": list(limits.values())}} if limits else {}


def autoscaler(root: Entry) -> Fields:
    fields: Fields = {}
    put_scalars(fields, root, _AUTOSCALER)
    put(fields, "status.conditions", conditions(root["Conditions"]))
    for child in root.children:
        if child.key.endswith(" pods"):
            put(fields, "status.currentReplicas", number(child.value))
            put(fields, "status.desiredReplicas", number(child.value.partition("/ ")[2]))
    targets = re.findall(r"resource (\w+) on pods.{0,200}? / (\d{1,9})%", "\n".join(root["Metrics"].lines()))
    metrics = [
        {
            "type": "Resource",
            "resource": {"name": name, "target": {"type": "Utilization", "averageUtilization": int(share)}},
        }
        for name, share in targets
    ]
    put(fields, "spec.metrics", metrics or None)
    return fields


def disruption_budget(root: Entry) -> Fields:
    fields: Fields = {}
    put_scalars(fields, root, _BUDGET)
    put_scalars(fields, root["Status"], _BUDGET_STATUS)
    return fields


def service_account(root: Entry) -> Fields:
    lists = {"Image pull secrets": "imagePullSecrets", "Mountable secrets": "secrets"}
    return {
        name: [{"name": line.split()[0]} for line in root[key].lines()] for key, name in lists.items() if key in root
    }


def binding(root: Entry) -> Fields:
    fields: Fields = {}
    if role := root["Role"]:
        fields["roleRef"] = {"kind": role["Kind"].value, "name": role["Name"].value}
    if subjects := root["Subjects"]:
        fields["subjects"] = [dict(zip(("kind", "name", "namespace"), row, strict=False)) for row in rows(subjects)]
    return fields


def role(root: Entry) -> Fields:
    rules = []
    for found in filter(None, map(_POLICY_RULE.fullmatch, root["PolicyRule"].lines())):
        resource, _, subresource = found[1].partition("/")
        name, _, group = resource.partition(".")
        target = {"apiGroups": [group], "resources": [f"{name}/{subresource}" if subresource else name]}
        rule = (target if name else {"nonResourceURLs": found[2].split()}) | {"verbs": found[4].split()}
        rules.append(rule | ({"resourceNames": found[3].split()} if found[3] else {}))
    return {"rules": rules} if "PolicyRule" in root else {}


def secret(root: Entry, data: list[str] | None) -> Fields:
    """`describe` shows only the keys and sizes, so each value is a size, such as `8 bytes`."""
    fields: Fields = {}
    put(fields, "type", word(root["Type"].value) or None)
    if data is not None:
        found = filter(None, (re.fullmatch(r"([\w.-]+):\s+(?:(\d+ bytes)|\S+)", line) for line in data))
        fields["data"] = {each[1]: "" if each[2] == "0 bytes" else each[2] or "set" for each in found}
    return fields


def config_map(data: list[str] | None) -> Fields:
    if data is None:
        return {}
    text = "\n".join(data).partition("\nBinaryData\n====")[0]
    pieces = re.split(r"^([\w.-]+):\n----(?:\n|\Z)", text, flags=re.MULTILINE)
    return {"data": {key: value.rstrip("\n") for key, value in zip(pieces[1::2], pieces[2::2], strict=True)}}
