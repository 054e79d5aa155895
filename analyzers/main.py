"""The entry point. Each command's module is imported only when that command runs."""

import atexit
import gc
import importlib
import io
import sys
from functools import partial

import click

from analyzers.cli.signals import Terminated, unwind_on_signals
from bundle.errors import KubecaseError
from bundle.terminal import discard_output, printable

_COMMANDS = {
    "collect": "bundle.cli.collect",
    "analyze": "analyzers.cli.analyze",
    "demo": "analyzers.cli.demo",
    "inspect": "bundle.cli.inspect",
    "verify": "bundle.cli.verify",
    "import": "bundle.cli.import_",
    "redact": "bundle.cli.redact",
    "rules": "analyzers.cli.rules",
    "kubectl": "analyzers.cli.kubectl",
    "serve": "analyzers.cli.serve",
    "grep": "analyzers.cli.grep",
    "timeline": "analyzers.cli.timeline",
    "mcp": "analyzers.cli.mcp",
    "diff": "analyzers.cli.diff",
    "replay": "analyzers.cli.replay",
    "scan": "analyzers.cli.scan",
    "minimize": "analyzers.cli.minimize",
    "learn": "analyzers.cli.learn",
    "completion": "analyzers.cli.completion",
}

_CHECKING_COMMANDS = ("replay", "verify")
_MASKING_COMMANDS = ("analyze", "import", "redact")
_ENDED_BY_SIGPIPE = 141

_EXAMPLES = """\b
Examples:
  kubecase collect -o case.tar.gz
  kubecase analyze case.tar.gz
  kubectl describe pod web-0 | kubecase analyze -
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(_COMMANDS[cmd_name]).command
        if cmd_name in _MASKING_COMMANDS:
            _cache_secret_patterns()
        return command

    def invoke(self, ctx: click.Context) -> None:
        reserve = bytes(8 << 20)  # Freed to report that memory ran out. Untouched pages use no real memory.
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # A reader such as `head` closed the pipe. A check that was interrupted must not count as passed.
            discard_output()
            ctx.exit(_ENDED_BY_SIGPIPE if ctx.invoked_subcommand in _CHECKING_COMMANDS else 0)
        except click.UsageError as error:
            _fail(ctx, f"{error.format_message()} See '{(error.ctx or ctx).command_path} --help'.")
        except KubecaseError as error:
            _fail(ctx, str(error))
        except OSError as error:
            _fail(ctx, f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except KeyboardInterrupt as interrupt:
            ctx.exit(interrupt.exit_code if isinstance(interrupt, Terminated) else 130)
        except MemoryError as error:
            del reserve
            error.__traceback__ = error.__context__ = None  # Their frames hold the memory.
            _fail(
                ctx, "There is not enough memory for this input. Give fewer files, or use a machine with more memory."
            )


def _cache_secret_patterns() -> None:
    """Compiling the patterns is slow. `bundle` may not import the analyzer's cache, so the cache is set here."""
    from analyzers.catalog.cache import kept_database
    from bundle.redact.finder import TRIGGERS

    TRIGGERS.keeper = partial(kept_database, "triggers")


def _fail(ctx: click.Context, message: str) -> None:
    click.echo(f"kubecase: {printable(' '.join(message.splitlines()))}", err=True)
    ctx.exit(2)


@click.group("kubecase", cls=_Commands, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kubecase", prog_name="kubecase")
def main() -> None:
    """Collect a Kubernetes support bundle, and name the root cause offline."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def run() -> None:
    """Runs `main` as a whole process. It skips garbage collection at exit, which takes a tenth of an analysis."""
    atexit.register(gc.freeze)
    unwind_on_signals()
    if sys.argv[1:2] == ["analyze"]:
        gc.disable()
    main(prog_name="kubectl kubecase" if "kubectl-kubecase" in sys.argv[0] else None)
