"""Advice fits its subject's kind, the distribution, and what the input already holds."""

import pytest

from analyzers.catalog.rule import Rule
from analyzers.findings.advice import advise
from analyzers.findings.cautions import mark_of
from analyzers.findings.targets import fit_to_kind
from analyzers.testing import make_bundle
from bundle.model import Ref

WEB = Ref("Pod", "shop", "web")
NODE = Ref("Node", "", "one")


def advice(bundle, subjects, facts, **texts):
    rule = Rule(id="toy/rule", title="", explanation="", **texts)
    return advise(rule, lambda name, every: [facts[name]] if name in facts else [], bundle, subjects)


def lines(remedy):
    return [line.strip() for line in remedy.splitlines() if line and not mark_of(line)]


def pod(name="web", owner=None, containers=("app",)):
    owners = [{"apiVersion": "v1", "kind": owner, "name": "one", "controller": True}] if owner else []
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop", "ownerReferences": owners},
        "spec": {"nodeName": "one", "containers": [{"name": name, "image": "web:1"} for name in containers]},
    }


def node(version, labels=None):
    metadata = {"name": "one", "labels": {"kubernetes.io/os": "linux"} | (labels or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata,
        "status": {"nodeInfo": {"kubeletVersion": version}},
    }


RECREATE = "-o yaml > new.yaml && kubectl delete {target} && kubectl apply -f new.yaml"
PATCH = """patch {target} -p '{"spec":{"template":{"spec":{"dnsPolicy":"Default"}}}}'"""


@pytest.mark.parametrize(
    ("command", "kind", "fitted"),
    [
        ("rollout undo {target}", "statefulset", "rollout undo {target}"),
        ("rollout undo {target}", "pod", None),
        ("rollout undo {target}", "cronjob", None),
        ("rollout status {target}", "owned pod", "wait --for=condition=Ready {target}"),
        ("rollout status {target}", "job", "wait --for=condition=Complete {target}"),
        ("rollout status {target}", "service", "get {target}"),
        ("rollout restart {target}", "owned pod", "delete pod {pod}"),
        ("scale {target} --replicas=1", "daemonset", None),
        ("scale {target} --replicas=1", "deployment", "scale {target} --replicas=1"),
        ("logs {target} --since=1m", "cronjob", "logs {pod} --since=1m"),
        ("set image {target} a=b", "pod", "set image {target} a=b"),
        ("set env {target} A=b", "job", f"set env --local -f MANIFEST A=b {RECREATE}"),
        ("rollout restart {target}", "job", "delete {target} && kubectl apply -f MANIFEST"),
        (
            PATCH,
            "cronjob",
            """patch {target} -p '{"spec":{"jobTemplate":{"spec":{"template":{"spec":{"dnsPolicy":"Default"}}}}}}'""",
        ),
        (
            PATCH,
            "pod",
            """patch --local -f MANIFEST -p '{"spec":{"dnsPolicy":"Default"}}' """ + RECREATE,
        ),
    ],
)
def test_a_command_is_valid_for_the_kind(command, kind, fitted):
    assert fit_to_kind(f"kubectl {command}", kind) == (fitted and f"kubectl {fitted}")


def test_a_kind_without_namespaces_gets_no_namespace():
    assert fit_to_kind("kubectl -n {namespace} describe {target}", "node") == "kubectl describe {target}"


def test_a_custom_resource_in_no_namespace_gets_none():
    item = {"apiVersion": "mill.example/v1", "kind": "Sieve", "metadata": {"name": "fine", "uid": "1"}}
    subject = Ref("Sieve", "", "fine", "mill.example")
    confirm = "kubectl -n {namespace} get sieve {name}"
    got = advice(make_bundle(objects=[item]), [subject], {"name": "fine"}, confirm=confirm)
    assert got.confirm == "kubectl get sieve fine"


def test_a_unit_is_not_described_with_kubectl():
    rule = Rule(id="errors/toy", title="", explanation="", confirm="kubectl -n {namespace} describe {target}")
    got = advise(rule, lambda name, every: ["ledger"] * (name == "unit"), make_bundle(), [Ref.to_unit("ledger", "one")])
    assert got.confirm == "systemctl status ledger"


def test_a_step_that_the_kind_lacks_is_left_out():
    remedy = "Read the log. Or go back:\n    kubectl -n {namespace} rollout undo {target}\nThen wait."
    got = advice(make_bundle(objects=[pod()]), [WEB], {"target": "pod/web"}, remedy=remedy)
    assert lines(got.remedy) == ["Read the log.", "Then wait."]


@pytest.mark.parametrize(
    ("name", "owner", "command"),
    [
        ("web", None, "kubectl -n shop get pod/web -o yaml > pod.yaml && vi pod.yaml && kubectl -n shop replace"),
        ("web", "Cluster", "kubectl -n shop edit OWNER"),
        ("etcd-one", "Node", "vi /etc/kubernetes/manifests/etcd.yaml"),
    ],
)
def test_a_pod_is_changed_where_it_is_made(name, owner, command):
    bundle = make_bundle(objects=[pod(name, owner)])
    remedy = "    kubectl -n {namespace} edit {target}"
    got = advice(bundle, [Ref("Pod", "shop", name)], {"target": f"pod/{name}"}, remedy=remedy)
    assert lines(got.remedy)[0].startswith(command)


def test_placeholders_are_filled_from_the_objects():
    confirm = "kubectl -n {namespace} logs {pod} -c {container} # {node}"
    assert advice(make_bundle(objects=[pod()]), [WEB], {}, confirm=confirm).confirm == (
        "kubectl -n shop logs web -c app # one"
    )
    two = make_bundle(objects=[pod(containers=("app", "proxy"))])
    assert "-c CONTAINER" in advice(two, [WEB], {}, confirm=confirm).confirm


SERVER = {"node-role.kubernetes.io/control-plane": "true"}
RESTART = "systemctl daemon-reload && systemctl restart containerd kubelet"


@pytest.mark.parametrize(
    ("version", "labels", "command", "fitted"),
    [
        ("v1.31.2", SERVER, RESTART, RESTART),
        ("v1.31.2+k3s1", SERVER, RESTART, "systemctl daemon-reload && systemctl restart k3s"),
        ("v1.31.2+k3s1", {}, "systemctl restart kubelet", "systemctl restart k3s-agent"),
        (
            "v1.31.2+k3s1",
            {},
            "journalctl -u kubelet -u containerd | grep kubelet",
            "journalctl -u k3s-agent | grep kubelet",
        ),
        ("v1.31.2+k3s1", {}, "crictl ps -a", "k3s crictl ps -a"),
        ("v1.31.2+rke2r1", SERVER, "systemctl status kubelet", "systemctl status rke2-server"),
        ("v1.31.2+rke2r1", {}, "journalctl -u kubelet --no-pager", "cat /var/lib/rancher/rke2/agent/logs/kubelet.log"),
        ("v1.31.2+k0s", {}, "systemctl restart kubelet", "systemctl restart k0sworker"),
        (
            "v1.31.2",
            {"microk8s.io/cluster": "true"},
            "systemctl restart containerd",
            "systemctl restart snap.microk8s.daemon-containerd",
        ),
    ],
)
def test_a_command_is_valid_for_the_distribution(version, labels, command, fitted):
    got = advice(make_bundle(objects=[node(version, labels)]), [NODE], {"node": "one"}, remedy=f"    {command}")
    assert lines(got.remedy) == [fitted]


def test_a_unit_shows_the_distribution():
    remedy = "Raise the limit in the kubelet's config:\n    systemctl restart kubelet"
    got = advice(make_bundle(), [Ref.to_unit("rke2-agent")], {}, remedy=remedy)
    assert lines(got.remedy)[1] == "systemctl restart rke2-agent"


def test_a_node_of_unknown_role_gets_both_units():
    bundle = make_bundle(objects=[node("v1.31.2+k3s1")])
    got = advice(bundle, [], {}, confirm="systemctl status kubelet", remedy="Restart the kubelet.")
    assert got.confirm == "systemctl status k3s  # on an agent: k3s-agent"
    assert got.remedy.endswith("its settings go in kubelet-arg in /etc/rancher/k3s/config.yaml.")


ASKED = (
    "kubectl -n shop describe pod web",
    "kubectl -n shop logs web --all-containers --tail=200",
    "kubectl -n shop logs web --previous",
    "kubectl -n shop get pods -o wide",
    "journalctl -u kubelet --no-pager | tail -n 50",
)


def test_nothing_is_asked_for_that_the_input_holds():
    logs = {"shop/web/app": "starting", "kubelet@one": "starting\n" * 3000}
    bundle = make_bundle(objects=[pod()], logs=logs, listed=["Pod", "Event"])
    assert advice(bundle, [WEB], {}, next_evidence=ASKED).next_evidence == ["kubectl -n shop logs web --previous"]


def test_more_is_asked_for_when_the_input_is_a_table_or_an_excerpt():
    bundle = make_bundle("""
        $ kubectl -n shop get pod web
        NAME   READY   STATUS             RESTARTS   AGE
        web    0/1     CrashLoopBackOff   5          9m
        $ journalctl -u kubelet
        Mar 04 10:00:00 one kubelet[7]: I0304 10:00:00.000000 7 server.go:1] "Started kubelet"
    """)
    assert advice(bundle, [WEB], {}, next_evidence=ASKED).next_evidence == list(ASKED)


def test_a_container_that_gave_its_reason_is_not_kept_alive():
    remedy = "Read its log. For a bare image, run `sleep infinity`."
    assert "sleep" in advice(make_bundle(), [], {}, remedy=remedy).remedy
    assert advice(make_bundle(), [], {"last_line": "no config"}, remedy=remedy).remedy == "Read its log."
