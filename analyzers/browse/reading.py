"""Reads a log for display: redacted, and with a time for every line."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from analyzers.browse.scope import Scope
from bundle.model import Block, Bundle, DamagedBlockError, Gap, Log
from bundle.model.lines import Line, parse_line
from bundle.redact import Masker

_LOOK_BACK = 200


class Page(NamedTuple):
    """The lines of one block. They are redacted together, because a secret may be on the line after its key."""

    bundle: Bundle
    log: Log
    block: Block
    lines: list[str]

    def parsed(self, offset: int) -> Line:
        """Parses a line. A line without a timestamp, as in a stack trace, gets the time of the entry above it."""
        line = self._parse(offset)
        earlier = (self._parse(above).time for above in range(offset - 1, max(offset - _LOOK_BACK, -1), -1))
        return line if line.time is not None else line._replace(time=next(filter(None, earlier), None))

    def _parse(self, offset: int) -> Line:
        return parse_line(self.lines[offset], self.bundle.captured, self.log.source.utc_offset)


def pages(bundle: Bundle, log: Log, scope: Scope, wanted: Callable[[str], object], damage: list[Gap]) -> Iterator[Page]:
    """Yields the blocks that may be in the scope's time window and whose text is `wanted`.

    Damaged blocks are added to `damage`.
    """
    for block in log.blocks:
        try:
            text = block.read().decode(errors="replace").removesuffix("\n")
        except DamagedBlockError as error:
            damage.append(error.gap)
            continue
        if wanted(text) and not (scope.timed and _is_outside_window(bundle, log, text, scope)):
            masked = bundle.derived(Masker).text(text, block.sighting(log.path, 0, b""))
            yield Page(bundle, log, block, masked.split("\n"))


def _is_outside_window(bundle: Bundle, log: Log, text: str, scope: Scope) -> bool:
    # Other logs may join the lines of several hosts or runs, so only a container's log is assumed to be in time order.
    if log.source.kind != "container" or not log.source.container:
        return False
    ends = (text[:4000].partition("\n")[0], text[text.rfind("\n") + 1 :])
    first, last = (parse_line(end, bundle.captured, log.source.utc_offset).time for end in ends)
    if first is None or last is None:
        return False
    return (scope.since is not None and last < scope.since) or (scope.until is not None and first > scope.until)
