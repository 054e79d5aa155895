"""The code that `import` and `redact` share: their flags, and the conversion of any input to a new bundle."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from bundle.archive.encryption import public_keys
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest.limits import Limits
from bundle.terminal import human_size, printable

encrypt_option = click.option(
    "--encrypt-to",
    metavar="KEY",
    multiple=True,
    callback=lambda _context, _option, given: public_keys(given),
    help="Encrypt the bundle to an age or SSH public key, or to each key in a file; repeatable.",
)
_OPTIONS = (
    click.option(
        "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The bundle to write."
    ),
    click.option(
        "--pattern",
        "patterns",
        metavar="REGEX",
        multiple=True,
        help="Also mask this regex's groups, or its whole match if it has no groups; repeatable.",
    ),
    click.option(
        "--pseudonymize",
        is_flag=True,
        help="Replace addresses, host names and domains with pseudonyms. The map is saved in a separate file.",
    ),
    click.option(
        "--host", "hosts", metavar="NAME", multiple=True, help="Another host name to pseudonymize; repeatable."
    ),
    encrypt_option,
    input_options,
)


def conversion_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def convert(
    inputs: Sequence[str],
    output: Path,
    patterns: Sequence[str],
    pseudonymize: bool,
    hosts: Sequence[str],
    encrypt_to: Sequence[str],
    limits: Limits,
) -> None:
    from tqdm import tqdm

    from bundle.archive.saving import save_bundle
    from bundle.archive.writer import pseudonym_map_path
    from bundle.ingest import open_inputs
    from bundle.redact import Redactor

    if hosts and not pseudonymize:
        raise click.UsageError("--host needs --pseudonymize.")
    if str(output) == "-":
        raise click.UsageError("A bundle cannot go to standard output: give -o a file name.")
    if output.exists() and any(Path(name).exists() and output.samefile(name) for name in inputs):
        raise KubecaseError(f"{output} is the input, and masked values cannot be restored. Give -o another name.")
    redactor = Redactor(extra_patterns=patterns)
    bundle = open_inputs(inputs, limits)
    total = sum(log.size for log in (*bundle.logs, *bundle.files))
    with tqdm(total=total, unit="B", unit_scale=True, delay=1, leave=False, disable=not sys.stderr.isatty()) as bar:
        manifest = save_bundle(
            bundle, output, redactor, pseudonymize=pseudonymize, hosts=hosts, encrypt_to=encrypt_to, progress=bar.update
        )
    click.echo(f"Wrote {printable(str(output))} ({human_size(output.stat().st_size)})")
    notes = [f"Values masked: {sum(redactor.counts.values()):,}."]
    if patterns and "custom" not in redactor.counts:
        notes.append("No --pattern matched anything.")
    if manifest.gaps:
        notes.append(f"Gaps: {len(manifest.gaps):,}; 'kubecase inspect' lists them.")
    if pseudonymize:
        notes.append(f"The map to the real names is in {pseudonym_map_path(output)}. Keep it, and do not send it.")
    click.echo(printable("\n".join(notes)), err=True)
