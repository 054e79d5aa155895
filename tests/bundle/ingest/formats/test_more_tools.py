"""Each test builds a layout in the way that its tool's source code writes it."""

import json

import pytest
import yaml

from bundle.model import Disk, Unit
from tests.bundle.ingest.packed import (
    bare,
    container_logs,
    event,
    opened,
    pod,
    thing,
    under,
    yaml_list,
    zipped,
)

LINE = "2031-03-04T09:00:00Z level=info msg=started\n"
INODES = (
    "Filesystem Type Inodes IUsed IFree IUse% Mounted on\nsystemd-1 - - - - - /proc/x\n/dev/sda1 xfs 100 100 0 100% /\n"
)


def journal(program, host="n1"):
    return f"Mar 04 09:00:01 {host} {program}[9]: from-{program}\n"


def node(name, address="10.0.0.1"):
    return thing("Node", name, status={"nodeInfo": {}, "addresses": [{"type": "InternalIP", "address": address}]})


def placed(name, on, *containers, namespace="kube-system"):
    return pod(name, namespace) | {"spec": {"nodeName": on, "containers": [{"name": one} for one in containers]}}


def host_logs(bundle):
    return {(log.source.node, log.source.unit or log.source.kind) for log in bundle.logs if log.source.kind != "container"}  # fmt: skip


def names(bundle, kind):
    return [item.name for item in bundle.all(kind)]


def test_insights(tmp_path):
    events = {"items": [{"namespace": "shop", "lastTimestamp": "2031-03-04T09:00:00Z", "reason": "Failed", "message": "no room", "type": "Warning"}]}  # fmt: skip
    files = {
        "insights-operator/gathers.json": json.dumps({"status_reports": [{"errors": ["nodes is forbidden"]}, {"errors": None}]}),
        "config/node/n1.json": json.dumps(bare(node("n1"))),
        "config/node/logs/n1.log": journal("kubenswrapper"),
        "config/version.json": json.dumps(bare(thing("", "version"))),
        "config/pod/shop/web-0.json": json.dumps(bare(pod("web-0"))),
        "config/pod/shop/logs/web-0/app_previous.log": "before",
        "conditional/namespaces/shop/pods/web-0/containers/app/logs/last-50-lines.log": "now",
        "conditional/namespaces/shop/pods/web-0/web-0.json": json.dumps(bare(pod("web-0"))),
        "config/secrets/shop/login/data.json": '{"token": "hunter2"}',
        "events/shop.json": json.dumps(events, indent=2),
    }  # fmt: skip
    bundle = opened(tmp_path, files)
    assert bundle.format == "OpenShift Insights"
    assert sorted(bundle.kinds) == ["ClusterVersion.config.openshift.io", "Node", "Pod"]
    assert container_logs(bundle) == {("shop", "web-0", "app", True): "before", ("shop", "web-0", "app", False): "now"}
    assert host_logs(bundle) == {("n1", "kubelet")}
    assert [(one.message, one.sighting.line) for one in bundle.events] == [("no room", 7)]
    assert [gap.code for gap in bundle.gaps] == ["forbidden"]
    assert not bundle.listings
    assert not any("secrets" in file.path for file in bundle.files)


def test_talos(tmp_path):
    files = {
        "kubernetesResources/nodes.yaml": yaml.safe_dump({"items": [bare(node("cp1")), bare(node("cp2", "10.0.0.2"))]}),
        "kubernetesResources/systemPods.yaml": yaml.safe_dump({"items": [bare(placed("api-cp1", "cp1", "api"))]}),
        "10.0.0.1/dmesg.log": "kern: warning: [2031-03-04T09:00:00.1Z]: nvme nvme1: timeout\n",
        "10.0.0.1/service-logs/cri.log": LINE,
        "10.0.0.1/service-logs/etcd.log": LINE,
        "10.0.0.1/service-logs/etcd.state": "ID       etcd\nSTATE    Failed\nHEALTH   ?\n",
        "10.0.0.1/kubernetes-logs/kube-system/api.log": "now",
        "10.0.0.1/kubernetes-logs/kube-system/api-exited.log": "before",
        "10.0.0.1/resources/routes.yaml": "metadata:\n  id: default\n",
    }
    bundle = opened(tmp_path, zipped(files))
    assert bundle.format == "Talos support bundle"
    assert host_logs(bundle) == {("cp1", "kernel"), ("cp1", "containerd"), ("cp1", "etcd")}
    assert container_logs(bundle) == {
        ("kube-system", "api-cp1", "api", False): "now",
        ("kube-system", "api-cp1", "api", True): "before",
    }
    assert [(unit.node, unit.name, unit.active) for unit in bundle.facts(Unit)] == [("cp1", "etcd", "failed")]
    assert [(gap.source, gap.code) for gap in bundle.gaps] == [("cp2", "host-logs-missing")]
    assert bundle.listed("Pod", "kube-system")
    assert not bundle.listed("Pod")


def test_cilium(tmp_path):
    agent = placed("cilium-x7k2p", "n1", "cilium-agent", "config")
    files = {
        "k8s-pods-20310304-090000.yaml": yaml_list(bare(agent), kind="PodList"),
        "k8s-events-20310304-090000.yaml": yaml_list(bare(event("web-0")), kind="EventList"),
        "k8s-events-20310304-090000.html": "<html><body>Back-off restarting</body></html>",
        "cilium-configmap-20310304-090000.yaml": yaml.safe_dump(bare(thing("", "cilium-config", "kube-system"))),
        "logs-cilium-x7k2p-cilium-agent-20310304-090000.log": "now",
        "logs-cilium-x7k2p-cilium-agent-20310304-090000-prev.log": "before",
        "cilium-bugtool-cilium-x7k2p-20310304-090000/cmd/ip-a.md": "> Error while running 'ip a'",
    }
    bundle = opened(tmp_path, zipped(under("cilium-sysdump-20310304-090000", files)))
    assert (bundle.format, len(bundle.events), bundle.listed("Pod")) == ("Cilium sysdump", 1, True)
    assert names(bundle, "ConfigMap") == ["cilium-config"]
    assert container_logs(bundle) == {
        ("kube-system", "cilium-x7k2p", "cilium-agent", False): "now",
        ("kube-system", "cilium-x7k2p", "cilium-agent", True): "before",
    }
    assert len(bundle.logs) == 2


def test_istio(tmp_path):
    files = {
        "cluster/k8s-resources": yaml_list(pod("web-0"), event("web-0")),
        "cluster/events": "NAMESPACE   LAST SEEN   TYPE      REASON    OBJECT      MESSAGE\nshop        5s          Warning   BackOff   pod/web-0   Back-off\n",
        "proxies/shop/web-0/istio-proxy.log": "now\n========= Previous log =========\nbefore\n",
        "proxies/shop/web-0/config_dump": "{}",
        "bug-report.log": "2031-03-04T09:00:00Z\terror\tcould not exec\n",
    }
    bundle = opened(tmp_path, under("bug-report", files))
    assert (bundle.format, names(bundle, "Pod"), len(bundle.events)) == ("istioctl bug-report", ["web-0"], 1)
    assert [(log.source.container, log.source.previous, *log.lines()) for log in bundle.logs] == [
        ("istio-proxy", False, (1, "now")),
        ("istio-proxy", True, (3, "before")),
    ]


def test_eks(tmp_path):
    files = {
        "system/instance-id.txt": "i-0123\n",
        "kernel/uname.txt": "Linux ip-10-0-0-1.ec2.internal 6.1.0 #1 SMP x86_64 GNU/Linux\n",
        "kubelet/kubelet.log": journal("kubelet"),
        "containerd/containerd-log.txt": journal("containerd"),
        "var_log/messages": journal("kubelet") + journal("chronyd"),
        "var_log/aws-routed-eni/ipamd.log": LINE,
        "var_log/kube-system_aws-node-x7k2p_0123abcd-0000/aws-node/0.log": LINE,
        "storage/inodes.txt": INODES,
    }
    bundle, host = opened(tmp_path, under(".", files)), "ip-10-0-0-1.ec2.internal"
    assert bundle.format == "EKS log collector"
    assert host_logs(bundle) == {(host, "kubelet"), (host, "containerd"), (host, "journal")}
    assert sum("from-kubelet" in text for log in bundle.logs for _, text in log.lines()) == 1
    assert {log.source.pod or log.source.app for log in bundle.logs} == {"", "aws-node", "aws-node-x7k2p"}
    assert [(disk.node, disk.inodes_used_percent) for disk in bundle.facts(Disk)] == [(host, 100)]


@pytest.mark.parametrize("flat", [False, True])
def test_periscope(tmp_path, flat):
    record = {"name": "dns-0", "ready": "0/1", "containerName": "dns", "containerLog": "one\ntwo\n"}
    files = {
        "kubeletcmd/kubeletcmd": "/usr/local/bin/kubelet --v=2",
        "systemlogs/kubelet": journal("kubelet", "aks-pool-vmss0"),
        "kubeobjects/kube-system_pod_dns-0": "Name:         dns-0\nNamespace:    kube-system\nStatus:       Running\n",
        "podscontainerlogs/dns-0-dns": json.dumps(record, separators=(",", ":")),
    }
    files = {name.partition("/")[2]: text for name, text in files.items()} if flat else files
    bundle = opened(tmp_path, under("aks-pool-vmss0", files) if flat else zipped(files))
    assert (bundle.format, names(bundle, "Pod")) == ("AKS Periscope", ["dns-0"])
    assert container_logs(bundle) == {("kube-system", "dns-0", "dns", False): "one\ntwo"}
    assert host_logs(bundle) == {("aks-pool-vmss0", "kubelet")}
    assert not bundle.gaps


MINIKUBE = f"""
==> Audit <==
| start   | --driver=docker | minikube |

==> Docker <==
{journal("dockerd", "minikube")}
==> container status <==
CONTAINER       IMAGE           CREATED         STATE     NAME   ATTEMPT   POD ID          POD
aaaaaaaaaaaa1   cccccccccccc1   3 minutes ago   Running   etcd   1         dddddddddddd1   etcd-minikube
bbbbbbbbbbbb1   cccccccccccc1   9 minutes ago   Exited    etcd   0         eeeeeeeeeeee1   etcd-minikube

==> describe nodes <==
Name:               minikube
Roles:              control-plane

==> dmesg <==
[  +0.008721] overlayfs: missing 'lowerdir'

==> etcd [aaaaaaaaaaaa] <==
This member is the leader now

==> etcd [bbbbbbbbbbbb] <==
before

==> kubelet <==
{journal("kubelet", "minikube")}
I hope that this helps, thanks.
"""


@pytest.mark.parametrize("bullet", ["", "* "])
def test_minikube_logs(tmp_path, bullet):
    bundle = opened(tmp_path, "".join(bullet + line for line in MINIKUBE.splitlines(keepends=True)))
    assert names(bundle, "Node") == ["minikube"]
    assert host_logs(bundle) - {("", "text")} == {
        ("minikube", "docker"),
        ("minikube", "kernel"),
        ("minikube", "kubelet"),
    }
    assert container_logs(bundle) == {
        ("kube-system", "etcd-minikube", "etcd", False): "This member is the leader now",
        ("kube-system", "etcd-minikube", "etcd", True): "before",
    }
    (status,) = bundle.get("Pod", "etcd-minikube").statuses
    assert (status.restarts, status.current.state, bundle.age(status.current.started)) == (1, "running", 180)
    assert bundle.passages[-1].kind == "prose"


def test_troubleshoot_with_a_folder_for_each_node(tmp_path):
    host = {"journald/kubelet.txt": journal("kubelet", "short"), "run-host/df.txt": INODES}
    files = under("host-collectors/n1", host) | {"host-collectors/n2/system/memory.json": '{"total": 5}'}
    bundle = opened(tmp_path, files)
    assert host_logs(bundle) == {("n1", "journal")}
    assert [disk.node for disk in bundle.facts(Disk)] == ["n1"]
    assert [(gap.source, gap.code) for gap in bundle.gaps] == [("n2", "host-logs-missing")]


def test_sos_4_7_and_a_host_without_logs(tmp_path):
    bundle = opened(tmp_path, {"sos_commands/filesys/df_-aliT_-x_autofs": INODES, "sos_commands/host/hostname": "n1"})
    assert [(disk.inodes_used_percent, disk.used_percent) for disk in bundle.facts(Disk)] == [(100, None)]
    assert [(gap.source, gap.code) for gap in bundle.gaps] == [("n1", "host-logs-missing")]


@pytest.mark.parametrize(
    ("path", "writer"),
    [
        ("dump/shop/web-0/sidecar.log", ("shop", "web-0", "sidecar", False)),
        ("dump/pod_test_web-0_app.previous.txt", ("test", "web-0", "app", True)),
        ("out/shop-web-0-app", ("shop", "web-0", "app", False)),
        ("logs/shop/web-0-sidecar.log", ("shop", "web-0", "sidecar", False)),
        ("pods/web-01.log", ("shop", "web-01", "app", False)),
        ("kube-system/dns-6d5f7c9b84-x7k2p/resolver/logs.txt", ("kube-system", "dns-6d5f7c9b84-x7k2p", "resolver", False)),
    ],
)  # fmt: skip
def test_an_unknown_tools_pod_logs(tmp_path, path, writer):
    pods = [placed("web-0", "n1", "app", "sidecar", namespace=home) for home in ("shop", "test")]
    files = {path: LINE, "z/state/all-pods": json.dumps({"items": [*map(bare, [*pods, pod("web-01")])]})}
    assert list(container_logs(opened(tmp_path, files))) == [writer]


def test_an_unknown_tools_objects_and_hosts(tmp_path):
    files = {
        "api/a.json": json.dumps([bare(node("worker-a")), bare(event("web-0"))]),
        "hosts/worker-a/journalctl-kubelet.txt": "E0304 09:00:00.000000 1 kubelet.go:1] failed\n",
        "hosts/worker-a/df.txt": INODES,
        "10/hostname": "worker-b\n",
        "10/dmesg.out": "[    1.000000] nvme nvme1: timeout\n",
    }
    bundle = opened(tmp_path, files)
    assert (names(bundle, "Node"), len(bundle.events)) == (["worker-a"], 1)
    assert host_logs(bundle) - {("", "text")} == {("worker-a", "kubelet"), ("worker-b", "kernel")}
    assert [disk.node for disk in bundle.facts(Disk)] == ["worker-a"]
