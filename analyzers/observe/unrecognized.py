"""Quotes the remaining errors: no rule matches them, and they are not their program's most important error."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from analyzers.catalog.hit import Hit
from analyzers.observe.error_facts import masked_error, shortened
from analyzers.observe.rules import match_of
from analyzers.read.errors import Weight
from analyzers.read.message import Message
from analyzers.read.traces import is_filler
from analyzers.state.assessment import states_of
from analyzers.state.health import Health, health
from analyzers.state.timing import Timing, is_short_input
from bundle.model import Bundle, Ref
from bundle.model.lines import parse_line

# These findings only quote lines, so a report shows a sample. The error detector has already examined every line.
_MOST_PER_SUBJECT, _MOST_SHOWN, _MOST_EXAMINED = 3, 40, 200
_TEMPLATE_LENGTH = 160
_VARIABLE = re.compile(r'"[^"]{0,200}"|[\w.:/-]*\d[\w.:/-]*')


def unrecognized_hits(bundle: Bundle, messages: Sequence[Message]) -> Iterator[tuple[str, Hit]]:
    """Yields a sample of the errors: those of failing subjects first, then current ones, then the most frequent."""
    states = states_of(bundle)

    def order(message: Message) -> tuple[bool, bool, int, int]:
        over = states.of_error(message) is Timing.OVER
        failing = not over and health(bundle, message.subject) is Health.FAILING
        return not failing, over, 0 if failing else -message.seen.count, -message.seen.last_position

    by_subject: dict[Ref | None, list[Message]] = {}
    for message in sorted((message for message in messages if message.source != "status"), key=order):
        by_subject.setdefault(message.subject and bundle.workload_of(message.subject), []).append(message)
    shown = 0
    for group in by_subject.values():
        alike: dict[str, list[Message]] = {}
        for message in group[:_MOST_EXAMINED]:
            alike.setdefault(_VARIABLE.sub("*", message.text[-_TEMPLATE_LENGTH:]), []).append(message)
        errors = list(islice((same for same in alike.values() if _is_an_error(bundle, same[0])), _MOST_PER_SUBJECT))
        for same in errors:
            text = masked_error(bundle, same[0]).text
            for message in same:
                hit = match_of(bundle, message, states.of_error(message)).hit(
                    evidence=message.root_evidence if message.entry else message.evidence,
                    template=_VARIABLE.sub("*", text)[:_TEMPLATE_LENGTH],
                    message=shortened(text, _TEMPLATE_LENGTH),
                    reason=message.event and message.event.reason,
                    severity="info" if order(message)[0] else "warning",
                )
                hit.cut_from = ""  # The facts come from masked text.
                yield "unrecognized/warning-event" if message.event else "unrecognized/log-error", hit
        if (shown := shown + len(errors)) >= _MOST_SHOWN:
            return


def _is_an_error(bundle: Bundle, message: Message) -> bool:
    """Whether a message is an error. A warning counts too if it is in a short excerpt that a person selected."""
    if message.event:
        return True
    line = parse_line(message.text)
    picked = (
        line.level == "warning" and bundle.derived(is_short_input) and health(bundle, message.subject) is Health.UNKNOWN
    )
    return (picked or message.error.weight >= Weight.ERROR) and not is_filler(message.text, line.message)
