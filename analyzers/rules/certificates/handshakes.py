"""Scrapers and browsers often refuse certificates. A refusal is not a fault if the server is known to be healthy."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.health import Health, health
from bundle.model import Bundle


@check("certificates/refused-by-client")
def refused_by_client(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        yield match.hit(severity="info" if health(bundle, match.subject) is Health.HEALTHY else None)
