"""Works out what to ask the customer for when the input does not prove the cause."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from analyzers.findings.analysis import Analysis, Finding
from analyzers.findings.chains import Chains
from analyzers.observe.failed_calls import DNS_ERRORS, FailedCall, address_to_try, backend_addresses, failed_calls
from analyzers.state.assessment import states_of
from analyzers.topology.addresses import backends
from bundle.model import Bundle, Node, Ref
from bundle.model.hosts import Probe
from bundle.redact import Masker

_MOST_CAUSES = 3
_MOST_CALLS = 4
_MOST_PROBES = 50
_DEFAULT_WINDOW = 86400
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")
# Read-only commands whose arguments have no special meaning to a shell. A person must run all other commands.
_READ_ONLY_COMMAND = re.compile(
    r"(?:df(?: -[hi]+)?|ls -l[ad]*|stat|findmnt(?: -T)?|getent hosts|ip route get|systemctl (?:status|cat))"
    r"(?: [\w/][\w./:@-]*)*(?: --no-pager)?"
    r"|ss -[lntupa]+|crictl ps(?: -a)?|iostat -x 1 5|free -[mh]"
    r"|kubeadm certs check-expiration",
    re.ASCII,
)
_FILE = re.compile(r"(?:cat|tail -n \d+) (/[\w./*@-]+)", re.ASCII)
# Every collection holds objects, logs, and each node's network settings.
_ALWAYS_COLLECTED = re.compile(
    r"kubectl (?:-n \S+ )?(?:get|describe|logs) |kubecase collect|journalctl |dmesg|ip (?:address|route|link)$"
    r"|iptables-save|nft list"
)
_UNIT = re.compile(r" -u ([A-Za-z0-9][\w.@-]*)", re.ASCII)
_UNFILLED = re.compile(r"\b[A-Z][A-Z_]{2,}\b|REDACTED")

Item = dict[str, str]


@dataclass
class Request:
    """A follow-up request. All fields except `by_hand` are keys of a collection spec."""

    reason: str
    since: str = ""
    namespaces: list[Item] = field(default_factory=list)
    units: list[Item] = field(default_factory=list)
    files: list[Item] = field(default_factory=list)
    commands: list[Item] = field(default_factory=list)
    probes: list[Item] = field(default_factory=list)
    #: What a spec cannot do: other commands, and the ways to close the input's gaps.
    by_hand: list[str] = field(default_factory=list)

    @property
    def adds_to_a_collection(self) -> bool:
        return bool(self.since or self.namespaces or self.units or self.files or self.commands or self.probes)


def is_open(cause: Finding) -> bool:
    """Whether more evidence could prove this cause. A cause that comes from probes would only get the same probes."""
    return cause.confidence != "confirmed" and not cause.rule.startswith("reachability/")


def request_for(bundle: Bundle, analysis: Analysis) -> Request | None:
    """The follow-up request, or None if the input is healthy or its main causes are already proven."""
    causes = [cause for cause in analysis.causes[:_MOST_CAUSES] if is_open(cause)]
    if not causes and analysis.verdict != "unclear":
        return None
    request = Request(
        f"The cause of this problem is not yet proven: {causes[0].title}."
        if causes
        else "The first input did not show a fault."
    )
    chains = Chains(analysis.findings)
    for cause in causes:
        subjects = {ref for finding in chains.chain(cause) for ref in finding.subjects}
        calls = [
            call for call in bundle.derived(failed_calls) if call.caller in subjects or call.message.subject in subjects
        ]
        calls = [call for call in calls if call.host in bundle.derived(Masker).text(call.message.error.whole)]
        for call in sorted(calls, key=lambda call: -call.message.lately.count)[:_MOST_CALLS]:
            _add_new(request.probes, _probes(bundle, call))
        _add_new(request.namespaces, _namespaces(bundle, cause, calls))
        _add_commands(request, bundle, cause)
    done = {(probe.node, probe.target) for probe in bundle.facts(Probe) if probe.outcome != "not-run"}
    new = (one for one in request.probes if (one.get("node"), one.get("connect") or one.get("resolve")) not in done)
    request.probes = list(islice(new, _MOST_PROBES))
    if window := _window(bundle, causes):
        request.since = window
        request.reason += f" Logs of the last {window} are needed to see how the problem began."
    request.by_hand += (f"{gap.source}: {gap.remedy}" for gap in analysis.gaps if gap.remedy)
    return request


def _add_new(items: list[Item], new: Iterator[Item]) -> None:
    for item in new:
        item = {key: value for key, value in item.items() if value}
        if all(item | {"reason": ""} != known | {"reason": ""} for known in items):
            items.append(item)


def _probes(bundle: Bundle, call: FailedCall) -> Iterator[Item]:
    """The probes for a call: from the caller's node, from the server's node, and from a third node for comparison."""
    caller = call.caller or "A program"
    nodes = {
        call.node: "to see whether the fault is inside the pod or outside it"
        if call.from_pod_network
        else "to see how it fails"
    }
    if call.node:
        for node in _server_nodes(bundle, call.target)[:1]:
            nodes.setdefault(node, "where the server runs, to see whether the server is down or the path is blocked")
        for node in [node for node in _healthy_nodes(bundle, call) if node not in nodes][:1]:
            nodes[node] = f"to see whether the fault is only on {call.node} or on all nodes"
    address = "" if call.message.error.kind.name in DNS_ERRORS else address_to_try(bundle, call)
    for node, why in nodes.items():
        place = f"from {node or 'each node'}, {why}"
        if call.name:
            yield {"resolve": call.name, "node": node, "reason": f"{caller} needs {call.name}. Look it up {place}."}
        if address:
            yield {"connect": address, "node": node, "reason": f"{caller} cannot reach {call.host}. Try it {place}."}
    for backend in backend_addresses(bundle, call) if address else ():
        reason = f"This pod is behind {call.target}. Try it directly, to see whether the Service or the pod fails."
        yield {"connect": backend, "node": call.node, "reason": reason}


def _server_nodes(bundle: Bundle, target: Ref | None) -> list[str]:
    if target is None or target.kind == "Node":
        return [target.name] if target else []
    servers = backends(bundle, target) if target.kind == "Service" else [target]
    return [pod.node for ref in servers for pod in bundle.pods_of(ref) if pod.node]


def _healthy_nodes(bundle: Bundle, call: FailedCall) -> list[str]:
    """The healthy nodes. The nodes on which the same workload works come first."""
    trouble = states_of(bundle).troubles.get(call.caller) if call.caller else None
    return [
        *(pod.node for pod in (trouble.healthy if trouble else ())),
        *(node.name for node in bundle.all(Node) if node.ready),
    ]


def _namespaces(bundle: Bundle, cause: Finding, calls: Sequence[FailedCall]) -> Iterator[Item]:
    wanted = {ref.namespace: f"{ref} fails in this namespace." for ref in reversed(cause.subjects)}
    for call in calls:
        named = re.fullmatch(r"(?:.*\.)?([^.]+)\.svc(?:\..*)?|[^.]+\.([^.]+)", call.host)
        if named and (named[1] or bundle.get("Namespace", named[2])):
            wanted.setdefault(named[1] or named[2], f"{call.caller} calls {call.host}, which runs in this namespace.")
        if call.from_pod_network and call.message.error.kind.name in DNS_ERRORS:
            wanted.setdefault("kube-system", "A DNS lookup fails, and the cluster's DNS runs in this namespace.")
    for name, why in wanted.items():
        if _NAME.fullmatch(name) and not (bundle.collections and bundle.listed("Pod", name)):
            yield {"name": name, "reason": f"{why} The first input lacks the namespace's objects and logs."}


def _add_commands(request: Request, bundle: Bundle, cause: Finding) -> None:
    node = _node_of(bundle, cause)
    about = {"node": node, "reason": f"This may show the cause of the problem: {cause.title}."}
    for command in (part for line in cause.next_evidence for part in _split_commands(line)):
        if command.startswith("journalctl") and not _UNFILLED.search(command):
            _add_new(request.units, ({"name": unit} | about for unit in _UNIT.findall(command)))
        elif _ALWAYS_COLLECTED.match(command):
            continue
        elif _UNFILLED.search(command):
            request.by_hand.append(command)
        elif file := _FILE.fullmatch(command):
            _add_new(request.files, iter([{"path": file[1]} | about]))
        elif _READ_ONLY_COMMAND.fullmatch(command):
            if all((known["run"], known.get("node", "")) != (command, node) for known in request.commands):
                name = f"follow-up-{len(request.commands) + 1}-{command.split()[0]}"
                _add_new(request.commands, iter([{"name": name, "run": command} | about]))
        else:
            request.by_hand.append(command)


def _split_commands(line: str) -> list[str]:
    return line.split("; ") if re.fullmatch(r"[\w ;./-]+", line) and not line.startswith(("for ", "cd ")) else [line]


def _node_of(bundle: Bundle, cause: Finding) -> str:
    for ref in cause.subjects:
        if node := ref.name if ref.kind == "Node" else ref.node or next((pod.node for pod in bundle.pods_of(ref)), ""):
            return node
    return ""


def _window(bundle: Bundle, causes: Sequence[Finding]) -> str:
    """How far back to collect logs, such as `3d`.

    Empty if the default window already covers the start of the faults.
    """
    age = max((bundle.age(cause.first_seen) or 0 for cause in causes), default=0)
    taken = max((int(one.scope.get("since_seconds") or 0) for one in bundle.collections), default=0)
    # A fault that is present at the start of the collected window may be much older.
    needed = 2 * age if taken and age > 0.95 * taken else age + 3600
    return f"{min(math.ceil(needed / 86400), 30)}d" if needed > _DEFAULT_WINDOW else ""
