"""The first stage: reads the messages in logs, events and statuses."""

from collections.abc import Callable

from analyzers.catalog.patterns import PatternSet
from analyzers.catalog.ruleset import load_rules
from analyzers.read.logs import log_messages
from analyzers.read.message import Reading
from analyzers.read.statuses import event_messages, status_messages
from bundle.model import Bundle


def read(bundle: Bundle, patterns: PatternSet, advance: Callable[[int], object], workers: int | None) -> Reading:
    logged, damage = log_messages(bundle, patterns, advance, workers)
    notices = [message for message in logged if message.pattern and message.pattern.recovery]
    others = (message for message in logged if not (message.pattern and message.pattern.recovery))
    return Reading([*event_messages(bundle, patterns), *status_messages(bundle, patterns), *others], notices, damage)


def reading_of(bundle: Bundle) -> Reading:
    """A check gets only the bundle, so the result is stored on the bundle. Outside an analysis, it is computed here."""
    return bundle.derived(with_built_in_rules)


def with_built_in_rules(bundle: Bundle) -> Reading:
    return read(bundle, load_rules().patterns, lambda _size: None, None)
