import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundle.collect.api.log_stream import whole_lines
from bundle.collect.node.never_copy import is_never_copied
from bundle.collect.node.profile import built_in_profiles
from bundle.collect.node.steps import data_folder_in
from bundle.collect.node.units import oldest_first
from bundle.collect.timestamps import from_runtime_log

TIME = b"2026-01-01T00:00:00.1Z"
line = st.binary(max_size=30).map(lambda text: text.replace(b"\n", b""))


@given(st.lists(st.lists(line, min_size=1, max_size=3), min_size=1), st.data())
def test_a_journal_is_reversed_by_whole_entries_wherever_it_was_cut(messages, data):
    entries = [TIME + b" " + b"\n    ".join(lines) + b"\n" for lines in messages]
    newest_first = b"".join(reversed(entries))
    assert oldest_first(newest_first, whole=True) == b"".join(entries)
    cut = oldest_first(newest_first[: data.draw(st.integers(1, len(newest_first)))], whole=False)
    assert cut in [b"".join(entries[start:]) for start in range(len(entries) + 1)]


@given(st.lists(st.lists(line | st.just(b"a stdout F b"), min_size=1, max_size=3)), st.integers(1, 300))
def test_lines_that_the_runtime_split_are_joined(lines, size):
    file = b"".join(
        b"%s stdout %s %s\n" % (TIME, b"F" if index == len(parts) - 1 else b"P", part)
        for parts in lines
        for index, part in enumerate(parts)
    )
    expected = b"".join(TIME + b" " + b"".join(parts) + b"\n" for parts in lines)
    blocks = whole_lines(file[start : start + size] for start in range(0, len(file), size))
    assert b"".join(from_runtime_log(blocks, "")) == expected


def test_dockers_json_log_and_the_window():
    entries = [
        ("2025-01-01T00:00:00Z", "old\n"),
        ("2026-01-01T03:00:00+02:00", "one "),
        ("2026-01-01T03:00:01+02:00", "line\n"),
    ]
    file = "".join(json.dumps({"log": log, "stream": "stderr", "time": time}) + "\n" for time, log in entries)
    assert b"".join(from_runtime_log([file.encode()], "2026-01-01T00:00:00Z")) == b"2026-01-01T01:00:00Z one line\n"


@given(st.lists(st.binary(max_size=20)))
def test_blocks_end_at_line_ends_and_lose_nothing(chunks):
    blocks, whole = list(whole_lines(iter(chunks))), b"".join(chunks)
    assert all(block.endswith(b"\n") for block in blocks)
    assert b"".join(blocks) in (whole, whole + b"\n")


@pytest.mark.parametrize(
    "path",
    [
        "/etc/rancher/rke2/rke2.yaml",
        "/data/rke2/server/node-token",
        "/var/lib/rancher/k3s/server/db/state.db",
        "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
        "/etc/cni/net.d/calico-kubeconfig",
        "/etc/kubernetes/super-admin.conf",
        "/etc/kubernetes/ssl/kube-ca-key.pem",
        "/opt/rke/etc/kubernetes/ssl/kubecfg-kube-node.yaml",
        "/etc/kubernetes/ssl/encryption.yaml",
        "/var/lib/kubelet/pki/kubelet-client-current.pem",
        "/etc/rancher/agent/var/applied/1-applied.plan",
        "/var/snap/microk8s/7964/credentials/client.config",
        "/var/snap/microk8s/current/var/kubernetes/backend/0000000000000001-0000000000000009",
        "/var/lib/k0s/pki/admin.conf",
        "/var/lib/k0s/kubelet.conf",
        "/etc/machine-config-daemon/currentconfig",
        "/var/backups/kube_etcd/etcd-2026-01-01/snapshot.db",
        "//etc/ssh/../shadow",
    ],
)
def test_never_copied(path):
    assert is_never_copied(path)


def test_no_profile_asks_for_what_is_never_copied():
    profiles = [profile.with_data_folder(profile.data) for profile in built_in_profiles()]
    paths = [path for each in profiles for path in (*each.files, *each.logs, *each.logs_without_journal)]
    assert "/var/lib/rancher/rke2/agent/logs/kubelet.log" in paths
    assert not list(filter(is_never_copied, paths))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("data-dir: '/data/rke2/' # moved", "/data/rke2"),
        ('{\n  "data-dir": "/a",\n  "token": "x"', "/a"),
        ('{"data-dir":"/a","debug":true}', "/a"),
        ("ExecStart=/usr/local/bin/k3s \\\n    server \\\n\t'--data-dir' \\\n\t'/mnt/k3s' \\\n", "/mnt/k3s"),
        ("ExecStart=/usr/local/bin/k0s controller --data-dir=/srv/k0s --single=true", "/srv/k0s"),
        ("data-dir: /a\n--\nK3S_DATA_DIR='/b'", "/b"),
        ("# data-dir: /a", ""),
        ("etcd-data-dir: /a", ""),
        ("data-dir: /a$(reboot)", ""),
    ],
)
def test_a_moved_data_folder(settings, expected):
    assert data_folder_in(settings) == expected
