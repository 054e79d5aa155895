"""kubecase inspect"""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import click

from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest.limits import Limits
from bundle.terminal import human_size, printable

_EXAMPLES = """\b
Examples:
  kubecase inspect case.tar.gz
  kubecase inspect case.tar.gz --review
  kubecase inspect must-gather.tar.xz --format json | jq .gaps
"""
_LABEL_WIDTH = 12
_MAX_SHOWN = 15


@click.command("inspect", epilog=_EXAMPLES)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--review", is_flag=True, help="List the values to check before sending, and how to mask them.")
@input_options
def command(inputs: tuple[str, ...], form: str, review: bool, limits: Limits) -> None:
    """Show what an input holds, what it lacks and what was redacted."""
    from bundle.archive.summary import summarize
    from bundle.ingest import open_inputs

    if review:
        click.echo(_review(inputs, form, limits))
        return
    summary = summarize(open_inputs(inputs, limits))
    click.echo(json.dumps(summary, indent=2) if form == "json" else printable("\n".join(_lines(summary))))


def _review(inputs: tuple[str, ...], form: str, limits: Limits) -> str:
    from bundle.archive.manifest import FORMAT
    from bundle.archive.paths import bundle_name
    from bundle.ingest import open_inputs
    from bundle.redact.review import TITLES, pattern_for, review

    if len(inputs) > 1:
        raise click.UsageError("--review takes one bundle.")
    bundle = open_inputs(inputs, limits)
    if bundle.format != FORMAT:
        raise KubecaseError(
            f"{inputs[0]} was not redacted by kubecase. Run 'kubecase import' on it, and review the result."
        )
    source = f"./{inputs[0]}" if inputs[0].startswith("-") else inputs[0]
    redact = ["kubecase", "redact", source, "-o", bundle_name(source.rstrip("/")) + "-checked.tar.gz"]
    groups = review(bundle)
    if form == "json":
        listed = [
            {"group": group, "title": TITLES[group], "values": list(map(asdict, found)), "pattern": pattern_for(found)}
            for group, found in groups.items()
        ]
        return json.dumps({"groups": listed}, indent=2)
    masked = sum(sum(one.redactions.values()) for one in bundle.collections)
    lines = [
        f"Values masked: {masked:,}. "
        + ("Check these values, which were kept." if groups else "No suspicious value is left.")
    ]
    for group, found in groups.items():
        lines += ["", f"{TITLES[group]} ({len(found):,})"]
        for one in found[:_MAX_SHOWN]:
            lines += [f"  {one.value}" + (f"  ({one.count:,} times)" if one.count > 1 else "")]
            lines += [f"      {place}" for place in one.places]
        if len(found) > _MAX_SHOWN:
            lines.append(f"  ... and {len(found) - _MAX_SHOWN:,} more, which --format json lists.")
        lines += [
            "  To mask these values:",
            f"    {shlex.join([*redact, '--pattern', pattern_for(found[:_MAX_SHOWN])])}",
        ]
    if len(groups) > 1:
        lines += ["", "To mask several groups, put their --pattern options in a single command."]
    if not all(one.pseudonymized for one in bundle.collections):
        lines += ["", "Addresses, host names and domains are kept. To replace them:"]
        lines.append(f"    {shlex.join([*redact, '--pseudonymize'])}")
    lines += ["", "Object names, user names and whatever applications log are kept too. To read it all, use 'tar xzf'."]
    return printable("\n".join(lines))


def _lines(summary: Mapping[str, Any]) -> Iterator[str]:
    for label, value in _rows(summary):
        if value:
            yield click.wrap_text(value, 100, label.ljust(_LABEL_WIDTH), " " * _LABEL_WIDTH)
    if kinds := summary["kinds"]:
        yield "\nObjects"
        yield from (f"{count:>9,}  {kind}" for kind, count in kinds.items())
    yield f"\nGaps: {len(summary['gaps']) or 'none'}"
    groups: dict[tuple[str, str], list[str]] = {}
    for gap in summary["gaps"]:
        groups.setdefault((gap["code"], gap["remedy"]), []).append(f"  {gap['source']}: {gap['message']}")
    for (code, remedy), grouped in groups.items():
        yield from (f"\n{code}", *grouped)
        if remedy:
            yield f"  To fix: {remedy}"


def _rows(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    is_kubecase_bundle = summary["format_version"] is not None
    written = (
        f" (version {summary['format_version']}, written by kubecase {summary['tool_version']})"
        if is_kubecase_bundle
        else ""
    )
    yield "Format", summary["format"] + written
    yield (
        "Captured",
        (summary["captured"] or "unknown") + (" (the collection stopped early)" if summary["partial"] else ""),
    )
    yield "Scope", ", ".join(f"{key}: {_plain(value)}" for key, value in summary["scope"].items() if value != [])
    yield "Nodes", f"{summary['nodes']:,}"
    yield "Pods", f"{summary['pods']:,}"
    yield "Events", f"{summary['events']:,} (warnings: {summary['warnings']:,})"
    yield "Kinds", f"{len(summary['kinds']):,}"
    yield "Logs", f"{summary['logs']:,}, {human_size(summary['log_bytes'])}{_detail(summary['logs_by_source'])}"
    yield "Files", f"{summary['files']:,}"
    yield "Host facts", f"{summary['facts']:,}"
    if is_kubecase_bundle:
        yield "Redactions", f"{sum(summary['redactions'].values()):,}{_detail(summary['redactions'])}"
    else:
        yield "Redactions", "none by kubecase: this input may hold secrets ('kubecase import' masks them)"
    yield "Names", "addresses, hosts and domains are pseudonyms" if summary["pseudonymized"] else ""


def _detail(counts: Mapping[str, int]) -> str:
    return f" ({', '.join(f'{name}: {count:,}' for name, count in counts.items())})" if counts else ""


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
