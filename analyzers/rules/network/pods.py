"""Faults in a pod's own network settings: wrong DNS settings, and two programs that listen on the same port."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.network.calls import Call, failed_calls
from analyzers.rules.network.programs import Program, programs
from analyzers.topology.addresses import resolve
from bundle.model import Bundle, Ref, Service, containers_of, dig

_ISTIO_PORTS = frozenset({15000, 15001, 15004, 15006, 15008, 15020, 15021, 15053, 15090})
_ISTIO_SETTING = re.compile(r"(statusPort|proxyAdminPort|status\.sidecar\.istio\.io/port)\W{1,8}(\d{2,5})")
_USUAL_CLUSTER_DNS = re.compile(r"169\.254\.\d+\.10|10\.(?:96|43|233|100)\.0\.(?:10|3)")


@check("network/pod-dns-config")
def pod_dns_config(bundle: Bundle) -> Iterator[Hit]:
    for program in programs(bundle).values():
        if program.spec.get("dnsPolicy") != "None":
            continue
        servers = [str(server) for server in dig(program.spec, "dnsConfig.nameservers", ())]
        uses_cluster_dns = any(_USUAL_CLUSTER_DNS.fullmatch(server) or resolve(bundle, server) for server in servers)
        can_search = any("svc" in str(domain) for domain in dig(program.spec, "dnsConfig.searches", ()))
        calls = [] if uses_cluster_dns and can_search else [call for call in failed_calls(program) if call.lookup]
        if calls or (program.failing and program.sample.status.get("phase") != "Pending" and not uses_cluster_dns):
            evidence = [program.cite("dnsConfig", *servers), *(call.quote for call in calls[:2])]
            yield Hit(program.ref, program.sample, evidence=evidence, servers=", ".join(servers))


@check("network/pod-dns-policy")
def pod_dns_policy(bundle: Bundle) -> Iterator[Hit]:
    for program in programs(bundle).values():
        policy, host_network = program.spec.get("dnsPolicy") or "ClusterFirst", program.spec.get("hostNetwork")
        if policy == "Default" or (policy == "ClusterFirst" and host_network):
            for call in _lookups_of_services(program)[:1]:
                yield Hit(
                    program.ref,
                    program.sample,
                    evidence=[call.quote, program.cite("hostNetwork" if host_network else "dnsPolicy")],
                    host=call.host,
                    setting="dnsPolicy Default" if policy == "Default" else "hostNetwork with dnsPolicy ClusterFirst",
                    policy="ClusterFirstWithHostNet" if host_network else "ClusterFirst",
                )


@check("network/host-alias-hides-service", needs=[Service])
def host_alias_hides_service(bundle: Bundle) -> Iterator[Hit]:
    for program in programs(bundle).values():
        for alias in program.spec.get("hostAliases") or ():
            for host in map(str, alias.get("hostnames") or ()):
                service = resolve(bundle, host, program.ref.namespace)
                if service and service != resolve(bundle, str(alias.get("ip"))):
                    evidence = [program.cite("hostAliases", host)]
                    yield Hit(program.ref, evidence=evidence, host=host, ip=alias.get("ip"))


def _lookups_of_services(program: Program) -> list[Call]:
    calls = (call for call in failed_calls(program) if call.lookup)
    return [call for call in calls if ".svc" in call.host or resolve(program.bundle, call.host, program.ref.namespace)]


@check("network/istio-port-conflict")
def istio_port_conflict(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    logged = _by_workload(bundle, matches)
    for program in programs(bundle).values():
        if program.failing and (conflict := _istio_conflict(program, logged.get(program.ref))):
            proof = logged[program.ref].evidence[:1] if program.ref in logged else []
            evidence = [*proof, program.sample.cite(conflict[0], str(conflict[1]))]
            yield Hit(program.ref, program.sample, evidence=evidence, setting=conflict[0], port=conflict[1])


@check("network/container-port-conflict")
def container_port_conflict(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    logged = _by_workload(bundle, matches)
    for program in programs(bundle).values():
        if program.failing and (conflict := _container_conflict(program, logged.get(program.ref))):
            proof = logged[program.ref].evidence[:1] if program.ref in logged else []
            evidence = [*proof, program.sample.cite(str(conflict[0]), after="Port")]
            yield Hit(program.ref, program.sample, evidence=evidence, port=conflict[0], containers=conflict[1])


@check("network/port-in-use")
def port_in_use(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        program = programs(bundle).get(bundle.workload_of(match.subject)) if match.subject else None
        known = program and program.failing and (_istio_conflict(program, match) or _container_conflict(program, match))
        # If nothing links the line to a pod, a program on the node may have written it.
        if not known and (match.source == "container" or (bundle.failing_pods and not match.subject)):
            yield match.hit(port=_port(match))


def _by_workload(bundle: Bundle, matches: Sequence[Match]) -> dict[Ref, Match]:
    return {bundle.workload_of(match.subject): match for match in matches if match.subject and not match.recovered}


def _port(match: Match | None) -> int | None:
    return int(match.captures["port"]) if match and "port" in match.captures else None


def _istio_conflict(program: Program, logged: Match | None) -> tuple[str, int] | None:
    """The Istio sidecar's setting that uses one of the application's ports, and that port."""
    if not program.containers or not any(item.get("name") == "istio-proxy" for item in containers_of(program.spec)):
        return None
    wanted = {_port(logged), *(port.get("containerPort") for port in program.ports)}
    moved = [(name, int(port)) for name, port in _ISTIO_SETTING.findall(program.sample.json.decode(errors="replace"))]
    reserved = [("a reserved port", port) for port in sorted(_ISTIO_PORTS) if logged]
    return next((conflict for conflict in (*moved, *reserved) if conflict[1] in wanted), None)


def _container_conflict(program: Program, logged: Match | None) -> tuple[int | str, str] | None:
    running = [item for item in program.spec.get("containers") or () if item in program.containers]
    running += [item for item in program.containers if item.get("restartPolicy") == "Always" and item not in running]
    containers_by_port: dict[tuple[int, str], list[str]] = {}
    for container in running:
        for key in {
            (port.get("containerPort"), port.get("protocol") or "TCP") for port in container.get("ports") or ()
        }:
            containers_by_port.setdefault(key, []).append(str(container.get("name")))
    crashes = bool(logged) or bool(getattr(program.sample, "restarts", 0))
    for (port, _), names in containers_by_port.items():
        if len(names) > 1 and crashes:
            return port, " and ".join(names)
    if logged and len(running) > 1 and not program.spec.get("hostNetwork"):
        return _port(logged) or "", " and ".join(str(item.get("name")) for item in running)
    return None
