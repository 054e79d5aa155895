"""Lifecycle hooks. Older kubelets use one message for both hooks, so only the event's reason identifies the hook."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.state.events import event_is_over
from bundle.model import Bundle


@check("apps/hook-failed")
def hook_failed(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from (match.hit() for match in matches)
    for event in bundle.events_with_reason("FailedPostStartHook"):
        if "lifecycle hook" in event.message:
            yield Hit(event.subject, evidence=[event.cite()], count=event.count, recovered=event_is_over(bundle, event))
