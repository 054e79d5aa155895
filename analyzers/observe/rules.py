"""Runs the signatures and the checks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.placeholders import fields
from analyzers.catalog.rule import Rule
from analyzers.catalog.rulefile import NotRun
from analyzers.catalog.ruleset import RuleSet, describe_failure
from analyzers.observe.faults import Fault, group_hits
from analyzers.read.message import Message
from analyzers.read.reading import reading_of
from analyzers.state.assessment import states_of
from analyzers.state.timing import Timing
from bundle.model import Bundle, Ref
from bundle.redact import mask

_CALL_CONDITIONS = frozenset({"connection-failing", "dns-failing", "tls-failing", "service-unreachable"})


def apply_rules(bundle: Bundle, rules: RuleSet) -> tuple[list[Fault], list[NotRun]]:
    """Returns the faults that the rules find, and the rules that did not run."""
    states = states_of(bundle)
    matches: dict[str, list[Match]] = defaultdict(list)
    for message in reading_of(bundle).messages:
        if message.pattern:
            rule, match = message.pattern.rule, match_of(bundle, message, states.of_match(message))
            match.named = list(_named_subjects(bundle, rule, match))
            if "address" in message.captures or _CALL_CONDITIONS.intersection(rule.shows):
                match.addresses = message.addresses
            matches[rule.id].append(match)
    faults: list[Fault] = []
    not_run = list(rules.broken)
    for rule in rules.rules.values():
        check = rules.checks.get(rule.id)
        if not check and rule.id not in matches:
            continue
        if check and (lack := check.lacks(bundle)):
            not_run.append(NotRun(rule.id, lack))
            continue
        with reporting_failure(rule.id, not_run, Path(check.function.__code__.co_filename) if check else None):
            faults += group_hits(bundle, rule, _hits(bundle, rules, rule, matches[rule.id]))
    return faults, not_run


@contextmanager
def reporting_failure(rule: str, not_run: list[NotRun], source: Path | None = None) -> Iterator[None]:
    """Records an exception in `not_run`. A broken rule or a malformed object must not end the analysis."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        not_run.append(NotRun(rule, mask(describe_failure(error, source)), broken=True))


def match_of(bundle: Bundle, message: Message, timing: Timing) -> Match:
    return Match(
        text=message.text,
        captures=message.captures,
        evidence=message.evidence,
        source=message.source,
        subject=message.subject,
        node=message.node,
        container=message.container,
        unit=message.unit,
        count=message.seen.count,
        first_age=message.seen.first_age,
        last_age=message.seen.last_age,
        recovered=timing is Timing.OVER,
        began=states_of(bundle).began(message),
        program=message.program,
        timing=timing.value,
    )


def _named_subjects(bundle: Bundle, rule: Rule, match: Match) -> Iterator[Ref]:
    if not rule.subjects:
        return
    known = {"namespace": match.subject.namespace if match.subject else "", "node": match.node, **match.captures}
    for template in rule.subjects:
        if all(known.get(name) for name in fields(template) - {"namespace"}):
            kind, *parts = (part.format_map(known) for part in template.split("/"))
            ref = Ref.to_unit(parts[-1], known["node"]) if kind == "Unit" else Ref.to(kind, parts[-1], *parts[:-1])
            found = bundle.find(ref)
            yield found.ref if found else ref


def _hits(bundle: Bundle, rules: RuleSet, rule: Rule, matches: Sequence[Match]) -> Iterable[Hit]:
    check = rules.checks.get(rule.id)
    if check is None:
        return [match.hit() for match in matches]
    return check.function(bundle, matches) if rule.patterns else check.function(bundle)
