"""Files that consist of credentials. They are never read, even if a spec asks for them."""

import fnmatch
import posixpath
import re

# `*` also matches `/` here, so the patterns cover a data folder that was moved.
NEVER_COPY = (
    # Keys, wherever they are
    "*.key", "*.key.*", "*-key.pem", "*_key.pem", "*/key.pem", "*/privkey*.pem", "*.p12", "*.pfx", "*.jks", "*.keytab",
    "*.keyring", "*/keyring", "*/.ssh/*", "/etc/ssh/ssh_host_*key", "/etc/ssl/private/*", "/etc/pki/tls/private/*",
    # Kubeconfigs and cluster credentials
    "*kubeconfig*", "*/.kube/*", "*/kubernetes/*.conf", "*/kubernetes/tokens.csv", "*/known_tokens.csv",
    "*/kubernetes/*encryption*", "*/kubernetes/azure.json", "*/kubernetes/cloud-config",
    "*/kubelet/pki/*", "*/kubelet/pods/*", "*/kubelet/config.json", "/run/secrets/*", "/var/run/secrets/*",
    "/run/containerd/*", "/run/k3s/containerd/*",
    # RKE2 and k3s
    "*/rke2.yaml", "*/k3s.yaml", "*/server/token", "*/server/node-token", "*/server/agent-token", "*/server/cred/*",
    "*/server/db/*", "*/rancher/node/password",
    # RKE1, KubeKey and etcd
    "*/kubecfg-*", "*.rkestate", "*/etcd-snapshots/*", "/etc/kubekey/backup/*", "/var/lib/etcd/*",
    "/var/lib/etcd-backup/*", "/var/backups/kube_etcd/*",
    # MicroK8s, k0s and OpenShift
    "*/microk8s/*/credentials/*", "*/microk8s/*/backend/*[0-9]", "*/microk8s/*/backend/snapshot-*", "*/k0s/pki/*",
    "*/k0s/*.conf", "*/k0s/*token*", "*/k0s/db/*", "*/k0s/etcd/*", "*/static-pod-resources/*/secrets/*",
    "/etc/machine-config-daemon/*", "/etc/mcs-machine-config-content.json", "/etc/mco/*",
    # Rancher's agent
    "*/rancher2_connection_info.json", "*.plan", "/etc/rancher/agent/var/*", "/var/lib/rancher/agent/*",
    # The host's own credentials
    "/etc/shadow*", "/etc/gshadow*", "*/.docker/config.json", "*/.aws/*", "*/.azure/*", "*/.config/gcloud/*",
    "*/.gnupg/*", "*/.netrc", "*/.git-credentials", "*/.*_history", "/var/lib/cloud/*",
    "/proc/*/environ", "/proc/*/mem", "/proc/kcore", "/dev/*",
)  # fmt: skip

_ANY = re.compile("|".join(map(fnmatch.translate, NEVER_COPY)), re.IGNORECASE)
_PATH_IN_COMMAND = re.compile(r"/[^\s'\";|&<>()]+")


def is_never_copied(path: str) -> bool:
    return bool(_ANY.match(posixpath.normpath("/" + path.lstrip("/"))))


def never_copied_in(command: str) -> str | None:
    """Returns a never-copy path that appears literally in the command, or None.

    This check catches mistakes. It cannot stop a command that hides the path.
    """
    named = (path for path in _PATH_IN_COMMAND.findall(command) if path != "/dev/null")
    return next(filter(is_never_copied, named), None)
