"""An autoscaler without metrics, which is normal only for a short while."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle

_FIRST_SCRAPES = 600  # Seconds.
_MANY_TRIES = 40  # The controller tries every 15 seconds, so this is ten minutes.


@check("autoscaling/no-metrics")
def no_metrics(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        # Each rollout of a healthy workload adds to the count, so use the count only if the input lists no pods.
        lasting = match.count >= _MANY_TRIES and not bundle.holds("Pod")
        yield match.hit(severity="warning" if lasting else None)
    for scaler in bundle.all("HorizontalPodAutoscaler"):
        lacks_metrics = "<unknown>" in scaler.shown.get("TARGETS", "") and scaler.shown.get("REPLICAS") != "0"
        if lacks_metrics and (bundle.age(scaler) or 0) > _FIRST_SCRAPES:
            yield Hit(scaler, evidence=[scaler.cite("<unknown>")], severity="warning")
