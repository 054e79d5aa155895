"""Runs the change and peers detectors on each root cause: what changed, and what differs from healthy peers?"""

from analyzers.budget import SUSPECTS, budget_of
from analyzers.catalog.ruleset import RuleSet
from analyzers.explain.relate import descendants
from analyzers.observe.changes import change_suspects, last_change
from analyzers.observe.faults import Fault, group_hits
from analyzers.observe.peers import peer_suspects
from analyzers.observe.suspects import Suspect
from analyzers.state.assessment import states_of
from bundle.model import Bundle, Ref

_MIN_STRENGTH = 0.5


def add_suspects_to_roots(bundle: Bundle, rules: RuleSet, faults: list[Fault]) -> None:
    """Adds the best suspect to each root: as its cause if the root is only a symptom, otherwise as its context."""
    effects_of = descendants(faults)
    roots = [
        fault
        for fault in faults
        if not fault.causes and fault.rule.known and fault.subjects
        if any(item.severity != "info" for item in (fault, *effects_of[fault]))
    ]
    on_nodes = {
        ref.node or ref.name: root for root in roots for ref in root.subjects[:1] if ref.kind in ("Node", "Unit")
    }
    found: dict[tuple[str, Ref], Fault] = {}
    for root in budget_of(bundle).take(SUSPECTS, roots, "causes"):
        if (suspect := _best_suspect(bundle, root)) is None or suspect.rule not in rules.rules:
            continue
        [fault] = group_hits(bundle, rules.rules[suspect.rule], [suspect.hit])
        lead = fault.subjects[0]
        if not _is_a_symptom(root, lead):
            root.context = fault
        elif suspect.rule == "peers/node" and lead.name in on_nodes and not on_nodes[lead.name].rule.generic:
            root.causes[on_nodes[lead.name]] = "node", False
        else:
            cause = found.setdefault((suspect.rule, lead), fault)
            if cause is fault:
                suspect.hit.evidence[1:1] = root.hits[0].evidence[:2]
                fault.context = root
                faults.append(fault)
            root.causes[cause] = "node" if suspect.rule == "peers/node" else "dependency", False


def _best_suspect(bundle: Bundle, root: Fault) -> Suspect | None:
    troubles, lead = states_of(bundle).troubles, root.subjects[0]
    # A fault in a ServiceAccount or a Secret affects the first failing workload among its subjects.
    affected = (
        lead
        if lead.kind not in ("ServiceAccount", "Secret")
        else next((ref for ref in root.subjects if ref in troubles), lead)
    )
    if trouble := troubles.get(bundle.workload_of(affected)):
        suspects = (*peer_suspects(bundle, trouble), *change_suspects(bundle, trouble))
        return max(
            (item for item in suspects if item.strength >= _MIN_STRENGTH), key=lambda item: item.strength, default=None
        )
    return last_change(bundle, lead, root.first_age) if not root.rule.id.startswith("errors/") else None


def _is_a_symptom(root: Fault, suspected: Ref) -> bool:
    """Whether the root shows only how something fails, so that the suspect is the better explanation."""
    if (
        root.rule.id.startswith(("dependency/", "condition/"))
        or root.subjects[0] not in states_of(root.bundle).troubles
    ):
        return False
    if root.rule.generic or root.rule.detector:
        return suspected != root.subjects[0] or root.confidence == "undetermined" or root.rule.detector
    from_a_message = all(hit.match for hit in root.hits)
    return suspected != root.subjects[0] and from_a_message and root.confidence != "confirmed"
