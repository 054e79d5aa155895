"""The programs that Kubernetes is made of, by their upstream names, in the order in which they depend on each other."""

import re
from collections.abc import Iterable
from functools import lru_cache

#: Each layer depends on the layers before it. When several fail together, look at the earliest layer first.
LAYERS = (
    ("kernel",),
    ("containerd", "dockerd", "docker", "crio", "cri-dockerd", "cri-docker"),
    ("etcd", "haproxy", "keepalived", "kube-vip"),
    ("kube-apiserver", "apiserver", "k3s", "rke2", "k0s", "k0scontroller", "k0sworker", "kubelite", "hyperkube"),
    ("kubelet", "kube-controller-manager", "kube-scheduler", "cloud-controller-manager", "rancher-system-agent"),
    (
        *("kube-proxy", "calico", "canal", "cilium", "flannel", "flanneld", "weave", "aws-node", "kube-router"),
        *("kindnet", "antrea", "kube-ovn", "ovnkube", "multus", "tigera", "konnectivity"),
    ),
    ("coredns", "kube-dns", "node-local-dns", "nodelocaldns"),
    (
        *("csi", "provisioner", "ceph", "rook", "longhorn", "openebs", "metrics-server", "metallb", "ingress"),
        *("traefik", "cert-manager", "webhook", "istiod", "autoscaler", "karpenter", "kyverno", "gatekeeper"),
    ),
)
#: The layer of every other program.
APPLICATION = len(LAYERS)
#: The layers that serve only their own node, and those that the whole cluster needs.
NODE_BOUND, CONTROL_PLANE = (0, 1), (2, 3)
NETWORK = 5

# These programs run most of Kubernetes in one process, or repeat the messages of other programs.
_PRINT_OTHERS_MESSAGES = (
    *LAYERS[1],
    *LAYERS[3][2:],
    "kubelet",
    "microk8s",
    "rancher",
    "talos",
    "systemd",
    "kubeadm",
    "unknown",
)
_SEPARATORS = re.compile(r"[^a-z0-9]+")


def program_of(*names: str) -> str:
    """Joins all names of a program (image, container, pod, unit, syslog tag) into one string: `-word-word-`."""
    known = [name for name in names if name]
    return f"-{_SEPARATORS.sub('-', '-'.join(known).lower())}-" if known else ""


def is_one_of(program: str, names: Iterable[str]) -> bool:
    return any(program_of(name) in program for name in names)


@lru_cache(maxsize=8192)
def may_print(program: str, printed_by: tuple[str, ...], source: str) -> bool:
    """Whether `program` can print a message that belongs to one of the programs in `printed_by`."""
    prints_others = is_one_of(
        program, _PRINT_OTHERS_MESSAGES if source != "container" else (*LAYERS[3][2:], "rancher", "kubelet")
    )
    return not program or not printed_by or prints_others or is_one_of(program, printed_by)


@lru_cache(maxsize=8192)
def layer_of(program: str) -> int:
    return next((number for number, names in enumerate(LAYERS) if is_one_of(program, names)), APPLICATION)
