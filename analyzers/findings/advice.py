"""A finding's advice, adapted to its subject, to its cluster and to what the input already holds."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from analyzers.catalog.rule import Rule
from analyzers.findings.already_collected import holds_output
from analyzers.findings.cautions import split_steps, with_cautions
from analyzers.findings.distributions import host_of
from analyzers.findings.targets import fit_to_kind
from analyzers.findings.templates import Facts, fill_command, fill_text
from bundle.model import Bundle, Node, Pod, Ref

_SPAN = re.compile(r"^ {4}.*$|`[^`\n]*`", re.MULTILINE)
_KEEPS_CONTAINER_ALIVE = re.compile(r"sleep (?:infinity|\d{3})|tail -f /dev/null|--copy-to")
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


class Advice(NamedTuple):
    remedy: str
    risk: str
    confirm: str
    next_evidence: Sequence[str]


def advise(rule: Rule, facts: Facts, bundle: Bundle, subjects: Sequence[Ref]) -> Advice:
    pod = _pod_of(bundle, subjects)
    facts = _with_defaults(facts, _facts_from_objects(bundle, pod))
    node = "".join(facts("node", False))
    kind = _kind_of_target(bundle, facts, pod)
    host = host_of(bundle, node, subjects, rule.id)

    def for_host(command: str) -> str:
        return host.fit_command(command) if host else command

    def command(template: str) -> str:
        if subjects and not pod:
            template = _for_subject(template, rule, bundle, subjects[0])
        return for_host(fill_command(fit_to_kind(template, kind) or "", facts))

    steps = _steps_for_kind(rule.remedy, kind)
    if facts("last_line", False):
        steps = tuple(step for step in steps if not _KEEPS_CONTAINER_ALIVE.search(step))
    remedy = _map_commands(fill_text("".join(steps), facts), for_host)
    remedy, risk = with_cautions(remedy, fill_text(rule.risk, facts))
    if host and (note := host.note_for(remedy)):
        remedy += f"\n{note}"
    asked = dict.fromkeys(filter(None, map(command, rule.next_evidence)))
    return Advice(remedy, risk, command(rule.confirm), [one for one in asked if not holds_output(bundle, one, node)])


def _for_subject(template: str, rule: Rule, bundle: Bundle, subject: Ref) -> str:
    """Adapts a command template to a subject that is a systemd unit or a cluster-scoped object."""
    if subject.kind == "Unit" and rule.detector and template == "kubectl -n {namespace} describe {target}":
        return "systemctl status {unit}"
    # An empty namespace proves that a kind is cluster-scoped only if the object came from the API server.
    item = None if subject.namespace else bundle.find(subject)
    if item and item.get("metadata.uid") and re.search(r"\{(?:name|target)\}", template):
        return template.replace(" -n {namespace}", "")
    return template


def _map_commands(text: str, change: Callable[[str], str]) -> str:
    def changed(span: re.Match[str]) -> str:
        return f"`{change(span[0][1:-1])}`" if span[0].startswith("`") else f"    {change(span[0][4:])}"

    return _SPAN.sub(changed, text)


@lru_cache(maxsize=1024)
def _steps_for_kind(remedy: str, kind: str) -> tuple[str, ...]:
    return tuple(_for_kind(step, kind) for step in split_steps(remedy.strip("\n")))


def _for_kind(step: str, kind: str) -> str:
    """Adapts a step's commands to a kind. A step that is impossible for this kind is left out."""
    spans = _SPAN.findall(step)
    impossible = [span for span in spans if fit_to_kind(span.strip("`"), kind) is None]
    if impossible and (impossible == spans or any(span.startswith("`") for span in impossible)):
        return "\n" if step.endswith("\n") else ""
    for span in impossible:
        step = step.replace(f"\n{span}", "")
    return _map_commands(step, lambda command: fit_to_kind(command, kind) or command)


def _pod_of(bundle: Bundle, subjects: Sequence[Ref]) -> Pod | None:
    """The finding's first pod. If it names no pod, a pod of its first subject, preferably a failing one."""
    if named := next((ref for ref in subjects if ref.kind == "Pod"), None):
        return bundle.get(Pod, named.name, named.namespace)
    pods = bundle.pods_of(subjects[0]) if subjects else ()
    return next((pod for pod in pods if pod.failing), next(iter(pods), None))


def _only_node(bundle: Bundle) -> Node | None:
    nodes = bundle.all(Node)
    return nodes[0] if len(nodes) == 1 and bundle.listed(Node) else None


def _facts_from_objects(bundle: Bundle, pod: Pod | None) -> dict[str, str]:
    found = {}
    if only_node := bundle.derived(_only_node):
        found["node"] = only_node.name
    if pod:
        names = [status.name for status in pod.statuses if not status.init]
        unready = [status.name for status in pod.statuses if not status.init and not status.ready]
        names = unready or names or [str(item.get("name")) for item in pod.containers]
        found |= {"pod": pod.name, "namespace": pod.namespace, "static_pod": pod.name.removesuffix(f"-{pod.node}")}
        found |= {"node": pod.node} if pod.node else {}
        found |= {"container": names[0]} if len(names) == 1 else {}
    # These values are not redacted, so only values that have the form of a name are used.
    return {name: value for name, value in found.items() if _NAME.fullmatch(str(value))}


def _with_defaults(facts: Facts, more: dict[str, str]) -> Facts:
    return lambda name, every: facts(name, every) or ([more[name]] if name in more else [])


def _kind_of_target(bundle: Bundle, facts: Facts, pod: Pod | None) -> str:
    kind, _, name = "".join(facts("target", False)).partition("/")
    if kind != "pod":
        return kind
    ref = pod.ref if pod else Ref("Pod", "", name)
    if pod and any(owner.kind == "Node" for owner in pod.owners):
        return "static pod"
    return "owned pod" if (pod and pod.owners) or bundle.workload_of(ref) != ref else "pod"
