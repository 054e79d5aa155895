"""kubecase replay"""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from analyzers.catalog.ruleset import load_rules
from analyzers.cli.options import rules_option
from analyzers.replay.cases import cases_at
from analyzers.replay.run import replay
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits
from bundle.terminal import printable, wants_colour

_EXAMPLES = """\b
Examples:
  kubecase replay cases/ --update
  kubecase replay cases/
  kubecase replay cases/4711.tar.gz --rules my-rules/
"""


@click.command("replay", epilog=_EXAMPLES)
@click.argument("path", metavar="DIR", type=click.Path(exists=True, path_type=Path))
@click.option("--update", is_flag=True, help="Record the current findings where they are missing or differ.")
@rules_option
@input_options
def command(path: Path, update: bool, rule_folders: Sequence[Path], limits: Limits) -> None:
    """Compare archived cases with their recorded findings.

    A case is a folder with input.* and findings.json, or a bundle or ticket NAME with NAME.findings.json. Rule, role,
    severity, subjects and links are compared; prose is not. Exits 1 if a case differs or has no recording.
    """
    top, cases = cases_at(path)
    if not cases:
        raise KubecaseError(f"{path} holds no cases. Put bundles or tickets in it, or folders that each hold input.*.")
    rules = load_rules(rule_folders)
    if rules.broken:
        raise KubecaseError(f"the rule {rules.broken[0].rule} is broken: {rules.broken[0].reason}. Fix it first.")
    verdicts: Counter[str] = Counter()
    for case in cases:
        outcome = replay(top, case, rules, update=update, limits=limits)
        verdicts[outcome.verdict] += 1
        verdict = click.style(f"{outcome.verdict:<10}", fg="green" if outcome.passed else "red")
        click.echo(f"{verdict}  {printable(case.name)}", color=wants_colour(sys.stdout))
        for line in outcome.details:
            click.echo(f"    {printable(line)}")
    click.echo("cases: " + ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items())))
    if verdicts["error"]:
        raise KubecaseError(f"{verdicts['error']} of the cases could not be replayed; the reasons are listed above.")
    if verdicts["differs"] or verdicts["unrecorded"]:
        click.echo("If the current findings are right, record them with --update.", err=True)
        sys.exit(1)
