"""Compares two lists of findings by rule, role, severity, subjects and links."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from analyzers.catalog.ruleset import RuleSet
from analyzers.replay.recording import Recorded

_SHOWN_SUBJECTS = 3

# Tests for whether two findings of one rule are the same fault, the strongest first. An id changes when a rule is split
# or groups its hits differently, and a changed id alone is not a difference.
_SAME_FAULT_TESTS: tuple[Callable[[Recorded, Recorded], bool], ...] = (
    lambda old, new: old.id == new.id,
    lambda old, new: (old.role, old.severity, {*old.subjects}) == (new.role, new.severity, {*new.subjects}),
    lambda old, new: {*old.subjects} == {*new.subjects},
    lambda old, new: not {*old.subjects}.isdisjoint(new.subjects),
)


class Difference(NamedTuple):
    """A finding that is gone (no `new`), is new (no `old`), or has `changes`."""

    old: Recorded | None
    new: Recorded | None
    changes: Sequence[str] = ()

    def lines(self) -> list[str]:
        finding = self.new or self.old
        assert finding is not None
        if self.changes:
            return [f"~ {_label(finding)}", *(f"    {change}" for change in self.changes)]
        return [f"{'+' if self.new else '-'} {_label(finding)} ({finding.role}, {finding.severity})"]


def compare(recorded: Sequence[Recorded], found: Sequence[Recorded], rules: RuleSet) -> list[Difference]:
    pairs, gone, new = _paired(recorded, found, rules)
    new_ids = {old.id: now.id for old, now in pairs}
    by_id = {finding.id: finding for finding in (*recorded, *found)}
    changed = (Difference(old, now, list(_changes(old, now, new_ids, by_id))) for old, now in pairs)
    return [
        *(Difference(finding, None) for finding in gone),
        *(Difference(None, finding) for finding in new),
        *(difference for difference in changed if difference.changes),
    ]


def _paired(
    recorded: Sequence[Recorded], found: Sequence[Recorded], rules: RuleSet
) -> tuple[list[tuple[Recorded, Recorded]], list[Recorded], list[Recorded]]:
    unpaired = dict(enumerate(found))
    # A rule that was split leaves its id as an alias of each part.
    by_rule: dict[str, dict[int, Recorded]] = {}
    for number, finding in unpaired.items():
        rule = rules.rules.get(finding.rule)
        for name in (finding.rule, *(rule.aliases if rule else ())):
            by_rule.setdefault(name, {})[number] = finding
    pairs, gone = [], list(recorded)
    for is_same in _SAME_FAULT_TESTS:
        waiting, gone = gone, []
        for old in waiting:
            candidates = by_rule.get(old.rule, {})
            match = next((key for key, new in candidates.items() if key in unpaired and is_same(old, new)), None)
            if match is None:
                gone.append(old)
            else:
                del candidates[match]
                pairs.append((old, unpaired.pop(match)))
    return pairs, gone, list(unpaired.values())


def _changes(old: Recorded, new: Recorded, new_ids: Mapping[str, str], by_id: Mapping[str, Recorded]) -> Iterator[str]:
    if old.role != new.role:
        yield f"role: {old.role} -> {new.role}"
    if old.severity != new.severity:
        yield f"severity: {old.severity} -> {new.severity}"
    if lost := sorted({*old.subjects} - {*new.subjects}):
        yield f"no longer about {_listed(lost)}"
    if gained := sorted({*new.subjects} - {*old.subjects}):
        yield f"now also about {_listed(gained)}"
    for cause in old.caused_by:
        if new_ids.get(cause) not in new.caused_by:
            yield f"no longer caused by {_label(by_id[cause]) if cause in by_id else cause}"
    for cause in sorted({*new.caused_by} - {new_ids.get(cause) for cause in old.caused_by}):
        yield f"now caused by {_label(by_id[cause]) if cause in by_id else cause}"


def _label(finding: Recorded) -> str:
    return f"{finding.rule}: {_listed(finding.subjects)}" if finding.subjects else finding.rule


def _listed(subjects: Sequence[str]) -> str:
    more = len(subjects) - _SHOWN_SUBJECTS
    return ", ".join(subjects[:_SHOWN_SUBJECTS]) + (f" and {more} more" if more > 0 else "")
