"""Aggregated APIs that do not answer, and the clients that fail because of them."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle, Object, Ref

_STARTUP_SECONDS = 60  # An APIService is registered before its pod is ready.


@check("api/service-unavailable")
def service_unavailable(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    down = bundle.derived(_unavailable)
    for api, reason in down.values():
        service = Ref.to("Service", *(api.get(f"spec.service.{key}", "") for key in ("name", "namespace")))
        age = bundle.age(api)
        yield Hit(
            api,
            service,
            evidence=[api.cite(reason, "False")],
            confidence="confirmed",
            severity="info" if age is not None and age < _STARTUP_SECONDS else None,
            api=api.name,
            reason=reason,
            service=service.name,
        )
    for match in matches:
        named = "{version}.{group}".format_map(match.captures) if "group" in match.captures else ""
        api_name = match.captures.get("api", named)
        if not down and not bundle.get("APIService", api_name):
            subject = Ref.to("APIService", api_name) if api_name else None
            yield match.hit(subject, api=api_name, recovered=match.recovered or _all_available(bundle))


@check("api/discovery-failing")
def discovery_failing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (match.hit(recovered=match.recovered or _all_available(bundle)) for match in matches)


def _all_available(bundle: Bundle) -> bool:
    return bundle.listed("APIService") and not bundle.derived(_unavailable)


def _unavailable(bundle: Bundle) -> dict[str, tuple[Object, str]]:
    found = {}
    for api in bundle.all("APIService"):
        condition = api.condition("Available")
        shown, _, reason = api.shown.get("AVAILABLE", "").partition(" ")
        if (condition.status if condition else shown) == "False":
            found[api.name] = api, (condition and condition.reason) or reason.strip("()")
    return found
