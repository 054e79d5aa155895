"""Options and output that `grep`, `timeline` and `diff` share."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click

from analyzers.browse.scope import Scope, moment
from bundle.model import Bundle, Gap
from bundle.model.coverage import DAMAGE_CODES
from bundle.redact import mask, without_placeholders
from bundle.terminal import printable

Command = TypeVar("Command", bound=Callable[..., None])

format_option = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")


def scope_options(command: Command) -> Command:
    """Adds the flags that `scope_of` reads."""
    options = (
        click.option("-n", "--namespace", metavar="NAME", help="Only this namespace. Names may hold * and ?."),
        click.option("--pod", metavar="NAME", help="Only this pod, or this workload's pods."),
        click.option("--node", metavar="NAME", help="Only this node and its pods."),
        click.option("--unit", metavar="NAME", help="Only this systemd unit, or 'kernel'."),
        click.option("--since", metavar="TIME", help="Start at this time, or this long before the capture."),
        click.option("--until", metavar="TIME", help="End at this time, or this long before the capture."),
    )
    for option in reversed(options):
        option(command)
    return command


def scope_of(bundle: Bundle, flags: Mapping[str, str | None]) -> Scope:
    namespace, pod, node, unit = (flags[name] or "" for name in ("namespace", "pod", "node", "unit"))
    return Scope(
        namespace, pod, node, unit, moment(flags["since"], bundle, "--since"), moment(flags["until"], bundle, "--until")
    )


def print_json_line(record: Mapping[str, Any]) -> None:
    click.echo(json.dumps(record))


def warn_of_damage(gaps: Iterable[Gap]) -> None:
    for gap in dict.fromkeys(gaps):
        if gap.code in DAMAGE_CODES:
            click.echo(printable(without_placeholders(mask(f"kubecase: {gap.source}: {gap.message}"))), err=True)
