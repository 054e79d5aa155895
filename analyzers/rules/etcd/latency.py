"""Every etcd is sometimes slow. Slowness is a fault only if it continues or affects the control plane."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.health import Health, flapping, health
from bundle.model import Bundle, Pod

_TOLERATED_LINES = 20  # A healthy member may log this many lines before they count as a fault.
_RECENT_SECONDS = 900
_LEASE_HOLDERS = ("kube-scheduler-", "kube-controller-manager-")


@check("etcd/slow-disk")
def slow_disk(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return _hits(bundle, matches)


@check("etcd/slow-requests")
def slow_requests(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from _hits(bundle, [match for match in matches if "slow" in match.captures])
    yield from (match.hit(severity="info") for match in matches if "slow" not in match.captures)


def _hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    current = [match for match in matches if not match.recovered]
    not_known_healthy = any(health(bundle, match.subject) is not Health.HEALTHY for match in current)
    serious = not_known_healthy or sum(match.count for match in current) > _TOLERATED_LINES
    for match in matches:
        hit = match.hit(severity=None if serious else "info")
        # A stall lasts only seconds, but restarts of the lease holders show that the stalls repeat.
        if (match.last_age or 0) < _RECENT_SECONDS and (restarting := bundle.derived(_restarting_lease_holders)):
            hit.severity, hit.recovered = None, False
            hit.subjects += [pod.ref for pod in restarting]
        yield hit


def _restarting_lease_holders(bundle: Bundle) -> list[Pod]:
    return [pod for pod in bundle.all(Pod) if pod.name.startswith(_LEASE_HOLDERS) and flapping(bundle, pod)]
