"""The output of a scan: a line for each bundle, and a count of bundles for each cause."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from analyzers.batch.job import Row
from analyzers.catalog.ruleset import RuleSet
from bundle.errors import KubecaseError


def rules_named(names: Sequence[str], rules: RuleSet) -> set[str]:
    """Resolves ids, aliases and globs to rule ids. An unknown name is an error, because it would match no bundle."""
    found: set[str] = set()
    for name in names:
        ids = {rule.id for rule in rules.rules.values() if fnmatchcase(rule.id, name) or name in rule.aliases}
        if not ids:
            raise KubecaseError(f"no rule has the id {name!r}; 'kubecase rules' lists them")
        found |= ids
    return found


class Summary:
    """Counts the findings of the `asked` rules, in any role. Without such rules, counts the causes above `info`."""

    def __init__(self, asked: Collection[str]) -> None:
        self._asked = asked
        self._counts: Counter[str] = Counter()
        self._by_rule: Counter[str] = Counter()
        self._broken: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._damaged = 0

    def add(self, row: Row) -> Row | None:
        """Counts a row, and returns the part of it that the user asked for, if any."""
        if self._asked:
            row = row | {
                "findings": [finding for finding in row["findings"] if finding["rule"] in self._asked],
                "not_run": [rule for rule in row["not_run"] if rule in self._asked],
            }
        rules = {finding["rule"] for finding in self._relevant_findings(row)}
        self._by_rule.update(rules)
        self._broken.update(set(row["broken"]))
        for rule in rules:
            self._examples.setdefault(rule, row["bundle"])
        unchecked = self._asked and any(rule in self._asked for rule in (*row["not_run"], *row["broken"]))
        unclear = row["damage"] if self._asked else row["verdict"] == "unclear"
        reasons = {"errors": row["error"], "with": rules, "unchecked": unchecked, "unclear": unclear}
        self._counts[next((key for key, holds in reasons.items() if holds), "without")] += 1
        self._damaged += bool(row["damage"])
        return row if not self._asked or rules or row["error"] or row["damage"] else None

    def line(self, row: Row) -> str:
        if row["error"]:
            return f"{row['bundle']}: error: {row['error']}"
        damage = f"Part of the upload is lost: {row['damage'][0]}" if row["damage"] else ""
        if not (findings := self._relevant_findings(row)):
            doubt = damage or "".join(row["doubts"][:1])
            return f"{row['bundle']}: unclear: {doubt}" if doubt else f"{row['bundle']}: no fault found"
        first = findings[0]
        notes = ["history"] * first["history"] + [f"{len(findings) - 1} more"] * (len(findings) > 1)
        line = f"{row['bundle']}: {first['rule']}: {first['title']}" + (f" ({', '.join(notes)})" if notes else "")
        return f"{line}. {damage}" if damage else line

    def lines(self) -> Iterator[str]:
        if self._by_rule:
            width = max(map(len, self._by_rule))
            yield f"BUNDLES  {'RULE' if self._asked else 'CAUSE':<{width}}  EXAMPLE"
            for rule, count in sorted(self._by_rule.items(), key=lambda pair: (-pair[1], pair[0])):
                yield f"{count:>7}  {rule:<{width}}  {self._examples[rule]}"
            yield ""
        for rule, count in sorted(self._broken.items()):
            yield f"The rule {rule} broke on {count} of the bundles; run 'kubecase analyze' on one of them for details."
        if self._damaged:
            yield f"Part of the upload is lost in {self._damaged} of the bundles, so findings may be missing."
        words = {
            "with": "with this fault" if self._asked else "with a fault",
            "without": "without",
            "unclear": "unclear",
            "unchecked": "on which the rule could not run",
            "errors": "not analyzed",
        }
        counts = (f"{self._counts[key]} {text}" for key, text in words.items() if self._counts[key] or key == "with")
        yield f"bundles: {self._counts.total()} in all, {', '.join(counts)}"

    def _relevant_findings(self, row: Row) -> list[dict[str, Any]]:
        return [one for one in row["findings"] if self._asked or (one["role"] == "cause" and one["severity"] != "info")]
