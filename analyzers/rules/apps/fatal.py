"""Messages that healthy programs also print. They count as a cause only at the end of a program's log."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.read.endings import FinalMessage, final_message, last_lines, last_parsed
from analyzers.rules.workloads.endings import crashing_workloads
from analyzers.state.health import Health, health
from bundle.model import Bundle, Log, Ref
from bundle.model.lines import parse_line

_FATAL = re.compile(
    r"\[emerg\]|^panic: |^(?:[a-z]\w*\.)*[A-Z]\w+(?:Error|Exception): "
    r"|^Error: "
    r"|(?i:\b(?:failed|unable|error) (?:to )?(?:start\b|starting|run the|(?:load|pars|read|get)\w* (?:the )?config))"
    r'|^Exception in thread "main"|^Caused by: |^(?:\S*/)?python[\d.]*: '
    # An entrypoint script stops at the first command that fails.
    r"|^(?:/usr)?(?:/bin/)?(?:mkdir|touch|chown|chmod|sed|cp|mv|ln|(?:ba)?sh): |^\.?/\S+: (?:line )?\d+: "
)
_GO_LOG = re.compile(r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d (?!\[)")  # Go's log.Fatal prints no level.
_NEAR = 3  # Lines between the message and the fatal line that it leads to.
_LAST_LINES = 120


def _logs_by_path(bundle: Bundle) -> dict[str, list[Log]]:
    found: dict[str, list[Log]] = {}
    for log in bundle.logs:
        found.setdefault(log.path, []).append(log)
    return found


def _final_message_of(bundle: Bundle) -> Callable[[Log], FinalMessage | None]:
    return cache(lambda log: final_message(bundle, [log]))


def _ends_its_log(bundle: Bundle, match: Match) -> bool:
    place = match.evidence[0].sightings[0]
    for log in bundle.derived(_logs_by_path).get(place.path, ()):
        if any(line.line == place.line for line in last_lines(bundle, log, _LAST_LINES)):
            words = bundle.derived(_final_message_of)(log)
            if words is None or not words.explains:
                return any(line.line == place.line for line in last_lines(bundle, log, _NEAR))
            return place.line >= words.quote.sightings[0].line - _NEAR
    return False


def ends_a_paste(bundle: Bundle, match: Match) -> bool:
    """Whether the pasted log ends with this line, and nothing shows that the program is healthy."""
    if match.recovered or bundle.holds("Pod") or health(bundle, match.subject) is not Health.UNKNOWN:
        return False
    if parse_line(match.text).level in ("debug", "info", "warning"):
        return False
    lines = {place.line for quote in match.evidence for place in quote.sightings}
    logs = bundle.derived(_logs_by_path).get(match.evidence[0].sightings[0].path, ())
    return any(parsed.sighting.line in lines for log in logs for parsed in last_parsed(bundle, log, 1))


def _crashing_pod(bundle: Bundle, match: Match) -> Ref | None:
    """The crashing pod that wrote the line. A pasted line of unknown source belongs to the only crashing workload."""
    crashing = bundle.derived(crashing_workloads)
    if match.subject:
        crash = crashing.get(bundle.workload_of(match.subject))
    else:
        crash = next(iter(crashing.values())) if len(crashing) == 1 else None
    return crash.pod.ref if crash else None


def _may_have_exited(bundle: Bundle, match: Match, *, always_fatal: bool) -> bool:
    """Whether a program whose pod is not shown may have ended with this line."""
    if match.source == "container":
        return health(bundle, match.subject) is Health.UNKNOWN
    line = parse_line(match.text)
    fatal = bool(_FATAL.search(match.text) or _FATAL.search(line.message)) or line.level == "fatal"
    fatal = fatal or (bool(_GO_LOG.match(match.text)) and ends_a_paste(bundle, match))
    return match.source == "unknown" and match.subject is None and (always_fatal or fatal)


def _last_line_check(rule: str, *, always_fatal: bool = False) -> Callable[[Bundle, Sequence[Match]], Iterator[Hit]]:
    """With `always_fatal`, the message counts even if more lines follow it, such as a usage text."""

    @check(rule)
    def hits(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
        for match in matches:
            if parse_line(match.text).level in ("debug", "info", "warning"):
                continue
            pod = _crashing_pod(bundle, match)
            if (pod or _may_have_exited(bundle, match, always_fatal=always_fatal)) and (
                always_fatal or match.source == "status" or _ends_its_log(bundle, match)
            ):
                yield match.hit(pod)

    return hits


arguments = _last_line_check("apps/bad-argument", always_fatal=True)
variable = _last_line_check("apps/variable-missing")
file_missing = _last_line_check("apps/file-missing")
syntax = _last_line_check("apps/configuration-invalid")
permission = _last_line_check("apps/permission-denied")
read_only = _last_line_check("apps/read-only-root")
capability = _last_line_check("apps/operation-not-permitted")
module = _last_line_check("apps/module-missing")
shell_command = _last_line_check("apps/script-command-missing")
