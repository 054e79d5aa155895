"""Links each fault to the faults that explain it."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache

from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import Rule
from analyzers.catalog.vocabulary import CONDITIONS, effects
from analyzers.explain.relations import KEYS, Guess, Keys
from analyzers.explain.topology_links import (
    Link,
    keep_if_connected,
    links_by_declared_calls,
    links_by_detectors,
    links_by_platform_order,
    links_by_relayed_errors,
)
from analyzers.observe.faults import Fault
from bundle.model import Bundle

_SLACK = 120  # Seconds by which two clocks, or a table's rounded ages, may disagree.
# If many causes share a key (a node, the cluster), an effect links to the first few. The others stay root causes.
_MOST_CAUSES_PER_KEY = 5
# Each entry has prefixes of unit names, and the effects that only a fault in such a unit can have.
_UNIT_ONLY_EFFECTS = (
    (("kubelet", "k3s", "rke2"), (("kubelet-down", "unit"), ("node-not-ready", "unit"))),
    (("containerd", "docker", "cri"), (("runtime-down", "unit"),)),
)


def relate(bundle: Bundle, faults: Sequence[Fault]) -> None:
    """Fills in `Fault.causes`, so that they form no cycle and skip no step."""
    faults = sorted((fault for fault in faults if fault.rule.role != "noise"), key=_oldest_first)
    effects_of = cache(effects)
    explaining: dict[tuple[str, str], list[Fault]] = {}
    showing: dict[str, list[Fault]] = {}
    for fault in faults:
        for condition in fault.rule.shows:
            showing.setdefault(condition, []).append(fault)
        if fault.rule.known:
            for step in effects_of(fault.rule.shows, _possible_effects(fault)):
                explaining.setdefault(step, []).append(fault)
    keys = _KeyCache()
    links = [
        link
        for (condition, relation), causes in sorted(explaining.items())
        if condition in showing
        for link in _links_by_key(_direct_first(causes, condition), showing[condition], relation, keys)
    ]
    links += (
        *links_by_detectors(faults),
        *links_by_relayed_errors(bundle, faults),
        *links_by_platform_order(faults),
        *links_by_declared_calls(faults),
    )
    links = [link for link in filter(None, map(keep_if_connected, links)) if _times_allow(*link[:2])]
    links += (*_links_by_last_line(faults, showing.get("container-crashing", ())), *_links_by_same_line(faults))
    # If links would form a cycle, the earlier links win. The order is: proven, specific cause, oldest cause.
    for cause, effect, relation, proven in sorted(links, key=lambda link: (not link[3], _oldest_first(link[0]))):
        if cause not in effect.causes and effect not in ancestors(cause):
            effect.causes[cause] = relation, proven
    _drop_other_pods(faults)
    _drop_indirect_causes(faults)


def ancestors(fault: Fault) -> set[Fault]:
    found: set[Fault] = set()
    pending = list(fault.causes)
    while pending:
        if (cause := pending.pop()) not in found:
            found.add(cause)
            pending += cause.causes
    return found


def descendants(faults: Sequence[Fault]) -> dict[Fault, list[Fault]]:
    """Maps each fault to all of its direct and indirect effects."""
    found: dict[Fault, list[Fault]] = {fault: [] for fault in faults}
    for fault in faults:
        for ancestor in ancestors(fault):
            found[ancestor].append(fault)
    return found


def _possible_effects(fault: Fault) -> tuple[tuple[str, str], ...]:
    """The effects that this fault can have.

    Many programs print the same error. The error takes a node down only if the kubelet or the runtime printed it.
    """
    writers = [ref for ref in fault.subjects if ref.kind in ("Unit", "Pod")]
    units = [ref.name for ref in writers if ref.kind == "Unit"]
    if not writers and not fault.rule.detector:
        return tuple(fault.rule.causes)
    impossible = {
        step
        for names, steps in _UNIT_ONLY_EFFECTS
        for step in steps
        if not any(unit.startswith(names) for unit in units)
    }
    return tuple(step for step in fault.rule.causes if step not in impossible)


class _KeyCache:
    def __init__(self) -> None:
        self.cause_keys = cache(lambda relation, fault: KEYS[relation].cause_keys(fault))
        self.effect_keys = cache(lambda relation, fault: KEYS[relation].effect_keys(fault))


def _links_by_key(causes: Sequence[Fault], shown: Sequence[Fault], relation: str, keys: _KeyCache) -> Iterator[Link]:
    causes_by_key: dict[Hashable, list[Fault]] = {}
    for cause in causes:
        for key in keys.cause_keys(relation, cause):
            causes_by_key.setdefault(key, []).append(cause)
    keys_by_effect: dict[Fault, Keys] = {effect: keys.effect_keys(relation, effect) for effect in shown}
    # Pasted text often does not show where a line came from. Such a line is linked only if it has one possible origin.
    unplaced = KEYS[relation].unplaced
    unplaced_causes = [cause for cause in causes if not keys.cause_keys(relation, cause) and unplaced(cause)]
    causes_in_one_place = (
        len({frozenset(found) for cause in causes if (found := keys.cause_keys(relation, cause))}) <= 1
    )
    effects_in_one_place = len({frozenset(found) for found in keys_by_effect.values() if found}) <= 1
    for effect, wanted in keys_by_effect.items():
        candidates = [
            (cause, not isinstance(key, Guess))
            for key in wanted
            for cause in _first_few(causes_by_key.get(key, []), effect)
        ]
        if not wanted and unplaced(effect):
            candidates += [
                (cause, False) for cause in _first_few(causes if causes_in_one_place else unplaced_causes, effect)
            ]
        elif wanted and effects_in_one_place and not candidates:
            candidates += [(cause, False) for cause in _first_few(unplaced_causes, effect)]
        yield from ((cause, effect, relation, proven) for cause, proven in candidates)


def _links_by_last_line(faults: Sequence[Fault], crashes: Sequence[Fault]) -> Iterator[Link]:
    """If a container's last line is a known error, links that error to the crash, even if its rule does not say so."""
    # A crash is `likely` instead of `undetermined` if its log ends with an error. Its first evidence is that line.
    explained = (
        fault for fault in crashes if fault.rule.generic and fault.confidence == "likely" and not fault.history
    )
    ended_with = {_first_line(fault.hits[0]): fault for fault in explained}
    for fault in faults if ended_with else ():
        if fault.rule.known and not fault.history and "container-crashing" not in fault.rule.shows:
            lines = (_first_line(hit) for hit in fault.hits if hit.match)
            yield from ((fault, ended_with[line], "owner", False) for line in lines if line and line in ended_with)


def _links_by_same_line(faults: Sequence[Fault]) -> Iterator[Link]:
    """Links two faults from one line: the error detector found the cause, and a rule reported only the outcome."""
    reasons = {_first_line(fault.hits[0]): fault for fault in faults if fault.rule.id.startswith("errors/")}
    for fault in faults if reasons else ():
        if fault.rule.confidence == "undetermined" and not fault.rule.detector and not fault.history:
            lines = (_first_line(hit) for hit in fault.hits)
            yield from ((reasons[line], fault, "owner", True) for line in lines if line and line in reasons)


def _first_line(hit: Hit) -> tuple[str, int] | None:
    quote = next(iter(hit.evidence), None)
    return quote.sightings[0][:2] if quote and quote.sightings else None


def _direct_first(causes: Sequence[Fault], condition: str) -> list[Fault]:
    """Sorts the direct causes of a condition before the indirect ones, because only the first few are linked."""

    def direct(rule: Rule) -> bool:
        return condition in dict(rule.causes) or any(condition in CONDITIONS[shown].leads_to for shown in rule.shows)

    return sorted(causes, key=lambda cause: not direct(cause.rule))


def _first_few(causes: Sequence[Fault], effect: Fault) -> list[Fault]:
    return [cause for cause in causes[: _MOST_CAUSES_PER_KEY + 1] if cause is not effect][:_MOST_CAUSES_PER_KEY]


def _times_allow(cause: Fault, effect: Fault) -> bool:
    if cause.history != effect.history:
        return False
    if cause.began is not None and effect.first_age is not None and effect.first_age > cause.began + _SLACK:
        return False
    ended_before = (
        effect.last_age is not None and cause.first_age is not None and effect.last_age > cause.first_age + _SLACK
    )
    return not (effect.history and ended_before)


def _oldest_first(fault: Fault) -> tuple[bool, bool, float, str, str]:
    return fault.history, fault.rule.generic, -(fault.first_age or 0), fault.rule.id, fault.id


def _drop_other_pods(faults: Sequence[Fault]) -> None:
    """Drops the causes that affect other pods of the workload, if some cause affects the same pods as the effect."""
    pods = cache(lambda fault: {ref for ref in fault.subjects if ref.kind == "Pod"})
    for fault in faults:
        alike = [cause for cause, (relation, _) in fault.causes.items() if relation == "owner" and pods(cause)]
        others = [cause for cause in alike if pods(cause).isdisjoint(pods(fault))]
        for cause in others if len(others) < len(alike) else ():
            del fault.causes[cause]


def _drop_indirect_causes(faults: Sequence[Fault]) -> None:
    """Keeps only each fault's direct causes, and only the proven ones if any is proven."""
    for fault in faults:
        if len(fault.causes) > 1:
            if any(proven for _, proven in fault.causes.values()):
                fault.causes = {cause: link for cause, link in fault.causes.items() if link[1]}
            for indirect in set().union(*map(ancestors, fault.causes)):
                fault.causes.pop(indirect, None)
