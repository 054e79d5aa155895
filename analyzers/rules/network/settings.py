"""Addresses in a workload's environment variables that name an unknown host, a wrong Service or a wrong port."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from analyzers.budget import COMPARED, budget_of
from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import check
from analyzers.rules.network.calls import calls_fail_in, failed_calls
from analyzers.rules.network.programs import Program, Setting, programs, programs_in, services_in, severity_for
from analyzers.topology.addresses import resolve, split_address
from bundle.model import Bundle, Quote, Ref, Service

_ADDRESS_NAME = re.compile(r"(?i)(.*?)_?(?:host(?:name)?|addr(?:ess)?|url|uri|endpoint|server|dsn|broker)(?:e?s)?")
_match_address_name = lru_cache(maxsize=4096)(_ADDRESS_NAME.fullmatch)
_OWN_ADDRESS = re.compile(r"(?i)listen|bind|advertise|public|external|no_proxy|allowed|redirect|root_url|virtual")
_HOST = re.compile(r"[a-z0-9][a-z0-9_.-]{0,252}", re.IGNORECASE)
_LOOPBACK = ("localhost", "127.0.0.1")
# Web and managed database ports. Hosts outside the cluster commonly use these ports.
_COMMON_EXTERNAL_PORTS = frozenset({80, 443, 1433, 3306, 5432, 5672, 6379, 9092, 9200, 27017})
_MIN_SERVICES_FOR_CONVENTION = 3


class Address(NamedTuple):
    program: Program
    setting: Setting
    host: str
    port: int | None
    #: The variable that holds the port, which may differ from the variable that holds the host.
    port_setting: Setting
    service: Service | None


@check("network/env-wrong-port", needs=[Service])
def env_wrong_port(bundle: Bundle) -> Iterator[Hit]:
    for address in wrong_ports(bundle):
        ports = ", ".join(str(port.get("port")) for port in address.service.ports) if address.service else ""
        yield _hit(address, address.port_setting, address.service, ports=ports)


@check("network/env-unknown-host", needs=[Service])
def env_unknown_host(bundle: Bundle) -> Iterator[Hit]:
    for address in sorted(bundle.derived(_addresses), key=lambda item: not item.program.failing):
        if address.service or address.host in _LOOPBACK or not _names_no_service(bundle, address):
            continue
        meant = (
            _intended_service(bundle, address)
            or _service_with_similar_name(bundle, address)
            or _uncalled_service_with_port(bundle, address)
        )
        own = (call.quote for call in failed_calls(address.program) if call.host == address.host)
        proof = next(own, None) or _unreachable_hosts(bundle, address.program.ref.namespace).get(address.host)
        if proof or meant:
            hit = _hit(address, address.setting, None, meant=meant and f"{meant.name}.{meant.namespace}".rstrip("."))
            hit.depends_on.append(Ref("Service", address.program.ref.namespace, address.host.partition(".")[0]))
            if proof:
                hit.evidence.append(proof)
                hit.severity = "warning"
            yield hit


@check("network/env-wrong-service", needs=[Service])
def env_wrong_service(bundle: Bundle) -> Iterator[Hit]:
    for address in bundle.derived(_addresses):
        meant = _intended_service(bundle, address)
        if address.host in _LOOPBACK or _is_unreachable_external_host(bundle, address):
            meant = meant or _uncalled_service_with_port(bundle, address)
        if meant and _offers_port(address) and _points_at_wrong_host(bundle, address, meant):
            hit = _hit(address, address.setting, None, meant=meant.name)
            has_failure = address.program.failing or calls_fail_in(bundle, address.program.ref.namespace)
            hit.severity = hit.severity if has_failure else "info"
            yield hit


def _points_at_wrong_host(bundle: Bundle, address: Address, meant: Service) -> bool:
    program = address.program
    same_port = address.port in [port.get("port") for port in meant.ports]
    if address.service:
        # A proxy or connection pooler in front of the Service uses the same port, and no variable is named after it.
        is_proxy = same_port and address.service not in bundle.derived(_services_with_named_variable)
        return meant.name not in address.service.name and address.port is not None and not is_proxy
    if address.host in _LOOPBACK:
        alone = len(program.spec.get("containers") or ()) == 1 and not program.spec.get("hostNetwork")
        return alone and not meant.name.startswith(program.ref.name)
    if _is_unreachable_external_host(bundle, address):
        return True
    # An external host may be intended. That is unlikely if the address has the Service's own port, and several
    # Services in the namespace are called through variables that are named after them.
    follows_convention = (
        bundle.derived(_count_of_services_called_by_name)[program.ref.namespace] >= _MIN_SERVICES_FOR_CONVENTION
    )
    return (
        follows_convention
        and same_port
        and address.port not in _COMMON_EXTERNAL_PORTS
        and not _names_no_service(bundle, address)
    )


def _is_unreachable_external_host(bundle: Bundle, address: Address) -> bool:
    """Whether the host is outside the cluster, and calls to it fail."""
    outside = not address.service and not _names_no_service(bundle, address)
    return outside and address.host in _unreachable_hosts(bundle, address.program.ref.namespace)


def _count_of_services_called_by_name(bundle: Bundle) -> Counter[str]:
    """For each namespace, the number of Services that are reached through a variable named after the Service."""
    addresses = bundle.derived(_addresses)
    reached = {
        item.service for item in addresses if item.service and item.service is _service_named_by_variable(bundle, item)
    }
    return Counter(service.namespace for service in reached)


def _uncalled_service_with_port(bundle: Bundle, address: Address) -> Service | None:
    """The only Service with the address's port, if its name shares a word with the variable and nothing calls it."""
    words = set(address.setting.name.lower().split("_")) - {"service", "server", "host"}
    services = services_in(bundle, address.program.ref.namespace).values()
    offering = [item for item in services if any(port.get("port") == address.port for port in item.ports)]
    fits = len(offering) == 1 and words.intersection(offering[0].name.split("-"))
    return offering[0] if fits and offering[0] not in bundle.derived(_called_services) else None


def _called_services(bundle: Bundle) -> set[Service | None]:
    return {address.service for address in bundle.derived(_addresses)}


def _services_with_named_variable(bundle: Bundle) -> set[Service | None]:
    return {_service_named_by_variable(bundle, address) for address in bundle.derived(_addresses)}


def wrong_ports(bundle: Bundle) -> list[Address]:
    return [address for address in bundle.derived(_addresses) if not _offers_port(address)]


def _offers_port(address: Address) -> bool:
    """False only if the address names a Service that is known to lack its port."""
    service = address.service
    if not service or not service.ports or service.get("spec.type") == "ExternalName":
        return True
    if address.port is None:
        # For gRPC, an address without a port means port 443.
        whole_address = address.setting.name.upper().endswith("ADDR") and address.setting.value == address.host
        return not whole_address or any(port.get("name") != "grpc" or port.get("port") == 443 for port in service.ports)
    if service.get("spec.clusterIP") != "None":
        return any(port.get("port") == address.port for port in service.ports)
    # A headless Service only gives DNS names to pods. The pods may listen on ports that the Service does not list.
    listed = any(address.port in (port.get("port"), port.get("targetPort")) for port in service.ports)
    return listed or not address.program.failing or "." in address.host


def _hit(address: Address, setting: Setting, service: Service | None, **facts: Any) -> Hit:
    program, source = address.program, setting.source
    secret = "Secret" in (source.kind, address.setting.source.kind)
    return Hit(
        program.ref,
        None if source is program.sample else source,
        service,
        evidence=[source.cite(setting.name), *([service.cite()] if service else [])],
        severity="warning" if program.failing else severity_for(program.bundle, program.sample),
        variable=setting.name,
        place=None if source is program.sample else f"{source.kind} {source.name}",
        host=None if secret else address.host,
        port=None if secret else address.port,
        service=service and service.name,
        **facts,
    )


def _addresses(bundle: Bundle) -> list[Address]:
    return [
        address
        for program in programs(bundle).values()
        if program.sample.kind == "Pod" or program.sample.is_intent or program.failing
        for settings in program.settings()
        for setting in settings.values()
        for address in _addresses_in(program, setting, settings)
    ]


def _addresses_in(program: Program, setting: Setting, settings: Mapping[str, Setting]) -> Iterator[Address]:
    named = _match_address_name(setting.name)
    if not (named or ":" in setting.value) or len(setting.value) > 1000 or _OWN_ADDRESS.search(setting.name):
        return
    for text in re.split(r"[,\s]+", setting.value):
        host, port = split_address(text.partition("?")[0])
        port_setting = setting
        if port is None and named and "/" not in text:
            port_setting = settings.get(f"{named[1]}_PORT".lstrip("_"), setting)
            port = int(port_setting.value) if port_setting.value.isdecimal() and len(port_setting.value) < 6 else None
        if _HOST.fullmatch(host) and (named or (port and "://" in text)):
            ref = resolve(program.bundle, host.lower(), program.ref.namespace)
            service = program.bundle.find(ref)
            yield Address(program, setting, host, port, port_setting, service if isinstance(service, Service) else None)


def _names_no_service(bundle: Bundle, address: Address) -> bool:
    """Whether the host has the form of a Service's name, and there is provably no such Service."""
    program = address.program
    name, *rest = address.host.lower().split(".")
    if name.isdecimal() or name in ("true", "false", "none") or address.host in str(program.spec.get("hostAliases")):
        return False
    if not rest:
        return bundle.absent(Ref("Service", program.ref.namespace, name))
    if rest[1:2] == ["svc"] and bundle.absent(Ref("Service", rest[0], name)):
        return True
    # A Service's name with a wrong domain looks like an external host. Only a failed look-up shows the mistake.
    own = name in services_in(bundle, program.ref.namespace)
    return own and address.host in _unreachable_hosts(bundle, program.ref.namespace)


def _service_named_by_variable(bundle: Bundle, address: Address) -> Service | None:
    """The Service that the variable is named after. For example, LEDGER_API_ADDR gives ledger-api."""
    named = _match_address_name(address.setting.name)
    return (
        bundle.derived(_services_by_normalized_name).get((address.program.ref.namespace, _normalized(named[1])))
        if named
        else None
    )


def _intended_service(bundle: Bundle, address: Address) -> Service | None:
    service = _service_named_by_variable(bundle, address)
    return None if service is address.service else service


def _service_with_similar_name(bundle: Bundle, address: Address) -> Service | None:
    name = address.host.lower().partition(".")[0]
    services = services_in(bundle, address.program.ref.namespace)
    close = get_close_matches(name, budget_of(bundle).take(COMPARED, services, str(address.program.ref)), 1, 0.88)
    if close:
        return services[close[0]]
    return bundle.get(Service, name) if address.program.failing else None


def _unreachable_hosts(bundle: Bundle, namespace: str) -> Mapping[str, Quote]:
    """Hosts that any program in the namespace fails to reach. Often only a program's callers log its errors."""
    known = bundle.derived(_unreachable_hosts_cache)
    if namespace not in known:
        callers = programs_in(bundle, namespace)
        known[namespace] = {call.host: call.quote for item in callers for call in failed_calls(item)}
    return known[namespace]


def _unreachable_hosts_cache(_bundle: Bundle) -> dict[str, dict[str, Quote]]:
    return {}


def _services_by_normalized_name(bundle: Bundle) -> dict[tuple[str, str], Service]:
    return {(service.namespace, _normalized(service.name)): service for service in bundle.all(Service)}


def _normalized(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
