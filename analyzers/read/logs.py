"""Turns the logs' tallies into messages: who wrote them, about whom, and when."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from analyzers.budget import budget_of
from analyzers.catalog.patterns import Pattern, PatternSet
from analyzers.catalog.platform import program_of
from analyzers.read.labels import source_class, tag_of
from analyzers.read.message import Message, Recurrence, Run
from analyzers.read.pastes import described_lines, whole_logs
from analyzers.read.scan import scan_logs
from analyzers.read.tallies import UNKNOWN_ERROR, Spot, Tally
from bundle.model import Bundle, Gap, Log, Pod, Quote, Ref, Sighting
from bundle.model.lines import Line, parse_line

_UNIT_IN_MESSAGE = re.compile(r"([\w@.-]+)\.service\b")
_UNIT_OF_PROGRAM = {"dockerd": "docker", "dockerd-current": "docker", "hyperkube": "kubelet"}
_LONG_LINE = 400
_FEW_LOGS = 5


def log_messages(
    bundle: Bundle, patterns: PatternSet, advance: Callable[[int], object], workers: int | None
) -> tuple[list[Message], list[Gap]]:
    """The messages of all logs, and a gap for each damaged block."""
    program = partial(program_behind, bundle)
    few = len(bundle.logs) <= _FEW_LOGS or bundle.format == "text"

    def chosen(log: Log) -> bool:
        return log.source.kind in ("text", "unknown") or few

    logs = whole_logs(bundle)
    scans = scan_logs(logs, patterns, advance, workers, now=bundle.captured, program=program, chosen=chosen)
    messages: list[Message] = []
    damage: list[Gap] = []
    with closing(scans):
        for log, scan in zip(logs, scans, strict=True):
            damage += scan.damage
            for bound in scan.reached:
                budget_of(bundle).allows(bound, bound.most + 1, log.path)
            if scan.tallies:
                run = Run(log, scan.lines, bundle.age(scan.began), bundle.age(scan.ended))
                messages += _messages(bundle, run, iter(scan.tallies.values()), patterns)
    return messages, damage


def program_behind(bundle: Bundle, log: Log) -> str:
    """The program that wrote a whole log. It is empty for a loose file, and for a journal of several programs."""
    source = log.source
    if source.kind != "container" or not source.pod:
        return "-kernel-" if source.kind == "kernel" else program_of(source.unit)
    return program_in(bundle.get(Pod, source.pod, source.namespace), source.container) or program_of(
        source.pod, source.container
    )


def program_in(pod: Pod | None, container: str) -> str:
    """The program in a container. A mirror may rename an image, so the names of the pod and container count too."""
    if pod is None:
        return ""
    images = (status.image for status in pod.statuses if container in ("", status.name))
    return program_of(*("/".join(image.split("/")[-2:]).partition(":")[0] for image in images), container, pod.name)


def _messages(bundle: Bundle, run: Run, tallies: Iterator[Tally], patterns: PatternSet) -> Iterator[Message]:
    log, program = run.log, program_behind(bundle, run.log)
    source, described = source_class(log.source), bundle.derived(described_lines)
    container = bundle.writer_of(log.source) if source == "container" else None

    def parsed(spot: Spot) -> Line:
        return parse_line(spot.text.decode(errors="replace"), bundle.captured, log.source.utc_offset)

    def recurrence(count: int, first: Spot, last: Spot, latest: Line) -> Recurrence:
        newest = bundle.age(latest.time)
        oldest = bundle.age(parsed(first).time) if count > 1 else None
        if oldest is None or newest is None:
            oldest = newest = newest if oldest is None else oldest
        elif oldest < newest:
            oldest, newest = newest, oldest
        return Recurrence(count, oldest, newest, first.position, last.position)

    for tally in tallies:
        pattern = None if tally.pattern == UNKNOWN_ERROR else patterns.patterns[tally.pattern]
        if not pattern and described and _pasted_place(_sighting(log, tally.last)) in described:
            continue  # The line is part of an object's description, and the object gives a better message.
        last = parsed(tally.last)
        node = log.source.node or (bundle.node_of(last.host) if log.source.kind != "container" else "")
        writer = (
            container if source == "container" else _writer(bundle, log, last, node, tally.captures.get("unit", ""))
        )
        pod = Ref("Pod", *tally.pod.split("/")) if tally.pod else None
        seen = recurrence(tally.count, tally.first, tally.last, last)
        yield Message(
            source=source,
            text=tally.last.text.decode(errors="replace"),
            evidence=[_quote(log, spot, pattern) for spot in (tally.last, tally.first)[: min(tally.count, 2)]],
            subject=pod or writer,
            seen=seen,
            lately=recurrence(tally.resumed[1], tally.resumed[0], tally.last, last) if tally.resumed else seen,
            node=node,
            container=log.source.container,
            unit=writer if pod else None,
            program=program or _program_of_line(tally.last.text, last, writer),
            pattern=pattern,
            captures=tally.captures,
            run=run,
            entry=[_sighting(log, spot) for spot in tally.entry],
        )


def _program_of_line(text: bytes, line: Line, writer: Ref | None) -> str:
    """A line that systemd writes about a unit counts as a line of that unit."""
    return program_of(writer.name) if line.program == "systemd" and writer and writer.kind == "Unit" else tag_of(text)


def _writer(bundle: Bundle, log: Log, line: Line, node: str, captured_unit: str) -> Ref | None:
    if line.program == "kernel" or log.source.kind == "kernel":
        return Ref("Node", "", node) if node else None
    about = _UNIT_IN_MESSAGE.search(line.message) if line.program == "systemd" else None
    unit = captured_unit or (about[1] if about else log.source.unit) or _unit_of(bundle, line.program, node)
    if unit:
        return Ref.to_unit(unit, node)
    return bundle.writer_of(log.source) or (Ref("Node", "", node) if node else None)


def _unit_of(bundle: Bundle, program: str, node: str) -> str:
    if program in ("", "systemd"):
        return ""
    roles = (f"{program}-{role}" for role in ("server", "agent"))
    return next((unit for unit in roles if bundle.unit(unit, node)), _UNIT_OF_PROGRAM.get(program, program))


def _sighting(log: Log, spot: Spot) -> Sighting:
    return log.blocks[spot.block].sighting(log.path, spot.offset, spot.text)


def _quote(log: Log, spot: Spot, pattern: Pattern | None) -> Quote:
    """Cites a line. In a long or wrapped line, it cites the part that the pattern matches."""
    block = log.blocks[spot.block]
    pieces = dict(block.wrapped).get(spot.offset)
    sighting = block.sighting(log.path, spot.offset, pieces or spot.text)
    if pattern is None or (not pieces and len(spot.text) < _LONG_LINE):
        return sighting.cite()
    found = re.search("|".join(map(re.escape, pattern.literals.rarest)), sighting.decoded, re.IGNORECASE)
    return sighting.cite(found[0] if found else "")


def _pasted_place(line: Sighting) -> tuple[str, int]:
    return line.origin or (line.path, line.line)
