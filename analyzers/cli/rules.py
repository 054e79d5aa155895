"""kubecase rules"""

import difflib
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from analyzers.catalog.ruleset import RuleSet, load_rules
from analyzers.cli.options import rules_option
from analyzers.report.catalogue import explain_rule, list_as_json, list_as_markdown, list_as_text
from bundle.errors import KubecaseError
from bundle.terminal import ignoring_closed_pipe

_LISTS = {"text": list_as_text, "json": list_as_json, "markdown": list_as_markdown}
_EXAMPLES = """\b
Examples:
  kubecase rules
  kubecase rules storage
  kubecase rules storage/class-missing
  kubecase rules --test my-rules/
"""


@click.command("rules", epilog=_EXAMPLES)
@click.argument("name", metavar="[ID]", required=False)
@click.option("--format", "form", type=click.Choice(list(_LISTS)), default="text")
@rules_option
@click.option(
    "--test",
    "tested",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run the examples of the rules in this folder, and exit 1 if one fails.",
)
def command(name: str | None, form: str, rule_folders: Sequence[Path], tested: Path | None) -> None:
    """List all rules or the rules of one area, or explain one rule."""
    if tested:
        sys.exit(_test(load_rules([*rule_folders, tested]), tested.resolve()))
    rules = load_rules(rule_folders)
    for item in rules.broken:
        click.echo(f"kubecase: the rule {item.rule} is broken: {item.reason}", err=True)
    named = rules.find(name) if name else None
    if named and form == "text":
        click.echo(explain_rule(named))
        return
    chosen = [named] if named else [rule for rule in rules.rules.values() if name in (None, rule.id.partition("/")[0])]
    if not chosen:
        near = difflib.get_close_matches(name or "", rules.rules, 1)
        raise KubecaseError(
            f"no rule or area is called {name}; " + (f"try {near[0]}" if near else "'kubecase rules' lists them")
        )
    click.echo(_LISTS[form](sorted(chosen, key=lambda rule: rule.id)))


def _test(rules: RuleSet, folder: Path) -> int:
    from analyzers.replay.examples import example_failures

    tested = [rule for rule in rules.rules.values() if Path(rule.place).resolve().is_relative_to(folder)]
    if not tested and not rules.broken:
        raise KubecaseError(f"{folder} holds no rules; each is a [[rule]] table in a .toml file")
    failures = [[item.reason] for item in rules.broken] + [list(example_failures(rule, rules)) for rule in tested]
    failed = sum(map(bool, failures))
    with ignoring_closed_pipe():
        for line in (line for lines in failures for line in lines):
            click.echo(line)
        click.echo(f"rules: {len(failures) - failed} passed, {failed} failed")
    return 1 if failed else 0
