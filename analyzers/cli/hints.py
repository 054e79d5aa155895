"""Tells the user how to make the next command on a large input faster."""

import shlex
from collections.abc import Sequence

import click

from bundle.model import Bundle
from bundle.terminal import human_size, printable

_LARGE = 30_000_000


def hint_at_import(inputs: Sequence[str], bundle: Bundle) -> None:
    """Suggests `kubecase import` for a large input. Only our format has an index; others are parsed on every run."""
    if bundle.collections or "-" in inputs:
        return
    size = sum(log.size for log in (*bundle.logs, *bundle.files))
    size += sum(len(item.json) for kind in bundle.kinds for item in bundle.all(kind))
    if size >= _LARGE:
        command = shlex.join(["kubecase", "import", *inputs, "-o", "imported.tar.gz"])
        hint = f"Each command reads all {human_size(size)} of this input again. To do that only once, run: {command}"
        click.echo(f"kubecase: {printable(hint)}", err=True)
