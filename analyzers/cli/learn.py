"""kubecase learn"""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from analyzers.cli.options import inputs_argument, rules_option
from analyzers.replay.drafts import Wording
from analyzers.replay.learn import drafts_for_line, drafts_for_object, learn
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs
from bundle.redact import without_placeholders
from bundle.terminal import printable

_EXAMPLES = """\b
Examples:
  kubecase learn case.tar.gz --id ledger/journal-locked --line 'is locked by' -o my-rules/
  kubecase learn case.tar.gz --id ledger/journal-locked --object shop/deploy/ledger -o my-rules/
  kubecase learn case.tar.gz --id ledger/no-quorum --object shop/sts/ledger --field spec.replicas -o my-rules/
"""


@click.command("learn", epilog=_EXAMPLES)
@inputs_argument
@click.option("--id", "rule", required=True, metavar="AREA/NAME", help="The new rule's id.")
@click.option("--line", metavar="PLACE", help="The line that shows the cause: PATH:LINE, or a piece of its text.")
@click.option("--object", "name", metavar="NAME", help="The object at fault, as NAMESPACE/KIND/NAME.")
@click.option("--field", metavar="PATH", help="The object's wrong field. By default, its last error is used.")
@click.option("--title", metavar="TEXT", help="The finding's title.")
@click.option("--fix", metavar="TEXT", help="The text of the finding's fix.")
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="Your folder of rules."
)
@rules_option
@input_options
def command(
    inputs: Sequence[str],
    rule: str,
    line: str | None,
    name: str | None,
    field: str | None,
    title: str | None,
    fix: str | None,
    output: Path,
    rule_folders: Sequence[Path],
    limits: Limits,
) -> None:
    """Turn a missed case into a draft rule and a test case.

    Point at the line or the object that showed the cause. The test case is minimized and redacted, for `replay`.
    """
    if bool(line) == bool(name) or (field and not name):
        raise KubecaseError("give either --line, or --object with or without --field")
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9-]*", rule):
        raise KubecaseError(
            "--id takes AREA/NAME in lower-case letters, digits and hyphens, such as ledger/journal-locked"
        )
    bundle, wording = open_inputs(inputs, limits), Wording(rule, title, fix)
    drafts = drafts_for_object(bundle, name, field, wording) if name else drafts_for_line(bundle, line or "", wording)
    lesson = learn(bundle, rule, drafts, output, rule_folders)
    found = next(item for item in lesson.analysis.findings if item.rule == rule and not item.history)
    causes = lesson.analysis.causes
    rank = (
        f"cause {causes.index(found) + 1} of {len(causes)}" if found in causes else f"a {found.role} ({found.severity})"
    )
    folder = shlex.quote(str(output))
    others = "".join(f" --rules {shlex.quote(str(path))}" for path in rule_folders if path != output)
    lines = [
        *(f"Wrote {path}" for path in lesson.files),
        f"The draft gives {rank}: {without_placeholders(found.title)}",
        f"Edit the draft, then check it with: kubecase replay {folder} --rules {folder}{others}",
    ]
    click.echo(printable("\n".join(lines)))
