"""Adapts a command on `{target}`, which is written for a Deployment, to the target's real kind."""

import re

from bundle.model.kinds import find_kind

_ON_TARGET = re.compile(
    r"(?P<kubectl>kubectl(?: -n \S+)?) (?P<verb>(?:rollout|set) [a-z]+|[a-z]+) \{target(?:\|[^{}]*)?\}(?P<rest>.*)"
)
_TEMPLATE_PATCH = re.compile(r""" -p '(\{"spec":\{"template":.*\})'""")
_ROLLS_OUT = ("deployment", "statefulset", "daemonset")
_SCALES = ("deployment", "statefulset", "replicaset", "replicationcontroller")
_HAS_PODS = (*_ROLLS_OUT, *_SCALES, "job", "pod")
_WAITS = {"pod": "Ready", "job": "Complete", "node": "Ready"}
_REPLACE = "replace --force -f"


def fit_to_kind(command: str, kind: str) -> str | None:
    """The command template adapted to this kind, or None if the command is impossible for this kind.

    `kind` is a Kubernetes kind in lower case, `static pod`, or `owned pod` for a pod that a controller recreates.
    """
    found = _ON_TARGET.search(command)
    if not found or not kind or (kind in _ROLLS_OUT and found["verb"] != "scale"):
        return command
    known = find_kind(kind)
    if known and not known.namespaced and found["kubectl"] != "kubectl":
        return fit_to_kind(command.replace(found["kubectl"], "kubectl"), kind)
    fitted = _fitted(found["kubectl"], found["verb"], found["rest"], kind)
    return None if fitted is None else command[: found.start()] + (fitted or found[0])


def _fitted(kubectl: str, verb: str, rest: str, kind: str) -> str | None:
    """The replacement command. Empty if the command is already valid, and None if it is impossible for this kind."""
    base = kind.split()[-1]
    if verb == "rollout status":
        return f"{kubectl} " + (f"wait --for=condition={_WAITS[base]}" if base in _WAITS else "get") + " {target}"
    if verb == "rollout restart":
        return _restart(kubectl, kind)
    if verb.startswith("rollout") or (verb == "scale" and kind not in _SCALES):
        return None
    if verb in ("logs", "exec") and base not in _HAS_PODS:
        return f"{kubectl} {verb} {{pod}}{rest}"
    if verb == "patch" and kind == "cronjob" and _TEMPLATE_PATCH.search(rest):
        return f"{kubectl} patch {{target}}" + _TEMPLATE_PATCH.sub(r""" -p '{"spec":{"jobTemplate":\1}}'""", rest)
    if verb == "patch" and '"strategy"' in rest and kind != "deployment":
        return None
    changes_pods = verb == "edit" or verb.startswith("set ") or (verb == "patch" and '"template"' in rest)
    return _change_pods(kubectl, verb, rest, kind) if changes_pods and base in ("pod", "job") else ""


def _restart(kubectl: str, kind: str) -> str | None:
    if kind == "static pod":
        return "crictl stop $(crictl ps -q --label io.kubernetes.pod.name={pod})  # on {node}"
    if kind == "pod":
        return f"{kubectl} get {{target}} -o yaml > pod.yaml && {kubectl} {_REPLACE} pod.yaml"
    if kind == "job":
        return _recreate(kubectl, "MANIFEST")
    return f"{kubectl} delete pod {{pod}}" if kind in ("owned pod", *_SCALES) else None


def _change_pods(kubectl: str, verb: str, rest: str, kind: str) -> str:
    """The command that changes a pod or a Job. Most of a pod's spec, and all of a Job's template, is immutable."""
    if kind == "static pod":
        return "vi /etc/kubernetes/manifests/{static_pod}.yaml  # on {node}"
    if kind == "owned pod":
        return f"{kubectl} {verb} OWNER{rest}  # the controller of {{target}}, as KIND/NAME"
    if kind == "pod" and verb == "set image":
        return ""
    if kind == "pod" and verb == "edit":
        return f"{kubectl} get {{target}} -o yaml > pod.yaml && vi pod.yaml && {kubectl} {_REPLACE} pod.yaml"
    if verb == "edit":
        return f"vi MANIFEST && {_recreate(kubectl, 'MANIFEST')}  # the file that created {{target}}"
    if kind == "pod":
        rest = _TEMPLATE_PATCH.sub(lambda patch: " -p '" + patch[1][len('{"spec":{"template":') : -2] + "'", rest)
    return f"kubectl {verb} --local -f MANIFEST{rest} -o yaml > new.yaml && {_recreate(kubectl, 'new.yaml')}"


def _recreate(kubectl: str, file: str) -> str:
    """Deletes only the target. `replace --force` would delete every object in the file, also a claim."""
    return f"{kubectl} delete {{target}} && {kubectl} apply -f {file}"
