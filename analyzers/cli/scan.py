"""kubecase scan"""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import click

from analyzers.batch.archives import open_archive
from analyzers.batch.cluster import run_on_cluster
from analyzers.batch.job import Job, Row, edition
from analyzers.batch.processes import run_locally
from analyzers.batch.scan import Runner, Scan
from analyzers.batch.store import default_path, open_store
from analyzers.batch.summary import Summary, rules_named
from analyzers.catalog.ruleset import load_rules
from analyzers.cli.options import rules_option
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits
from bundle.redact import mask
from bundle.terminal import printable

_MOST_WORKERS_BY_DEFAULT = 8
_EXAMPLES = """\b
Examples:
  kubecase scan archive/
  kubecase scan archive/ --rule storage/class-missing
  kubecase scan archive/ --format json >results.jsonl
  kubecase scan s3://support/cases --scheduler tcp://dask.example.com:8786
"""


@click.command("scan", epilog=_EXAMPLES)
@click.argument("location", metavar="DIR")
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="json prints one line per bundle."
)
@click.option("--rule", "asked", metavar="ID", multiple=True, help="Only the bundles with this finding; takes a glob.")
@rules_option
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Local processes. [default: cores, up to 8]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@click.option(
    "--state",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where results are kept between runs. [default: under ~/.cache/kubecase]",
)
@input_options
def command(
    location: str,
    form: str,
    asked: Sequence[str],
    rule_folders: Sequence[Path],
    workers: int | None,
    scheduler: str | None,
    state: Path | None,
    limits: Limits,
) -> None:
    """Analyze many bundles, and count their causes.

    DIR is a folder or an fsspec URL. The same command resumes an interrupted scan; a bundle is analyzed again only
    if the bundle, the rules or kubecase have changed.
    """
    if workers and scheduler:
        raise click.UsageError("--workers counts local processes, so it cannot be used with --scheduler.")
    rules, archive = load_rules(rule_folders), open_archive(location)
    for item in rules.broken:
        click.echo(printable(f"kubecase: the rule {item.rule} is broken: {item.reason}"), err=True)
    summary = Summary(rules_named(asked, rules))
    job = Job(archive, tuple(folder.resolve() for folder in rule_folders), limits, edition(rules))
    runner: Runner = (
        partial(run_on_cluster, address=scheduler) if scheduler else partial(run_locally, count=workers or _cores())
    )
    with open_store(state or default_path(archive.location)) as store:
        scan = Scan(job, store)
        if not scan.cases:
            raise KubecaseError(f"{mask(location)} holds no bundles or tickets. Check the name.")
        _run(scan, runner)
        _report(scan.rows(), summary, form)


def _cores() -> int:
    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    return min(cores, _MOST_WORKERS_BY_DEFAULT)


def _run(scan: Scan, runner: Runner) -> None:
    from tqdm import tqdm

    total, pending = len(scan.cases), len(scan.pending)
    click.echo(f"Bundles: {total}; to analyze: {pending}.", err=True)
    with tqdm(total=total, initial=total - pending, unit="bundle", leave=False, disable=not sys.stderr.isatty()) as bar:
        try:
            scan.run(runner, bar.update)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. The same command resumes the scan.", err=True)
            raise


def _report(rows: Iterable[Row], summary: Summary, form: str) -> None:
    for row in filter(None, map(summary.add, rows)):
        click.echo(json.dumps(row) if form == "json" else printable(summary.line(row).replace("\n", " ")))
    click.echo(printable("\n".join(("", *summary.lines()))), err=form == "json")
