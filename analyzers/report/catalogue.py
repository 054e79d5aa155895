"""Describes rules, for `kubecase rules` and for docs/rules.md."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby

import msgspec

from analyzers.catalog.rule import Rule
from analyzers.catalog.vocabulary import CONDITIONS, RELATIONS
from analyzers.findings.cautions import with_cautions

_FIELD = re.compile(r"\{([a-z_]+)\*?(?:\|[^{}]*)?\}")


def list_as_text(rules: Sequence[Rule]) -> str:
    width = max(len(rule.id) for rule in rules)
    return "\n".join(
        f"{rule.id:{width}}  {_severity_label(rule):8}  {_with_placeholder_names(rule.title)}" for rule in rules
    )


def list_as_json(rules: Sequence[Rule]) -> str:
    cautioned = (dict(zip(("remedy", "risk"), with_cautions(rule.remedy, rule.risk), strict=True)) for rule in rules)
    return json.dumps(
        [msgspec.structs.asdict(rule) | texts for rule, texts in zip(rules, cautioned, strict=True)], indent=2
    )


def list_as_markdown(rules: Sequence[Rule]) -> str:
    noise = sum(rule.role == "noise" for rule in rules)
    generic = sum(rule.role != "noise" and (rule.generic or not rule.known) for rule in rules)
    lines = [
        "# Rules",
        "",
        f"{len(rules) - noise - generic} causes, {generic} generic failures and {noise} harmless messages. "
        "`kubecase rules ID` explains one; `make docs` generates this page.",
    ]
    for area, group in groupby(rules, lambda rule: rule.id.partition("/")[0]):
        lines += ["", f"## {area}", "", "| Rule | Severity | Finding |", "|---|---|---|"]
        lines += [f"| `{rule.id}` | {_severity_label(rule)} | {_cell(rule)} |" for rule in group]
    lines += ["", "## Conditions", "", "| Condition | Meaning | Leads to (relation) |", "|---|---|---|"]
    lines += [
        f"| `{name}` | {item.meaning} | {_format_effects(item.leads_to.items())} |" for name, item in CONDITIONS.items()
    ]
    lines += ["", "## Relations", "", "| Relation | Holds when |", "|---|---|"]
    lines += [f"| `{name}` | {meaning} |" for name, meaning in RELATIONS.items()]
    return "\n".join(lines)


def explain_rule(rule: Rule) -> str:
    remedy, risk = with_cautions(_with_placeholder_names(rule.remedy), rule.risk)
    sections = {
        "Explanation": rule.explanation,
        "Fix": remedy,
        "Risk": risk,
        "Confirm with": rule.confirm,
        "Further evidence": "\n".join(rule.next_evidence),
        "Shows the conditions": ", ".join(rule.shows),
        "Can cause": _format_effects(rule.causes),
        "Reference": rule.reference,
    }
    literal = {"Patterns": "\n".join(rule.patterns), "Example": "".join(rule.must_match[:1]), "Defined in": rule.place}
    bodies = {heading: _with_placeholder_names(text) for heading, text in sections.items()} | literal
    parts = (f"{heading}\n{textwrap.indent(text.strip(chr(10)), '  ')}" for heading, text in bodies.items() if text)
    return "\n\n".join(
        (f"{rule.id} ({_severity_label(rule)}, {rule.confidence})\n{_with_placeholder_names(rule.title)}", *parts)
    )


def _format_effects(steps: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{condition} ({relation})" for condition, relation in steps)


def _severity_label(rule: Rule) -> str:
    return "noise" if rule.role == "noise" else rule.severity


def _with_placeholder_names(template: str) -> str:
    return _FIELD.sub(lambda field: field[1].upper(), template)


def _cell(rule: Rule) -> str:
    title = re.sub(r"[|<*]", lambda found: "\\" + found[0], _with_placeholder_names(rule.title))
    return f"{title} ([source]({rule.reference}))" if rule.reference else title
