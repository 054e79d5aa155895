"""kubecase grep"""

import re
import sys
from collections.abc import Sequence

import click

from analyzers.browse.grep import search
from analyzers.cli.browsing import format_option, print_json_line, scope_of, scope_options, warn_of_damage
from analyzers.cli.hints import hint_at_import
from analyzers.cli.options import inputs_argument
from analyzers.findings.analysis import subject_dict
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs
from bundle.redact import Numbering
from bundle.terminal import printable, wants_colour

_EXAMPLES = """\b
Examples:
  kubecase grep 'connection refused' case.tar.gz -n shop
  kubecase grep -i -C 2 'out of memory' case.tar.gz --node node2 --since 1h
  kubecase grep -F 10.0.4.7 case.tar.gz --format json
"""


@click.command("grep", epilog=_EXAMPLES)
@click.argument("pattern")
@inputs_argument
@click.option("-i", "--ignore-case", is_flag=True, help="Ignore upper and lower case.")
@click.option("-F", "--fixed-strings", is_flag=True, help="Take PATTERN as plain text.")
@click.option(
    "-C", "--context", type=click.IntRange(min=0), default=0, metavar="N", help="Show N log lines on each side."
)
@scope_options
@format_option
@input_options
def command(
    pattern: str,
    inputs: Sequence[str],
    ignore_case: bool,
    fixed_strings: bool,
    context: int,
    form: str,
    limits: Limits,
    **flags: str | None,
) -> None:
    """Search all logs, events and objects for a regular expression.

    Lines are redacted first. JSON output has one line for each match.
    """
    try:
        regex = re.compile(
            re.escape(pattern) if fixed_strings else pattern, re.MULTILINE | (re.IGNORECASE if ignore_case else 0)
        )
    except re.error as error:
        raise KubecaseError(f"{pattern!r} is not a regular expression ({error}); -F takes it as plain text") from None
    bundle = open_inputs(inputs, limits)
    hint_at_import(inputs, bundle)
    damage = list(bundle.gaps)
    colour = wants_colour(sys.stdout)
    found = None
    for found in map(Numbering(), search(bundle, regex, scope_of(bundle, flags), context, damage)):
        if form == "json":
            print_json_line(found._asdict() | {"subject": found.subject and subject_dict(found.subject)})
        else:
            mark = ":" if found.matches else "-"
            place = printable(f"{found.path}{mark}{found.line}{mark}")
            click.echo((click.style(place, fg="cyan") if colour else place) + printable(found.text))
    warn_of_damage(damage)
    if found is None:
        click.echo("No line matches.", err=True)
