"""Finds a server that has waited too long for etcd at start."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle

_USUAL_WAIT = 180  # Seconds.


@check("rke2/etcd-not-starting")
def etcd_not_starting(_bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return (match.hit() for match in matches if (match.first_age or 0) - (match.last_age or 0) > _USUAL_WAIT)
