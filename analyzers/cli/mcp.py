"""kubecase mcp"""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import click

from analyzers.catalog.ruleset import load_rules
from analyzers.cli.options import inputs_argument, rules_option
from bundle.errors import KubecaseError
from bundle.flags import input_options
from bundle.ingest import Limits, open_inputs

_EXAMPLES = """\b
Examples:
  kubecase mcp case.tar.gz
  kubecase mcp case.tar.gz follow-up.tar.gz --rules my-rules/
"""


@click.command("mcp", epilog=_EXAMPLES)
@inputs_argument
@rules_option
@input_options
def command(inputs: Sequence[str], rule_folders: Sequence[Path], limits: Limits) -> None:
    """Let an assistant read a bundle, as an MCP server.

    Give this command line to the assistant, which starts the server and uses standard input and output. The tools are
    read-only, and their answers are redacted. This command needs the extra kubecase[mcp].
    """
    if "-" in inputs:
        raise KubecaseError("mcp uses standard input for the protocol, so it cannot read a bundle there. Give a file.")
    if not find_spec("mcp"):
        raise KubecaseError("mcp needs an optional package. Install it with: pip install 'kubecase[mcp]'")
    from analyzers.assistant.server import build_server
    from analyzers.assistant.tools import Tools

    build_server(Tools(open_inputs(inputs, limits), load_rules(rule_folders))).run("stdio")
