"""Pods that cannot be scheduled because of their claims and volumes."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.scheduling.pending import pending_hit, with_main_reason
from analyzers.rules.scheduling.verdict import Verdict
from bundle.model import Bundle, Ref, claims_of


@check("scheduling/waiting-for-claim")
def waiting_for_claim(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, "claim", "unknown"):
        yield pending_hit(bundle, match, Verdict(found.kind), claim=next(iter(claims_of(found.spec)), None))


@check("scheduling/claim-missing")
def claim_missing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        claim = Ref.to(
            "PersistentVolumeClaim", match.captures["claim"], match.subject.namespace if match.subject else ""
        )
        hit = pending_hit(bundle, match, Verdict("unknown"), claim=claim.name)
        made = bundle.find(claim)
        hit.recovered |= made is not None and not made.is_intent and not made.deleting
        hit.subjects.append(claim)
        hit.depends_on.append(claim)
        yield hit


@check("scheduling/volume-elsewhere")
def volume_elsewhere(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _plain_hits(bundle, matches, "volume-zone")


@check("scheduling/volume-limit")
def volume_limit(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _plain_hits(bundle, matches, "volume-limit")


@check("scheduling/storage-capacity")
def storage_capacity(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _plain_hits(bundle, matches, "storage-capacity")


@check("scheduling/claim-in-use")
def claim_in_use(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _plain_hits(bundle, matches, "claim-in-use")


def _plain_hits(bundle: Bundle, matches: Sequence[Match], kind: str) -> Iterator[Hit]:
    for match, found in with_main_reason(bundle, matches, kind):
        yield pending_hit(bundle, match, found, claim=next(iter(claims_of(found.spec)), None))
