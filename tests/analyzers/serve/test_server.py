"""The server's access checks, and how it serves input that no live cluster would give."""

import json

import pytest
from kubernetes import client, config, watch

from analyzers.serve.columns.cells import short_duration
from analyzers.serve.server import serving
from bundle.ingest.text import from_text

PASTE = """\
$ kubectl -n mill get pods
NAME     READY   STATUS             RESTARTS      AGE
loom-0   0/1     CrashLoopBackOff   4 (30s ago)   3d
$ kubectl -n mill get events
LAST SEEN   TYPE      REASON    OBJECT       MESSAGE
20s         Warning   BackOff   pod/loom-0   Back-off restarting failed container
$ kubectl -n mill logs loom-0
2030-03-04T10:00:00Z INFO connecting with password=not-a-real-one
2030-03-04T10:00:01Z ERROR the spindle is jammed
"""


@pytest.fixture(scope="module")
def kubeconfig():
    with serving(from_text(PASTE)) as text:
        yield json.loads(text)


@pytest.fixture
def core(kubeconfig):
    return client.CoreV1Api(config.new_client_from_config_dict(kubeconfig))


def body(response):
    return json.loads(response.read())


def test_a_paste_is_served_with_its_events_and_redacted_logs(core):
    [pod] = body(core.list_namespaced_pod("mill", _preload_content=False))["items"]
    [event] = core.list_namespaced_event("mill", field_selector="involvedObject.name=loom-0").items
    log = core.read_namespaced_pod_log("loom-0", "mill", _preload_content=False).read()
    assert (pod["metadata"]["name"], event.reason) == ("loom-0", "BackOff")
    assert b"jammed" in log and b"not-a-real-one" not in log


def test_a_kind_that_was_not_collected_says_so(core):
    with pytest.raises(client.ApiException, match="services were not collected"):
        core.list_namespaced_service("mill")


def test_a_watch_sends_the_existing_objects_and_ends_at_its_time_out(core):
    events = list(watch.Watch().stream(core.list_namespaced_event, "mill", timeout_seconds=1))
    assert [event["type"] for event in events] == ["ADDED"]


def test_the_server_is_read_only(core):
    with pytest.raises(client.ApiException, match="read-only"):
        core.delete_namespaced_pod("loom-0", "mill")


def test_the_server_is_on_loopback_and_needs_the_token(kubeconfig):
    assert kubeconfig["clusters"][0]["cluster"]["server"].startswith("https://127.0.0.1:")
    stranger = kubeconfig | {"users": [{"name": "kubecase", "user": {"token": "guess"}}]}
    with pytest.raises(client.ApiException, match="Unauthorized"):
        client.CoreV1Api(config.new_client_from_config_dict(stranger)).list_namespaced_pod("mill")


def test_serve_never_replaces_a_file(kubecase, tmp_path):
    (tmp_path / "config").write_text("mine")
    assert kubecase("serve", "-", "-o", tmp_path / "config", input=PASTE).exit_code == 2
    assert (tmp_path / "config").read_text() == "mine"


def test_ages_read_as_in_kubectl():
    seconds = (0, 119, 120, 511, 3599, 12_000, 90_000, 200_000, 9_000_000, 70_000_000)
    assert list(map(short_duration, seconds)) == [
        "0s",
        "119s",
        "2m",
        "8m31s",
        "59m",
        "3h20m",
        "25h",
        "2d7h",
        "104d",
        "2y80d",
    ]
