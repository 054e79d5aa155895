"""Decides whether errors in connecting to the API server are current or over."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.health import Health, health
from bundle.model import Bundle

_QUIET_SECONDS = 120  # Clients retry far more often, so this long without an error means that the errors stopped.


@check("control-plane/api-connection-failing")
def api_connection_failing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    answered = bundle.holds("Pod") or bundle.holds("Node")
    for match in matches:
        stopped = (match.last_age or 0) > _QUIET_SECONDS and health(bundle, match.subject) is not Health.FAILING
        yield match.hit(recovered=match.recovered or (answered and stopped))
