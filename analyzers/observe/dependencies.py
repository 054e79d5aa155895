"""The dependency detector: follows a failed call to its Service, and checks that Service and its backends."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit
from analyzers.observe.error_facts import configmaps_with_address, tls_secrets
from analyzers.observe.faults import Fault
from analyzers.read.message import Message
from analyzers.state.assessment import states_of
from analyzers.topology.addresses import backends, split_address
from analyzers.topology.calls import address_and_target
from analyzers.topology.specs import template_of
from bundle.model import Bundle, Object, Ref, Service, containers_of
from bundle.model.hosts import StoredCertificate

_CONNECTION_ERRORS = ("refused", "timed-out", "no-route", "reset", "server-error", "name-not-resolved")


def dependency_hits(bundle: Bundle, known: Sequence[Fault]) -> Iterator[tuple[str, Hit]]:
    """Yields faults of the Services that failing workloads call. Skips objects that a specific rule has reported."""
    specific = [fault for fault in known if not (fault.history or fault.rule.generic or fault.rule.detector)]
    reported = {ref for fault in specific if fault.rule.role != "noise" for ref in fault.subjects}
    for caller, trouble in states_of(bundle).troubles.items():
        for message in trouble.errors:
            for rule, hit in _follow_call(bundle, caller, message) if message.error.kind.call else ():
                if reported.isdisjoint((*hit.subjects, *hit.mentions)):
                    hit.evidence += message.root_evidence[:1]
                    hit.facts["caller"] = str(caller)
                    hit.explains = [caller]
                    yield rule, hit


def _follow_call(bundle: Bundle, caller: Ref, message: Message) -> Iterator[tuple[str, Hit]]:
    address, target = address_and_target(bundle, message)
    host, port = split_address(address)
    service, kind = bundle.find(target), message.error.kind.name
    if isinstance(service, Service) and service.get("spec.type") != "ExternalName":
        if kind.startswith("certificate-"):
            yield from _certificate_faults(bundle, service, host, kind)
        elif kind in _CONNECTION_ERRORS:
            yield from _service_faults(bundle, caller, service, address, port)
    elif kind == "name-not-resolved" and not target and (missing := _missing_service(bundle, caller, host)):
        holder = next(configmaps_with_address(bundle, caller, address), caller)
        same_name = bundle.get(Service, missing.name)
        hint = same_name and f"A Service of that name exists in the namespace {same_name.namespace}."
        yield "dependency/service-missing", Hit(holder, mentions=[missing, caller], service=missing.name, hint=hint)


def _service_faults(
    bundle: Bundle, caller: Ref, service: Service, address: str, port: int | None
) -> Iterator[tuple[str, Hit]]:
    offered = {item.get("port"): item for item in service.ports}
    headless = service.get("spec.clusterIP") == "None"
    servers = backends(bundle, service.ref)
    if port and offered and port not in offered and not headless:
        holder = next(configmaps_with_address(bundle, caller, address), caller)
        ports = ", ".join(map(str, offered))
        hit = Hit(holder, evidence=[service.cite("port")], service=service.name, port=port, ports=ports)
        hit.mentions = [service.ref, caller]
        yield "dependency/wrong-port", hit
    elif service.selector and bundle.listed("Pod", service.namespace) and not _has_pods(bundle, service):
        evidence = [service.cite("selector", "Selector")]
        lead = next((ref for ref in servers if bundle.find(ref)), None)
        yield (
            "dependency/no-backend",
            Hit(lead, service, evidence=evidence, depends_on=service.owners, service=service.name),
        )
    elif len(servers) == 1 and (target_port := offered.get(port, {}).get("targetPort")):
        declared = _declared_ports(bundle, servers[0])
        if declared and target_port not in declared and servers[0] not in states_of(bundle).troubles:
            evidence = [service.cite(str(target_port), after="argetPort")]
            ports = ", ".join(str(item) for item in declared if isinstance(item, int))
            yield (
                "dependency/target-port",
                Hit(service, evidence=evidence, mentions=servers, port=target_port, ports=ports),
            )


def _has_pods(bundle: Bundle, service: Service) -> bool:
    pods = bundle.pods_selected(service.selector, service.namespace)
    unlabelled = any(pod.partial and not pod.labels for pod in bundle.all("Pod"))
    return unlabelled or any(not pod.deleting and pod.phase not in ("Succeeded", "Failed") for pod in pods)


def _declared_ports(bundle: Bundle, workload: Ref) -> list[object]:
    ports = (port for item in containers_of(template_of(bundle, workload)[1]) for port in item.get("ports") or ())
    return [value for port in ports for value in (port.get("containerPort"), port.get("name")) if value]


def _missing_service(bundle: Bundle, caller: Ref, host: str) -> Ref | None:
    name, *rest = host.lower().split(".")
    local = not rest or rest[1:2] == ["svc"] or (len(rest) == 1 and bundle.get("Namespace", rest[0]))
    ref = Ref("Service", rest[0] if rest else caller.namespace, name)
    return ref if name and local and bundle.absent(ref) else None


def _certificate_faults(bundle: Bundle, service: Service, host: str, kind: str) -> Iterator[tuple[str, Hit]]:
    """Reports an expired or misnamed certificate on the server's Secret, although the client prints the error."""
    problem = {"certificate-expired": "has expired", "certificate-name": f"is not valid for the name {host}"}.get(kind)
    for server in backends(bundle, service.ref) if problem else ():
        secrets: list[Object] = [found for ref in tls_secrets(bundle, server) if (found := bundle.find(ref))]
        facts = [fact for fact in bundle.facts(StoredCertificate) if fact.ref in {secret.ref for secret in secrets}]
        expired = [fact for fact in facts if bundle.age(fact.not_after)]
        if facts and not expired and kind == "certificate-expired":
            continue  # The certificate was renewed, and the server has not loaded the new one.
        for lead in [fact.ref for fact in expired[:1]] or [secret.ref for secret in secrets[:1]]:
            evidence = [fact.cite() for fact in (expired or facts)[:1]]
            hit = Hit(lead, evidence=evidence, mentions=[server, service.ref], service=service.name, problem=problem)
            yield "dependency/certificate", hit
