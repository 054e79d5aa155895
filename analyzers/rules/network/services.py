"""Services that send no traffic to their pods."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from analyzers.budget import COMPARED, budget_of
from analyzers.catalog.hit import Hit, Severity
from analyzers.catalog.rule import check, complete
from analyzers.rules.network.programs import Program, covers_whole_cluster, programs, programs_in, severity_for
from analyzers.topology.addresses import backends
from bundle.model import Bundle, Ref, Service, dig
from bundle.model.selectors import label_text, selects

Port = Mapping[str, Any]
_AUXILIARY_PORT = re.compile("metrics|dummy|exporter|monitor|webhook")
_LOAD_BALANCER_GRACE_SECONDS = 180
_UDP_PORTS = frozenset({53, 69, 123, 161, 162, 514, 1194, 1812, 3478, 5060, 5353, 6831, 6832, 8125, 9125, 51820})
# Operators move these labels between pods, so a Service that selects such a label may have no endpoints by design.
_DYNAMIC_LABEL = re.compile(r"(?i)role|leader|master|primary|active|pod-name|pod-index|hash|revision")


@check("network/service-selector", needs=[Service])
def service_selector(bundle: Bundle) -> Iterator[Hit]:
    for service, program in bundle.derived(_services_with_wrong_selector).items():
        wrong = [key for key, value in service.selector.items() if program.labels.get(key) != str(value)]
        yield Hit(
            service,
            program.ref,
            evidence=[service.cite(wrong[0], after="elector"), program.sample.cite(*program.labels.values())],
            severity=severity_for(bundle, service),
            selector=label_text(service.selector),
            labels=label_text({key: value for key, value in program.labels.items() if "hash" not in key}),
            unmatched=label_text({key: service.selector[key] for key in wrong}),
        )


@check("network/service-selector-missing", needs=[Service, complete("Endpoints")])
def service_selector_missing(bundle: Bundle) -> Iterator[Hit]:
    for service in bundle.all(Service):
        if service.selector or service.is_intent or service.get("spec.type") == "ExternalName":
            continue
        # A kubectl table shows the selector only with -o wide. But a Service with a selector always has Endpoints.
        if bundle.absent(Ref("Endpoints", service.namespace, service.name)):
            for ref in backends(bundle, service.ref):
                if (program := programs(bundle).get(ref)) and ref not in bundle.derived(_services_by_workload):
                    labels = {key: value for key, value in program.labels.items() if "hash" not in key}
                    evidence = [service.cite("Selector")]
                    yield Hit(
                        service,
                        ref,
                        evidence=evidence,
                        severity=severity_for(bundle, service),
                        labels=label_text(labels),
                    )


@check("network/service-target-port", needs=[Service])
def service_target_port(bundle: Bundle) -> Iterator[Hit]:
    for service, program in _services_with_one_workload(bundle):
        declared = [port.get("containerPort") for port in program.ports]
        ports = [port for port in service.ports if _target(service, port) is not None]
        # If ready pods are not endpoints, they lack the named port. This holds even if the input shows no port names.
        lacks_named_port = _has_endpoints(bundle, service) is False and getattr(program.sample, "ready", None) is True
        missed = [
            port
            for port in ports
            if (lacks_named_port and isinstance(port.get("targetPort"), str))
            or not _listens(program, _target(service, port))
        ]
        # Declaring a containerPort is optional. So if other ports match, a mismatch counts only when the pod
        # declares the Service's own port number, which is then the likely targetPort.
        if len(missed) < len(ports):
            missed = [port for port in missed if port.get("port") in declared]
        named = any(isinstance(_target(service, port), str) for port in missed)
        if missed and (named or _has_unserved_port(bundle, program)):
            target = _target(service, missed[0])
            # Vendors ship metrics and placeholder Services on ports that their pods do not declare.
            clear_mismatch = len(declared) == 1 and not _AUXILIARY_PORT.search(
                f"{service.name} {missed[0].get('name')}"
            )
            yield Hit(
                service,
                program.ref,
                evidence=[
                    service.cite(str(target), after="argetPort"),
                    program.sample.cite(*map(str, declared), after="Port"),
                ],
                severity="info"
                if covers_whole_cluster(bundle) and not clear_mismatch
                else severity_for(bundle, service),
                port=missed[0].get("port"),
                target_port=target,
                declared=", ".join(map(str, declared)),
            )


@check("network/service-protocol", needs=[Service])
def service_protocol(bundle: Bundle) -> Iterator[Hit]:
    for service, program in _services_with_one_workload(bundle):
        for port in service.ports:
            target = _target(service, port) or port.get("port")
            pod_protocols = {_protocol(item) for item in program.ports if _is_target(item, target)}
            offered = {_protocol(item) for item in service.ports if item.get("port") == port.get("port")}
            # A containerPort defaults to TCP. People often leave that default on a UDP server, but not on its Service.
            if (
                pod_protocols
                and not pod_protocols & offered
                and ("TCP" in offered or _surely_tcp(program, port, target))
            ):
                yield Hit(
                    service,
                    program.ref,
                    evidence=[service.cite(_protocol(port)), program.sample.cite(str(target), after="Port")],
                    severity=severity_for(bundle, service),
                    port=port.get("port"),
                    protocol=_protocol(port),
                    spoken=min(pod_protocols),
                )


@check("network/service-without-endpoints", needs=[Service])
def service_without_endpoints(bundle: Bundle) -> Iterator[Hit]:
    for service in bundle.all(Service):
        if service.is_intent or not service.selector or any(map(_DYNAMIC_LABEL.search, service.selector)):
            continue
        pods = bundle.pods_selected(service.selector, service.namespace)
        has_endpoints = _has_endpoints(bundle, service)
        down = all(pod.ready is False for pod in pods) if pods else has_endpoints is False
        if down and not has_endpoints and backends(bundle, service.ref):
            endpoints = bundle.get("Endpoints", service.name, service.namespace)
            yield Hit(service, evidence=[(endpoints or service).cite()], selector=label_text(service.selector))


@check("network/load-balancer-pending", needs=[Service])
def load_balancer_pending(bundle: Bundle) -> Iterator[Hit]:
    for service in bundle.all(Service):
        if service.get("spec.type") != "LoadBalancer" or service.is_intent or service.deleting:
            continue
        waiting = service.knows("status.loadBalancer") and not service.get("status.loadBalancer.ingress")
        age = bundle.age(service)
        if waiting and not service.get("spec.externalIPs") and (age is None or age > _LOAD_BALANCER_GRACE_SECONDS):
            # Charts ask for a load balancer by default, and many clusters use only the node ports instead.
            severity: Severity = "info" if covers_whole_cluster(bundle) and bundle.logs else "warning"
            yield Hit(service, evidence=[service.cite("<pending>", "LoadBalancer")], severity=severity)


def _has_endpoints(bundle: Bundle, service: Service) -> bool | None:
    endpoints = bundle.get("Endpoints", service.name, service.namespace)
    if endpoints is None or not endpoints.knows("subsets"):
        return None
    return any(subset.get("addresses") for subset in endpoints.get("subsets", ()))


def _programs_by_service(bundle: Bundle) -> dict[Service, list[Program]]:
    by_label: dict[tuple[str, str, str], list[Program]] = {}
    for program in programs(bundle).values():
        for key, value in program.labels.items():
            by_label.setdefault((program.ref.namespace, key, value), []).append(program)
    found = {}
    for service in bundle.all(Service):
        if service.selector and service.get("spec.type") != "ExternalName":
            holders = (
                by_label.get((service.namespace, key, str(value))) or by_label.get(("", key, str(value)), [])
                for key, value in service.selector.items()
            )
            found[service] = [item for item in min(holders, key=len) if selects(service.selector, item.labels)]
    return found


def _services_by_workload(bundle: Bundle) -> dict[Ref, list[Service]]:
    found: dict[Ref, list[Service]] = {}
    for service, selected in bundle.derived(_programs_by_service).items():
        for program in selected:
            found.setdefault(program.ref, []).append(service)
    return found


def _services_with_one_workload(bundle: Bundle) -> Iterator[tuple[Service, Program]]:
    """Each Service that selects exactly one workload, if the input shows that workload's ports."""
    for service, selected in bundle.derived(_programs_by_service).items():
        headless = service.get("spec.clusterIP") == "None"
        if (
            len(selected) == 1
            and selected[0].ports
            and not headless
            and service not in bundle.derived(_services_with_wrong_selector)
        ):
            yield service, selected[0]


def _services_with_wrong_selector(bundle: Bundle) -> dict[Service, Program]:
    """Services whose selector does not match the workload that the Service was clearly written for."""
    found = {}
    for service, selected in bundle.derived(_programs_by_service).items():
        works = any(_listens_on_a_target_port(service, item) or not item.ports for item in selected)
        if works and not _selects_unrelated_workload(bundle, service, selected):
            continue
        if not selected and (
            _has_endpoints(bundle, service) or bundle.pods_selected(service.selector, service.namespace)
        ):
            continue
        nearby = budget_of(bundle).take(COMPARED, programs_in(bundle, service.namespace), str(service.ref))
        others = [item for item in nearby if item.labels]
        intended = _intended_program(bundle, service, others, by_name_only=bool(selected))
        if intended and intended not in selected and (not selected or _listens_on_a_target_port(service, intended)):
            found[service] = intended
    return found


def _selects_unrelated_workload(bundle: Bundle, service: Service, selected: Sequence[Program]) -> bool:
    """Whether the Service selects an unrelated workload that has its own Service.

    The workload with the Service's name must also exist, and no Service may select that workload.
    """
    other = selected[0].ref
    related = other.name in service.name or service.name in other.name
    if len(selected) > 1 or related or not bundle.get(Service, other.name, service.namespace):
        return False
    same_name = other._replace(name=service.name)
    return same_name in programs(bundle) and same_name not in bundle.derived(_services_by_workload)


def _intended_program(
    bundle: Bundle, service: Service, others: Sequence[Program], *, by_name_only: bool
) -> Program | None:
    served = bundle.derived(_services_by_workload)
    for program in others:
        unmatched = [key for key, value in service.selector.items() if program.labels.get(key) != str(value)]
        if program.ref.name == service.name and unmatched:
            return None if program.ref in served and all(map(_DYNAMIC_LABEL.search, unmatched)) else program
    if by_name_only:
        return None
    unserved = [item for item in others if item.ref not in served]
    # If someone pasted a Service and only one workload, the Service is for that workload.
    alone = len(programs(bundle)) == 1 and not bundle.listed(Service)
    near = (
        item
        for item in unserved
        if _listens_on_a_target_port(service, item) and (alone or _nearly_selects(service, item))
    )
    return next(near, None)


def _nearly_selects(service: Service, program: Program) -> bool:
    unmatched = [(key, str(value)) for key, value in service.selector.items() if program.labels.get(key) != str(value)]
    if len(unmatched) != 1 or _DYNAMIC_LABEL.search(unmatched[0][0]):
        return False
    key, value = unmatched[0]
    if key not in program.labels:
        return len(service.selector) > 1 or value in program.labels.values()
    return SequenceMatcher(None, value.lower(), program.labels[key].lower()).ratio() >= 0.8


def _target(service: Service, port: Port) -> int | str | None:
    """The targetPort, or None if unknown. A kubectl table omits it; in a manifest it defaults to the port."""
    target: int | str | None = port.get("targetPort")
    return port.get("port") if target is None and (service.is_intent or not service.partial) else target


def _is_target(declared: Port, target: object) -> bool:
    return target is not None and target in (declared.get("containerPort"), declared.get("name"))


def _listens_on_a_target_port(service: Service, program: Program) -> bool:
    targets = [_target(service, port) or port.get("port") for port in service.ports]
    return any(_listens(program, target) for target in targets)


def _listens(program: Program, target: object) -> bool:
    """Whether anything in the pod's spec suggests that the pod listens on the target port."""
    if any(_is_target(port, target) for port in program.ports):
        return True
    if isinstance(target, str):
        # Older `kubectl describe` omits port names, and `program.ports` omits the ports of mesh sidecars.
        return (program.sample.partial and not program.sample.is_intent) or target in str(
            program.spec.get("containers")
        )
    mention = re.compile(rf"(?:^|[=\s]|(?:^|[=\s\]]|0\.0\.0\.0|\+|\*):){re.escape(str(target))}\b")
    for container in program.spec.get("containers") or ():
        texts = [*(container.get("args") or ()), *(container.get("command") or ())]
        texts += [entry.get("value") for entry in container.get("env") or ()]
        texts += [port.get("containerPort") for port in container.get("ports") or ()]
        if any(mention.search(str(text)) for text in texts) or target in _probe_ports(container):
            return True
    return False


def _probe_ports(container: Mapping[str, Any]) -> list[object]:
    probes = ("readinessProbe", "livenessProbe", "startupProbe")
    return [dig(container, f"{probe}.{way}.port") for probe in probes for way in ("httpGet", "tcpSocket", "grpc")]


def _has_unserved_port(bundle: Bundle, program: Program) -> bool:
    services = bundle.derived(_services_by_workload)[program.ref]
    targets = [_target(service, port) for service in services for port in service.ports]
    unserved = any(not any(_is_target(port, target) for target in targets) for port in program.ports)
    return unserved or any(
        _is_target(declared, port.get("port")) or service.name == program.ref.name
        for service in services
        for port in service.ports
        for declared in program.ports
    )


def _surely_tcp(program: Program, port: Port, target: object) -> bool:
    probed = any(target in _probe_ports(container) for container in program.containers)
    by_name = re.match(r"http|grpc|tcp|web", str(port.get("name") or port.get("appProtocol") or ""))
    return probed or bool(by_name) or (len(program.ports) == 1 and target not in _UDP_PORTS)


def _protocol(port: Port) -> str:
    return str(port.get("protocol") or "TCP")
