"""The minimal RBAC roles that a collection needs."""

from collections.abc import Iterable, Sequence

import yaml

# RBAC cannot say "everything but Secrets", so the core group is spelled out.
_CORE = (
    "componentstatuses configmaps endpoints events limitranges namespaces nodes persistentvolumeclaims"
    " persistentvolumes pods podtemplates replicationcontrollers resourcequotas serviceaccounts services"
)
BUILT_IN_GROUPS = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "metrics.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
]

_BASIC = """\
# What `kubecase collect` needs. It lists objects and reads pod logs; it cannot read Secrets or change anything.
{groups}
#
#   kubectl create clusterrolebinding kubecase-collect --clusterrole=kubecase-collect --user=NAME
"""
_OPTIONAL = """\
# This role is optional, and risky. Without it, kubecase reports two kinds of gap and collects the rest.
# - secrets: kubecase keeps only their names, types and key names, to check whether a Secret
#   exists. But the right to list Secrets is the right to read every value in the cluster.
# - nodes/proxy: gives each kubelet's settings, how full each volume is, a node's log files where there is
#   no SSH, and long pod logs at far less cost to the cluster. But it opens the whole kubelet API, and
#   `get` is enough to run commands in any pod.
"""
_NODE_PODS = """\
# For --node-pods. Whoever may create Jobs in this namespace can become root on every node.
#
#   kubectl -n {namespace} create rolebinding kubecase-node-pods --role=kubecase-node-pods --user=NAME
"""


def roles(discovered_groups: Iterable[str] | None) -> str:
    """Returns two ClusterRoles as YAML. If `discovered_groups` is None, the roles cover the built-in API groups."""
    note = "# These are this cluster's API groups. Remove any group whose custom resources must not be read."
    if discovered_groups is None:
        note = "# No cluster was reachable, so only built-in API groups are listed. Add your custom resources' groups."
    groups = sorted(set(BUILT_IN_GROUPS if discovered_groups is None else discovered_groups) - {""})
    basic = _role(
        "kubecase-collect",
        [
            {"apiGroups": [""], "resources": _CORE.split(), "verbs": ["list"]},
            {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]},
            {"apiGroups": groups, "resources": ["*"], "verbs": ["list"]},
        ],
    )
    optional = _role(
        "kubecase-collect-optional",
        [
            {"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]},
            {"apiGroups": [""], "resources": ["nodes/proxy"], "verbs": ["get"]},
        ],
    )
    return f"{_BASIC.format(groups=note)}{basic}---\n{_OPTIONAL}{optional}"


def node_pods_role(namespace: str) -> str:
    role = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "Role",
        "metadata": {"name": "kubecase-node-pods", "namespace": namespace},
        "rules": [
            {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create", "delete"]},
            {"apiGroups": [""], "resources": ["pods/attach", "pods/exec"], "verbs": ["get", "create"]},
        ],
    }
    return f"---\n{_NODE_PODS.format(namespace=namespace)}{yaml.safe_dump(role, sort_keys=False)}"


def _role(name: str, rules: Sequence[object]) -> str:
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}}
    return yaml.safe_dump({**role, "rules": rules}, sort_keys=False)
