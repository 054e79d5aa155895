"""Walks the causal chains of an analysis."""

from collections.abc import Iterator, Sequence

from analyzers.findings.analysis import Finding


class Chains:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self._effects: dict[str, list[Finding]] = {}
        for finding in findings:
            for cause in finding.caused_by:
                self._effects.setdefault(cause, []).append(finding)

    def effects(self, finding: Finding) -> Sequence[Finding]:
        """A finding's direct effects, in rank order."""
        return self._effects.get(finding.id, ())

    def chain(self, finding: Finding) -> Iterator[Finding]:
        """The finding and all its direct and indirect effects, depth first, each once."""
        seen = set()
        pending = [finding]
        while pending:
            if (current := pending.pop()).id not in seen:
                seen.add(current.id)
                yield current
                pending += reversed(self.effects(current))
