"""The read-only tools. An assistant reads each method's docstring as the tool's description."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, dropwhile, islice

import yaml

from analyzers.assistant.paging import MOST_ITEMS, Answer, page
from analyzers.browse.grep import search
from analyzers.browse.peers import compare_pods
from analyzers.browse.reading import pages
from analyzers.browse.scope import Scope, moment, writer_of
from analyzers.browse.timeline import Entry, timeline
from analyzers.catalog.ruleset import RuleSet
from analyzers.findings.analysis import Analysis, Finding, dated
from analyzers.findings.complaint import object_named, path_of, understand
from analyzers.findings.focus import focused
from analyzers.observe.node_differences import differences_of
from analyzers.pipeline import run_rules
from analyzers.report.proof import place
from analyzers.state.health import health
from analyzers.topology.changes import changes
from analyzers.topology.graph import edges, users_of
from bundle.errors import KubecaseError
from bundle.model import Bundle, Gap, Log, Object, Ref, Sighting
from bundle.model.coverage import DAMAGE_CODES
from bundle.model.kinds import find_kind
from bundle.redact import Masker


class Tools:
    NAMES = ("findings", "finding", "objects", "object", "logs", "grep", "timeline", "changes", "dependencies", "peers")

    def __init__(self, bundle: Bundle, rules: RuleSet) -> None:
        self._bundle, self._rules = bundle, rules
        self._masker = bundle.derived(Masker)
        self._damage = list(bundle.gaps)
        self._last_timeline: tuple[object, list[Entry]] = None, []

    @cached_property
    def _analysis(self) -> Analysis:
        # A server has threads, so it must not fork workers.
        return run_rules(self._bundle, self._rules, workers=1)

    def damage(self) -> list[str]:
        """The parts of the input that could not be read so far. They may be why an answer is empty."""
        return _described([gap for gap in dict.fromkeys(self._damage) if gap.code in DAMAGE_CODES], self._masker)

    def findings(self, about: str = "", include_minor: bool = False, offset: int = 0) -> Answer:
        """Start here. The verdict, and the causes in order, each followed by its symptoms.

        about: the customer's complaint, an object, a host name, a URL or an error text. Its causes come first.
        include_minor: also list what is harmless or over.
        """
        complaint = understand(about, self._bundle, self._analysis) if about.strip() else None
        analysis = focused(self._analysis, self._bundle, complaint, None)
        items = (_brief(item) for item in analysis.findings if include_minor or item.severity != "info")
        if offset:
            return page(items, offset)
        return page(
            items,
            offset,
            verdict=analysis.verdict,
            captured=dated(analysis.captured),
            about=complaint and f"{complaint.sentence} {analysis.unanswered}".strip(),
            checked=analysis.checked[:10],
            doubts=analysis.doubts[:10],
            gaps=_described(analysis.gaps[:10], self._masker),
            gaps_in_all=len(analysis.gaps),
        )

    def finding(self, id: str, offset: int = 0) -> Answer:
        """One finding in full: its reasoning, fix and risk, what to ask for next, and its evidence as `items`."""
        found = next((item for item in self._analysis.findings if id in (item.id, item.rule)), None)
        if found is None:
            raise KubecaseError(f"no finding has the id {id}; the tool `findings` lists them")
        texts = {key: getattr(found, key) for key in ("explanation", "risk", "confirm", "next_evidence", "reference")}
        proof = ({"place": place(item), "text": item.shown} for item in found.evidence)
        whole = _brief(found) | texts | {"subjects": list(map(path_of, found.subjects))}
        return page(proof, offset, **whole, remedy=found.remedy.split("\n\n"))

    def objects(self, kind: str = "", namespace: str = "", offset: int = 0) -> Answer:
        """The objects of a kind, such as Pod, with their health. Without a kind: the kinds that the bundle holds."""
        bundle = self._bundle
        if not kind:
            return page(({"kind": name, "count": len(bundle.all(name))} for name in sorted(bundle.kinds)), offset)
        known = find_kind(kind)
        wanted = (known.kind if known else kind).lower()
        names = [name for name in bundle.kinds if wanted in (name.lower(), name.partition(".")[0].lower())]
        found = (item for name in names for item in bundle.all(name) if namespace in ("", item.namespace))
        complete = any(
            bundle.listed(name, namespace or None) for name in names or [known.bundle_kind if known else kind]
        )
        return page((self._object_entry(item.ref) for item in found), offset, list_is_complete=complete)

    def object(self, name: str, offset: int = 0) -> Answer:
        """One object as lines of YAML, or as kubectl printed it. name: NAMESPACE/KIND/NAME, or KIND/NAME."""
        ref = object_named(name, self._bundle)
        item = self._bundle.find(ref) or next((item for item in self._bundle.unapplied if item.ref == ref), None)
        if item is None:
            raise KubecaseError(f"the input holds the pods of {path_of(ref)}, but not the object itself")
        return page(self._lines_of(item), offset, **self._object_entry(ref))

    def logs(
        self,
        path: str = "",
        namespace: str = "",
        pod: str = "",
        node: str = "",
        unit: str = "",
        offset: int = 0,
        line: int = 0,
    ) -> Answer:
        """Without a path: lists the logs and collected files that match. With a path: that file's lines.

        line: the first line to read. By default, the last 50 lines are read.
        pod also takes a workload's name, and unit takes `kernel`. Names may hold * and ?.
        """
        bundle, scope = self._bundle, Scope(namespace, pod, node, unit)
        every = (*bundle.logs, *bundle.files)
        if not path:
            return page((self._log_entry(log) for log in every if scope.may_include_log(bundle, log)), offset)
        logs = [log for log in every if log.path == path]
        if not logs:
            raise KubecaseError(f"the input holds no log at {path}; call `logs` without a path to list them")
        last = max((sighting.line for log in logs for sighting in log.tail(1)), default=0)
        first = line or max(last - 49, 1)
        lines = (found for log in logs for found in islice(self._lines_from(log, first), offset + MOST_ITEMS + 1))
        return page(
            ({"line": number, "text": text} for number, text in sorted(lines)), offset, path=path, last_line=last
        )

    def grep(
        self,
        pattern: str,
        namespace: str = "",
        pod: str = "",
        node: str = "",
        unit: str = "",
        since: str = "",
        until: str = "",
        offset: int = 0,
    ) -> Answer:
        """Searches objects, events, logs and files for a regular expression, ignoring case.

        since, until: a time such as 2026-03-04T10:00:00Z, or a duration before the capture such as 2h.
        """
        try:
            regex = re.compile(pattern, re.MULTILINE | re.IGNORECASE)
        except re.error as error:
            raise KubecaseError(f"{pattern!r} is not a regular expression ({error})") from None
        scope = Scope(namespace, pod, node, unit, *self._window(since, until))
        items = (
            {
                "place": f"{found.path}:{found.line}",
                "subject": found.subject and path_of(found.subject),
                "text": found.text,
            }
            for found in search(self._bundle, regex, scope, 0, self._damage)
        )
        return page(items, offset)

    def timeline(
        self,
        namespace: str = "",
        pod: str = "",
        node: str = "",
        unit: str = "",
        since: str = "",
        until: str = "",
        offset: int = 0,
    ) -> Answer:
        """Events, restarts, changes, and logged warnings and errors in one UTC timeline, oldest first.

        since, until: a time such as 2026-03-04T10:00:00Z, or a duration before the capture such as 2h.
        """
        scope = Scope(namespace, pod, node, unit, *self._window(since, until))
        if self._last_timeline[0] != scope:
            self._last_timeline = scope, timeline(self._bundle, scope, self._damage, every_line=False)
        entries = self._last_timeline[1]
        items = (
            {
                "time": dated(entry.time),
                "kind": entry.kind,
                "subject": entry.subject and path_of(entry.subject),
                "text": entry.text,
                "place": f"{entry.path}:{entry.line}",
            }
            for entry in entries
        )
        return page(items, offset, total=len(entries))

    def changes(self, namespace: str = "", since: str = "", until: str = "", offset: int = 0) -> Answer:
        """What was changed, newest first: rollouts, edits, Helm releases, reboots and new versions."""
        scope = Scope(namespace, "", "", "", *self._window(since, until))
        items = (
            {
                "time": dated(change.time),
                "subject": path_of(change.subject),
                "summary": self._masker.text(change.summary),
                "details": change.details(),
                "place": _place(change.quote.sightings[-1]),
            }
            for change in reversed(self._bundle.derived(changes))
            if scope.includes_time(change.time) and scope.includes(self._bundle, change.subject)
        )
        return page(items, offset)

    def dependencies(self, name: str, offset: int = 0) -> Answer:
        """What an object depends on, and what depends on it, each with its health. name: NAMESPACE/KIND/NAME.

        `declared` is false where only a word in a setting suggests the call.
        """
        bundle = self._bundle
        ref = self._analyzed(name)
        needed = (
            {"relation": f"it {edge.verb}", "declared": edge.declared} | self._object_entry(edge.target)
            for edge in edges(bundle, ref)
        )
        users = ({"relation": "it is needed by"} | self._object_entry(user) for user in users_of(bundle, ref))
        return page(chain(needed, users), offset, **self._object_entry(ref))

    def peers(self, name: str, offset: int = 0) -> Answer:
        """How a workload's failing pods differ from its healthy ones, or a node's settings from the other nodes'."""
        ref, masked = self._analyzed(name), self._masker.text
        if ref.kind == "Node":
            found = differences_of(self._bundle, ref.name)
            return page(
                (
                    {"difference": masked(item.words, *item.quote.sightings), "place": _place(item.quote.sightings[-1])}
                    for item in found
                ),
                offset,
            )
        peers = compare_pods(self._bundle, ref)
        groups = (("failing", peers.failing), ("healthy", peers.healthy))
        pods = (
            self._object_entry(pod.ref) | {"health": state, "node": pod.node}
            for state, group in groups
            for pod in group
        )
        return page(pods, offset, differences=list(map(masked, peers.lines)))

    def _analyzed(self, name: str) -> Ref:
        """Finds an object by name. The analysis runs first, because the states of objects come from it."""
        _ = self._analysis
        return object_named(name, self._bundle)

    def _window(self, since: str, until: str) -> tuple[float | None, float | None]:
        return moment(since or None, self._bundle, "since"), moment(until or None, self._bundle, "until")

    def _object_entry(self, ref: Ref) -> Answer:
        item = self._bundle.find(ref)
        where = _place(item.sightings[-1]) if item and item.sightings else None
        return {"name": path_of(ref), "health": health(self._bundle, ref).value, "place": where}

    def _lines_of(self, item: Object) -> list[str]:
        if item.partial:
            return [line for sighting in item.sightings for line in self._masker.sighting(sighting).splitlines()]
        fields = self._masker.fields(item.data, item.kind)
        fields.get("metadata", {}).pop("managedFields", None)
        return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=200).splitlines()

    def _log_entry(self, log: Log) -> Answer:
        writer = writer_of(self._bundle, log)
        return {
            "path": log.path,
            "writer": writer and path_of(writer),
            "previous_run": log.source.previous,
            "bytes": log.size,
        }

    def _lines_from(self, log: Log, first: int) -> Iterator[tuple[int, str]]:
        skipped = max(sum(block.first_line <= first for block in log.blocks) - 1, 0)
        for one in pages(self._bundle, replace(log, blocks=log.blocks[skipped:]), Scope(), bool, self._damage):
            yield from dropwhile(lambda pair: pair[0] < first, enumerate(one.lines, one.block.first_line))


def _brief(finding: Finding) -> Answer:
    return {
        key: getattr(finding, key) for key in ("id", "rule", "role", "severity", "confidence", "title", "caused_by")
    } | {
        "over": finding.history,
        "first_seen": dated(finding.first_seen),
        "subjects": list(map(path_of, finding.subjects[:3])),
        "place": place(finding.evidence[0]) if finding.evidence else None,
    }


def _place(sighting: Sighting) -> str:
    return f"{sighting.path}:{sighting.line}"


def _described(gaps: Sequence[Gap], masker: Masker) -> list[str]:
    return [masker.text(f"{gap.source}: {gap.message}") for gap in gaps]
