"""kubecase kubectl"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from analyzers.cli.browsing import warn_of_damage
from analyzers.cli.hints import hint_at_import
from analyzers.serve.server import serving
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs

_EXAMPLES = """\b
Examples:
  kubecase kubectl case.tar.gz -- get pods -A -o wide
  kubecase kubectl case.tar.gz -- -n shop describe deployment web
  kubecase kubectl case.tar.gz -- -n shop logs web-0 --previous --tail 20
"""


@click.command("kubectl", epilog=_EXAMPLES, context_settings={"ignore_unknown_options": True})
@click.argument("bundle_path", metavar="INPUT", type=click.Path())
@click.argument("arguments", metavar="-- ARGS...", nargs=-1, type=click.UNPROCESSED)
@input_options
def command(bundle_path: str, arguments: Sequence[str], limits: Limits) -> None:
    """Run your kubectl against a bundle. The exit code is kubectl's."""
    program = shutil.which("kubectl")
    if program is None:
        raise KubecaseError("kubectl is not on the PATH; install it, or use 'kubecase serve' with another client")
    if elsewhere := next(
        (word for word in arguments if word.partition("=")[0] in ("--kubeconfig", "--server", "-s")), None
    ):
        raise KubecaseError(
            f"{elsewhere} would point kubectl away from the bundle, perhaps at a real cluster; leave it out"
        )
    bundle = open_inputs([bundle_path], limits)
    hint_at_import([bundle_path], bundle)
    warn_of_damage(bundle.gaps)
    with serving(bundle, for_terminal=sys.stdout.isatty()) as kubeconfig, tempfile.TemporaryDirectory() as folder:
        Path(folder, "config").write_text(kubeconfig)
        environment = os.environ | {"KUBECONFIG": str(Path(folder, "config")), "KUBECACHEDIR": folder}
        code = subprocess.run([program, *arguments], env=environment, check=False).returncode
    sys.exit(max(code, 0))
