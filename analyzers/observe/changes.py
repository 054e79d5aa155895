"""The change detector: finds what changed shortly before a failure, in the workload or in its dependencies."""

import re
from collections.abc import Iterator

from analyzers.catalog.hit import Hit
from analyzers.observe.change_candidates import change_candidates
from analyzers.observe.suspects import Suspect, counted, in_words
from analyzers.state.assessment import Trouble
from analyzers.topology.changes import Change, changes_of
from analyzers.topology.graph import needs
from bundle.model import Bundle, Pod, Ref

_LONGEST_DELAY = 1800  # The most seconds between a change and the first failure.
_CLOCK_SLACK = 5  # Seconds by which the failure may seem to precede the change.
_INSTALLED_TOGETHER = 20  # Seconds. Objects created this soon after the workload were installed with it.
_A_DAY = 86_400
_ONLY_A_RESTART = re.compile(r"annotations\.\S*(?:restartedAt|checksum|sha|hash|revision|rollme)")
_READ_AT_START = ("ConfigMap", "Secret")


def change_suspects(bundle: Bundle, trouble: Trouble) -> Iterator[Suspect]:
    if (onset := trouble.onset) is None:
        return
    workload_age = bundle.age(bundle.find(trouble.workload)) or _A_DAY
    weights: dict[Ref, float] = {}
    for ref, weight in change_candidates(bundle, trouble):
        weights[ref] = max(weight, weights.get(ref, 0))
    for ref, weight in weights.items():
        for change in changes_of(bundle, ref):
            age = bundle.age(change.time) or 0
            margin = _INSTALLED_TOGETHER if change.kind == "creation" else 0
            if onset - _CLOCK_SLACK <= age < workload_age - margin:
                yield from _suspect_for_change(bundle, trouble, change, weight, max(age - onset, 0))


def last_change(bundle: Bundle, ref: Ref, onset: float | None) -> Suspect | None:
    """The last edit of an object that is known to be at fault, if that edit may have caused the fault."""
    edits = [change for change in changes_of(bundle, ref) if change.kind == "edit"]
    for change in sorted(edits, key=lambda change: -change.time):
        age = bundle.age(change.time) or 0
        if age < _A_DAY and (onset is None or age >= onset - _CLOCK_SLACK):
            return Suspect("change/edit", _hit(change, f"{in_words(age)} before the capture"), 1)
    return None


def _suspect_for_change(
    bundle: Bundle, trouble: Trouble, change: Change, weight: float, lead: float
) -> Iterator[Suspect]:
    age = bundle.age(change.time) or 0
    of_the_workload = change.subject == trouble.workload or change.subject in needs(bundle, trouble.workload, "uses")
    newer = [pod for pod in trouble.failing if (started := _start_age(bundle, pod)) is not None and started <= age + 1]
    older = [pod for pod in trouble.healthy if (_start_age(bundle, pod) or 0) > age]
    only_newer = (
        of_the_workload and bool(newer) and len(newer) == len(trouble.failing) and len(older) == len(trouble.healthy)
    )
    # A setting that pods read only at start does no harm until a pod starts, which may be days later.
    dormant = only_newer and bool(older) and change.subject.kind in _READ_AT_START
    if lead > _LONGEST_DELAY and not dormant:
        return
    if ((details := change.details()) or change.kind == "rollout") and all(map(_ONLY_A_RESTART.search, details)):
        weight /= 4  # A restart only reveals an earlier change.
    elif change.kind == "rollout" and of_the_workload and trouble.failing and not newer:
        return  # The failing pods are older than the rollout.
    proof = ""
    if only_newer and older:
        verb = "fails" if len(newer) == 1 else "fail"
        healthy = f"The {counted(len(older), 'older pod')} {'is' if len(older) == 1 else 'are'} healthy."
        proof = f"The {counted(len(newer), 'pod')} that started after the change {verb}. {healthy}"
    hit = _hit(
        change,
        f"{in_words(lead)} before the first failure",
        lead=in_words(lead),
        proof=proof,
        victim=str(trouble.workload),
    )
    hit.first_age, hit.mentions = age - lead, [trouble.workload]
    yield Suspect(f"change/{_rule_of(change)}", hit, weight / (1 + (0 if dormant else lead) / 300) + bool(proof))


def _rule_of(change: Change) -> str:
    return change.kind if change.kind in ("rollout", "creation") else "edit"


def _hit(change: Change, when: str, **facts: str) -> Hit:
    subject, details = change.subject, change.details()
    hit = Hit(subject, evidence=[change.quote], when=when, by=change.actor and f" by {change.actor}")
    hit.facts |= {name: value for name, value in facts.items() if value}
    if details:
        hit.facts["details"] = f"What changed: {'; '.join(sorted(details, key=lambda line: 'annotations' in line))}."
    return hit


def _start_age(bundle: Bundle, pod: Pod) -> float | None:
    restarted = pod.last_restart_age(bundle.captured) if pod.restarts and pod.ready else None
    return bundle.age(pod) if restarted is None else restarted
