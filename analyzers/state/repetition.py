"""Whether a message still repeats."""

from analyzers.read.message import Recurrence

SHORTEST_SPAN = 10  # Seconds. A burst shorter than this is one occurrence.
LONGEST_INTERVAL = 1200  # Seconds. The back-off of controllers grows to 1,000 seconds.
_MISSED_INTERVALS = 4  # A message has stopped when it is absent for this many of its usual intervals.


def still_repeats(seen: Recurrence, slack: float, at_age: float = 0, *, backs_off: bool = False) -> bool:
    """Whether a message still repeated `at_age` seconds before the capture. It may be `slack` seconds late."""
    if seen.count < 2 or seen.span is None or seen.last_age is None or seen.span < SHORTEST_SPAN:
        return False
    overdue = max(min(_MISSED_INTERVALS * seen.span / (seen.count - 1), LONGEST_INTERVAL), slack)
    # With exponential back-off, the next pause is about as long as all earlier attempts together.
    return seen.last_age - at_age <= min(overdue, seen.span * (2.5 if backs_off else 1))


def still_repeats_by_lines(seen: Recurrence, lines: int) -> bool:
    """Whether a message still repeats in a log without timestamps, judged by line numbers."""
    usual_interval = (seen.last_position - seen.first_position) / max(seen.count - 1, 1)
    return seen.count > 2 and lines - seen.last_position - 1 <= _MISSED_INTERVALS * usual_interval
