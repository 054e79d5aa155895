"""Ingress and gateway routes that name the wrong backend."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import check, complete
from analyzers.rules.network.calls import calls_fail_in
from analyzers.rules.network.programs import services_in, severity_for
from bundle.model import Bundle, Condition, Object, Ref, Service, dig

_DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class"
_CONTROLLER_GRACE_SECONDS = 180
# A route of Spring Cloud Gateway. Its host may be the default of a ${VARIABLE:default}.
_ROUTE = re.compile(r"- id: *['\"]?([\w-]+)['\"]?\s+uri: *['\"]?(\w+://(?:\$\{\w+:)?([\w-]+))([\w.-]*)\}?(?::(\d+))?")
_MIN_ROUTES_FOR_CONVENTION = 3


class _Route(NamedTuple):
    name: str
    uri: str
    host: str
    domain: str
    port: str


@check("network/ingress-service-missing", needs=["Ingress"])
def ingress_service_missing(bundle: Bundle) -> Iterator[Hit]:
    for ingress, name, _ in _backends(bundle):
        backend = Ref("Service", ingress.namespace, name)
        # kubectl describe also shows a Service as missing if it has no Endpoints object, as for an ExternalName.
        described = name in ingress.shown.get("MISSING SERVICES", "").split(",") and not bundle.find(backend)
        if described or bundle.absent(backend):
            yield Hit(ingress, evidence=[ingress.cite(name)], severity=severity_for(bundle, ingress), service=name)


@check("network/ingress-wrong-port", needs=["Ingress", Service])
def ingress_wrong_port(bundle: Bundle) -> Iterator[Hit]:
    for ingress, name, port in _backends(bundle):
        service = bundle.get(Service, name, ingress.namespace)
        if not service or not service.ports or service.get("spec.type") == "ExternalName":
            continue
        # ingress-nginx also accepts the targetPort. A kubectl table shows neither the targetPort nor the port's name.
        known = [item.get(key) for item in service.ports for key in ("port", "name", "targetPort")]
        ports_are_known = not service.partial or "targetPort" in service.ports[0] or isinstance(port, int)
        if port not in known and ports_are_known:
            yield Hit(
                ingress,
                service,
                evidence=[ingress.cite(str(port), after=name), service.cite()],
                severity=severity_for(bundle, ingress),
                service=name,
                port=port,
                ports=", ".join(str(item.get("port")) for item in service.ports),
            )


@check("network/ingress-class-missing", needs=["Ingress", complete("IngressClass")])
def ingress_class_missing(bundle: Bundle) -> Iterator[Hit]:
    classes = bundle.all("IngressClass")
    has_default = any(item.partial or _DEFAULT_CLASS in item.get("metadata.annotations", {}) for item in classes)
    for ingress in bundle.all("Ingress"):
        age = bundle.age(ingress)
        by_annotation = "kubernetes.io/ingress.class" in ingress.get("metadata.annotations", {})
        if (
            ingress.get("status.loadBalancer.ingress")
            or by_annotation
            or (age is not None and age < _CONTROLLER_GRACE_SECONDS)
        ):
            continue
        name = ingress.get("spec.ingressClassName")
        if bundle.absent(Ref.to("IngressClass", name)) if name else not has_default:
            yield Hit(
                ingress,
                evidence=[ingress.cite(name or ingress.name)],
                severity=severity_for(bundle, ingress),
                ingress_class=name,
                classes=", ".join(item.name for item in classes),
            )


@check("network/ingress-not-served", needs=["Ingress"])
def ingress_not_served(bundle: Bundle) -> Iterator[Hit]:
    """Some controllers never write an address, so the check also needs `kubectl describe` output with no events."""
    for ingress in bundle.all("Ingress"):
        described = any("Rules:" in item.decoded for item in ingress.sightings) and not bundle.events_about(ingress.ref)
        old = (bundle.age(ingress) or 0) > _CONTROLLER_GRACE_SECONDS
        if described and old and not ingress.get("status.loadBalancer.ingress"):
            yield Hit(ingress, evidence=[ingress.cite("Address:")])


def _backends(bundle: Bundle) -> Iterator[tuple[Object, str, object]]:
    for ingress in bundle.all("Ingress"):
        paths = (path for rule in ingress.get("spec.rules", ()) for path in dig(rule, "http.paths", ()))
        for backend in (ingress.get("spec.defaultBackend"), *(path.get("backend") for path in paths)):
            name = dig(backend, "service.name") or dig(backend, "serviceName")
            port = (
                dig(backend, "service.port.number") or dig(backend, "service.port.name") or dig(backend, "servicePort")
            )
            # For the AWS Load Balancer Controller, "use-annotation" means an action in an annotation, not a Service.
            if name and port != "use-annotation":
                yield ingress, str(name), port


@check("network/route-not-accepted")
def route_not_accepted(bundle: Bundle) -> Iterator[Hit]:
    return _routes_failing(bundle, "Accepted")


@check("network/route-backend-unresolved")
def route_backend_unresolved(bundle: Bundle) -> Iterator[Hit]:
    return _routes_failing(bundle, "ResolvedRefs")


def _routes_failing(bundle: Bundle, condition_type: str) -> Iterator[Hit]:
    for kind in ("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute"):
        for route in bundle.all(f"{kind}.gateway.networking.k8s.io"):
            for parent in route.get("status.parents", ()):
                for condition in map(Condition.of, dig(parent, "conditions", ())):
                    if (condition.type, condition.status) == (condition_type, "False"):
                        yield Hit(
                            route,
                            evidence=[route.cite(condition.reason)],
                            severity=severity_for(bundle, route),
                            reason=condition.reason,
                            gateway=dig(parent, "parentRef.name"),
                        )


@check("network/gateway-route-astray", needs=["ConfigMap", Service])
def gateway_route_astray(bundle: Bundle) -> Iterator[Hit]:
    for config in bundle.all("ConfigMap"):
        if b"uri:" not in config.json or b"predicates" not in config.json:
            continue
        text = "\n".join(map(str, config.get("data", {}).values()))
        routes = [_Route(*found) for found in _ROUTE.findall(text)]
        for route, service in _misdirected_routes(routes, services_in(bundle, config.namespace)):
            yield Hit(
                config,
                service,
                evidence=[config.cite(route.uri, after=f"id: {route.name}\n"), service.cite()],
                severity="warning" if calls_fail_in(bundle, config.namespace) else "info",
                route=route.name,
                host=f"port {route.port}" if route.host == service.name else route.host,
                service=service.name,
            )


def _misdirected_routes(routes: list[_Route], services: Mapping[str, Service]) -> Iterator[tuple[_Route, Service]]:
    """If most routes are named after their Services, each route that does not reach the Service with its name."""
    affixes = Counter(route.host.partition(route.name)[::2] for route in routes if route.name in route.host)
    for (before, after), count in affixes.most_common(1):
        if count >= max(_MIN_ROUTES_FOR_CONVENTION, len(routes) * 0.7):
            reached = {route.host for route in routes}
            for route in routes:
                own = services.get(f"{before}{route.name}{after}")
                if own and _misses_own_service(route, own, services, reached):
                    yield route, own


def _misses_own_service(route: _Route, own: Service, services: Mapping[str, Service], reached: set[str]) -> bool:
    if route.host == own.name:
        # With lb://, the port comes from the service registry.
        uses_uri_port = route.uri.startswith("http") and route.port and own.get("spec.clusterIP") != "None"
        return bool(uses_uri_port and own.ports) and all(str(port.get("port")) != route.port for port in own.ports)
    if own.name in route.host:
        # The host may be another version of the Service. The route is wrong only if no Service has that name.
        return route.host not in services and not route.domain
    return own.name not in reached or not route.domain
