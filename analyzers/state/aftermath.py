"""What a program did after it logged a message: it exited, was stopped, restarted, or reported success."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from analyzers.catalog.platform import program_of
from analyzers.read.endings import WINDOW, ParsedLine, last_page_holds, last_parsed, parsed_backwards
from analyzers.read.errors import Weight, parse_error
from analyzers.read.message import Message
from bundle.model import Bundle, Log

_SUCCESS = re.compile(
    r"(?i)\bsuccess(?:ful(?:ly)?)?\b|succeeded|\bstarted\b(?!:)|(?:is|are|now|became|just) (?:now )?(?:ready"
    r"|healthy|running|up\b)"
    r"|\bready (?:to|for)\b|listening (?:on|at)|server listen|serving (?:on|at|secure)|\bDone!|\bconnected\b"
    r"|established|synced"
    r"|\bcomplete[d!.]|\bfinished\b|STATUS: deployed|failed=0|\" 20[0-4] |\b20[014] (?:OK|\d)|starting workers"
    r"|has joined|up and running|running (?:on|at) |became leader|elected leader|成功|完成"
)
_ERROR_WORDS = re.compile(r"(?i)error|fail(?!ed=0)|unable|cannot|can't|\bnot\b|refused|timed out|exception|denied|失败")
_EXITED = re.compile(
    r"[Mm]ain process exited, code=(?!exited, status=0)|Failed with result|^Failed to start |entered failed state"
)
_STOPPING = re.compile(
    r"(?i)^Stopping |(?:received|got|caught)\W+(?:\w+ )?(?:signal|SIGTERM|SIGINT)|signal received|SIGTERM received"
)
_INSTALL_SUCCEEDED = re.compile(
    r"Done! |initialized successfully|has joined the cluster|SUCCESS!|STATUS: deployed|Installation is complete"
    r"|(?:Apply|Install|Upgrade) complete|execute successful|Finished building Kubernetes cluster"
    r"|Have a nice day|(?:安装|部署)(?:成功|完成)"
)
_FAILED_AFTERWARDS = re.compile(r"(?i)error|fail|refused|unable|cannot|timed out|NotReady|BackOff")
_RECAP = re.compile(r"(?P<host>\S+) +: ok=\d+ +changed=\d+ +unreachable=(?P<lost>\d+) +failed=(?P<failed>\d+)")
_FAILED_TASK = re.compile(r"(?:fatal|failed): \[(?P<host>[^\] ]+)")
_SUMMARY_LINES = 60  # Lines. Installers print instructions after their summary.
_START_ABORTED = re.compile(
    r"(?i)failed startup|failed to start\b|startup failed|initiali[sz]ation.{0,20}(?:failed|cancel)"
)
_PID = re.compile(r"\[(\d+)\]: ")
_NEARBY_LINES = 12  # Lines. After a fatal error, a program may still print its usage or clean up.
_STARTUP_LENGTH = 30  # Seconds or lines after which a new run counts as started successfully.


class Aftermath(NamedTuple):
    #: How many lines the same program wrote later. None if there are more than were read.
    lines: int | None
    #: The run ended in a failure, with this message or a later one.
    run_died: bool = False
    #: This message is one of the last lines of a run that failed.
    died_of_it: bool = False
    #: This run or a later run reported success after its last error.
    succeeded: bool = False
    #: The message came while the program was being stopped.
    stopping: bool = False
    #: The program was started again, and the new run got past its start.
    rerun: bool = False
    #: How many lines at the end of the log, after this message, show no error.
    quiet: int = 0


def aftermath(bundle: Bundle, message: Message) -> Aftermath:
    assert message.run is not None
    earlier, later, reached = _lines_around(bundle, message)
    own = [parsed for parsed in later if parsed.line.program != "systemd"]
    exits = [number for number, parsed in enumerate(later) if _reports_exit(parsed.line.message)]
    # An application server reports a successful start even when the application in it failed to start.
    aborted = bool(message.entry and _START_ABORTED.search(message.error.whole))
    succeeded = _ends_with_success(own) and not exits and not aborted
    pid = _PID.search(message.text, 0, 160) if " systemd[" not in message.text else None
    next_run = [parsed for parsed in own if pid and (other := _PID.search(parsed.text, 0, 160)) and other[1] != pid[1]]
    rerun = _got_past_startup(next_run) and not (exits and exits[-1] > later.index(next_run[0]))
    if not reached:
        return Aftermath(None, run_died=bool(exits) or _ends_fatally(own), succeeded=succeeded, rerun=rerun)
    quiet = sum(1 for _ in takewhile(lambda parsed: not _shows_error(parsed), reversed(own)))
    stopping = any(_STOPPING.search(parsed.line.message) for parsed in _since_start(earlier))
    weight = message.error.weight
    fatal = weight is Weight.FATAL and len(own) <= _NEARBY_LINES * 8 and not succeeded and not _keeps_logging(own)
    exited = bool(exits) and exits[0] <= 2 and weight >= Weight.ERROR
    died = (fatal or exited) and not rerun and not message.error.tolerated
    return Aftermath(
        len(own), died or bool(exits) or _ends_fatally(own), died, succeeded, stopping and not fatal, rerun, quiet
    )


def _lines_around(bundle: Bundle, message: Message) -> tuple[list[ParsedLine], list[ParsedLine], bool]:
    """The writer's last few lines before a message, its lines after it, and whether the message was reached.

    Only the last `WINDOW` lines of the log are read, so an earlier message is not reached.
    """
    assert message.run is not None
    after = message.run.lines - message.seen.last_position - 1
    entry = {line.line for line in message.entry}
    earlier: list[ParsedLine] = []
    later: list[ParsedLine] = []
    reached = True
    for number, parsed in enumerate(islice(parsed_backwards(bundle, message.run.log), WINDOW), start=1):
        reached = number < WINDOW or parsed.after >= after
        if parsed.after == after or not _is_same_writer(parsed, message):
            continue
        if parsed.after > after:
            earlier.append(parsed)
            if len(earlier) == _NEARBY_LINES:
                break
        elif parsed.sighting.line not in entry:
            later.append(parsed)
    return earlier[::-1], later[::-1], reached


def installer_succeeded(bundle: Bundle, message: Message) -> bool | None:
    """Whether an installer's final summary reports success. None if no summary applies to this message."""
    assert message.run is not None
    after = message.run.lines - message.seen.last_position - 1
    summary = bundle.derived(_summaries)(message.run.log)
    if summary is None or summary.after >= after:
        return None
    task = _FAILED_TASK.search(message.entry[0].decoded if message.entry else message.text)
    return task["host"] not in summary.failed if task else None if summary.failed else True


class _Summary(NamedTuple):
    after: int
    #: The hosts on which Ansible failed.
    failed: set[str]


def _summaries(bundle: Bundle) -> Callable[[Log], _Summary | None]:
    @cache
    def summary(log: Log) -> _Summary | None:
        lines = last_parsed(bundle, log) if last_page_holds(bundle, log, b": ok=") else ()
        ending = [(parsed.after, parsed.text[:500]) for parsed in lines]
        if recap := [(after, found) for after, text in ending if ": ok=" in text and (found := _RECAP.search(text))]:
            return _Summary(
                recap[-1][0], {found["host"] for _, found in recap if found["lost"] + found["failed"] != "00"}
            )
        for parsed in islice(parsed_backwards(bundle, log), _SUMMARY_LINES):
            if _INSTALL_SUCCEEDED.search(parsed.text, 0, 500):
                return _Summary(parsed.after, set())
            if _FAILED_AFTERWARDS.search(parsed.text, 0, 500):
                break
        return None

    return summary


def ends_fatally(bundle: Bundle, log: Log) -> bool:
    return _ends_fatally(last_parsed(bundle, log, _NEARBY_LINES))


def _is_same_writer(parsed: ParsedLine, message: Message) -> bool:
    """Whether a line belongs to the message's program. In a shared journal, systemd's lines about it count too."""
    assert message.run is not None
    if message.run.log.source.kind != "journal" or not message.program or not parsed.line.program:
        return True
    if parsed.line.program == "systemd":
        return message.program.strip("-").removesuffix("d") in parsed.line.message.lower()
    return message.program.startswith(program_of(parsed.line.program.rpartition("/")[2]).removesuffix("d-").rstrip("-"))


def _ends_with_success(lines: Sequence[ParsedLine]) -> bool:
    """Whether success is reported after the last error."""
    for parsed in reversed(lines):
        level, text = parsed.line.level, parsed.line.message
        has_error_words = _has_error_words(text)
        if level in ("error", "fatal") or (has_error_words and not level):
            return False
        if not has_error_words and _SUCCESS.search(text, 0, 1000):
            return True
    return False


# Each message of a log is compared with the same last lines, so the next two functions remember their results.
@lru_cache(maxsize=2 * WINDOW)
def _reports_exit(text: str) -> bool:
    return _EXITED.search(text) is not None


@lru_cache(maxsize=2 * WINDOW)
def _has_error_words(text: str) -> bool:
    return _ERROR_WORDS.search(text, 0, 1000) is not None


def _shows_error(parsed: ParsedLine) -> bool:
    return parsed.line.level in ("error", "fatal") or _has_error_words(parsed.line.message)


def _ends_fatally(lines: Sequence[ParsedLine]) -> bool:
    has_error_words = (
        parsed
        for parsed in lines[-_NEARBY_LINES:]
        if parsed.line.level == "fatal" or _ERROR_WORDS.search(parsed.text, 0, 1000)
    )
    return not _ends_with_success(lines) and any(
        parse_error([parsed.text]).weight is Weight.FATAL for parsed in has_error_words
    )


def _keeps_logging(lines: Sequence[ParsedLine]) -> bool:
    """Whether normal logging continues. Some programs log `fatal` for an error that ends only one request."""
    return sum(parsed.line.level in ("info", "debug") for parsed in lines) > _NEARBY_LINES


def _got_past_startup(lines: Sequence[ParsedLine]) -> bool:
    times = [parsed.line.time for parsed in lines if parsed.line.time is not None]
    return (
        len(lines) >= _STARTUP_LENGTH
        or (bool(times) and times[-1] - times[0] >= _STARTUP_LENGTH)
        or _ends_with_success(lines)
    )


def _since_start(lines: Sequence[ParsedLine]) -> Sequence[ParsedLine]:
    starts = [
        number for number, parsed in enumerate(lines) if parsed.line.message.startswith(("Started ", "Starting "))
    ]
    return lines[starts[-1] :] if starts else lines
