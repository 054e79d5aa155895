"""Works out what a network address means inside the cluster."""

from collections.abc import Sequence

from bundle.model import Bundle, Node, Pod, Ref, Service, Workload
from bundle.model.selectors import selects


def split_address(address: str) -> tuple[str, int | None]:
    """The host and port of `host`, `host:port`, `[v6]:port` or a URL."""
    authority = address.rpartition("://")[2].lstrip("/").partition("/")[0].rpartition("@")[2]
    host, colon, port = authority.rpartition(":")
    if colon and port.isdecimal() and len(port) < 6 and (":" not in host or host.startswith("[")):
        return host.strip("[]").rstrip("."), int(port)
    return authority.strip("[]").rstrip("."), None


def resolve(bundle: Bundle, address: str, namespace: str = "") -> Ref | None:
    """The Service, pod or node that an address refers to, for a caller in `namespace`."""
    host = split_address(address)[0]
    if known := bundle.derived(_by_ip).get(host):
        return known
    name, *rest = host.split(".")
    if len(rest) > 1 and rest[1] != "svc":
        # The pods of a StatefulSet are named under its Service.
        name, *rest = rest
        if rest[1:2] != ["svc"]:
            return None
    service = bundle.get(Service, name, rest[0] if rest else namespace)
    return service.ref if service else None


def backends(bundle: Bundle, service: Ref) -> Sequence[Ref]:
    """The workloads behind a Service, whether or not they have pods."""
    found = bundle.find(service)
    if not isinstance(found, Service) or not found.selector:
        # Without a selector, the best guess is a workload with the same name as the Service.
        named = bundle.derived(_workloads_by_name).get(service.name, ())
        return [ref for ref in named if not (ref.namespace and service.namespace) or ref.namespace == service.namespace]
    owners = [bundle.workload_of(pod.ref) for pod in bundle.pods_selected(found.selector, found.namespace)]
    if not owners:
        first = next(iter(found.selector.items()))
        for workload in bundle.derived(_workloads_by_label).get((found.namespace, first[0], str(first[1])), ()):
            if selects(found.selector, workload.pod_labels):
                owners.append(bundle.workload_of(workload.ref))
    return list(dict.fromkeys(owners))


def _by_ip(bundle: Bundle) -> dict[str, Ref]:
    # Later entries win: a pod on the host's network shares its node's address.
    known = {pod.ip: pod.ref for pod in bundle.all(Pod) if pod.ip}
    known |= {address: node.ref for node in bundle.all(Node) for address in node.addresses}
    known |= {str(ip): service.ref for service in bundle.all(Service) if (ip := service.get("spec.clusterIP"))}
    return known


def _workloads_by_name(bundle: Bundle) -> dict[str, list[Ref]]:
    found: dict[str, list[Ref]] = {}
    for ref in dict.fromkeys((*bundle.pods_by_workload, *(workload.ref for workload in bundle.all(Workload)))):
        found.setdefault(ref.name, []).append(ref)
    return found


def _workloads_by_label(bundle: Bundle) -> dict[tuple[str, str, str], list[Workload]]:
    found: dict[tuple[str, str, str], list[Workload]] = {}
    for workload in bundle.all(Workload):
        if workload.kind != "ReplicaSet":
            for key, value in workload.pod_labels.items():
                found.setdefault((workload.namespace, key, str(value)), []).append(workload)
    return found
