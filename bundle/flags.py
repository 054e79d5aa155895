"""The flags of every command that reads an input: the input limits, and the key that decrypts a bundle."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from bundle.ingest.limits import DEFAULT_LIMITS, Limits
from bundle.model.quantity import parse_quantity
from bundle.terminal import human_size


class _Size(click.ParamType):  # type: ignore[type-arg]  # Older versions of click take no argument here.
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number = str(value).upper().replace(" ", "").removesuffix("B").replace("I", "i")
        size = parse_quantity(number[:-1] + "k" if number.endswith("K") else number)
        if not size or not 1000 <= size < 1e15:
            self.fail(f"{value!r} is not a size of 1kB or more, such as 500MB or 2GiB.", param, ctx)
        return int(size)


SIZE = _Size()
_COUNT = click.IntRange(min=1)


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags to a command, which gets them as one argument, `limits`."""

    @functools.wraps(command)
    def with_limits(*arguments: Any, **options: Any) -> None:
        given = {name: value for name, *_ in _FLAGS if (value := options.pop(name)) is not None}
        command(*arguments, limits=Limits(**given), **options)

    for name, kind, metavar, help_text in reversed(_FLAGS):
        click.option("--" + name.replace("_", "-"), type=kind, metavar=metavar, help=help_text)(with_limits)
    return _identity_option(with_limits)


def _use_identities(_context: click.Context, _parameter: click.Parameter, files: tuple[str, ...]) -> None:
    """Puts the key files in the environment, so that worker processes get them too."""
    if files:
        os.environ["KUBECASE_IDENTITY"] = os.pathsep.join(files)


_identity_option = click.option(
    "--identity",
    metavar="FILE",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    expose_value=False,
    callback=_use_identities,
    help="The private age or SSH key that opens an encrypted bundle. [default: $KUBECASE_IDENTITY, then ~/.ssh]",
)


_FLAGS: tuple[tuple[str, Any, str, str], ...] = (
    ("max_expanded", SIZE, "SIZE", "Unpack at most this much. [default: 100 times the input, at least 2 GB]"),
    ("max_members", _COUNT, "N", f"Open at most this many files. [default: {DEFAULT_LIMITS.max_members}]"),
    ("max_depth", _COUNT, "N", f"Open nested archives to this depth. [default: {DEFAULT_LIMITS.max_depth}]"),
    (
        "max_object_size",
        SIZE,
        "SIZE",
        f"The size limit for one Kubernetes object. [default: {human_size(DEFAULT_LIMITS.max_object_size)}]",
    ),
    ("max_aliases", _COUNT, "N", f"How many values YAML aliases may repeat. [default: {DEFAULT_LIMITS.max_aliases}]"),
)
