"""Names the API version that replaces a removed API version."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.health import Health, health
from bundle.model import Bundle
from bundle.model.kinds import find_kind


@check("api/version-removed")
def version_removed(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        wanted = match.captures["wanted"]
        known = find_kind(wanted)
        successor = "Pod Security admission" if wanted == "PodSecurityPolicy" else known and known.api_version
        # A program that stays ready has lost only one of its features.
        still_healthy = health(bundle, match.subject) is Health.HEALTHY
        yield match.hit(successor=successor, severity="warning" if still_healthy else None)
