"""Separates the two kinds of OOM kill: the host ran out of memory, or one cgroup reached its limit."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.nodes.restarts import restart_after
from bundle.model import Bundle, ContainerState

_RECENT_KILL = 900  # Seconds.
_AT_ITS_LIMIT = (
    "The process reached the memory limit of its container or unit (its cgroup), so the kernel's OOM killer killed it. "
    "The input does not show that the whole node was out of memory."
)
_UNCLEAR = (
    "The kernel's OOM killer ran. The input does not include the lines that show "
    "whether the host was out of memory or one cgroup reached its limit."
)


@check("nodes/out-of-memory")
def out_of_memory(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    for match in matches:
        # A node is Ready again moments after an OOM kill, but is still low on memory.
        recent = match.last_age is not None and match.last_age < _RECENT_KILL
        yield match.hit(recovered=match.recovered and not recent and not restart_after(bundle, match))


@check("nodes/cgroup-out-of-memory")
def cgroup_out_of_memory(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    limited = {match.node for match in matches if not match.captures.keys() & {"invoker", "whole_host"}}
    limited |= {match.node for match in matches if "cgroup out of memory" in match.text}
    host_out_of_memory = {match.node for match in matches if "whole_host" in match.captures}
    named = {match.node for match in matches if "victim" in match.captures}
    # Skip nodes on which a pod's status shows an OOM kill: the finding for that pod names the limit to raise.
    reported = {pod.node for pod in bundle.failing_pods if any(_oom_killed(status.ending) for status in pod.statuses)}
    for match in matches:
        if "whole_host" in match.captures or (match.node in host_out_of_memory and match.node not in limited):
            continue
        if match.node in reported or "" in reported:
            continue
        at_limit = match.node in limited
        yield match.hit(
            victim=match.captures.get("victim") or (None if match.node in named else match.captures.get("invoker")),
            gist=" at its cgroup's memory limit" if at_limit else None,
            detail=_AT_ITS_LIMIT if at_limit else _UNCLEAR,
            recovered=match.recovered and not restart_after(bundle, match),
        )


def _oom_killed(ending: ContainerState | None) -> bool:
    return ending is not None and (ending.reason == "OOMKilled" or ending.exit_code == 137)
