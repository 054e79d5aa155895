"""Finds a rancher-system-agent that has waited too long for its plan."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.observe.suspects import in_words
from analyzers.read.endings import last_lines
from analyzers.rules.nodes.units import SUPERVISORS, lines_of
from analyzers.state.health import Health, health
from bundle.model import Bundle, Ref, Unit

_AGENT = "rancher-system-agent"
_LONGEST_WAIT = 300  # Seconds. A plan normally arrives within a few seconds.
_SIGNS_OF_A_PLAN = ("[Applyinator]", "updated plan secret", "Detected first start", "Pulling image", "applying plan")


@check("rancher/no-plan")
def no_plan(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    provisioned = {unit.node for unit in bundle.facts(Unit) if SUPERVISORS.fullmatch(unit.name) and unit.running}
    for match in matches:
        ref, unit = Ref.to_unit(_AGENT, match.node), bundle.unit(_AGENT, match.node)
        waited = (unit.age if unit and unit.running else None) or match.last_age or 0
        if (
            waited < _LONGEST_WAIT
            or match.node in provisioned
            or health(bundle, Ref("Node", "", match.node)) is Health.HEALTHY
        ):
            continue
        lines = (str(line.text) for log in lines_of(bundle, ref) for line in last_lines(bundle, log))
        if not any(sign in line for line in lines for sign in _SIGNS_OF_A_PLAN):
            evidence = [*match.evidence[:1], *([unit.cite("Active:")] if unit else ())]
            yield match.hit(ref, evidence=evidence, recovered=False, waited=f" in {in_words(waited)}")
