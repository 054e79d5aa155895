"""kubecase minimize"""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from analyzers.catalog.ruleset import load_rules
from analyzers.cli.options import rules_option
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs
from bundle.model import Bundle
from bundle.output import check_output
from bundle.terminal import human_size, printable

_EXAMPLES = """\b
Examples:
  kubecase minimize upload.tar.gz -o cases/4711.tar.gz
  kubecase minimize upload.zip -o cases/4711.tar.gz --rules my-rules/
"""


@click.command("minimize", epilog=_EXAMPLES)
@click.argument("source", metavar="BUNDLE", type=click.Path(allow_dash=True))
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The bundle to write."
)
@rules_option
@input_options
def command(source: str, output: Path, rule_folders: Sequence[Path], limits: Limits) -> None:
    """Shrink a bundle to the data that its findings need.

    It writes a small, redacted bundle that gives the same findings, and leaves BUNDLE as it is. Names of hosts and
    objects stay; 'kubecase redact' can hide more.
    """
    from tqdm import tqdm

    from analyzers.replay.minimize import minimize

    _check_output(source, output)
    bundle = open_inputs([source], limits)
    with tqdm(desc="Minimizing", unit=" trials", delay=1, leave=False, disable=not sys.stderr.isatty()) as bar:
        small = minimize(bundle, output, load_rules(rule_folders), bar.update)
    click.echo(f"Wrote {printable(str(output))} ({human_size(output.stat().st_size)}), with the same findings.")
    click.echo(f"Kept {_contents(small)}, out of {_contents(bundle)}.", err=True)


def _check_output(source: str, output: Path) -> None:
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise KubecaseError(f"{output} is not a regular file. Give -o a file name, such as case.tar.gz.")
    check_output(output, [source])


def _contents(bundle: Bundle) -> str:
    objects = sum(len(bundle.all(kind)) for kind in bundle.kinds)
    logs = human_size(sum(log.size for log in bundle.logs))
    return f"{objects:,} objects, {len(bundle.events):,} events and {logs} of logs"
