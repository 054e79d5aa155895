"""kubecase verify"""

import sys
from pathlib import Path

import click

from bundle.flags import input_options
from bundle.ingest.limits import Limits
from bundle.terminal import printable

_EXAMPLES = """\b
Examples:
  kubecase verify case.tar.gz
  kubecase verify case/          (the same bundle, unpacked)
"""
_MAX_SHOWN = 50


@click.command("verify", epilog=_EXAMPLES)
@click.argument("bundle", type=click.Path(exists=True, path_type=Path))
@input_options
def command(bundle: Path, limits: Limits) -> None:
    """Check a bundle's checksums and schemas.

    Exits 1 if it finds a fault.
    """
    from bundle.archive.verification import verify
    from bundle.redact import mask

    result = verify(bundle, limits)
    name, count = printable(str(bundle)), len(result.faults)
    if not count:
        click.echo(f"{name} is intact and valid (files: {result.files:,}, records: {result.records:,}).")
        return
    for fault in result.faults[:_MAX_SHOWN]:
        click.echo(printable(mask(fault).replace("\n", " ")))
    shown = f", of which {_MAX_SHOWN} are shown" if count > _MAX_SHOWN else ""
    click.echo(
        f"\n{name} has {count:,} {'fault' if count == 1 else 'faults'}{shown}."
        " 'kubecase analyze' can still read the undamaged parts. For the rest, ask for the file to be sent again."
    )
    sys.exit(1)
