"""Links a failed webhook call to the Service that should have answered."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match, Severity
from analyzers.catalog.rule import check
from bundle.model import Bundle, Ref, dig

_SERVICE_URL = re.compile(r"https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b")


@check("webhooks/service-missing")
def service_missing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        configuration = bundle.derived(_configurations).get(match.captures["webhook"])
        yield match.hit(configuration, severity="warning" if "failing open" in match.text else None)


@check("webhooks/backend-down")
def backend_down(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (_with_service(bundle, match) for match in matches)


@check("webhooks/timeout")
def timeout(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (_with_service(bundle, match) for match in matches)


@check("webhooks/failing")
def failing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (_with_service(bundle, match) for match in matches)


def _configurations(bundle: Bundle) -> dict[str, Ref]:
    """Each webhook's configuration, by the webhook's name."""
    return {
        str(dig(webhook, "name")): item.ref
        for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
        for item in bundle.all(kind)
        for webhook in item.get("webhooks", ())
    }


def _with_service(bundle: Bundle, match: Match) -> Hit:
    configuration = bundle.derived(_configurations).get(match.captures.get("webhook", ""))
    # A webhook that fails open (failurePolicy: Ignore) does not block the request.
    severity: Severity | None = "info" if "failing open" in match.text else None
    url = _SERVICE_URL.search(match.text)
    if url is None:
        return match.hit(configuration, severity=severity)
    service = Ref.to("Service", url[1], url[2])
    return match.hit(configuration, severity=severity, depends_on=[service], service=url[1], home=url[2])
