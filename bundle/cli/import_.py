"""kubecase import"""

from typing import Any

import click

from bundle.cli.converting import conversion_options, convert

_EXAMPLES = """\b
Examples:
  kubecase import ticket.txt attachments/ -o case.tar.gz
  kubecase import node1.tar.gz node2.tar.gz -o cluster.tar.gz
  kubectl cluster-info dump -A | kubecase import - -o case.tar.gz
"""


@click.command("import", epilog=_EXAMPLES)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@conversion_options
def command(inputs: tuple[str, ...], **options: Any) -> None:
    """Turn texts and other tools' bundles into one redacted bundle.

    The bundle holds the data that kubecase can read from the inputs, and records where each item came from.
    """
    convert(inputs, **options)
