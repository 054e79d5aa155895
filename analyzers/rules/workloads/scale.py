"""A workload that was scaled to zero while something still needs it."""

import re
from collections.abc import Iterator, Mapping

from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import check
from analyzers.rules.workloads.callers import names_in, names_in_settings
from analyzers.state.assessment import states_of
from analyzers.topology.addresses import backends
from bundle.model import Bundle, Quote, Ref, Service, Workload

_RECENT = 3600


@check("workloads/scaled-to-zero", needs=[Workload])
def scaled_to_zero(bundle: Bundle) -> Iterator[Hit]:
    idle = {
        item.ref: item
        for kind in ("Deployment", "StatefulSet")
        for item in bundle.all(kind)
        if isinstance(item, Workload) and item.wanted == 0 and not item.is_intent
    }
    if not idle:
        return
    served = _services_without_pods(bundle, idle)
    errors = _errors_by_service(bundle, {service.name for service in served})
    named = _named_by_running_workloads(bundle, {service.namespace for service in served})
    for service, workload in served.items():
        meant_to_run = isinstance(workload.intent, Workload) and bool(workload.intent.wanted)
        needed = meant_to_run or (service.namespace, service.name) in named
        calls = [
            (caller, quote)
            for caller, quote in errors.get(service.name, ())
            if caller != workload.ref and (not caller or caller.namespace in ("", service.namespace))
        ]
        scaled = [
            event.cite()
            for event in bundle.events_about(workload.ref)
            if event.reason == "ScalingReplicaSet" and re.search(r"to 0\b", event.message)
            if event.age is not None and event.age < _RECENT
        ]
        yield Hit(
            workload,
            service,
            evidence=[
                workload.cite("0/0", "0 desired", '"replicas"', "replicas: 0"),
                *(q for _, q in calls[:2]),
                *scaled,
            ],
            severity="critical" if calls else "warning" if scaled or needed else "info",
            service=service.name,
        )


def _named_by_running_workloads(bundle: Bundle, namespaces: set[str]) -> set[tuple[str, str]]:
    running = (item for item in bundle.all(Workload) if item.namespace in namespaces and item.kind != "ReplicaSet")
    return {(item.namespace, name) for item in running if item.wanted for name in names_in_settings(bundle, item.ref)}


def _services_without_pods(bundle: Bundle, idle: Mapping[Ref, Workload]) -> dict[Ref, Workload]:
    namespaces = {ref.namespace for ref in idle}
    found = {}
    for service in bundle.all(Service):
        if service.namespace in namespaces:
            behind = backends(bundle, service.ref)
            if behind and all(ref in idle for ref in behind):
                found[service.ref] = idle[behind[0]]
    return found


def _errors_by_service(bundle: Bundle, names: set[str]) -> dict[str, list[tuple[Ref | None, Quote]]]:
    """For each Service name, the current errors that mention the name, each with the workload that logged it."""
    found: dict[str, list[tuple[Ref | None, Quote]]] = {}
    states = states_of(bundle)
    for writer in states.writers if names else ():
        for message in states.current_errors(writer):
            for name in sorted(names & names_in([message.error.whole])):
                found.setdefault(name, []).append((writer, message.root_evidence[0]))
    return found
