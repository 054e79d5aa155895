"""kubecase analyze"""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from analyzers.browse.scope import moment
from analyzers.catalog.hit import Severity
from analyzers.catalog.ruleset import load_rules
from analyzers.cli.hints import hint_at_import
from analyzers.cli.options import inputs_argument, rules_option
from analyzers.cli.progress import Progress
from analyzers.findings.complaint import understand
from analyzers.findings.focus import focused
from analyzers.findings.ignore import Exemption, check_names, read_ignore_file, without
from analyzers.observe.faults import SEVERITIES
from analyzers.pipeline import run_rules
from analyzers.report.outline import Outline
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.gc_pause import paused_gc
from bundle.ingest import Limits, open_inputs
from bundle.output import check_output, write_output
from bundle.own_reports import is_own_report_file
from bundle.terminal import ignoring_closed_pipe, printable, wants_colour

_EXAMPLES = """\b
Examples:
  kubecase analyze case.tar.gz
  kubecase analyze ticket.txt logs/ --about shop/web
  kubecase analyze case.tar.gz --about 'https://shop.example.com/cart gives 502'
  kubecase analyze case.tar.gz --request request.yaml
  journalctl -u kubelet --no-pager | kubecase analyze -
  kubecase analyze case.tar.gz --format html -o report.html
  kubecase analyze case.tar.gz --format junit --fail-on critical
"""


@click.command("analyze", epilog=_EXAMPLES)
@inputs_argument
@click.option("--format", "form", type=click.Choice(["text", "json", "markdown", "html", "junit"]), default="text")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the report to this file.")
@click.option(
    "--request",
    type=click.Path(dir_okay=False, path_type=Path),
    help="If the cause is not proven, write a spec for 'collect --spec' that asks for the missing evidence.",
)
@click.option("--fail-on", type=click.Choice(SEVERITIES), help="Exit 1 if a cause is at least this severe.")
@click.option(
    "--about", metavar="TEXT", help="List first the findings about this object, host, URL, error or complaint."
)
@click.option(
    "--since",
    metavar="TIME",
    help="List first the faults that began after this time. A duration, such as 2h, counts back from the capture.",
)
@rules_option
@click.option("--ignore", metavar="RULE", multiple=True, help="Hide a rule's findings; takes a glob or a finding's id.")
@click.option(
    "--ignore-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Hide the accepted findings that this TOML file lists.",
)
@click.option("--all", "everything", is_flag=True, help="Show every list in the text report in full.")
@input_options
def command(
    inputs: Sequence[str],
    form: str,
    output: Path | None,
    request: Path | None,
    fail_on: Severity | None,
    about: str | None,
    since: str | None,
    rule_folders: Sequence[Path],
    ignore: Sequence[str],
    ignore_file: Path | None,
    everything: bool,
    limits: Limits,
) -> None:
    """Name the root cause in a bundle, a paste or a folder.

    An INPUT is a kubecase bundle, another tool's archive, a folder, a text file, or - for standard input.
    """
    output = None if str(output) == "-" else output
    if request and (str(request) == "-" or (output and request.resolve() == output.resolve())):
        raise KubecaseError("--request needs a file of its own, such as request.yaml")
    for path in filter(None, (output, request)):
        check_output(path, (*inputs, *rule_folders, *filter(None, [ignore_file])), is_earlier_output=is_own_report_file)
    rules = load_rules(rule_folders)
    exemptions = [Exemption(name, "--ignore") for name in ignore] + (
        read_ignore_file(ignore_file) if ignore_file else []
    )
    check_names(exemptions, rules)
    with paused_gc(), Progress(silent="-" in inputs and sys.stdin.isatty()) as progress:
        bundle = open_inputs(inputs, limits)
        progress.opened(sum(log.size for log in bundle.logs))
        analysis = run_rules(bundle, rules, advance=progress.advance, defer_evidence=True)
        if exemptions:
            analysis = without(analysis, exemptions, rules)
        complaint = understand(about, bundle, analysis) if about else None
        analysis = focused(analysis, bundle, complaint, moment(since, bundle, "--since"))
        outline = Outline(bundle, analysis, complaint)
        report = _render(outline, form, everything=everything, to_file=output is not None)
    with ignoring_closed_pipe():
        _write(report, form, output)
    hint_at_import(inputs, bundle)
    if request:
        _write_request(outline, request)
    elif form == "text" and (causes := analysis.causes) and causes[0].confidence == "undetermined":
        click.echo("The cause is not yet known. --request FILE writes what to ask the customer for.", err=True)
    if form != "text":
        for item in (item for item in outline.analysis.not_run if item.broken):
            click.echo(printable(f"kubecase: the rule {item.rule} is broken: {item.reason}"), err=True)
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    if any(finding.role == "cause" and finding.severity in failing for finding in analysis.findings):
        sys.exit(1)


def _render(outline: Outline, form: str, *, everything: bool, to_file: bool) -> str:
    match form:
        case "json":
            about = {"about": outline.complaint.to_dict()} if outline.complaint else {}
            return json.dumps(outline.analysis.to_dict() | about, indent=2) + "\n"
        case "markdown":
            from analyzers.report.markdown import render_markdown

            return render_markdown(outline)
        case "junit":
            from analyzers.report.junit import render_junit

            return render_junit(outline)
        case "html":
            from analyzers.report.html import render_html

            return render_html(outline)
    from analyzers.report.text import TextReport

    on_screen = not to_file and sys.stdout.isatty()
    width = min(max(shutil.get_terminal_size().columns - 1, 60), 120) if on_screen else 110
    return TextReport(
        outline, width=width, colour=on_screen and wants_colour(sys.stdout), everything=everything
    ).render()


def _write_request(outline: Outline, path: Path) -> None:
    from analyzers.findings.request import request_for
    from analyzers.report.request import render_request

    if (request := request_for(outline.bundle, outline.analysis)) is None:
        why = (
            "the main causes are already established"
            if outline.analysis.causes
            else "everything that was checked is healthy"
        )
        click.echo(printable(f"{path} was not written: {why}, so there is nothing to ask for."), err=True)
        return
    write_output(path, render_request(request))
    message = f"Wrote {path}. Send it to the customer, then analyze their follow-up together with this input."
    if outline.bundle.collections and not request.adds_to_a_collection:
        message = (
            f"Wrote {path}. It asks only for a newer bundle, because no probe, file or command would add evidence."
        )
    click.echo(printable(message), err=True)


def _write(report: str, form: str, output: Path | None) -> None:
    if output:
        # A report quotes data from the cluster, so its file is as private as the bundle.
        write_output(output, report)
        click.echo(f"Wrote {printable(str(output))}", err=True)
    else:
        click.echo(report if form == "text" else report.encode(errors="replace"), nl=False)
