"""Claims without a volume. A reason that is worked out from the objects overrides the claim's events."""

import re
from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.storage.binding import about_to_bind, failing_pods_by_claim, hit_for, verdicts
from analyzers.state.health import Health, health
from bundle.model import Bundle, Claim, Ref

_PROVISIONING_TIME = 120  # Seconds
_CLAIM_IN_LOG = re.compile(r'(?:\bPVC=|\bobject=|\bclaim )"(?P<namespace>[\w-]+)/(?P<name>[\w.-]+)"')


def _unbound(bundle: Bundle, reason: str, matches: Sequence[Match] = ()) -> Iterator[Hit]:
    diagnosed = bundle.derived(verdicts)
    for ref, verdict in diagnosed.items():
        if verdict.reason == reason and isinstance(claim := bundle.find(ref), Claim):
            yield hit_for(bundle, claim, verdict)
    for match in matches:
        named = _claim_named(match)
        about = bundle.find(named)
        if about is None or about.ref not in diagnosed:
            over = match.recovered or health(bundle, named) in (Health.HEALTHY, Health.GONE)
            over = over or (isinstance(about, Claim) and about_to_bind(bundle, about))
            yield match.hit(named, claim=named and named.name, recovered=over)


def _claim_named(match: Match) -> Ref | None:
    """The claim that an event is about, or that a line of the controller's log names."""
    if match.subject and match.subject.kind == "PersistentVolumeClaim":
        return match.subject
    found = _CLAIM_IN_LOG.search(match.text)
    return Ref.to("PersistentVolumeClaim", found["name"], found["namespace"]) if found else None


@check("storage/class-missing")
def class_missing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    created_since = {item.name for item in bundle.all("StorageClass") if not item.is_intent}
    current = [match for match in matches if match.captures.get("storage_class") not in created_since]
    return _unbound(bundle, "class-missing", current)


@check("storage/no-default-class")
def no_default_class(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _unbound(bundle, "no-default-class", matches)


@check("storage/volume-too-small")
def volume_too_small(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _unbound(bundle, "volume-too-small", matches)


@check("storage/access-mode-mismatch")
def access_mode_mismatch(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _unbound(bundle, "access-mode-mismatch", matches)


@check("storage/volume-mode-mismatch")
def volume_mode_mismatch(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _unbound(bundle, "volume-mode-mismatch", matches)


@check("storage/volume-class-mismatch")
def volume_class_mismatch(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _unbound(bundle, "volume-class-mismatch", matches)


@check("storage/volume-taken")
def volume_taken(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _unbound(bundle, "volume-taken", matches)


@check("storage/no-volume-prepared")
def no_volume_prepared(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _unbound(bundle, "no-volume-prepared", matches)


@check("storage/selector-mismatch", needs=[Claim])
def selector_mismatch(bundle: Bundle) -> Iterator[Hit]:
    return _unbound(bundle, "selector-mismatch")


@check("storage/volume-released", needs=[Claim])
def volume_released(bundle: Bundle) -> Iterator[Hit]:
    return _unbound(bundle, "volume-released")


@check("storage/named-volume-missing", needs=[Claim])
def named_volume_missing(bundle: Bundle) -> Iterator[Hit]:
    return _unbound(bundle, "named-volume-missing")


@check("storage/provisioner-not-running")
def provisioner_not_running(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """Every dynamic claim gets this event once. The event is a fault if it repeats with no provisioner event."""
    storage_pods = [pod.ref for pod in bundle.failing_pods if "provision" in pod.name or "csi" in pod.name]
    for match in matches:
        events = bundle.events_about(match.subject) if match.subject else ()
        if any(event.reason.startswith("Provisioning") for event in events):
            continue
        claim = bundle.find(match.subject)
        waited = max(match.first_age or 0, bundle.age(claim) or 0)
        overdue = waited >= _PROVISIONING_TIME or match.count > 4 or match.first_age is None
        pods = bundle.derived(failing_pods_by_claim).get(claim.ref, ())[:3] if claim else ()
        yield match.hit(claim, *pods, depends_on=storage_pods, severity=None if overdue else "info")


@check("storage/claim-pending")
def claim_pending(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    diagnosed = bundle.derived(verdicts)
    for claim in bundle.all(Claim):
        if claim.pending and claim.ref not in diagnosed and (bundle.age(claim) or 0) >= _PROVISIONING_TIME:
            storage_class = bundle.get("StorageClass", claim.class_name or "")
            binds_at_once = storage_class and storage_class.get("volumeBindingMode") == "Immediate"
            if binds_at_once:
                yield Hit(claim, evidence=[claim.cite("Pending")])
