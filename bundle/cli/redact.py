"""kubecase redact"""

from typing import Any

import click

from bundle.cli.converting import conversion_options, convert

_EXAMPLES = """\b
Examples:
  kubecase redact case.tar.gz -o safe.tar.gz --pattern 'customer-\\d+'
  kubecase redact case.tar.gz -o safe.tar.gz --pattern 'licence=(\\S+)'
  kubecase redact case.tar.gz -o safe.tar.gz --pseudonymize --host bastion
"""


@click.command("redact", epilog=_EXAMPLES)
@click.argument("source", metavar="INPUT")
@conversion_options
def command(source: str, **options: Any) -> None:
    """Redact a bundle again, with more patterns or with pseudonyms.

    It writes a new bundle, and leaves INPUT as it is.
    """
    convert([source], **options)
