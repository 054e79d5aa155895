"""systemd: unit states, and the journals of the units that matter or fail."""

import fnmatch
import re
import shlex
from collections.abc import Iterator, Sequence

from bundle.collect.failure import Failure
from bundle.collect.node.reader import LAST_LINES, ROOT_REMEDY, NodeReader, command_failure
from bundle.collect.node.shell import Result
from bundle.model import LogSource

LIST_UNITS = "systemctl list-units --all --plain --no-legend --full"
LIST_UNIT_FILES = "systemctl list-unit-files --type=service --no-legend --full"
SHOW = (
    "systemctl show -p Id,Description,LoadState,ActiveState,SubState,UnitFileState,Type,Restart,Result,NRestarts,"
    "ExecMainCode,ExecMainStatus,ActiveEnterTimestamp,StateChangeTimestamp"
)
CAT = "systemctl cat"
# Newest first, so that a size limit stops the reading too.
JOURNAL = "journalctl --quiet --no-pager --all --utc --reverse"
DMESG = "dmesg --time-format iso 2>/dev/null || dmesg"

_MAX_FAILING_UNITS = 40
_JOURNAL_SECONDS = 90
_ENTRY_START = re.compile(rb"\n(?=\S)")  # the further lines of a message are indented
_UNIT_TYPES = (".service", ".socket", ".timer", ".mount", ".path", ".scope", ".slice", ".target")


def full_name(unit: str) -> str:
    return unit if unit.endswith(_UNIT_TYPES) else f"{unit}.service"


def journal_is_readable(reader: NodeReader) -> bool:
    """Without rights, journalctl can print nothing and succeed, which must not be taken for an empty journal."""
    result = reader.shell.run("journalctl --system --quiet --no-pager -n 1")
    if result.output.strip() and not result.output.startswith(b"-- "):
        # systemd 219, as on CentOS 7 and Amazon Linux 2, prints dates only with whole seconds.
        if reader.shell.run(f"{JOURNAL} -o {reader.journal_format} -n 1").status:
            reader.journal_format = "short-iso"
        return True
    if result.timed_out:
        reader.gap("journal", command_failure(result))
    elif not result.not_installed and not reader.shell.is_root:
        message = f"The user {reader.shell.user} may not read the journal."
        reader.gap(
            "journal",
            Failure("journal-forbidden", message, f"{ROOT_REMEDY} Or add the user to the group systemd-journal."),
        )
    return False


def collect_states(reader: NodeReader, patterns: Sequence[str]) -> dict[str, bool]:
    """Saves the states of the matching and the failing units.

    Returns whether each unit is failing, with the failing units first.
    """
    listed = reader.shell.run(f"test -d /run/systemd/system || exit 127; {LIST_UNITS}")
    if listed.status:
        if not listed.not_installed:
            reader.gap("unit states", command_failure(listed))
        return {}
    wanted = list(map(full_name, patterns))

    def is_wanted(unit: str) -> bool:
        return any(fnmatch.fnmatchcase(unit, pattern) for pattern in wanted)

    # A unit in a restart loop may be running just now, so every service is checked. Disabled units are not listed here.
    names = [
        row[0] for row in _rows(listed) if row[0].endswith(".service") or "failed" in row[2:3] or is_wanted(row[0])
    ]
    names += [row[0] for row in _rows(reader.shell.run(LIST_UNIT_FILES)) if is_wanted(row[0]) and "@." not in row[0]]
    shown = reader.shell.run(f"{SHOW} -- {shlex.join(list(dict.fromkeys(names))[:1500])}")
    if shown.status:
        reader.gap("unit states", command_failure(shown))
    blocks, failing = {}, {}
    for block in shown.text.strip().split("\n\n"):
        state = {key: value for key, _, value in (line.partition("=") for line in block.splitlines())}
        unit, fails = state.get("Id", ""), _is_failing(state)
        if fails or (is_wanted(unit) and state.get("LoadState") != "not-found"):
            blocks[unit], failing[unit] = block, fails
    if blocks:
        reader.keep("systemctl-show", "\n\n".join(blocks.values()).encode() + b"\n", facts=True)
    if defined := [unit for unit in blocks if is_wanted(unit)]:
        reader.keep("systemctl-cat", reader.shell.run(f"{CAT} -- {shlex.join(defined)}").output)
    others = sorted(unit for unit in failing if not is_wanted(unit))
    if len(others) > _MAX_FAILING_UNITS:
        message = f"{len(others)} other units are failing. Journals were read for only the first {_MAX_FAILING_UNITS}."
        reader.gap("journals", Failure("log-skipped", message, "Name the units that you need in a --spec file."))
    chosen = [*defined, *others[:_MAX_FAILING_UNITS]]
    return {unit: failing[unit] for unit in sorted(chosen, key=lambda unit: not failing[unit])}


def _rows(result: Result) -> Iterator[list[str]]:
    return filter(None, (line.lstrip("●* ").split() for line in result.text.splitlines()))


def _is_failing(state: dict[str, str]) -> bool:
    return state.get("ActiveState") in ("failed", "activating") or state.get("NRestarts", "0") not in ("0", "")


def collect_journal(reader: NodeReader, unit: str, failing: bool) -> None:
    source = LogSource(kind="unit", node=reader.node, unit=unit.removesuffix(".service"))
    which = f"--unit {shlex.quote(unit)}"
    result = _journal(reader, f"{which} --since @{reader.since}")
    if failing and not result.output and not result.status:
        result = _journal(reader, f"{which} -n {LAST_LINES}")
    _keep(reader, source, f"journal of {unit}", result)


def collect_kernel_log(reader: NodeReader, has_journal: bool) -> None:
    source = LogSource(kind="kernel", node=reader.node)
    if has_journal and _journal(reader, "--dmesg -n 1").output:
        _keep(reader, source, "kernel log", _journal(reader, f"--dmesg --since @{reader.since}"))
        # Only the previous boot shows why a node rebooted. If there was no earlier boot, no gap is recorded.
        before = _journal(reader, f"--dmesg --boot=-1 --since @{reader.since}")
        if before.output:
            _keep(reader, LogSource(kind="kernel", node=reader.node, previous=True), "previous kernel log", before)
        return
    result = reader.shell.run(DMESG)
    if result.output and not result.status:
        reader.recorder.log(source, [result.output])
    else:
        reason = " ".join(result.error.split()) or "it is empty"
        remedy = "On a node that is itself a container, run dmesg on its host." if reader.shell.is_root else ROOT_REMEDY
        reader.gap("kernel log", Failure("kernel-log-unreadable", f"The kernel log cannot be read: {reason}.", remedy))


def _journal(reader: NodeReader, selection: str) -> Result:
    return reader.shell.run(
        f"{JOURNAL} -o {reader.journal_format} {selection}", _JOURNAL_SECONDS, reader.recorder.max_log_size
    )


def _keep(reader: NodeReader, source: LogSource, what: str, result: Result) -> None:
    cut = len(result.output) >= reader.recorder.max_log_size
    if result.output:
        reader.recorder.log(source, [oldest_first(result.output, whole=not cut and not result.status)])
    if cut:
        reader.gap(what, reader.recorder.truncated())
    elif result.status:
        reader.gap(what, command_failure(result))


def oldest_first(newest_first: bytes, whole: bool) -> bytes:
    """Reverses the order of the entries. If the output was cut, the oldest entry is incomplete and is dropped."""
    entries = _ENTRY_START.split(newest_first.removesuffix(b"\n"))
    if not whole:
        entries.pop()
    return b"\n".join(reversed(entries)) + b"\n" if entries else b""
