"""Finds the Services that a workload calls, from its errors or from its settings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from analyzers.read.message import Message
from analyzers.topology.addresses import resolve
from analyzers.topology.references import named_objects
from analyzers.topology.specs import template_of
from bundle.model import Bundle, Object, Ref, containers_of

_HOST = re.compile(r"(?<![\w.$/-])[a-z][a-z0-9.-]*[a-z0-9](?![\w-])|(?<=//)[a-z][a-z0-9.-]*[a-z0-9]|\d+\.\d+\.\d+\.\d+")
_DNS_SERVICE_NAMES = ("kube-dns", "coredns", "rke2-coredns-rke2-coredns", "dns-default")


class WorkloadSetting(NamedTuple):
    """A setting of a workload, and the object (`holder`) that contains the setting."""

    name: str
    value: str
    holder: Object


def address_and_target(bundle: Bundle, message: Message) -> tuple[str, Ref | None]:
    """The address that an error is about, and the Service, pod or node behind it."""
    namespace = message.subject.namespace if message.subject else ""
    resolved = ((address, resolve(bundle, address, namespace)) for address in message.addresses)
    return next((pair for pair in resolved if pair[1]), (next(iter(message.addresses), ""), None))


def target_of(bundle: Bundle, message: Message) -> Ref | None:
    return address_and_target(bundle, message)[1]


def settings_of(bundle: Bundle, workload: Ref) -> Iterator[WorkloadSetting]:
    """A workload's environment variables and arguments, and the entries of the ConfigMaps that it uses."""
    holder, spec = template_of(bundle, workload)
    if holder is None:
        return
    for container in containers_of(spec):
        for entry in container.get("env") or ():
            if entry.get("value"):
                yield WorkloadSetting(str(entry.get("name")), str(entry["value"]), holder)
        for word in (*(container.get("command") or ()), *(container.get("args") or ())):
            yield WorkloadSetting("its command", str(word), holder)
    for ref in named_objects(bundle, spec, workload.namespace):
        if ref.kind == "ConfigMap" and ref.name != "kube-root-ca.crt" and (config := bundle.find(ref)):
            data = config.get("data")
            yield from (
                WorkloadSetting(key, str(value), config)
                for key, value in (data if isinstance(data, dict) else {}).items()
            )


def declared_calls(bundle: Bundle, workload: Ref) -> list[Ref]:
    """The Services that a workload's settings name."""
    hosts = dict.fromkeys(host for setting in settings_of(bundle, workload) for host in _HOST.findall(setting.value))
    found = (resolve(bundle, host, workload.namespace) for host in hosts)
    return list(dict.fromkeys(ref for ref in found if ref and ref.kind == "Service"))


def dns_services(bundle: Bundle) -> list[Ref]:
    return [service.ref for service in bundle.all("Service") if service.name in _DNS_SERVICE_NAMES]
