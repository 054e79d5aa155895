"""Services, their endpoints, Ingresses and NetworkPolicies."""

import re

from bundle.ingest.text.describe.outline import Entry
from bundle.ingest.text.describe.shared_fields import Scalars, put_scalars, rows
from bundle.ingest.text.values import (
    Fields,
    known,
    label_selector,
    listed,
    load_balancer,
    number,
    number_or_name,
    pairs,
    put,
    subsets,
    word,
)

_PORT = re.compile(r"(?:(\S+)\s+)?(\d{1,5})/(\w+)")
_RULE = re.compile(r"(?:([\w*.-]+)(?:\s+|$))??(?:(/\S*)\s+)?(?:([\w-]+):([\w-]+)(?: .*)?)?")
_SERVICE: Scalars = {
    "Selector": ("spec.selector", pairs),
    "Type": ("spec.type", known),
    "IP": ("spec.clusterIP", word),
    "IP Families": ("spec.ipFamilies", listed),
    "External Name": ("spec.externalName", known),
    "External IPs": ("spec.externalIPs", listed),
    "Session Affinity": ("spec.sessionAffinity", known),
    "External Traffic Policy": ("spec.externalTrafficPolicy", known),
    "Internal Traffic Policy": ("spec.internalTrafficPolicy", known),
}


def service(root: Entry) -> Fields:
    fields: Fields = {}
    put_scalars(fields, root, _SERVICE)
    put(fields, "spec.ports", [port for port, _ in _ports(root)] or None)
    if root["Type"].value == "LoadBalancer" and "Port" in root:
        addresses = re.sub(r" \(\w+\)", "", root["LoadBalancer Ingress"].value)
        put(fields, "status.loadBalancer", load_balancer(addresses))
    return fields


def endpoints_of_service(root: Entry) -> Fields | None:
    """The Endpoints object that a Service's description shows."""
    if "Endpoints" not in root or root["Type"].value == "ExternalName":
        return None
    by_addresses: dict[str, Fields] = {}
    for port, shown in _ports(root) or [({}, root["Endpoints"].value)]:
        for subset in subsets(shown):
            same = by_addresses.setdefault(str(subset["addresses"]), subset | {"ports": []})
            names = {key: port[key] for key in ("name", "protocol") if key in port}
            same["ports"] += [each | names for each in subset["ports"]]
    return {"subsets": list(by_addresses.values())}


def _ports(root: Entry) -> list[tuple[Fields, str]]:
    """Each port, with the text of its endpoints."""
    ports: list[tuple[Fields, str]] = []
    for child in root.children:
        found = _PORT.fullmatch(child.value)
        if child.key == "Port" and found:
            name = {"name": found[1]} if word(found[1] or "") else {}
            ports.append((name | {"port": int(found[2]), "protocol": found[3]}, ""))
        elif child.key == "TargetPort" and ports:
            ports[-1][0]["targetPort"] = number_or_name(child.value.partition("/")[0])
        elif child.key == "NodePort" and ports and found:
            ports[-1][0]["nodePort"] = int(found[2])
        elif child.key == "Endpoints" and ports:
            ports[-1] = ports[-1][0], child.value
    return ports


def endpoints(root: Entry) -> Fields:
    found: list[Fields] = []
    for child in root["Subsets"].children:
        if child.key == "Addresses" or not found:
            found.append({})
        if child.key in ("Addresses", "NotReadyAddresses"):
            name = "addresses" if child.key == "Addresses" else "notReadyAddresses"
            found[-1][name] = [{"ip": address} for address in listed(child.value)]
        elif child.key == "Ports":
            found[-1]["ports"] = [
                ({"name": row[0]} if word(row[0]) else {}) | {"port": number(row[1]), "protocol": row[2]}
                for row in rows(child)
                if len(row) == 3
            ]
    return {"subsets": found} if "Subsets" in root else {}


def ingress(root: Entry) -> Fields:
    fields: Fields = {}
    scalars: Scalars = {
        "Ingress Class": ("spec.ingressClassName", word),
        "Address": ("status.loadBalancer", load_balancer),
    }
    put_scalars(fields, root, scalars)
    secrets = (line.partition(" terminates ") for line in root["TLS"].lines())
    tls = [{"secretName": name, "hosts": listed(hosts)} for name, _, hosts in secrets if name != "SNI"]
    put(fields, "spec.tls", tls if "Rules" in root else None)
    rules: list[Fields] = []
    for row in filter(None, (_RULE.fullmatch(" ".join(words)) for words in rows(root["Rules"]))):
        host, path, name, port = row.groups("")
        if host or not rules:
            rules.append(({"host": host} if host not in ("", "*") else {}) | {"http": {"paths": []}})
        if name:
            backend = {"name": name, "port": {"number" if port.isdecimal() else "name": number_or_name(port)}}
            rules[-1]["http"]["paths"].append({"path": path or "/", "backend": {"service": backend}})
    put(fields, "spec.rules", rules or None)
    return fields


def network_policy(root: Entry) -> Fields:
    described = root["Spec"]
    spec: Fields = {}
    if selector := described["PodSelector"]:
        spec["podSelector"] = _selector(selector.value)
    put(spec, "policyTypes", listed(described["Policy Types"].value) or None)
    for direction, peers in (("ingress", "from"), ("egress", "to")):
        if section := described[f"Allowing {direction} traffic"]:
            spec[direction] = _policy_rules(section, peers)
    return {"spec": spec}


def _selector(text: str) -> Fields:
    return {} if text.startswith("<none>") else label_selector(text)


def _policy_rules(section: Entry, peers: str) -> list[Fields]:
    rules: list[Fields] = []
    for child in section.children:
        if child.text.startswith("---") or (child.key and not rules):
            rules.append({})
        if child.key == "To Port" and not child.value.startswith("<any>"):
            port, _, protocol = child.value.partition("/")
            rules[-1].setdefault("ports", []).append({"port": number_or_name(port), "protocol": protocol})
        elif child.key in ("From", "To") and child.children:
            rules[-1].setdefault(peers, []).append(_peer(child))
    return rules


def _peer(entry: Entry) -> Fields:
    peer: Fields = {}
    for key, name in (("NamespaceSelector", "namespaceSelector"), ("PodSelector", "podSelector")):
        if found := entry[key]:
            peer[name] = _selector(found.value)
    if block := entry["IPBlock"]:
        peer["ipBlock"] = {"cidr": block["CIDR"].value, "except": listed(block["Except"].value)}
    return peer
