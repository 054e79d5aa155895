"""Hides the findings that a user has accepted, and the effects that have no other cause."""

import dataclasses
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from analyzers.catalog.ruleset import RuleSet
from analyzers.findings.analysis import Analysis, Finding, Ignored, Link
from bundle.errors import KubecaseError


class Exemption(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`rule` is a rule's id, a glob over ids, or one finding's id. `subject` is a glob over `namespace/name`."""

    rule: str
    reason: str
    subject: str = "*"

    def covers(self, finding: Finding, rules: RuleSet) -> bool:
        renamed = rules.find(self.rule)
        if self.rule != finding.id and not fnmatchcase(finding.rule, renamed.id if renamed else self.rule):
            return False
        names = (f"{ref.namespace}/{ref.name}".lstrip("/") for ref in finding.subjects[:1])
        return self.subject == "*" or any(fnmatchcase(name, self.subject) for name in names)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    ignore: list[Exemption] = []


def read_ignore_file(path: Path) -> list[Exemption]:
    import tomllib

    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), _File).ignore
    except ValueError as error:
        raise KubecaseError(f"{path}: {error}. Each [[ignore]] takes rule, reason and an optional subject.") from None


def check_names(exemptions: Iterable[Exemption], rules: RuleSet) -> None:
    """Raises an error for an unknown rule. Otherwise a mistyped rule would hide nothing, without any warning."""
    for name in (exemption.rule for exemption in exemptions):
        is_finding_id = len(name) == 10 and set(name) <= set("0123456789abcdef")
        if not (is_finding_id or rules.find(name) or any(fnmatchcase(rule, name) for rule in rules.rules)):
            raise KubecaseError(f"cannot ignore {name!r}: no rule has that id. 'kubecase rules' lists them.")


def without(analysis: Analysis, exemptions: Sequence[Exemption], rules: RuleSet) -> Analysis:
    by_id = {finding.id: finding for finding in analysis.findings}
    reasons = {
        finding.id: exemption.reason
        for finding in analysis.findings
        for exemption in exemptions
        if exemption.covers(finding, rules)
    }

    def relinked(finding: Finding) -> Finding | None:
        """The finding with its links redirected around hidden symptoms, or None if all its causes are hidden."""
        links: dict[str, Link] = {}
        for link in finding.links:
            if cause := relinked(by_id[link.cause]):
                links |= {step.cause: step for step in (cause.links if cause.id in reasons else [link])}
        if finding.links and not links:
            return None
        return dataclasses.replace(finding, links=list(links.values()))

    kept, ignored = [], []
    for finding in analysis.findings:
        if finding.id not in reasons and (shown := relinked(finding)):
            kept.append(shown)
        else:
            reason = reasons.get(finding.id, "its cause is ignored")
            ignored.append(Ignored(finding.id, finding.rule, finding.title, reason))
    return dataclasses.replace(analysis, findings=kept, ignored=ignored)
