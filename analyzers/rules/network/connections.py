"""Failed connections and look-ups in logs. Most are symptoms, so the checks link each one to its target."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.network.programs import programs
from analyzers.state.health import Health, health
from analyzers.topology.addresses import resolve
from bundle.model import Bundle, Ref, Service

_NOT_A_CALL = re.compile(r"(?i)probe failed|\bpull|calling webhook|failed to resolve reference")
_MIN_REPEATS = 10
_SERVER_PORTS = {3306: "MySQL", 5432: "PostgreSQL", 5672: "RabbitMQ", 6379: "Redis", 9092: "Kafka", 27017: "MongoDB"}


@check("network/dependency-at-localhost")
def dependency_at_localhost(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in _calls_by_applications(matches):
        if _calls_itself(bundle, match):
            yield match.hit(server=_SERVER_PORTS[int(match.captures["port"])])


def _calls_itself(bundle: Bundle, match: Match) -> bool:
    """Whether the pod calls a database on localhost, and has no known container that could answer there."""
    port = int(match.captures["port"])
    program = programs(bundle).get(bundle.workload_of(match.subject)) if match.subject else None
    if program is None:
        return False
    has_other_containers = (
        len(program.spec.get("containers") or ()) > 1 or program.sample.shown.get("READY", "/1")[-2:] != "/1"
    )
    own_port = any(item.get("containerPort") == port for item in program.ports)
    return not (has_other_containers or own_port or program.spec.get("hostNetwork"))


@check("network/ingress-backend-unreachable")
def ingress_backend_unreachable(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """If the input has pods, the checks on Services and ports give a more exact finding."""
    return (match.hit() for match in matches if not bundle.holds("Pod") or match.subject is None)


@check("network/nginx-upstream-unknown")
def nginx_upstream_unknown(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (
        match.hit(recovered=match.recovered or _service_exists_and_caller_is_ready(bundle, match)) for match in matches
    )


def _service_exists_and_caller_is_ready(bundle: Bundle, match: Match) -> bool:
    """Whether the error is over: the Service has a cluster IP now, and the pods that called it are ready."""
    target = _target(bundle, match, match.captures.get("address", ""))
    service = bundle.find(target)
    has_address = isinstance(service, Service) and service.get("spec.clusterIP") not in (None, "None")
    return has_address and _running_pods_are_ready(bundle, match)


def _running_pods_are_ready(bundle: Bundle, match: Match) -> bool:
    """Whether the pods that could have written the line are ready. Replicas that are not Running are ignored."""
    if match.subject is None:
        return False
    known, workload = bundle.derived(_readiness_cache), bundle.workload_of(match.subject)
    if workload not in known:
        started = [pod for pod in bundle.pods_of(workload) if pod.phase == "Running"]
        known[workload] = bool(started) and all(pod.ready for pod in started)
    return known[workload]


def _readiness_cache(_bundle: Bundle) -> dict[Ref, bool]:
    return {}


@check("network/cluster-dns-unreachable")
def cluster_dns_unreachable(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    servers = [service.ref for service in bundle.all(Service) if re.search("kube-dns|coredns", service.name)]
    servers += [ref for ref in bundle.pods_by_workload if re.search("coredns|node-?local-?dns", ref.name)]
    for match in _calls_by_applications(matches):
        harmless = health(bundle, match.subject) is Health.HEALTHY and match.count < _MIN_REPEATS
        yield match.hit(depends_on=servers, severity="info" if harmless else None)


def _calls_by_applications(matches: Sequence[Match]) -> Iterator[Match]:
    return (
        match
        for match in matches
        if not _NOT_A_CALL.search(match.text, 0, 2000) and not (match.subject and match.subject.kind == "Unit")
    )


def _target(bundle: Bundle, match: Match, address: str) -> Ref | None:
    return resolve(bundle, address, match.subject.namespace if match.subject else "") if address else None
