"""Private keys in PEM form: on one line, on many, with a log prefix on each, or cut off at either end."""

from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner

TRIGGER = rb"private key(?: block)?-----"

_KIND = "private-key"
_MARKER = LazyPattern(rb"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_INLINE_BODY = LazyPattern(
    rb"(?:[ \t]|\\+[nr])*+((?:[A-Za-z0-9+/=]++|(?:[ \t]|\\+[nr])++(?=[A-Za-z0-9+/=]{16}|\S{1,16}\s?-----))*+)"
)
_FULL_LINE = LazyPattern(rb"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{40,}+={0,2}")
_LAST_LINE = LazyPattern(rb"""(?:^|[\s"'])([A-Za-z0-9+/]++={0,2})(?:\\n)?(?:["']?,?[ \t]*$|(?<=\\n)")""")
_ONLY_BASE64 = LazyPattern(rb"[ \t]*+([A-Za-z0-9+/]++={0,2})[ \t]*$")
# Other lines can be the headers of an encrypted key, or another program's lines in the same journal.
_OTHER_LINES_ALLOWED = 4


def find_private_keys(scanner: BlockScanner) -> None:
    data = scanner.data
    is_open = False
    for marker in _MARKER.re.finditer(data, scanner.start, scanner.end):
        if marker[1] == b"BEGIN":
            if body := _INLINE_BODY.re.match(data, marker.end(), scanner.end):
                scanner.mask(body.start(1), body.end(1) if len(body[1]) >= 16 else 0, _KIND)
        elif not is_open and marker.start() - scanner.start < 200:
            _mask_lines_above(scanner)
        is_open = marker[1] == b"BEGIN"
    if is_open:
        scanner.follow(_KIND, _KeyBodyFollower())


def _mask_lines_above(scanner: BlockScanner) -> None:
    """A log that was cut to its newest lines may start in the middle of a key."""
    line = scanner.line_start
    while (above := scanner.previous_line(line)) and (body := _ONLY_BASE64.re.match(scanner.data, above[1], above[2])):
        if len(body[1]) < 40 and line != scanner.line_start:
            return
        scanner.mask(body.start(1), body.end(1), _KIND)
        line = above[0]


class _KeyBodyFollower:
    """Masks the lines of a key, up to its END line or until no more base64 lines follow."""

    def __init__(self) -> None:
        self.other_lines = 0
        self.after_full_line = False

    def __call__(self, scanner: BlockScanner, start: int, end: int) -> bool:
        line = scanner.data[start:end]
        runs = [run.span() for run in _FULL_LINE.re.finditer(line)]
        is_full = bool(runs)
        if not runs and self.after_full_line:
            last = _ONLY_BASE64.re.match(line) or _LAST_LINE.re.search(line)
            # After an unknown prefix, the key's last line looks like the last word of a message. Only its length, a
            # multiple of 4, identifies it.
            if last and (last.re is _ONLY_BASE64.re or len(last[1]) % 4 == 0):
                runs = [last.span(1)]
        for first, stop in runs:
            scanner.mask(start + first, start + stop, _KIND)
        self.after_full_line = is_full or (self.after_full_line and not runs)
        self.other_lines = 0 if is_full else self.other_lines + 1
        return b"-----END" not in line and self.other_lines <= _OTHER_LINES_ALLOWED
