"""Whether the input already holds what a command would print, so that a finding need not ask for it."""

import re
import shlex
from collections.abc import Sequence

from bundle.model import Bundle, Log, Pod, Ref
from bundle.model.kinds import find_kind

# Unless kubecase collected it, a shorter journal is an excerpt, so the finding still asks for the whole journal.
_WHOLE_JOURNAL_BYTES = 20_000
_TAKES_A_VALUE = ("-n", "--namespace", "-c", "--container", "-o", "-u", "-l", "--tail", "--since", "--until")
_Options = dict[str, list[str]]


def holds_output(bundle: Bundle, command: str, node: str) -> bool:
    if re.search(r"[;&$]|\| *(?!grep|tail|head| )", command):
        return False
    try:
        words, options = _parsed(_split(command.partition("|")[0]))
    except ValueError:
        return False
    namespace = next(iter(options.get("-n", options.get("--namespace", []))), "")
    match words:
        case ["kubectl", "logs", name]:
            return _holds_pod_log(bundle, name, namespace, options)
        case ["kubectl", "get" | "describe" as verb, kinds, *names] if "--raw" not in options:
            if "/" in kinds:
                kinds, names = kinds.split("/")[0], kinds.split("/")[1:]
            return all(_holds_objects(bundle, verb, kind, names, namespace) for kind in kinds.split(","))
        case ["journalctl"]:
            logs = [log for log in bundle.logs if node in ("", log.source.node) and _is_whole(bundle, log)]
            held = {log.source.unit or log.source.kind for log in logs}
            return held.issuperset(options.get("-u") or ["kernel" if "-k" in options else "journal"])
    return False


def _split(command: str) -> list[str]:
    """shlex is slow, and most commands have no quotes."""
    return shlex.split(command, comments=True) if re.search(r"""['"#\\]""", command) else command.split()


def _parsed(arguments: Sequence[str]) -> tuple[list[str], _Options]:
    words: list[str] = []
    options: _Options = {}
    rest = iter(arguments)
    for word in rest:
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            options.setdefault(name, []).append(next(rest, "") if name in _TAKES_A_VALUE and not equals else value)
        else:
            words.append(word)
    return words, options


def _is_whole(bundle: Bundle, log: Log) -> bool:
    return bool(bundle.collections) or log.size >= _WHOLE_JOURNAL_BYTES


def _holds_pod_log(bundle: Bundle, name: str, namespace: str, options: _Options) -> bool:
    kind_name, _, name = name.rpartition("/")
    if not (kind := find_kind(kind_name or "pod")):
        return False
    ref = Ref(kind.kind, namespace, name, kind.group)
    pod = bundle.find(ref) if kind.kind == "Pod" else next(iter(bundle.pods_of(ref)), None)
    previous = "--previous" in options or "-p" in options
    logs = [log for log in bundle.logs_of(pod.ref if pod else ref) if log.source.previous == previous]
    held = {log.source.container for log in logs}
    every = [str(item.get("name")) for item in pod.spec.get("containers") or ()] if isinstance(pod, Pod) else []
    wanted = options.get("-c") or (every if "--all-containers" in options else [])
    return bool(logs) and (held.issuperset(wanted) or ("" in held and len(every) < 2))


def _partial_kinds(bundle: Bundle) -> set[str]:
    return {kind for kind in bundle.kinds if any(item.partial for item in bundle.all(kind))}


def _holds_objects(bundle: Bundle, verb: str, name: str, names: Sequence[str], namespace: str) -> bool:
    kind = find_kind(name)
    if kind is None:
        return False
    if not names:
        # A table shows less than `describe`, so only complete objects can replace `describe`.
        whole = verb == "get" or kind.bundle_kind.rstrip(".") not in bundle.derived(_partial_kinds)
        return whole and bundle.listed(kind.bundle_kind, namespace or None)
    item = bundle.get(kind.bundle_kind, names[0], namespace)
    if item is None or len(names) > 1:
        return False
    if item.partial:
        # A pod's containers appear in `describe`, but not in a table.
        return verb == "describe" and isinstance(item, Pod) and any("image" in one for one in item.containers)
    return verb == "get" or bool(bundle.events_about(item.ref)) or bundle.listed("Event", namespace or None)
