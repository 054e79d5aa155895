"""The peers detector: finds what the failing pods have in common and the healthy pods do not have."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit
from analyzers.observe.node_differences import HARMFUL, POSSIBLE, Difference, differences_of
from analyzers.observe.suspects import Suspect, counted, in_words
from analyzers.read.endings import last_parsed
from analyzers.read.message import Message
from analyzers.state.assessment import Trouble, states_of
from analyzers.topology.addresses import backends
from analyzers.topology.calls import dns_services, target_of
from analyzers.topology.changes import changes_of
from analyzers.topology.graph import needs
from bundle.model import Bundle, Pod, Quote, Ref

_NETWORK_ERRORS = (
    "timed-out",
    "refused",
    "no-route",
    "network-unreachable",
    "reset",
    "dns-unanswered",
    "name-not-resolved",
)
_MOST_DIFFERENCES_SHOWN = 3
_SAME_ONSET = 90  # Seconds. Workloads that begin to fail this close together may have one cause.
_LONGEST_DELAY = 600


def peer_suspects(bundle: Bundle, trouble: Trouble) -> Iterator[Suspect]:
    network = any(message.error.kind.name in _NETWORK_ERRORS for message in trouble.errors)
    if node := _only_node(trouble):
        yield from _shared_node_suspects(bundle, trouble, node, network=network)
    if network:
        yield from _network_path_suspects(bundle, trouble)
    yield from _image_suspects(trouble)
    yield from _silent_server_suspects(bundle, trouble)


def _only_node(trouble: Trouble) -> str:
    """The node that runs all of a workload's failing pods and none of its healthy pods, or an empty string."""
    nodes = {pod.node for pod in trouble.failing}
    return nodes.pop() if len(nodes) == 1 and nodes.isdisjoint(pod.node for pod in trouble.healthy) else ""


def _failures_by_node(bundle: Bundle) -> dict[str, list[Trouble]]:
    found: dict[str, list[Trouble]] = {}
    for trouble in states_of(bundle).troubles.values():
        found.setdefault(_only_node(trouble), []).append(trouble)
    return found


def _shared_node_suspects(bundle: Bundle, trouble: Trouble, node: str, *, network: bool) -> Iterator[Suspect]:
    alike = [
        other for other in bundle.derived(_failures_by_node)[node] if other.healthy or _began_together(trouble, other)
    ]
    alike = alike if trouble in alike else [trouble]
    failing = [pod for other in alike for pod in other.failing]
    healthy = [pod for other in alike for pod in other.healthy]
    if not healthy or (not trouble.healthy and len(alike) < 3) or not _share_a_revision(bundle, failing, healthy):
        return
    differing = [
        item for item in differences_of(bundle, node) if item.network in (network, None) or item.harm == HARMFUL
    ]
    harm = max((item.harm for item in differing), default=0)
    # A single failing pod proves nothing about its node. More pods, or a harmful difference, are needed.
    strength = min(len(failing) - 1, 2) + min(len(alike) - 1, 2) + (3 if harm == HARMFUL and network else harm / 2)
    proof = _placement_sentence(node, failing, healthy)
    if trouble.healthy and any(_cannot_reach_a_service(bundle, message) for message in trouble.errors):
        strength += 2.5
        proof += f" Calls to a Service fail only on {node}, so kube-proxy's rules on that node may be stale."
    if strength >= 1:
        yield Suspect("peers/node", _hit(bundle, trouble, node, differing, proof), strength)


def _cannot_reach_a_service(bundle: Bundle, message: Message) -> bool:
    target = target_of(bundle, message) if message.error.kind.name == "no-route" else None
    return target is not None and target.kind == "Service"


def _placement_sentence(node: str, failing: Sequence[Pod], healthy: Sequence[Pod]) -> str:
    others = sorted({pod.node for pod in healthy})
    where = others[0] if len(others) == 1 else f"{len(others)} other nodes"
    failing_text = "The failing pod runs" if len(failing) == 1 else f"All {len(failing)} failing pods run"
    healthy_text = f"The pod on {where} is" if len(healthy) == 1 else f"The {len(healthy)} pods on {where} are"
    return f"{failing_text} on {node}. {healthy_text} healthy."


def _began_together(one: Trouble, other: Trouble) -> bool:
    return one.onset is not None and other.onset is not None and abs(one.onset - other.onset) <= _SAME_ONSET


def _share_a_revision(bundle: Bundle, failing: Sequence[Pod], healthy: Sequence[Pod]) -> bool:
    """Whether failing and healthy pods share a revision. Otherwise the revision, not the node, may be the cause."""

    def revisions(pods: Sequence[Pod]) -> set[tuple[Ref, str | None]]:
        keys = ("pod-template-hash", "controller-revision-hash")
        return {(bundle.workload_of(pod.ref), pod.labels.get(keys[0]) or pod.labels.get(keys[1])) for pod in pods}

    return not revisions(failing).isdisjoint(revisions(healthy))


def _network_path_suspects(bundle: Bundle, trouble: Trouble) -> Iterator[Suspect]:
    """Suspects the client's or the server's node if a call fails and that node has a setting that drops packets."""
    troubles = states_of(bundle).troubles
    targets = [target for message in trouble.errors if (target := target_of(bundle, message))]
    targets = targets or needs(bundle, trouble.workload, "calls")
    if any(message.error.kind.name == "dns-unanswered" for message in trouble.errors):
        targets += dns_services(bundle)
    servers = [
        ref for target in targets for ref in (backends(bundle, target) if target.kind == "Service" else [target])
    ]
    pods = [pod for ref in servers if ref not in troubles for pod in bundle.pods_of(ref)]
    ends = {pod.node for pod in (*trouble.failing, *pods)} | {ref.name for ref in servers if ref.kind == "Node"}
    for node in sorted(ends - {""}):
        if harmful := [item for item in differences_of(bundle, node) if item.network and item.harm == HARMFUL]:
            proof = f"The failing calls of {trouble.workload} pass through {node}."
            yield Suspect("peers/node", _hit(bundle, trouble, node, harmful, proof), 2.6)


def _hit(bundle: Bundle, trouble: Trouble, node: str, differing: Sequence[Difference], proof: str) -> Hit:
    ref = Ref("Node", "", node)
    shown = [item for item in differing if item.harm == differing[0].harm][:_MOST_DIFFERENCES_SHOWN]
    before = [
        change
        for change in changes_of(bundle, ref)
        if change.kind != "creation"
        and trouble.onset is not None
        and 0 <= (bundle.age(change.time) or 0) - trouble.onset <= _LONGEST_DELAY
    ]
    arrived = _newly_started_workloads(bundle, node, trouble) if not shown or shown[0].harm < HARMFUL else []
    events = [*(change.summary for change in before), *(f"{item} started on this node" for item in arrived)]
    return Hit(
        ref,
        evidence=[*(item.quote for item in shown), *(change.quote for change in before), trouble.failing[0].cite(node)],
        confidence=None if events or "kube-proxy" in proof or (shown and shown[0].harm >= POSSIBLE) else "undetermined",
        mentions=[*arrived, trouble.workload],
        proof=proof,
        gist=(shown and shown[0].harm >= POSSIBLE and f": {shown[0].words}") or None,
        differs=(shown and f"{node} differs from the other nodes: {'; '.join(item.words for item in shown)}.") or None,
        before=(events and f"Shortly before the first failure: {'; '.join(events)}.") or None,
    )


def _newly_started_workloads(bundle: Bundle, node: str, trouble: Trouble) -> list[Ref]:
    """The workloads that started on a node just before the node's other pods began to fail."""
    troubles, onset = states_of(bundle).troubles, trouble.onset
    own = min((bundle.age(pod) or 0 for pod in trouble.failing), default=0)
    ages = ((bundle.workload_of(pod.ref), bundle.age(pod) or 0) for pod in bundle.pods_on(node))
    return list(
        dict.fromkeys(
            ref
            for ref, age in ages
            if onset and ref not in troubles and onset <= age < min(onset + _SAME_ONSET, own - 10)
        )
    )


def _silent_server_suspects(bundle: Bundle, trouble: Trouble) -> Iterator[Suspect]:
    """Suspects a replica that stopped logging when calls began to time out, while the other replicas keep logging."""
    waits = [message for message in trouble.errors if message.error.kind.name in ("timed-out", "server-error")]
    named = [target for message in waits if (target := target_of(bundle, message))]
    services = (
        [ref for ref in named or needs(bundle, trouble.workload, "calls") if ref.kind == "Service"] if waits else []
    )
    for server in dict.fromkeys(server for service in services for server in backends(bundle, service)):
        last = {pod: parsed for pod in bundle.pods_of(server) if pod.ready and (parsed := _last_line(bundle, pod))}
        busy = [pod for pod, (age, _) in last.items() if age < (trouble.onset or 0) / 2]
        for pod, (age, quote) in last.items():
            if busy and pod not in busy and abs(age - (trouble.onset or 0)) <= _SAME_ONSET / 3:
                hit = Hit(
                    pod,
                    evidence=[quote],
                    mentions=[pod.ref],
                    silence=in_words(age),
                )
                yield Suspect("peers/silent", hit, 2.4)


def _last_line(bundle: Bundle, pod: Pod) -> tuple[float, Quote] | None:
    ends = (
        parsed for log in bundle.logs_of(pod.ref) if not log.source.previous for parsed in last_parsed(bundle, log, 1)
    )
    ages = ((age, parsed.sighting.cite()) for parsed in ends if (age := bundle.age(parsed.line.time)) is not None)
    return min(ages, key=lambda pair: pair[0], default=None)


def _image_suspects(trouble: Trouble) -> Iterator[Suspect]:
    """Suspects an image tag that was pushed again, so that failing and healthy pods run different digests."""

    def digests(pods: Sequence[Pod]) -> set[tuple[str, str]]:
        found = set()
        for pod in pods:
            images = {item.get("name"): str(item.get("image")) for item in pod.containers}
            statuses = (status for status in pod.status.get("containerStatuses") or () if status.get("imageID"))
            found |= {(images.get(status.get("name"), ""), str(status["imageID"])) for status in statuses}
        return found

    if not trouble.healthy:
        return
    failing, healthy = digests(trouble.failing), digests(trouble.healthy)
    for image, digest in sorted(failing - healthy):
        if image in dict(healthy) and all(pair not in healthy for pair in failing if pair[0] == image):
            proof = f"The new digest fails in {counted(len(trouble.failing), 'pod')}."
            hit = Hit(
                trouble.workload,
                evidence=[trouble.failing[0].cite(digest)],
                image=image,
                digest=dict(healthy)[image],
                proof=proof,
            )
            yield Suspect("peers/image", hit, 3)
