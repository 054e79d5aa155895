"""A container's spec and status, as `describe` shows them in pods and in templates."""

import re
from urllib.parse import unquote

from bundle.ingest.text.describe.outline import Entry
from bundle.ingest.text.values import Fields, api_time, boolean, number, number_or_name, put

_PROBES = {"Liveness": "livenessProbe", "Readiness": "readinessProbe", "Startup": "startupProbe"}
_TIMINGS = {
    "delay": "initialDelaySeconds",
    "timeout": "timeoutSeconds",
    "period": "periodSeconds",
    "#success": "successThreshold",
    "#failure": "failureThreshold",
}
_TIMING = re.compile(r"(?<!\S)(delay|timeout|period|#success|#failure)=(\d{1,9})")
_URL = re.compile(r"(https?)://([^:/]*)(?::([\w-]*))?(\S*)")
_KEY_REFERENCE = re.compile(r"<set to the key '([^']*)' (in secret|of config map) '([^']*)'>\s*(?:Optional: (\w+))?")
_FIELD_REFERENCE = re.compile(r"\((?:(v1):(\S+)|((?:limits|requests)\.\S+))\)$")
_SOURCE = re.compile(r"(\S+)\s+(Secret|ConfigMap)(?: with prefix '([^']*)')?\s+Optional: (\w+)")
_MOUNT = re.compile(r'(\S.*?) from (\S+) \((r[ow])(?:,path="([^"]*)")?')
_PORT = re.compile(r"(\d{1,5})/(\w+)(?: \(([\w-]+)\))?")


def container_spec(entry: Entry, *, shortened: bool) -> Fields:
    spec: Fields = {"name": entry.key}
    # kubectl always prints `Image` early and `Mounts` last. If both are present, a field that is missing is not set.
    if "Image" in entry and "Mounts" in entry and not shortened:
        spec |= {"command": [], "args": [], "envFrom": [], "resources": {"limits": {}, "requests": {}}}
        spec |= {name: {} for name in _PROBES.values()}
    put(spec, "image", entry["Image"].value or None)
    if ports := entry["Port"] or entry["Ports"]:
        spec["ports"] = _ports(ports.value, (entry["Host Port"] or entry["Host Ports"]).value)
    readers = {
        "Command": ("command", Entry.lines),
        "Args": ("args", Entry.lines),
        "Limits": ("resources.limits", Entry.pairs),
        "Requests": ("resources.requests", Entry.pairs),
        "Environment": ("env", _environment),
        "Environment Variables from": ("envFrom", _sources),
        "Mounts": ("volumeMounts", _mounts),
    } | {key: (name, _probe) for key, name in _PROBES.items()}
    for key, (path, read) in readers.items():
        if found := entry[key]:
            put(spec, path, read(found))
    return spec


def container_status(entry: Entry) -> Fields | None:
    status: Fields = {}
    put(status, "state", _state(entry["State"]))
    put(status, "lastState", _state(entry["Last State"]))
    put(status, "ready", boolean(entry["Ready"].value))
    put(status, "restartCount", number(entry["Restart Count"].value))
    if not status:
        return None
    for key, name in (("Image", "image"), ("Image ID", "imageID"), ("Container ID", "containerID")):
        put(status, name, entry[key].value or None)
    return {"name": entry.key} | status


def _state(entry: Entry) -> Fields | None:
    name = entry.value.lower()
    if name not in ("running", "waiting", "terminated"):
        return None
    state: Fields = {}
    put(state, "reason", entry["Reason"].value or None)
    put(state, "message", "\n".join(entry["Message"].lines()) or None)
    put(state, "exitCode", number(entry["Exit Code"].value))
    put(state, "signal", number(entry["Signal"].value))
    put(state, "startedAt", api_time(entry["Started"].value))
    put(state, "finishedAt", api_time(entry["Finished"].value))
    return {name: state}


def _ports(container_ports: str, host_ports: str) -> list[Fields]:
    on_host = [int(found[0]) for found in _PORT.findall(host_ports)]
    ports = []
    for position, (port, protocol, name) in enumerate(_PORT.findall(container_ports)):
        fields: Fields = {"containerPort": int(port), "protocol": protocol}
        put(fields, "name", name or None)
        put(fields, "hostPort", on_host[position] or None if position < len(on_host) else None)
        ports.append(fields)
    return ports


def _probe(entry: Entry) -> Fields:
    text = " ".join(entry.lines())
    probe: Fields = {_TIMINGS[name]: int(value) for name, value in _TIMING.findall(text)}
    how, _, target = text.rsplit(" delay=", 1)[0].strip().partition(" ")
    address, _, service = target.partition(" ")
    if how == "http-get" and (url := _URL.match(target)):
        probe["httpGet"] = {
            "path": unquote(url[4]) or "/",
            "port": number_or_name(url[3] or ""),
            "scheme": url[1].upper(),
        }
        put(probe, "httpGet.host", url[2] or None)
    elif how == "tcp-socket":
        probe["tcpSocket"] = {"port": number_or_name(address.rpartition(":")[2])}
    elif how == "grpc":
        probe["grpc"] = {"port": number_or_name(address.rpartition(":")[2]), "service": service.strip()}
    elif how == "exec":
        probe["exec"] = {"command": target.removeprefix("[").removesuffix("]").split()}
    return probe


def _environment(entry: Entry) -> list[Fields]:
    return [{"name": child.key} | _value(child) for child in entry.children if child.key]


def _value(variable: Entry) -> Fields:
    if found := _KEY_REFERENCE.match(variable.value):
        reference = {"name": found[3], "key": found[1], "optional": found[4] == "true"}
        return {"valueFrom": {"secretKeyRef" if found[2] == "in secret" else "configMapKeyRef": reference}}
    if found := _FIELD_REFERENCE.search(variable.value[-300:]):
        if found[3]:
            return {"valueFrom": {"resourceFieldRef": {"resource": found[3]}}}
        return {"valueFrom": {"fieldRef": {"apiVersion": found[1], "fieldPath": found[2]}}}
    return {"value": "\n".join((variable.value, *(line.text for line in variable.walk())))}


def _sources(entry: Entry) -> list[Fields]:
    return [
        {"secretRef" if found[2] == "Secret" else "configMapRef": {"name": found[1], "optional": found[4] == "true"}}
        | ({"prefix": found[3]} if found[3] else {})
        for found in map(_SOURCE.match, entry.lines())
        if found
    ]


def _mounts(entry: Entry) -> list[Fields]:
    return [
        {"mountPath": found[1], "name": found[2], "readOnly": found[3] == "ro"}
        | ({"subPath": found[4]} if found[4] else {})
        for found in map(_MOUNT.match, entry.lines())
        if found
    ]
