"""The calls that fail now, and the probes that would show where each one stops."""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from analyzers.read.message import Message
from analyzers.read.reading import reading_of
from analyzers.state.assessment import states_of
from analyzers.state.timing import Timing
from analyzers.topology.addresses import resolve, split_address
from bundle.model import Bundle, Pod, Ref, Service

DNS_ERRORS = ("dns-unanswered", "name-not-resolved")
_CONNECTION_ERRORS = ("timed-out", "refused", "no-route", "network-unreachable")
_HOST = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,253}|[0-9a-f:]{3,39}")
_SCHEME_PORTS = {"http": 80, "https": 443}
_MOST_BACKENDS = 2


class FailedCall(NamedTuple):
    message: Message
    #: The workload or unit that makes the call, and its node. The node may be unknown.
    caller: Ref | None
    node: str
    host: str
    port: int | None
    #: The Service, pod or node behind the host, if it is in the cluster.
    target: Ref | None
    #: False for the kubelet, the container runtime, other units and pods on the host's network.
    from_pod_network: bool

    @property
    def name(self) -> str:
        """The host name to resolve from a node.

        Empty for IP addresses and Service names, which a node cannot resolve.
        """
        return "" if self.target or _ip(self.host) or "." not in self.host or ".svc" in self.host else self.host


def failed_calls(bundle: Bundle) -> list[FailedCall]:
    """One failed call for each caller, node and address."""
    found = {(call.caller, call.node, call.host, call.port): call for call in _calls(bundle)}
    return list(found.values())


def _calls(bundle: Bundle) -> Iterator[FailedCall]:
    states = states_of(bundle)
    for message in reading_of(bundle).messages:
        error, subject = message.error, message.subject
        if error.kind.name not in (*DNS_ERRORS, *_CONNECTION_ERRORS) or error.tolerated or not message.addresses:
            continue
        if (states.of_match(message) if message.pattern else states.of_error(message)) is Timing.OVER:
            continue
        (host, port), *others = map(split_address, message.addresses)
        scheme = re.search(rf"\b(https?)://{re.escape(host)}", error.whole)
        port = port or next((port for _, port in others if port), _SCHEME_PORTS[scheme[1]] if scheme else None)
        pod = bundle.find(subject) if subject and subject.kind == "Pod" else None
        node = pod.node if isinstance(pod, Pod) else message.node
        in_pod = message.source == "container" and not (isinstance(pod, Pod) and pod.spec.get("hostNetwork"))
        if _may_probe(host):
            target = resolve(bundle, host, subject.namespace if subject else "")
            yield FailedCall(message, subject and bundle.workload_of(subject), node, host, port, target, in_pod)


def _may_probe(host: str) -> bool:
    """Whether a probe of this host is useful and safe.

    A loopback address is a different host on each node, and a link-local address may be a cloud's metadata service.
    """
    if address := _ip(host):
        return not (address.is_loopback or address.is_link_local or address.is_multicast or address.is_unspecified)
    return bool(_HOST.fullmatch(host)) and host != "localhost" and not host.startswith("metadata.")


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def address_to_try(bundle: Bundle, call: FailedCall) -> str:
    """The `host:port` to probe from a node, or an empty string if a node cannot probe this call."""
    service = bundle.find(call.target)
    if isinstance(service, Service):
        host = str(service.get("spec.clusterIP", ""))
        port = call.port or next((item.get("port") for item in service.ports), None)
        return _host_and_port(host, port) if _ip(host) else ""
    return _host_and_port(call.host, call.port) if call.name or _ip(call.host) else ""


def backend_addresses(bundle: Bundle, call: FailedCall) -> list[str]:
    """The addresses of a few ready pods behind the Service that was called."""
    service = bundle.find(call.target)
    if not isinstance(service, Service) or not service.selector:
        return []
    ports = (
        item.get("targetPort", item.get("port")) for item in service.ports if call.port in (None, item.get("port"))
    )
    wanted = next(ports, None)
    found = []
    for pod in bundle.pods_selected(service.selector, service.namespace):
        named = {
            port.get("name"): port.get("containerPort") for one in pod.containers for port in one.get("ports") or ()
        }
        if pod.ready and _ip(pod.ip):
            found.append(_host_and_port(pod.ip, named.get(wanted, wanted)))
    return list(filter(None, found))[:_MOST_BACKENDS]


def _host_and_port(host: str, port: object) -> str:
    if not isinstance(port, int) or not 0 < port < 65536:
        return ""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
