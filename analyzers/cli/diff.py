"""kubecase diff"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from analyzers.browse.diff import Comparison, compare
from analyzers.catalog.ruleset import load_rules
from analyzers.cli.browsing import format_option, warn_of_damage
from analyzers.cli.options import rules_option
from analyzers.findings.analysis import subject_dict
from analyzers.pipeline import run_rules
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs
from bundle.redact import Numbering
from bundle.terminal import printable

_MARKS = {"added": "+", "removed": "-", "changed": "~"}
_EXAMPLES = """\b
Examples:
  kubecase diff monday.tar.gz tuesday.tar.gz
  kubecase diff before.tar.gz after.tar.gz --format json
"""


@click.command("diff", epilog=_EXAMPLES)
@click.argument("old", type=click.Path(allow_dash=True))
@click.argument("new", type=click.Path(allow_dash=True))
@format_option
@rules_option
@input_options
def command(old: str, new: str, form: str, rule_folders: Sequence[Path], limits: Limits) -> None:
    """Compare two bundles: new and resolved findings, and changed objects.

    Pods of workloads, statuses, leases and endpoints are left out.
    """
    rules = load_rules(rule_folders)
    earlier, later = (open_inputs([path], limits) for path in (old, new))
    before, after = run_rules(earlier, rules), run_rules(later, rules)
    comparison = Numbering()(compare(earlier, before, later, after))
    warn_of_damage((*before.gaps, *after.gaps))
    if form == "json":
        findings = {
            state: [item.to_dict() for item in getattr(comparison, state)] for state in ("new", "gone", "still")
        }
        objects = [change._asdict() | {"subject": subject_dict(change.subject)} for change in comparison.objects]
        click.echo(json.dumps({"findings": findings, "objects": objects}, indent=2))
    else:
        click.echo(printable("\n".join(_lines(comparison))) or "No findings, and no changes.")


def _lines(comparison: Comparison) -> Iterator[str]:
    for heading, mark, findings in (
        ("New", "+", comparison.new),
        ("Gone", "-", comparison.gone),
        ("Still there", "=", comparison.still),
    ):
        if findings:
            yield f"{heading} ({len(findings)})"
            yield from (
                f" {mark} {'  ' if finding.links else ''}{finding.title} [{finding.role}]" for finding in findings
            )
    if comparison.objects:
        yield f"Objects ({len(comparison.objects)})"
    for change in comparison.objects:
        yield f" {_MARKS[change.change]} {change.subject}"
        yield from (f"     {detail}" for detail in change.details)
