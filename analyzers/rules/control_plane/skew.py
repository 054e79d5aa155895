"""Kubelets that are too old or too new for the control plane."""

import re
from collections.abc import Iterator

from analyzers.catalog.hit import Hit
from analyzers.catalog.rule import check
from bundle.model import Bundle, Node, dig

_MINOR = re.compile(r"v?1\.(\d{1,3})\b")
_MAX_MINORS_BEHIND = 3
_ROLES = ("control-plane", "controlplane", "master")


@check("control-plane/kubelet-version-skew", needs=[Node])
def kubelet_version_skew(bundle: Bundle) -> Iterator[Hit]:
    versions = [(node, found) for node in bundle.all(Node) if (found := _MINOR.match(_version(node)))]
    # A control-plane node's kubelet is upgraded with its API server.
    server = max((int(found[1]) for node, found in versions if _runs_control_plane(node)), default=None)
    for node, found in versions:
        if server is not None and not server - _MAX_MINORS_BEHIND <= int(found[1]) <= server:
            yield Hit(node, evidence=[node.cite(found.string)], version=found.string, server=f"1.{server}")


def _version(node: Node) -> str:
    return str(dig(node.status, "nodeInfo.kubeletVersion") or node.shown.get("VERSION", ""))


def _runs_control_plane(node: Node) -> bool:
    return any(
        f"node-role.kubernetes.io/{role}" in node.labels or role in node.shown.get("ROLES", "") for role in _ROLES
    )
