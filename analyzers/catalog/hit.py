"""What a rule reports: one occurrence of a fault."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bundle.model import Object, Quote, Ref

Severity = Literal["critical", "warning", "info"]
Confidence = Literal["confirmed", "likely", "undetermined"]


class Hit:
    """One occurrence of a fault. The engine groups hits into findings.

    subjects:    what the fault is about, the object to change first. A pod adds its workload, and a unit its node.
    evidence:    the proof, the strongest first. By default the first subject is cited.
    first_age, last_age: when the fault was first and last seen, in seconds before the capture.
    began:       the age of the fault's true start, if known. The fault cannot explain an earlier failure.
    recovered:   the bundle shows that the fault is over, so its finding is marked as history.
    depends_on:  the objects that the subject waits for. A fault in one of them may be the cause of this fault.
    addresses:   the addresses that the subject calls. They are linked in the same way.
    may_depend_on: dependencies that the input only suggests. Such a link is reported as not proven.
    mentions:    other objects that the reader may have to change. They are listed second, and create no links.
    facts:       any other keyword fills the rule's texts. Never pass a value that may be a secret.
    """

    def __init__(
        self,
        *subjects: Object | Ref | None,
        evidence: Iterable[Quote] = (),
        count: int = 1,
        severity: Severity | None = None,
        confidence: Confidence | None = None,
        first_age: float | None = None,
        last_age: float | None = None,
        began: float | None = None,
        recovered: bool = False,
        depends_on: Iterable[Ref] = (),
        may_depend_on: Iterable[Ref] = (),
        addresses: Iterable[str] = (),
        mentions: Iterable[Ref] = (),
        **facts: object,
    ) -> None:
        self.subjects = [item.ref if isinstance(item, Object) else _as_text(item) for item in subjects if item]
        self.evidence = list(evidence) or [item.cite() for item in subjects if isinstance(item, Object)][:1]
        self.count = count
        self.severity = severity
        self.confidence = confidence
        self.first_age = began if first_age is None else first_age
        self.last_age = last_age
        self.began = began
        self.recovered = recovered
        self.depends_on = list(map(_as_text, depends_on))
        self.may_depend_on = list(may_depend_on)
        self.addresses = list(addresses)
        self.mentions = list(mentions)
        self.facts = {name: value for name, value in facts.items() if value is not None and value != ""}
        #: The line that the facts were taken from. Redaction needs the whole line to see whether a fact is a secret.
        self.cut_from = ""
        #: The matched message that this hit comes from, if any.
        self.match: Match | None = None
        #: The workloads whose failed calls a detector traced to this fault.
        self.explains: Sequence[Ref] = ()


def _as_text(ref: Ref) -> Ref:
    """Converts each field to a string. A name that a check took from a damaged object may be any JSON value."""
    return ref if type(ref.name) is type(ref.namespace) is type(ref.kind) is str else Ref(*map(str, ref))


@dataclass(slots=True)
class Match:
    """A group of similar lines in one log, or one event or status message, that a rule's pattern matched."""

    text: str
    captures: Mapping[str, str]
    evidence: Sequence[Quote]
    #: `container`, `node` (a unit, the kernel or a journal), `event`, `status` or `unknown`.
    source: str
    #: The object that the message is about, or else its writer.
    subject: Ref | None = None
    node: str = ""
    container: str = ""
    #: The unit that wrote a line about a pod.
    unit: Ref | None = None
    count: int = 1
    first_age: float | None = None
    last_age: float | None = None
    recovered: bool = False
    #: The subjects that the rule's `subjects` templates name.
    named: Sequence[Ref] = field(default_factory=tuple)
    #: The age at which the message first appeared, if the log starts earlier than that.
    began: float | None = None
    #: The program that printed the message, in the form of `platform.program_of`. Empty if unknown.
    program: str = ""
    #: The addresses that the message names.
    addresses: Sequence[str] = ()
    #: `died` if the program exited with the message, `repeats` if the message recurs until the end of its log,
    #: otherwise `stands` or `over`. See `state.timing.Timing`.
    timing: str = "stands"

    def hit(self, *leading: Object | Ref | None, **details: Any) -> Hit:
        """Turns this match into a hit. `leading` subjects come first; `details` override `Hit`'s keywords."""
        captured: dict[str, Any] = {
            name: value for name, value in self.captures.items() if name not in ("count", "evidence", "mentions")
        }
        defaults: dict[str, Any] = {
            "evidence": self.evidence,
            "count": self.count,
            "first_age": self.first_age,
            "last_age": self.last_age,
            "began": self.began,
            "recovered": self.recovered,
            "addresses": self.addresses,
            "node": self.node,
            "container": self.container,
        }
        keywords: dict[str, Any] = defaults | captured | details
        hit = Hit(*leading, *self.named, self.subject, self.unit, **keywords)
        hit.cut_from, hit.match = self.text, self
        return hit
