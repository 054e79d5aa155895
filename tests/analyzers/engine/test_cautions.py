"""A step that changes, restarts or destroys is marked, in any rule's remedy."""

import random

import pytest

from analyzers import analyze
from analyzers.findings.actions import ACTIONS
from analyzers.findings.cautions import mark_of, steps, with_cautions
from analyzers.testing import assert_finding, make_bundle

MARKED = [
    ("    sudo kubeadm reset -f", "destroys", "etcd data"),
    ("Reset the node and join it again.", "destroys", "etcd data"),
    ("    k3s server --cluster-reset", "destroys", "datastore"),
    ("    rm -rf /var/lib/etcd/member", "destroys", "erases data from"),
    ("On k3s, remove server/db on that node.", "destroys", "erases data from"),
    ("Run `etcdctl --endpoints=a member remove 1f`.", "deletes", "voting member"),
    ("    etcdctl defrag", "deletes", "old revisions"),
    ("    kubectl delete crd widgets.example.com", "destroys", "every resource"),
    ("    kubectl delete customresourcedefinition/widgets.example.com", "destroys", "every resource"),
    ("Delete the left-over CRD.", "destroys", "every resource"),
    ("    oc delete ns shop", "destroys", "everything in the namespace"),
    ("Recreate the pending claim with another class.", "deletes", "a claim"),
    ("    kubectl -n shop delete pvc data", "destroys", "volume's data"),
    ("    kubectl delete -n shop pvc data", "destroys", "volume's data"),
    ("    kubectl -n shop delete sts,pvc -l app=db", "destroys", "volume's data"),
    ("Recreate the PersistentVolume with the right path.", "destroys", "volume's data"),
    ("    lsblk && wipefs -a /dev/sdb", "destroys", "a disk"),
    ("Purge the OSD.", "destroys", "OSD"),
    ("    fsck.ext4 -y /dev/sdb", "destroys", "cannot repair"),
    ("    helm -n shop uninstall web", "destroys", "release"),
    ("Restore a backup.", "destroys", "older data"),
    ("    psql -c 'DROP DATABASE shop'", "destroys", "stored data"),
    ("""    kubectl patch pod web -p '{"metadata":{"finalizers":null}}'""", "deletes", "clean-up"),
    ("    kubectl delete pod web --force", "deletes", "may still run"),
    ("    kubectl delete pods --field-selector status.phase=Failed", "changes", "failed pods"),
    ("Re-create the pod.", "restarts", "emptyDir"),
    ("    kubectl delete node worker", "deletes", "the Node"),
    ("    kubectl -n shop delete secret tls", "deletes", "an object"),
    ("    kubectl replace --force -f pod.yaml", "restarts", "creates it again"),
    ("    kubectl -n shop replace --force -f claim.yaml", "destroys", "every object in the manifest"),
    ("    kubectl get pvc data -o yaml | kubectl replace -f - --force", "destroys", "every object in the manifest"),
    ("    kubectl apply --force -f shop.yaml", "destroys", "every object in the manifest"),
    ("    kubectl delete --wait -f shop.yaml", "destroys", "every object in the manifest"),
    ("    btrfs check --repair /dev/sdb", "destroys", "cannot repair"),
    ("    crictl rmi --prune", "deletes", "images"),
    ("    ip link delete cni0", "restarts", "interface"),
    ("Delete /etc/cni/net.d/10-old.conflist on each node.", "deletes", "files"),
    ("    kubeadm certs renew all", "deletes", "certificates"),
    ("Drain and reboot the node.", "restarts", "node's pods"),
    ("    systemctl restart containerd", "restarts", "service"),
    ("    kubectl -n shop edit deployment/web", "restarts", "pod template"),
    ("    kubectl -n shop label node a zone=b", "changes", "an object"),
    ("    helm rollback web 3", "restarts", "release"),
    ("    chown -R 1000 /data", "changes", "who may use"),
    ("    sysctl -w net.ipv4.ip_forward=1", "changes", "whole node"),
    ("If it is unused, delete that claim.", "destroys", "volume's data"),
    ("Remove stale members.", "deletes", "voting member"),
    ("Stop etcd and rename /var/lib/etcd.", "restarts", "stops using that copy"),
    ("    kubectl rook-ceph mons restore-quorum c", "deletes", "other monitor"),
    ("    ceph osd blocklist rm 192.0.2.1", "changes", "Ceph cluster"),
    ("    kubectl -n longhorn-system edit settings.longhorn.io deleting-confirmation-flag", "destroys", "Longhorn"),
    ("    kubectl taint node a node.kubernetes.io/out-of-service=nodeshutdown:NoExecute", "deletes", "by force"),
    ("    iscsiadm -m node -T target --logout", "restarts", "iSCSI"),
    ("    ledgerctl journal purge --all", "destroys", "may erase"),
]


@pytest.mark.parametrize(("step", "effect", "words"), MARKED)
def test_a_step_gets_its_row_of_the_table(step, effect, words):
    gravest = next(iter(steps(step)[0].actions))
    assert gravest.effect == effect
    assert words in gravest.does


def test_each_row_of_the_table_has_an_example():
    assert {action for step, _, _ in MARKED for action in steps(step)[0].actions} == set(ACTIONS)


@pytest.mark.parametrize(
    "remedy",
    [
        "Do not delete the CRD, which would delete its objects.",
        "Never run `kubeadm reset` on this node.",
        "Do not repair or format the disk.",
        "The setting is lost after a reboot.",
        "Remove the claim's selector from the manifest.",
        "Remove the flag from the file.",
        "    kubectl auth can-i delete pods",
        "    kubectl -n shop get pvc,crd -o yaml",
        "    fsck -n /dev/sdb",
        "    btrfs check --readonly /dev/sdb",
        "    kubectl apply --server-side --force-conflicts -f shop.yaml",
    ],
)
def test_a_harmless_step_is_left_alone(remedy):
    assert with_cautions(remedy, "None.") == (remedy, "None.")


def test_the_check_and_the_backup_stand_before_their_step():
    remedy, _ = with_cautions(
        "Read the log. If it is stale, delete it:\n    kubectl -n shop delete secret tls\nWait.", ""
    )
    assert remedy.splitlines() == [
        "Read the log.",
        "Caution: the next step deletes an object. "
        "First save the object with `kubectl -n shop get secret tls -o yaml > before.yaml`.",
        "If it is stale, delete it:",
        "    kubectl -n shop delete secret tls",
        "Wait.",
    ]
    assert [mark_of(line) for line in remedy.splitlines()] == [None, "Caution", None, None, None]


def test_a_step_on_all_objects_of_a_kind_saves_them_all():
    assert "`kubectl get nodes -o yaml > before.yaml`" in with_cautions("    kubectl taint nodes --all a-", "")[0]


def test_the_backup_command_does_not_take_a_verb_for_a_kind():
    assert "`kubectl get KIND NAME -o yaml > before.yaml`" in with_cautions("    kubectl set env TARGET A=b", "")[0]


def test_a_backup_command_copies_no_shell_syntax():
    remedy, _ = with_cautions("    kubectl -n 'a;b' edit 'secret/$(id)'", "")
    assert "`kubectl get KIND NAME -o yaml > before.yaml`" in remedy


@pytest.mark.parametrize("risk", ["None.", "none", "None: it is not working now.", "No risk.", ""])
def test_a_risk_cannot_deny_a_marked_step(risk):
    _, told = with_cautions("Restart the kubelet. Then run `wipefs -a /dev/sdb`.", risk)
    assert told == "One step erases a disk."


def test_a_risk_that_starts_with_nothing_is_kept_if_it_names_a_loss():
    risk = "Nothing answers on the port for a minute."
    assert with_cautions("Restart the proxy.", risk)[1] == risk


def test_marking_loses_no_word_and_splits_no_command():
    generator = random.Random(12)
    parts = [step for step, _, _ in MARKED] + ["See `a. B`.", "1. Look. Then wait.", "", "    echo 'A. B'", "x `"]
    for _ in range(300):
        remedy = "\n".join(generator.choices(parts, k=4)).rstrip()
        kept = [line for line in with_cautions(remedy, "")[0].splitlines() if not mark_of(line)]
        assert " ".join(kept).split() == remedy.split()
        assert [line for line in kept if line.startswith("    ")] == [
            line for line in remedy.splitlines() if line.startswith("    ")
        ]


def test_a_vendors_remedy_goes_through_the_table(tmp_path):
    (tmp_path / "ledger.toml").write_text("""
        [[rule]]
        id = "ledger/journal-locked"
        patterns = ["journal is locked"]
        title = "The journal is locked"
        explanation = "Another process holds it."
        remedy = "Run `kubectl -n shop delete pvc journal`."
        risk = "None."
    """)
    finding = assert_finding(analyze(make_bundle("FATAL journal is locked"), rules=[tmp_path]), "ledger/journal-locked")
    assert finding.remedy.startswith("Warning: the next step can erase a volume's data. First check that ")
    assert finding.risk == "One step can erase a volume's data."
