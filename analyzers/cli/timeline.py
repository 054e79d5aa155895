"""kubecase timeline"""

import dataclasses
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from analyzers.browse.scope import Scope
from analyzers.browse.timeline import Entry, timeline
from analyzers.catalog.ruleset import load_rules
from analyzers.cli.browsing import format_option, print_json_line, scope_of, scope_options, warn_of_damage
from analyzers.cli.hints import hint_at_import
from analyzers.cli.options import inputs_argument, rules_option
from analyzers.findings.analysis import dated, subject_dict
from analyzers.pipeline import run_rules
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs
from bundle.model import Bundle
from bundle.model.times import parse_duration
from bundle.redact import Numbering
from bundle.terminal import printable, wants_colour

_EXAMPLES = """\b
Examples:
  kubecase timeline case.tar.gz --since 30m
  kubecase timeline case.tar.gz --around images/registry-unreachable --window 2m
  kubecase timeline case.tar.gz --node node2 --all --format json
"""


@click.command("timeline", epilog=_EXAMPLES)
@inputs_argument
@click.option("--around", metavar="FINDING", help="Show the time around the start of the finding with this id or rule.")
@click.option(
    "--window",
    metavar="DURATION",
    default="5m",
    show_default=True,
    help="How much time --around shows before and after.",
)
@click.option("--all", "every_line", is_flag=True, help="Show every log line, not only warnings and errors.")
@scope_options
@format_option
@rules_option
@input_options
def command(
    inputs: Sequence[str],
    around: str | None,
    window: str,
    every_line: bool,
    form: str,
    rule_folders: Sequence[Path],
    limits: Limits,
    **flags: str | None,
) -> None:
    """Show events, restarts, changes and logs in one timeline, in UTC.

    JSON output has one line for each entry.
    """
    bundle = open_inputs(inputs, limits)
    hint_at_import(inputs, bundle)
    scope = scope_of(bundle, flags)
    if around:
        scope = _around(bundle, scope, around, window, rule_folders)
    damage = list(bundle.gaps)
    entries = timeline(bundle, scope, damage, every_line=every_line)
    colour = wants_colour(sys.stdout)
    for entry in map(Numbering(), entries):
        if form == "json":
            print_json_line(
                entry._asdict()
                | {"time": _format_time(entry.time), "subject": entry.subject and subject_dict(entry.subject)}
            )
        else:
            click.echo(click.style(_row(entry), fg="yellow") if colour and entry.trouble else _row(entry))
    warn_of_damage(damage)
    if not entries:
        click.echo(
            "Nothing in this input has a timestamp."
            if bundle.captured is None
            else "No entry matches; --all shows every log line.",
            err=True,
        )


def _around(bundle: Bundle, scope: Scope, name: str, window: str, rule_folders: Sequence[Path]) -> Scope:
    reach = parse_duration(window)
    if reach is None:
        raise KubecaseError(f"--window takes a duration such as 90s or 10m, not {window!r}")
    findings = run_rules(bundle, load_rules(rule_folders)).findings
    finding = next((item for item in findings if name in (item.id, item.rule)), None)
    if finding is None:
        raise KubecaseError(f"no finding has the id or rule {name}; 'kubecase analyze' shows both")
    onset = finding.first_seen or finding.last_seen
    if onset is None:
        raise KubecaseError(f"the input does not show when {name} began; give --since and --until instead")
    return dataclasses.replace(scope, since=onset - reach, until=onset + reach)


def _format_time(time: float) -> str:
    """RFC 3339 with milliseconds; where the input names no year, ISO 8601's `--MM-DD`."""
    text = datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return text if dated(time) else "-" + text[4:]


def _row(entry: Entry) -> str:
    subject = f"{entry.subject}: " if entry.subject and entry.kind != "change" else ""
    mark = "!" if entry.trouble else " "
    return printable(f"{_format_time(entry.time)} {mark} {entry.kind:9} {subject}{' '.join(entry.text.split())}")
