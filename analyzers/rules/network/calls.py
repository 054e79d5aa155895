"""A program's currently failing calls. Checks use them to decide whether a suspicious setting causes a failure."""

from collections.abc import Sequence
from typing import NamedTuple

from analyzers.catalog.error_kinds import Detail
from analyzers.rules.network.programs import Program
from analyzers.state.assessment import states_of
from analyzers.topology.addresses import split_address
from bundle.model import Bundle, Quote

_LOOKUP_ERRORS = ("name-not-resolved", "dns-unanswered")


class Call(NamedTuple):
    host: str
    port: int | None
    #: True if the DNS look-up failed, False if the connection timed out.
    lookup: bool
    quote: Quote


def calls_fail_in(bundle: Bundle, namespace: str) -> bool:
    """Whether the namespace has a failed call, or a workload that fails without a logged error.

    A name alone only suggests that an address is wrong. Such a failure supports the suspicion.
    """
    states = states_of(bundle)
    nearby = (writer for writer in states.writers if writer and writer.namespace in (namespace, ""))
    failed = any(
        message.error.kind.detail >= Detail.WHERE and message.error.kind.call
        for writer in nearby
        for message in states.current_errors(writer)
    )
    return failed or any(
        workload.namespace == namespace and trouble.failing and not trouble.errors
        for workload, trouble in states.troubles.items()
    )


def failed_calls(program: Program) -> Sequence[Call]:
    calls = {}
    for message in states_of(program.bundle).current_errors(program.ref):
        kind = message.error.kind.name
        for address in message.addresses[:1] if kind in (*_LOOKUP_ERRORS, "timed-out") else ():
            calls[address] = Call(*split_address(address), kind in _LOOKUP_ERRORS, message.root_evidence[0])
    return list(calls.values())
