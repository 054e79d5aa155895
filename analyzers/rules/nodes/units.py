"""Reads systemd units: which are stopped, which fail, and what they logged last."""

import re
from collections.abc import Callable, Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.observe.suspects import in_words
from analyzers.read.endings import FinalMessage, final_message, last_lines
from analyzers.state.health import Health, health, stopped_on_request
from bundle.model import Block, Bundle, Log, Ref, Unit
from bundle.model.lines import parse_line
from bundle.redact import mask

SUPERVISORS = re.compile(r"k3s(?:-\w+)?|rke2-(?:server|agent)")
KUBELETS = re.compile(rf"kubelet|{SUPERVISORS.pattern}")
RUNTIMES = re.compile(r"containerd|cri-dockerd?|docker|crio")
COMPONENTS = re.compile(r"etcd|kube-(?:apiserver|scheduler|controller-manager|proxy)|rancher-system-agent")

#: Seconds that k3s or RKE2 may take to start. It pulls images and waits for etcd.
LONGEST_START = 600
_GIST = 70  # Characters of the error that a title quotes.
_EXIT_MESSAGE = re.compile(
    r'^(?:Error:|panic:|fatal error:|containerd: |failed to (?:start|load|run))|"command failed"'
)


def is_unrelated(unit: str) -> bool:
    """Whether a unit is not part of Kubernetes."""
    return not any(names.fullmatch(unit) for names in (KUBELETS, RUNTIMES, COMPONENTS))


def stopped(bundle: Bundle, names: re.Pattern[str]) -> Iterator[Unit]:
    """The units that should run, and are down without having failed."""
    for unit in bundle.facts(Unit):
        if unit.load != "not-found" and names.fullmatch(unit.name) and stopped_on_request(bundle, unit):
            ran = unit.since is not None or unit.age is not None
            node = health(bundle, Ref("Node", "", unit.node))
            # Packages install units that a node never uses, such as rke2-agent on a server.
            wanted = unit.enabled or (ran and node is not Health.HEALTHY) or node is Health.FAILING
            if wanted and not _has_replacement(bundle, unit):
                yield unit


def stopped_hit(unit: Unit) -> Hit:
    since = None if unit.age is None else f", for the last {in_words(unit.age)}"
    return Hit(unit.ref, evidence=[unit.cite(unit.active)], began=unit.age, since=since)


def failing(bundle: Bundle, matches: Sequence[Match], wanted: Callable[[str], object]) -> Iterator[Hit]:
    """One hit for each unit whose state or whose journal shows that it fails."""
    logged: dict[Ref, list[Match]] = {}
    for match in matches:
        if wanted(name := _unit_in(match)):
            logged.setdefault(Ref.to_unit(name, match.node), []).append(match)
    for unit in bundle.facts(Unit):
        if wanted(unit.name) and (state := _bad_state(unit)):
            lines = logged.pop(unit.ref, [])
            unused = unit.active == "failed" and _has_replacement(bundle, unit)
            yield _failing_hit(bundle, unit.ref, lines, unit, state, over=unused or stopped_on_request(bundle, unit))
    for ref, lines in logged.items():
        known = bundle.unit(ref.name, ref.node)
        over = all(match.recovered for match in lines) or bool(known and known.running and (known.age or 0) >= 60)
        yield _failing_hit(bundle, ref, lines, None, None, over=over)


def lines_of(bundle: Bundle, unit: Ref) -> list[Log]:
    """A unit's own log, or else the unit's lines from the end of the journals that several programs share."""
    if own := bundle.logs_of(unit) or bundle.logs_of(Ref.to_unit(unit.name)):
        return own
    programs = {unit.name, unit.name.partition("-")[0], f"{unit.name}d"} - {"kube"}
    found = []
    for log in bundle.derived(_shared_logs).get(unit.node, ()) or bundle.derived(_shared_logs).get("", ()):
        blocks = [
            Block.of(f"{line.text!s}\n".encode(), line.line)
            for line in last_lines(bundle, log)
            if parse_line(str(line.text)).program in programs or f"{unit.name}.service" in str(line.text)
        ]
        if blocks:
            found.append(Log(log.source, log.path, blocks))
    return found


def _shared_logs(bundle: Bundle) -> dict[str, list[Log]]:
    found: dict[str, list[Log]] = {}
    for log in bundle.logs:
        if log.source.kind == "journal":
            found.setdefault(log.source.node, []).append(log)
    return found


def _bad_state(unit: Unit) -> str | None:
    if unit.active == "failed":
        return "has failed"
    if unit.sub.startswith("auto-restart") or ((unit.restarts or 0) >= 3 and unit.age is not None and unit.age < 60):
        return "keeps restarting"
    if unit.active == "activating" and (unit.age or 0) > LONGEST_START and KUBELETS.fullmatch(unit.name):
        return "never finishes starting"
    return None


def _failing_hit(
    bundle: Bundle, ref: Ref, lines: Sequence[Match], unit: Unit | None, state: str | None, *, over: bool
) -> Hit:
    error = None if over else _reason_given(lines) or _last_error(bundle, ref)
    evidence = [
        *([error.quote] if error else ()),
        *([unit.cite("Active:", unit.sub, unit.active)] if unit else ()),
        *(match.evidence[0] for match in lines),
    ]
    return Hit(
        ref,
        evidence=evidence,
        count=max((unit and unit.restarts) or 1, *(match.count for match in lines), 1),
        confidence="likely" if error else None,
        last_age=min((match.last_age for match in lines if match.last_age is not None), default=None),
        recovered=over,
        state=state,
        gist=error and f": {error.message if len(error.message) <= _GIST else error.message[: _GIST - 3] + '...'}",
        words=error and f"The unit's last error was: {error.message}",
    )


def _unit_in(match: Match) -> str:
    """The unit that a match is about. A daemon's exit message names no unit, and k3s also logs for the kubelet."""
    if "daemon_reason" in match.captures:
        return "docker"
    writer = match.subject.name if match.subject and match.subject.kind == "Unit" else ""
    return match.captures.get("unit") or (writer if KUBELETS.fullmatch(writer) else "kubelet")


def _reason_given(lines: Sequence[Match]) -> FinalMessage | None:
    for match in reversed(lines):
        reason = match.captures.get("reason") or match.captures.get("daemon_reason")
        # Masking may not recognize part of a secret outside its line, so the reason must be in the masked line.
        if reason and reason in mask(match.text.replace("\\", "")):
            return FinalMessage(reason.rstrip('"'), match.evidence[0], explains=True)
    return None


def _last_error(bundle: Bundle, unit: Ref) -> FinalMessage | None:
    error = final_message(bundle, lines_of(bundle, unit))
    if error is None or not error.explains:
        return None
    # Kubernetes logs errors all the time, so only a fatal error explains an exit.
    fatal = parse_line(str(error.quote.sightings[0].text)).level == "fatal" or _EXIT_MESSAGE.search(error.message)
    return error if fatal or is_unrelated(unit.name) else None


def _has_replacement(bundle: Bundle, unit: Unit) -> bool:
    """Whether another program on the node does this unit's job."""
    active = bundle.derived(_active_by_node).get(unit.node, set())
    supervised = any(map(SUPERVISORS.fullmatch, active))
    if KUBELETS.fullmatch(unit.name):
        return supervised or "kubelet" in active
    if not RUNTIMES.fullmatch(unit.name):
        return unit.name == "etcd" and supervised
    node = bundle.find(Ref("Node", "", unit.node))
    in_use = str(node.get("status.nodeInfo.containerRuntimeVersion", "")) if node else ""
    if supervised and not in_use.startswith("docker"):
        return True
    if in_use:
        needed = {"containerd": "containerd", "cri-o": "crio", "docker": RUNTIMES.pattern}
        return not re.fullmatch(needed.get(in_use.partition(":")[0], RUNTIMES.pattern), unit.name)
    return unit.enabled is False and any(map(RUNTIMES.fullmatch, active))


def _active_by_node(bundle: Bundle) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for unit in bundle.facts(Unit):
        if unit.running or (unit.active == "activating" and SUPERVISORS.fullmatch(unit.name) and unit.sub == "start"):
            found.setdefault(unit.node, set()).add(unit.name)
    return found
