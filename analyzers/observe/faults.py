"""Groups hits into faults: one fault is one finding, however many pods or lines show it."""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from analyzers.catalog.hit import Confidence, Hit, Severity
from analyzers.catalog.placeholders import Verbatim
from analyzers.catalog.platform import APPLICATION, layer_of, program_of
from analyzers.catalog.rule import Rule
from bundle.model import Bundle, Pod, Ref, Workload
from bundle.model.ownership import SOME_WORKLOAD
from bundle.redact import Masker, without_placeholders

SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")
CONFIDENCES: tuple[Confidence, ...] = ("confirmed", "likely", "undetermined")
WORKLOAD_KINDS = frozenset({*Workload.KINDS, SOME_WORKLOAD})
_POD_AND_WORKLOAD_KINDS = WORKLOAD_KINDS | {"Pod"}


@dataclass(eq=False)
class Fault:
    """A finding before it is ranked and put into words."""

    bundle: Bundle
    rule: Rule
    id: str
    hits: list[Hit]
    #: The direct causes, each with the relation that links it and whether the bundle proves that relation.
    causes: dict["Fault", tuple[str, bool]] = field(default_factory=dict)
    #: A related fault whose text is added to this one: the change behind this fault, or the symptom of this change.
    context: "Fault | None" = None

    @property
    def history(self) -> bool:
        return self.hits[0].recovered

    @cached_property
    def severity(self) -> Severity:
        if self.history or self.rule.role == "noise":
            return "info"
        return min((hit.severity or self.rule.severity for hit in self.hits), key=SEVERITIES.index)

    @cached_property
    def confidence(self) -> Confidence:
        return min((hit.confidence or self.rule.confidence for hit in self.hits), key=CONFIDENCES.index)

    @cached_property
    def subjects(self) -> list[Ref]:
        """The first subject of every hit, then every second subject, and so on. So workloads come before their pods."""
        ranked: dict[Ref, int] = {}
        for hit in self.hits:
            for position, ref in enumerate(subjects_of(self.bundle, hit)):
                if position < ranked.setdefault(ref, position):
                    ranked[ref] = position
        return sorted(ranked, key=ranked.__getitem__)

    @cached_property
    def places(self) -> set[Ref | None]:
        """The workloads, units and nodes that the fault is about.

        Pasted lines that name nothing share the place None.
        """
        return {self.bundle.workload_of(ref) for ref in self.subjects} or {None}

    @property
    def place(self) -> Ref | None:
        return next(iter(self.subjects), None)

    @cached_property
    def layer(self) -> int:
        """The platform layer of the fault's program. See `catalog.platform.LAYERS`."""
        writers = [program_of(ref.name) for ref in self.subjects[:1] if ref.kind == "Unit" or _is_system(ref)]
        writers += [hit.match.program for hit in self.hits[:1] if hit.match and not hit.match.unit]
        return min(map(layer_of, writers), default=APPLICATION)

    @cached_property
    def first_age(self) -> float | None:
        return max((hit.first_age for hit in self.hits if hit.first_age is not None), default=None)

    @cached_property
    def last_age(self) -> float | None:
        return min((hit.last_age for hit in self.hits if hit.last_age is not None), default=None)

    @cached_property
    def began(self) -> float | None:
        ages = [hit.began for hit in self.hits if hit.began is not None]
        return max(ages) if len(ages) == len(self.hits) else None


def _is_system(ref: Ref) -> bool:
    return ref.kind in _POD_AND_WORKLOAD_KINDS and (not ref.namespace or ref.namespace.endswith("-system"))


def subjects_of(bundle: Bundle, hit: Hit) -> Iterator[Ref]:
    for ref in hit.subjects:
        if ref.name:
            yield (workload := bundle.workload_of(ref))
            if workload != ref:
                yield ref
        if ref.node:
            yield Ref("Node", "", ref.node)


def fact_of(bundle: Bundle, hit: Hit, name: str) -> object:
    """A fact of a hit: either set by the rule, or derived from the hit's subjects. None if the fact is unknown."""
    if name in hit.facts:
        return hit.facts[name]
    match name:
        case "subject":
            return (lead := next(subjects_of(bundle, hit), None)) and _display_name(lead)
        case "name" | "kind":
            return (lead := next(subjects_of(bundle, hit), None)) and getattr(lead, name)
        case "namespace":
            return next((ref.namespace for ref in subjects_of(bundle, hit) if ref.namespace), None)
        case "workload":
            return (workload := _first_subject(bundle, hit, _POD_AND_WORKLOAD_KINDS)) and _display_name(workload)
        case "target":
            target = _first_subject(bundle, hit, _POD_AND_WORKLOAD_KINDS) or next(subjects_of(bundle, hit), None)
            if target and target.kind == SOME_WORKLOAD:
                target = _first_subject(bundle, hit, ("Pod",))
            return f"{target.kind.lower()}/{target.name}" if target and target.kind != "Unit" else None
        case "pod" | "unit":
            return (ref := _first_subject(bundle, hit, (name.capitalize(),))) and ref.name
        case "node":
            return next(iter(nodes_of(bundle, hit)), None)
    return None


def _first_subject(bundle: Bundle, hit: Hit, kinds: Container[str]) -> Ref | None:
    for ref in subjects_of(bundle, hit):
        if ref.kind in kinds:
            return ref
    return None


def nodes_of(bundle: Bundle, hit: Hit) -> list[str]:
    nodes = [ref.node or ref.name for ref in hit.subjects if ref.node or (ref.kind, ref.group) == ("Node", "")]
    if "node" in hit.facts:
        nodes.append(str(hit.facts["node"]))
    pods = (bundle.find(ref) for ref in hit.subjects if ref.kind == "Pod")
    return nodes or [pod.node for pod in pods if isinstance(pod, Pod) and pod.node]


def _display_name(ref: Ref) -> str:
    return str(ref).removeprefix(f"{SOME_WORKLOAD} ")


def group_hits(bundle: Bundle, rule: Rule, hits: Iterable[Hit]) -> list[Fault]:
    groups: dict[tuple[str, ...], list[Hit]] = {}
    for hit in _without_journal_repeats(rule, list(hits)):
        groups.setdefault(tuple(str(fact_of(bundle, hit, name) or "") for name in rule.group_by), []).append(hit)
    _merge_incomplete_groups(groups)
    faults: dict[str, Fault] = {}
    for key, group in groups.items():
        # The key is masked, so that nobody can use an id to test guesses at a secret. The rule's oldest id is used, so
        # that finding ids stay the same when a rule is renamed.
        parts = [
            (*rule.aliases, rule.id)[0],
            *(without_placeholders(masked_fact(bundle, group[0], part)) for part in key),
        ]
        while (digest := hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:10]) in faults:
            parts.append("")
        faults[digest] = Fault(bundle, rule, digest, [hit for hit in group if not hit.recovered] or group)
    return list(faults.values())


def masked_fact(bundle: Bundle, hit: Hit, value: str) -> str:
    if isinstance(value, Verbatim) or not value:
        return value
    masked = bundle.derived(_cached_masker)
    sources = hit.match.evidence[0].sightings[:1] if hit.match else ()
    # Masking cannot recognize part of a secret by itself, so check whether masking the whole line hides the value.
    if value in hit.cut_from and value not in masked(hit.cut_from, *sources) and value == masked(value):
        return "[redacted]"
    return masked(value)


def _cached_masker(bundle: Bundle) -> Callable[..., str]:
    return lru_cache(maxsize=4096)(bundle.derived(Masker).text)


def _without_journal_repeats(rule: Rule, hits: list[Hit]) -> list[Hit]:
    """Drops the hits on units and nodes if other hits name a pod or another object.

    Journals repeat a pod's error, often without naming the pod. Such a line is not a second fault in the unit.
    """
    if not rule.causes or any(relation != "owner" for _, relation in rule.causes):
        return hits
    named = [hit for hit in hits if any(ref.kind not in ("Unit", "Node") for ref in hit.subjects)]
    return [*named, *(hit for hit in hits if not hit.subjects)] if named else hits


def _merge_incomplete_groups(groups: dict[tuple[str, ...], list[Hit]]) -> None:
    """Merges a group whose key lacks some facts into the other group that fits it, if exactly one group fits."""
    for known in sorted({tuple(map(bool, key)) for key in groups if "" in key}):
        agreeing: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
        for key in groups:
            agreeing.setdefault(tuple(part if kept else "" for part, kept in zip(key, known, strict=True)), []).append(
                key
            )
        for incomplete, keys in agreeing.items():
            if incomplete in keys and len(keys) == 2:
                keys.remove(incomplete)
                groups[keys[0]] += groups.pop(incomplete)
