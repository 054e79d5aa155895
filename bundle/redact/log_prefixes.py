"""The prefixes that kubectl, a container runtime, the journal, syslog or a mail program puts before each line."""

from bundle.redact.patterns import LazyPattern

_CLOCK = rb"\d\d:\d\d:\d\d"
_PROCESS = rb"(?:\w[\w.-]* )?[\w.@/()-]+\[\d+\]: |kernel: "
# Without a process id, `host program: ` looks like normal text. It counts only after a system log's timestamp.
_PROGRAM = rb"%s|\w[\w.-]* [\w.@/()-]+: " % _PROCESS
_SYSTEM_TIME = (
    rb"[A-Z][a-z]{2} [ \d]\d %s\S* |[A-Z][a-z]{2} \d{4}-\d\d-\d\d %s \S+ (?=%s)" % (_CLOCK, _CLOCK, _PROGRAM)
    + rb"|\d{4}-\d\d-\d\dT%s(?:\.\d{6})?[+-]\d\d:?\d\d " % _CLOCK
)
_OTHER_TIME = rb"\d{4}-\d\d-\d\d[T ]%s\S* |\[ *\d+\.\d{6}\] |\d{10}\.\d{6} " % _CLOCK

# Prefixes can repeat, because a log shipper prints lines that already have a prefix.
PREFIX = LazyPattern(
    rb"(?:> ?){0,4}(?:\[pod/\S+\] )?(?:(?:%s)(?:std(?:out|err) [FP] |%s)?|(?:%s)(?:std(?:out|err) [FP] |%s)?){0,3}"
    % (_SYSTEM_TIME, _PROGRAM, _OTHER_TIME, _PROCESS)
)

# Matches what can come just before a line's own text. Triggers use only the end of a prefix, to stay fast.
BEFORE_TEXT = rb"""(?:^|[\n">]|\\[nt]|[\dZFP\]:] )"""
