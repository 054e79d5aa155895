"""Runs commands on one node, and saves their output and their failures in the bundle."""

import re
from dataclasses import dataclass, replace

from bundle.collect.failure import Failure
from bundle.collect.node.shell import COMMAND_SECONDS, Result, Shell
from bundle.collect.recorder import Recorder
from bundle.ingest.text import host_facts
from bundle.model import Certificate, LogSource

LAST_LINES = 200
"""The number of lines to collect when a failing program has logged nothing within --since."""
ROOT_REMEDY = (
    "Log in as root or as a user who may use sudo (--ssh-user). kubecase asks for the sudo password on a terminal,"
    " or through SSH_ASKPASS."
)
_DENIED = re.compile("permission denied|not permitted|must be root|insufficient permissions", re.IGNORECASE)


@dataclass
class NodeReader:
    node: str
    shell: Shell
    recorder: Recorder
    since: int
    """The start of the --since period, in seconds since 1970 by the node's own clock."""
    journal_format: str = "short-iso-precise"

    def gap(self, what: str, failure: Failure) -> None:
        self.recorder.gap(f"{self.node}: {what}", failure)

    def collect(self, name: str, command: str, *, facts: bool = False, optional: bool = True) -> None:
        """Runs a command and saves its output. If an optional command is not installed, no gap is recorded."""
        limit = self.recorder.max_log_size
        result = self.shell.run(command, COMMAND_SECONDS if optional else 60, limit)
        if result.not_installed and optional and not result.output:
            return
        if len(result.output) == limit:
            self.keep(name, result.output[: result.output.rfind(b"\n") + 1])
            self.gap(
                name,
                Failure(
                    "log-truncated", f"Only the first {limit} bytes of the output were kept.", "Raise --max-log-size."
                ),
            )
            return
        if result.output:
            self.keep(name, result.output, facts=facts)
        # Without root, the `no-root` gap already covers every "permission denied".
        if result.status and (self.shell.is_root or not optional or not _DENIED.search(result.error)):
            self.gap(name, command_failure(result))

    def keep(self, name: str, output: bytes, *, facts: bool = False) -> str:
        path = self.recorder.log(LogSource(kind="file", node=self.node, name=name), [output])
        if facts:
            found = host_facts(output.decode(errors="replace"), node=self.node, path=path)
            self.recorder.facts(replace(fact, path=name) if isinstance(fact, Certificate) else fact for fact in found)
        return path


def command_failure(result: Result) -> Failure:
    if result.timed_out:
        return Failure("command-timeout", "The command timed out.", "Run it on the node to see where it hangs.")
    reason = " ".join(result.error.split())[-300:] or "no message"
    return Failure(
        "command-failed", f"The command exited with code {result.status}: {reason}", "Run it on the node to see why."
    )
