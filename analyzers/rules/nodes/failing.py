"""Units that fail or restart, whether or not a signature matches the cause."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.nodes.units import COMPONENTS, KUBELETS, failing, is_unrelated
from bundle.model import Bundle


@check("nodes/kubelet-failing")
def kubelet_failing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return failing(bundle, matches, KUBELETS.fullmatch)


@check("nodes/component-failing")
def component_failing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    return failing(bundle, matches, COMPONENTS.fullmatch)


@check("nodes/unit-restarting")
def unit_restarting(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for hit in failing(bundle, matches, is_unrelated):
        unit = bundle.unit(hit.subjects[0].name, hit.subjects[0].node)
        # Most hosts have a failed unit that nothing needs. A console's getty is restarted after each login.
        if (unit and unit.active in ("failed", "inactive")) or "getty" in hit.subjects[0].name:
            hit.severity = "info"
        yield hit
