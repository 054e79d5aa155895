"""kubecase serve"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from analyzers.cli.browsing import warn_of_damage
from analyzers.cli.options import inputs_argument
from analyzers.serve.server import serving
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs
from bundle.output import check_output, write_output

_EXAMPLES = """\b
Examples:
  kubecase serve case.tar.gz -o case.kubeconfig &
  k9s --kubeconfig case.kubeconfig
"""


@click.command("serve", epilog=_EXAMPLES)
@inputs_argument
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port to listen on. [default: any free port]"
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep the kubeconfig in this new file while serving.",
)
@input_options
def command(inputs: Sequence[str], port: int, output: Path | None, limits: Limits) -> None:
    """Serve a bundle as a read-only cluster, and print its kubeconfig.

    It listens on 127.0.0.1 only, until Ctrl-C.
    """
    if output:
        _check_new(output)
    bundle = open_inputs(inputs, limits)
    warn_of_damage(bundle.gaps)
    with serving(bundle, port) as kubeconfig, suppress(KeyboardInterrupt):
        if output:
            _check_new(output)  # Opening a large input takes a while.
        try:
            if output:
                write_output(output, kubeconfig)
            else:
                click.echo(kubeconfig, nl=False)
            click.echo(f"Serving. Use the kubeconfig {f'in {output}' if output else 'above'}; Ctrl-C stops.", err=True)
            while True:
                time.sleep(3600)  # Unlike waiting for an event, this lets Ctrl-C through on Windows.
        finally:
            if output:
                output.unlink(missing_ok=True)


def _check_new(output: Path) -> None:
    if os.path.lexists(output):
        raise KubecaseError(f"{output} exists, and may be a real cluster's kubeconfig; choose another name")
    check_output(output)
