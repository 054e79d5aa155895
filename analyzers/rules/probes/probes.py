"""What is wrong with a probe, from its message, its spec and the container's log."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.read.endings import final_message, first_lines
from analyzers.rules.probes.failures import ProbeFailure, handler_of, port_of, probe_failures
from analyzers.rules.workloads.endings import crashes
from analyzers.state.health import Health, health
from bundle.model import Bundle, Pod, Quote

_PROTOCOLS = {"httpGet": "HTTP", "grpc": "gRPC", "tcpSocket": "TCP"}
_MISMATCHES = (
    (re.compile(r'malformed HTTP (?:response|status code|version) "\\+x15\\+x03'), "HTTP", "HTTPS"),
    (re.compile(r'malformed HTTP (?:response|status code|version) "\\+x00\\+x00'), "HTTP", "gRPC (HTTP/2)"),
    (re.compile(r"malformed HTTP (?:response|status code|version)"), "HTTP", "another protocol"),
    (
        re.compile(r"server gave HTTP response to HTTPS client|does not look like a TLS handshake"),
        "HTTPS",
        "plain text without TLS",
    ),
    (re.compile(r"[Cc]lient sent an HTTP request to an HTTPS server|plain HTTP request was sent"), "HTTP", "HTTPS"),
    (re.compile(r"error reading server preface|looked like an HTTP/1.1 header"), "gRPC", "another protocol"),
)
_CONNECTION_REJECTED = re.compile(r'": EOF|connection reset by peer|statuscode: 4(?:00|15)|transport connection broken')
_TOO_SLOW = re.compile(
    r"Client\.Timeout exceeded|timed out|timeout \w+ exceeded|did not complete within|DeadlineExceeded"
    r'|": context deadline exceeded'
)
_WARMING_UP = re.compile(r"NOT_SERVING|statuscode: 503|connection reset by peer")
_LISTENING = re.compile(
    r"(?i)\b(?:listen(?:ing)?|started|running|serving|starting (?:\w+ )?server)\b[^\n]{0,30}?\b(?:on|at)\b:? ?"
    r"(?:port(?:\(s\))?:? ?|(?:\w+://)?(?P<host>[\d.]{7,15}|localhost|\[::\]|\*)?:)(?P<port>\d{2,5})\b"
)
_BY_STATUS = {"400": "bad-request", "404": "wrong-path"}
_MESH_PORTS = (15020, 15021)  # Istio sends every probe through its agent.
_SHORT_BUDGET = 90  # Seconds. A program that is given longer and still does not answer is more likely stuck.
_MANY_TRIES = 6  # Twice what the kubelet allows by default.


class Diagnosis(NamedTuple):
    rule: str
    hit: Hit


class Listener(NamedTuple):
    host: str
    port: int
    quote: Quote


def _listeners(failure: ProbeFailure) -> list[Listener]:
    """The addresses on which the container listens, according to its log."""
    logs = [
        log
        for log in failure.logs
        if not failure.container or log.source.container in ("", failure.container.get("name"))
    ]
    return [
        Listener(found["host"] or "", int(found["port"]), line.cite())
        for log in logs
        for line in first_lines(failure.bundle, log)
        if (found := _LISTENING.search(line.decoded[:1000]))
    ]


def _logs_an_error(failure: ProbeFailure) -> bool:
    words = final_message(failure.bundle, failure.logs)
    return bool(words and words.explains)


def _wrong_protocol(failure: ProbeFailure) -> Diagnosis | None:
    for pattern, sends, speaks in _MISMATCHES:
        if pattern.search(failure.messages):
            return Diagnosis("wrong-protocol", failure.hit(sends=sends, speaks=speaks, confidence="confirmed"))
    handler = handler_of(failure.probe)
    rejected = (
        _CONNECTION_REJECTED.search(failure.messages)
        if handler == "httpGet"
        else handler == "grpc" and failure.unanswered
    )
    # Some gRPC servers send nothing until they get the HTTP/2 preface.
    ignored = handler == "httpGet" and _TOO_SLOW.search(failure.messages) and not failure.unanswered
    if (rejected or (ignored and failure.named_protocol() == "grpc")) and failure.count >= 3 and not failure.own_crash:
        for sibling in failure.passing_siblings():
            other = handler_of(sibling)
            if other != handler and port_of(sibling, failure.container) == failure.port:
                speaks = "another protocol" if other == "tcpSocket" else _PROTOCOLS[other]
                return Diagnosis("wrong-protocol", failure.hit(sends=_PROTOCOLS[handler], speaks=speaks))
        named = failure.named_protocol()
        # An unanswered gRPC probe may only mean that the program is down, unless its log shows that it listens.
        up = handler == "httpGet" or any(item.port == failure.port for item in _listeners(failure))
        if named not in ("", handler) and up and (failure.lasting or failure.count >= _MANY_TRIES):
            return Diagnosis("wrong-protocol", failure.hit(sends=_PROTOCOLS[handler], speaks=_PROTOCOLS[named]))
    return None


def _by_message(failure: ProbeFailure) -> Diagnosis | None:
    messages = failure.messages
    if found := re.search(r'strconv\.Atoi: parsing "([^"]*)"|port "?([\w-]+)"? not found', messages):
        return Diagnosis("port-name-unknown", failure.hit(port_name=found[1] or found[2]))
    if found := re.search(
        r'exec: "([^"]+)": (?:executable file not found|stat )|sh: (?:\w+ ?\d*: )?(\S+): (?:command )?not found',
        messages,
    ):
        return Diagnosis("command-missing", failure.hit(command=found[1] or found[2]))
    if "stopped after 10 redirects" in messages:
        return Diagnosis("redirect-loop", failure.hit())
    if "does not implement the grpc health protocol" in messages or "unknown service grpc.health" in messages:
        return Diagnosis("grpc-health-missing", failure.hit())
    status = re.search(r"statuscode: (40[0134])", failure.events[0].message)
    if status and (failure.lasting or failure.count >= 3 or health(failure.bundle, failure.pod) is Health.UNKNOWN):
        return Diagnosis(_BY_STATUS.get(status[1], "needs-login"), failure.hit(status=status[1]))
    return None


def _wrong_port(failure: ProbeFailure) -> Diagnosis | None:
    port = failure.port
    if not (port and failure.unanswered) or port in _MESH_PORTS or failure.own_crash:
        return None
    listeners = _listeners(failure)
    if local := [item for item in listeners if item.port == port]:
        on_loopback = all(item.host in ("127.0.0.1", "localhost") for item in local)
        stuck = on_loopback and failure.lasting and "host" not in failure.probe.get(handler_of(failure.probe), {})
        return Diagnosis("loopback-only", failure.hit(local[0].quote)) if stuck else None
    declared = [item.get("containerPort") for container in failure.containers for item in container.get("ports") or ()]
    own = [item.get("containerPort") for item in failure.container.get("ports") or ()]
    working = [port_of(sibling, failure.container) for sibling in failure.passing_siblings()]
    if port in working or not (failure.lasting or failure.count >= 3):
        return None
    if port in declared:
        right = listeners[0].port if listeners and failure.lasting and len(declared) == 1 else None
    else:
        right = next(filter(None, [*working, *(item.port for item in listeners)]), None)
        right = right or (own[0] if own and not _logs_an_error(failure) else None)
    return Diagnosis("wrong-port", failure.hit(*(item.quote for item in listeners[:1]), right=right)) if right else None


def _too_early(failure: ProbeFailure) -> Diagnosis | None:
    probe = failure.probe
    # Without the spec, the probe is taken to have Kubernetes' defaults, and the finding gives no figures.
    if failure.kind == "readiness" or not failure.killed or failure.only_in_events:
        return None
    if failure.kind == "liveness" and failure.container.get("startupProbe"):
        return None
    delay, period = _number(probe, "initialDelaySeconds", 0), _number(probe, "periodSeconds", 10)
    tries = _number(probe, "failureThreshold", 3)
    budget = delay + period * tries
    very_short = budget <= 10
    not_up_yet = failure.unanswered or (
        very_short and (_TOO_SLOW.search(failure.messages) or _WARMING_UP.search(failure.messages))
    )
    if not not_up_yet or budget > _SHORT_BUDGET or _ran_for(failure) > budget + 90:
        return None
    if not very_short and (_logs_an_error(failure) or not failure.lasting):
        return None
    rule = "too-early" if failure.kind == "liveness" else "startup-too-short"
    timing = f"about {budget} seconds (initialDelaySeconds {delay}, periodSeconds {period}, failureThreshold {tries})"
    return Diagnosis(rule, failure.hit(timing=timing if probe else None))


def _number(probe: Any, key: str, default: int) -> int:
    value = probe.get(key)
    return value if isinstance(value, int) else default


def _ran_for(failure: ProbeFailure) -> float:
    """How long the run that was last killed lasted; 0 if that is not shown."""
    pod = failure.bundle.find(failure.pod)
    for status in pod.statuses if isinstance(pod, Pod) else ():
        ending = status.ending
        if status.name == failure.container.get("name") and ending and ending.started and ending.finished:
            return ending.finished - ending.started
    return 0


def _timeout_short(failure: ProbeFailure) -> Diagnosis | None:
    timeout = _number(failure.probe, "timeoutSeconds", 1)
    slow = _TOO_SLOW.search(failure.events[0].message) and not failure.unanswered
    if slow and not failure.only_in_events and timeout <= 2 and failure.lasting and not failure.own_crash:
        return Diagnosis("timeout-short", failure.hit(timeout=timeout if failure.probe else None))
    return None


def _diagnoses(bundle: Bundle) -> list[Diagnosis]:
    """At most one diagnosis for each failing probe: the first explanation that fits."""
    tests = (_wrong_protocol, _by_message, _wrong_port, _too_early, _timeout_short)
    found = (next(filter(None, (test(failure) for test in tests)), None) for failure in bundle.derived(probe_failures))
    return list(filter(None, found))


def _hits(bundle: Bundle, name: str) -> Iterator[Hit]:
    return (diagnosis.hit for diagnosis in bundle.derived(_diagnoses) if diagnosis.rule == name)


def _probe_check(name: str) -> Callable[[Bundle], Iterator[Hit]]:
    return check(f"probes/{name}")(lambda bundle: _hits(bundle, name))


wrong_protocol = _probe_check("wrong-protocol")
wrong_port = _probe_check("wrong-port")
port_name_unknown = _probe_check("port-name-unknown")
command_missing = _probe_check("command-missing")
grpc_health_missing = _probe_check("grpc-health-missing")
redirect_loop = _probe_check("redirect-loop")
bad_request = _probe_check("bad-request")
needs_login = _probe_check("needs-login")
loopback_only = _probe_check("loopback-only")
too_early = _probe_check("too-early")
startup_too_short = _probe_check("startup-too-short")
timeout_short = _probe_check("timeout-short")


@check("probes/wrong-path")
def wrong_path(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    yield from _hits(bundle, "wrong-path")
    yield from (match.hit() for match in matches if match.count > 1 or not match.recovered)


@check("probes/failing")
def failing(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    """The patterns only stop other generic rules from matching these messages. Failures are assessed per pod."""
    for failure in bundle.derived(probe_failures):
        if failure.lasting:
            yield failure.hit(detail=failure.events[0].message.partition(": ")[2])
    for match in matches:
        if match.source != "event" and health(bundle, match.subject) is Health.UNKNOWN:
            # If the input lists pods, a journal line about some other pod is only background information.
            matters = match.count > 2 and not (match.subject and bundle.listed_anywhere("Pod"))
            yield match.hit(probe=match.captures["probe"].lower(), severity="warning" if matters else "info")


@check("probes/restarts-container", needs=[Pod])
def restarts_container(bundle: Bundle) -> Iterator[Hit]:
    for crash in bundle.derived(crashes):
        if event := crash.probe_kill:
            logged = [crash.last_line.quote] if crash.last_line and crash.explained else []
            probe = "startup" if "startup" in event.message else "liveness"
            yield Hit(
                crash.pod, evidence=[event.cite(), crash.cite(), *logged], probe=probe, container=crash.status.name
            )
