"""The content that all report formats share: the verdict, the causes with their effects, and the gaps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice
from typing import NamedTuple

from analyzers.browse.peers import Peers, compare_pods
from analyzers.findings.analysis import Analysis, Finding, dated
from analyzers.findings.chains import Chains
from analyzers.findings.complaint import Complaint
from analyzers.findings.evidence import evidence_of
from analyzers.topology.addresses import backends
from analyzers.topology.changes import Change, changes
from analyzers.topology.graph import edges
from bundle.model import Bundle, Evidence, Gap, Passage, Quote, Ref
from bundle.model.coverage import DAMAGE_CODES
from bundle.model.times import format_duration
from bundle.redact import Masker, Numbering

CERTAINTY = {"confirmed": "Confirmed cause", "likely": "Likely cause", "undetermined": "Cause not yet known"}
_MOST_SIMILAR_SHOWN = 3
# Changes are shown up to this many seconds before a fault began: for a dependency, and for the failing object.
_CHANGE_WINDOW = 3600
_OWN_CHANGE_WINDOW = 7 * 86400
_ONSET_SLACK = 60
_WORKLOADS_COMPARED = 20
_NOT_READ = ("prose", "unrecognized")


class Branch(NamedTuple):
    """One row of a cause's tree. `lasts` holds, for each level down to this row, whether it is the last sibling."""

    lasts: tuple[bool, ...]
    text: str
    finding: Finding | None
    proven: bool = True


class Outline:
    def __init__(self, bundle: Bundle, analysis: Analysis, complaint: Complaint | None = None) -> None:
        self.bundle = bundle
        #: Every other text that a report quotes must pass through this too, so that equal secrets get the same number.
        self.numbered = Numbering()
        self.analysis = self.numbered(analysis)
        self.complaint = complaint

    def masked(self, text: str) -> str:
        return self.numbered(self.bundle.derived(Masker).text(text))

    def evidence(self, quote: Quote) -> Evidence:
        return self.numbered(evidence_of(self.bundle, quote))

    @cached_property
    def chains(self) -> Chains:
        return Chains(self.analysis.findings)

    @property
    def headline(self) -> str:
        return f"{self.analysis.unanswered} {self._verdict}".strip()

    @property
    def basis(self) -> tuple[str, Sequence[str]]:
        """If no fault was found: a heading, and either the reasons for doubt or what was checked."""
        analysis = self.analysis
        if analysis.verdict == "fault":
            return "", ()
        return ("Why this is unclear", analysis.doubts) if analysis.doubts else ("What was checked", analysis.checked)

    @property
    def _verdict(self) -> str:
        causes = self.analysis.causes
        if self.analysis.verdict == "unclear":
            return "No fault was found, but this input does not show that the cluster is healthy."
        if not causes:
            return "No current fault was found in this input."
        if all(cause.confidence == "undetermined" for cause in causes):
            return "Something is failing, but this input does not show why."
        return f"{counted(len(causes), 'cause')} found." + (" Fix the first one first." if len(causes) > 1 else "")

    @property
    def contents(self) -> str:
        """The input's format, contents and time, in one line."""
        bundle = self.bundle
        amounts = {
            "node": len(bundle.all("Node")),
            "pod": len(bundle.all("Pod")),
            "event": len(bundle.events),
            "log": sum(log.source.kind != "text" for log in bundle.logs),
        }
        held = ", ".join(counted(amount, noun) for noun, amount in amounts.items() if amount)
        captured = dated(bundle.captured)
        form = "kubecase bundle" if bundle.format == "kubecase" else bundle.format
        return "; ".join(filter(None, (form, held, captured and f"as of {captured}")))

    @property
    def damage(self) -> list[Gap]:
        return [gap for gap in self.analysis.gaps if gap.code in DAMAGE_CODES]

    @property
    def gaps(self) -> list[Gap]:
        return [gap for gap in self.analysis.gaps if gap.code not in DAMAGE_CODES]

    @property
    def symptoms(self) -> list[Finding]:
        """The effects of the current causes. The effects of a fault that is over are left out."""
        chains = (item for cause in self.analysis.causes for item in self.chains.chain(cause))
        return list({item.id: item for item in chains if item.role == "symptom"}.values())

    @property
    def noise(self) -> list[Finding]:
        return [finding for finding in self.analysis.findings if finding.role == "noise"]

    @property
    def history(self) -> list[Finding]:
        return [finding for finding in self._minor if finding.history]

    @property
    def notes(self) -> list[Finding]:
        """The findings that are current, but not linked to any failure."""
        return [finding for finding in self._minor if not finding.history]

    @property
    def _minor(self) -> list[Finding]:
        return [finding for finding in self.analysis.findings if finding.role == "cause" and finding.severity == "info"]

    @property
    def recognised(self) -> str:
        """Which parts of a pasted text were recognised, and which were not."""
        passages = self.bundle.passages
        kinds = Counter(passage.kind for passage in passages if passage.kind not in _NOT_READ)
        read = ", ".join(kind if count == 1 else f"{kind} ({count})" for kind, count in kinds.items())
        unread = [passage for passage in passages if passage.kind == "unrecognized"]
        prose = _line_count([passage for passage in passages if passage.kind == "prose"])
        one_file = len({passage.path for passage in passages}) == 1
        parts = (
            read and f"Recognised: {read}.",
            unread
            and f"Not recognised, and only searched for known messages: {_line_ranges(unread, one_file=one_file)}.",
            prose and f"Skipped as prose: {counted(prose, 'line')}.",
        )
        return " ".join(part for part in parts if part and isinstance(part, str))

    def onset(self, cause: Finding) -> float | None:
        """When a cause began. If the cause has no time of its own, the time of its first effect is used."""
        times = (item.first_seen for item in self.chains.chain(cause) if item.first_seen is not None)
        return cause.first_seen or min(times, default=None)

    def peers(self, cause: Finding) -> Peers | None:
        """The first workload in a cause's chain whose failing pods differ from its healthy ones."""
        refs = (self.bundle.workload_of(ref) for item in self.chains.chain(cause) for ref in item.subjects)
        compared = (compare_pods(self.bundle, ref) for ref in islice(dict.fromkeys(refs), _WORKLOADS_COMPARED))
        return next((peers for peers in compared if peers.contrasts), None)

    def changes_before(self, cause: Finding) -> list[tuple[Change, str]]:
        """The changes to the subjects of a cause and of its effects, or to their dependencies.

        Changes to the cause's own subject come first, then those nearest to the start of the fault.
        """
        bundle = self.bundle
        subjects = dict.fromkeys(ref for finding in self.chains.chain(cause) for ref in finding.subjects)
        workloads = islice(dict.fromkeys(map(bundle.workload_of, subjects)), _WORKLOADS_COMPARED)
        needed = {edge.target for ref in workloads for edge in edges(bundle, ref)}
        needed |= {server for ref in needed if ref.kind == "Service" for server in backends(bundle, ref)}
        namespaces = {ref.namespace for ref in subjects}
        began = self.onset(cause)
        ranked = []
        for change in bundle.derived(changes):
            ref, lead = change.subject, (began or bundle.captured or 0) - change.time
            own = ref in subjects
            nearby = ref in needed or (ref.kind == "Unit" and Ref("Node", "", ref.node) in {*needed, *subjects})
            nearby = (
                nearby or (change.kind == "release" and ref.namespace in namespaces) or ref.kind == "ClusterVersion"
            )
            if -_ONSET_SLACK <= lead <= (_OWN_CHANGE_WINDOW if own else _CHANGE_WINDOW) and (own or nearby):
                ranked.append(((ref not in cause.subjects[:1], not own, abs(lead)), change, lead))
        event = "the fault began" if began else "the capture"
        return [
            (change, f"{format_duration(abs(lead))} {'before' if lead >= 0 else 'after'} {event}")
            for _, change, lead in sorted(ranked, key=lambda item: item[0])
        ]

    def tree(self, cause: Finding) -> Iterator[Branch]:
        """The effects of a cause, as the rows of a tree. Many effects of one rule are shortened to a count."""
        return self._branches(cause, (), {cause.id})

    def _branches(self, parent: Finding, above: tuple[bool, ...], seen: set[str]) -> Iterator[Branch]:
        effects = [effect for effect in self.chains.effects(parent) if effect.id not in seen]
        # Unrecognized errors add little to a known fault, so one is shown only if the cause has no other effect.
        effects = [effect for effect in effects if not effect.rule.startswith("unrecognized/")] or (
            [] if above else effects[:1]
        )
        seen.update(effect.id for effect in effects)
        first_of_rule = {effect.rule: position for position, effect in reversed(list(enumerate(effects)))}
        rows: list[Finding | str] = []
        for _, group in groupby(
            sorted(effects, key=lambda effect: first_of_rule[effect.rule]), lambda effect: effect.rule
        ):
            alike = list(group)
            folded = len(alike) > _MOST_SIMILAR_SHOWN + 1
            rows += (
                [*alike[:_MOST_SIMILAR_SHOWN], f"and {len(alike) - _MOST_SIMILAR_SHOWN} more like these"]
                if folded
                else alike
            )
        for position, row in enumerate(rows, start=1):
            lasts = (*above, position == len(rows))
            if isinstance(row, str):
                yield Branch(lasts, row, None)
            else:
                proven = all(link.proven for link in row.links if link.cause == parent.id)
                yield Branch(lasts, row.title if proven else f"{row.title} (link not proven)", row, proven)
                yield from self._branches(row, lasts, seen)


def counted(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def _line_count(passages: Sequence[Passage]) -> int:
    return sum(passage.last_line - passage.first_line + 1 for passage in passages)


def _line_ranges(passages: Sequence[Passage], *, one_file: bool) -> str:
    spans = [
        f"{'line ' if one_file else item.path + ':'}{item.first_line}"
        + (f"-{item.last_line}" if item.last_line > item.first_line else "")
        for item in passages[:_MOST_SIMILAR_SHOWN]
    ]
    more = _line_count(passages[_MOST_SIMILAR_SHOWN:])
    return ", ".join(spans) + (f" and {counted(more, 'more line')}" if more else "")


def gap_line(gap: Gap) -> str:
    """A gap and its remedy. The message may end in another program's error, which has no full stop."""
    stop = "." if gap.remedy and not gap.message.endswith((".", "?", "!")) else ""
    return f"{gap.source}: {gap.message}{stop} {gap.remedy}".rstrip()
