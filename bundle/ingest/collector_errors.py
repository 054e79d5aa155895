"""Turns the errors of another tool's collector into gaps."""

import re
from collections.abc import Iterator

from bundle.ingest.files import File
from bundle.model import Gap
from bundle.redact import mask

_LARGEST_ERROR = 16_000
_LONGEST_MESSAGE = 400
# Collectors that redirect standard error leave these in place of a command's output.
_COMMAND_FAILED = re.compile(
    rb"(?:(?:[EIW]\d{4} |Warning: |Hint: | ).*\n)*?"
    rb"((?:error: |Error from server|The connection to the server |Unable to connect to the server"
    rb"|timeout: failed to run command|\S+: (?:line \d+: )?\S+: (?:command not found|No such file or directory)"
    rb"|dmesg: read kernel buffer failed|No journal files were |Failed to (?:get|look up) boot|Specifying boot ID"
    rb"|Data from the specified boot).*)"
)
# A container may print kubectl's errors too, so only those about fetching a log count here.
_LOG_FAILED = re.compile(
    rb"(?:(?:Defaulted container |[EIW]\d{4} \S+ +\d+ (?:memcache|request)\.go).*\n)*"
    rb"((?:unable to retrieve container logs|Request log error: |Create log request error: "
    rb"|error: a container name must be specified|failed to try resolving symlinks in path"
    rb"|Error from server.*(?:previous terminated container|is waiting to start|is not available|is terminated"
    rb'|/containerLogs/|"pods/log"|pods/log |subresource=proxy|does not have a host assigned'
    rb'|: pods "[^"]+" not found)).*)'
)
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
# Collectors request the previous run or boot even if there was none, so these errors are harmless.
_NO_EARLIER_RUN = re.compile(r"previous terminated container .* not found|No such boot ID|Specifying boot ID")
_VARIABLE_PARTS = re.compile(r'"[^"]*"|\[[^]]*\]|\([^)]*\)|\S*[\d/-]\S*')


def command_error(file: File) -> str:
    """The error that a file contains instead of a command's output, or an empty string."""
    text = _COLOUR.sub(b"", file.read()) if file.size <= _LARGEST_ERROR else b""
    found = _COMMAND_FAILED.match(text)
    return found[1].decode(errors="replace") if found else ""


def log_error(text: bytes) -> str:
    """The error that a text contains instead of a container's log, or an empty string."""
    found = _LOG_FAILED.match(text) if len(text) <= _LARGEST_ERROR else None
    return found[1].decode(errors="replace") if found and text[found.end() :].count(b"\n") < 3 else ""


class CollectorErrors:
    """One problem often affects many files, so errors that differ only in names become one gap."""

    def __init__(self) -> None:
        self._errors: dict[str, tuple[str, list[str]]] = {}

    def add(self, path: str, error: str) -> None:
        error = " ".join(mask(error[:_LARGEST_ERROR]).split())[:_LONGEST_MESSAGE]
        if error and not _NO_EARLIER_RUN.search(error):
            self._errors.setdefault(_VARIABLE_PARTS.sub("", error), (error, []))[1].append(path)

    def gaps(self) -> Iterator[Gap]:
        for error, paths in self._errors.values():
            more = f" (and {len(paths) - 1} more like it)" if len(paths) > 1 else ""
            forbidden = "forbidden" in error.lower()
            remedy = "with an account that has permission to read it" if forbidden else "after you fix this error"
            yield Gap(
                paths[0],
                "forbidden" if forbidden else "collector-error",
                f"The collector reported: {error}{more}",
                f"If you need this data, collect again {remedy}.",
            )
