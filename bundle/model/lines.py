"""Parses one log line into its time, host, program, level and message.

The body of a line is what the program wrote. The envelope is what journald or the container runtime added.
"""

import re
from typing import Any, NamedTuple

import msgspec

from bundle.model.timestamps import NO_STAMP, UNKNOWN_YEAR, Stamp, epoch_stamp, klog_stamp, read_stamp

__all__ = ["UNKNOWN_YEAR", "Line", "parse_line", "utc_offset_in_line"]

_LEVELS = {
    word: level
    for level, words in {
        "fatal": "f c fatal fata ftl panic pani dpanic crit critical emerg emergency alert 60",
        "error": "e error erro eror err severe fail 50",
        "warning": "w warning warn wrn 40",
        "info": "i n info inf information notice note log system 30",
        "debug": "d t debug debu dbg dbug trace trac trce vrb verbose fine 10 20",
    }.items()
    for word in words.split()
}
_PRIORITIES = dict(zip("01234567", ("fatal",) * 3 + ("error", "warning", "info", "info", "debug"), strict=True))
_REDIS_LEVELS = {".": "debug", "-": "debug", "*": "info", "#": "warning"}
# A container's line can look like `host program: `. So after a time with a year, only these names count as a program
# without a process id.
_NODE_PROGRAMS = frozenset(
    {"kernel", "systemd", "kubelet", "containerd", "dockerd", "crio", "k3s", "rke2", "etcd", "sudo", "audit", "unknown"}
)
_LONGEST_JSON = 1 << 16

_HOST_AND_PROGRAM = re.compile(r"([A-Za-z0-9][\w.<>-]{0,253}) ([\w@./()<>+-]{1,100}?)(\[\d{1,10}\])?:(?: |$)")
_PROGRAM = re.compile(r"([a-z][\w@.-]{0,60})(\[\d{1,10}\])?: ")
_POD_PREFIX = re.compile(r"\[pod/[\w.-]{1,253}/[\w.-]{1,63}\] ")
_UPTIME = re.compile(r"(?:(?:kern|user|daemon) *: ?([a-z]+) *: |<\d>)?\[ *\d{1,9}\.\d{6}\] ?")
_TALOS = re.compile(r"(?:([\w.:-]{1,253}): )?(kern|user|daemon): +([a-z]+): \[([^\]]{20,40})\]: ")
_STREAM = re.compile(r"std(?:out|err) [FP](?: |$)")
_KLOG = re.compile(r"([IWEF])(\d\d)(\d\d) (\d\d):(\d\d):(\d\d(?:\.\d{1,9})?) +(?:\d+ )?[^\s\]]{1,200}\] ?")
_CAPNSLOG = re.compile(r"([CEWNIDT]) \| ")
_LOGRUS_TERMINAL = re.compile(r"(PANI|FATA|ERRO|WARN|INFO|DEBU|TRAC) ?\[([^\]]{4,40})\] *")
_REDIS = re.compile(r"\d{1,9}:[CMSX] (\d\d \w{3} \d{4} [\d:.]{8,12}) ([.*#-]) ")
_LOGFMT_START = re.compile(r"(?:time|ts|t|level|lvl|timestamp|logger|caller)=")
_LOGFMT_FIELD = re.compile(r'(?<!\S)(time|ts|t|timestamp|level|lvl|msg|message)=("(?:[^"\\]|\\.)*+"?|\S*) ?')
_UPPER_LEVEL = (
    "FATAL|FTL|PANIC|CRITICAL|CRIT|SEVERE|ERROR|EROR|ERR|WARNING|WARN|WRN|NOTICE|INFO|INF|DEBUG|DBG|TRACE|VRB"
)
_ANY_LEVEL = "(?i:fatal|d?panic|emerg|alert|crit(?:ical)?|error|warn(?:ing)?|notice|note|info|debug|trace)"
# A thread name or a logger name may come between the time and the level.
_LEVEL_AFTER_TIME = re.compile(
    rf"(?:(?:\[[^\]]{{0,80}}\]|\S{{1,60}})\s{{1,8}}){{0,3}}?"
    rf"(?:[\[(<] ?({_UPPER_LEVEL}|{_ANY_LEVEL}) {{0,3}}[\])>]|({_UPPER_LEVEL})(?![\w=/.-])\]?|(LOG)(?=:))[\s:|-]*"
)
_LEVEL_FIRST = re.compile(
    rf"(?:\[ ?({_UPPER_LEVEL}|{_ANY_LEVEL}) {{0,3}}\]|({_UPPER_LEVEL})(?=[\s:\[])"
    rf"|({_ANY_LEVEL}|fail|dbug|trce)(?=: |\t|  ))[\s:|-]*"
)
_SERILOG = re.compile(r"\[\d\d:\d\d:\d\d(?:\.\d+)? ([A-Z]{3})\] ")
_ACCESS = re.compile(r"\S{1,60} (?:\S{1,60} ){1,3}(?=\[\d\d/)")
_CRASH = re.compile(r"panic: |fatal error: ")

_decode_json = msgspec.json.Decoder(dict[str, Any]).decode


class Line(NamedTuple):
    """`level` is `fatal`, `error`, `warning`, `info`, `debug`, or empty when the line states none."""

    time: float | None
    host: str
    program: str
    level: str
    message: str


class _Parts(NamedTuple):
    stamp: Stamp
    level: str
    message: str
    host: str = ""
    program: str = ""


def parse_line(text: str, now: float | None = None, utc_offset: int = 0) -> Line:
    """Parses a log line. A time without a year gets the latest year that puts it before `now`.

    Without `now`, the year is UNKNOWN_YEAR.
    """
    outer = _parse_envelope(text.lstrip())
    inner = _parse_body(outer.message, outer.stamp is not NO_STAMP)
    prefers_inner = outer.stamp is NO_STAMP or (outer.stamp.offset is None and inner.stamp.offset is not None)
    stamp = inner.stamp if prefers_inner else outer.stamp
    if stamp.year is None and inner.stamp.year is not None and inner.stamp.month == stamp.month:
        stamp = stamp._replace(year=inner.stamp.year)
    return Line(
        stamp.time(now, utc_offset),
        outer.host or inner.host,
        outer.program or inner.program,
        inner.level or outer.level,
        inner.message,
    )


def utc_offset_in_line(text: str) -> int | None:
    """The host's offset from UTC in seconds, if a journal line shows it.

    The line shows the offset if its time has a zone, or if it has both a local time and a time with a zone.
    """
    outer = _parse_envelope(text.lstrip())
    if not outer.host:
        return None
    inner = _parse_body(outer.message, True).stamp
    if outer.stamp.offset is not None or inner.offset is None:
        return outer.stamp.offset
    true_time = inner.time(None, 0)
    local = outer.stamp.time(true_time, 0)
    if true_time is None or local is None:
        return None
    offset = round((local - true_time) / 900) * 900
    return offset if abs(offset) <= 14 * 3600 and abs(local - true_time - offset) < 60 else None


def _parse_envelope(text: str) -> _Parts:
    if text.startswith("[pod/") and (prefix := _POD_PREFIX.match(text)):
        text = text[prefix.end() :]
    stamp, end = read_stamp(text)
    if end:
        return _parse_after_stamp(stamp, text[end:], text)
    if found := _UPTIME.match(text):
        rest, level = text[found.end() :], _LEVELS.get(found[1], "")
        writer = _HOST_AND_PROGRAM.match(rest)
        if writer and (writer[2] == "kernel" or (writer[3] and writer[2] in _NODE_PROGRAMS)):
            return _Parts(NO_STAMP, level, rest[writer.end() :], writer[1], writer[2])
        return _Parts(NO_STAMP, level, rest, "", "kernel")
    if found := _TALOS.match(text):
        # Talos logs all its own messages at one priority, so only the kernel's priority is useful.
        program, level = ("kernel", _LEVELS.get(found[3], "")) if found[2] == "kern" else ("talos", "")
        return _Parts(read_stamp(found[4])[0], level, text[found.end() :], found[1] or "", program)
    if (found := _PROGRAM.match(text)) and (found[2] or found[1] in _NODE_PROGRAMS) and found[1] != "unknown":
        return _Parts(NO_STAMP, "", text[found.end() :], "", found[1])
    return _Parts(NO_STAMP, "", text)


def _parse_after_stamp(stamp: Stamp, rest: str, text: str) -> _Parts:
    if found := _STREAM.match(rest):
        return _Parts(stamp, "", rest[found.end() :])
    found = _HOST_AND_PROGRAM.match(rest)
    is_level = found and len(found[1]) > 2 and found[1].lower() in _LEVELS
    if found and not is_level and (stamp.year is None or found[3] or found[2] in _NODE_PROGRAMS):
        return _Parts(stamp, "", rest[found.end() :], found[1], found[2].strip("()"))
    from_dmesg = (text[0] == "[" and text[1].isalpha() and "." not in text[:32]) or text[10:20:9] == "T,"
    return _Parts(stamp, "", rest, "", "kernel" if from_dmesg and not _LEVEL_AFTER_TIME.match(rest) else "")


def _parse_body(text: str, has_outer_time: bool) -> _Parts:
    if found := _KLOG.match(text):
        return _Parts(klog_stamp(*found.groups()[1:]), _LEVELS[found[1].lower()], text[found.end() :])
    if text.startswith("{"):
        return _parse_json(text)
    if _LOGFMT_START.match(text):
        return _parse_logfmt(text)
    if found := _LOGRUS_TERMINAL.match(text):
        return _Parts(read_stamp(found[2])[0], _LEVELS[found[1].lower()], text[found.end() :])
    if found := _REDIS.match(text):
        return _Parts(read_stamp(found[1])[0], _REDIS_LEVELS[found[2]], text[found.end() :])
    if found := _SERILOG.match(text):
        return _Parts(NO_STAMP, _LEVELS.get(found[1].lower(), ""), text[found.end() :])
    if found := _ACCESS.match(text):
        return _Parts(read_stamp(text[found.end() :])[0], "", text)
    return _parse_plain(text, has_outer_time)


def _parse_plain(text: str, has_outer_time: bool) -> _Parts:
    """Parses a time, a level, or both in either order, and then the message.

    Java, Python, nginx, zap and most other loggers write this format.
    """
    stamp, end = read_stamp(text)
    text = text[end:]
    if _CRASH.match(text):
        return _Parts(stamp, "fatal", text)
    found = _LEVEL_FIRST.match(text)
    if not found and (has_outer_time or end):
        found = _CAPNSLOG.match(text) or _LEVEL_AFTER_TIME.match(text)
    if not found:
        return _Parts(stamp, "", text)
    text = text[found.end() :]
    if not end:
        stamp, end = read_stamp(text)
        text = text[end:]
    return _Parts(stamp, _LEVELS.get(found[found.lastindex or 1].lower(), ""), text)


def _parse_logfmt(text: str) -> _Parts:
    fields: dict[str, str] = {}

    def take(found: re.Match[str]) -> str:
        fields.setdefault(found[1], found[2].removeprefix('"').removesuffix('"'))
        return ""

    others = _LOGFMT_FIELD.sub(take, text, count=3).strip()
    message = _first_value(fields, "msg", "message").replace('\\"', '"')
    stamp = read_stamp(_first_value(fields, "time", "ts", "t", "timestamp"))[0]
    return _Parts(stamp, _LEVELS.get(_first_value(fields, "level", "lvl").lower(), ""), f"{message} {others}".strip())


def _parse_json(text: str) -> _Parts:
    try:
        fields = _decode_json(text) if len(text) <= _LONGEST_JSON else {}
    except (ValueError, RecursionError):
        fields = {}
    if "MESSAGE" in fields:
        inner = _parse_body(_first_value(fields, "MESSAGE"), False)
        level = inner.level or _PRIORITIES.get(_first_value(fields, "PRIORITY"), "")
        host, program = _first_value(fields, "_HOSTNAME"), _first_value(fields, "SYSLOG_IDENTIFIER", "_COMM")
        return _Parts(epoch_stamp(_first_value(fields, "__REALTIME_TIMESTAMP")), level, inner.message, host, program)
    stamp = _json_stamp(fields)
    if "log" in fields and "stream" in fields:
        return _parse_body(_first_value(fields, "log").rstrip("\r\n"), False)._replace(stamp=stamp)
    level = _first_value(fields, "level", "severity", "lvl", "levelname", "log.level", "@l", "Level", "LogLevel", "s")
    message = _first_value(
        fields, "msg", "message", "@m", "@mt", "Message", "RenderedMessage", "MessageTemplate", "event"
    )
    error = _first_value(fields, "error", "err", "exception", "@x", "Exception")
    return _Parts(stamp, _LEVELS.get(level.lower(), ""), ": ".join(filter(None, (message, error))) or text)


def _json_stamp(fields: dict[str, Any]) -> Stamp:
    value = _first_value(fields, "time", "ts", "timestamp", "@timestamp", "@t", "Timestamp", "asctime", "timeMillis")
    for outer, inner in (("instant", "epochSecond"), ("t", "$date")):
        if not value and isinstance(fields.get(outer), dict):
            value = _first_value(fields[outer], inner)
    stamp, end = read_stamp(value)
    return stamp if end else epoch_stamp(value)


def _first_value(fields: dict[str, Any], *keys: str) -> str:
    for key in keys:
        if isinstance(value := fields.get(key), str | int | float) and value != "":
            return str(value)
    return ""
