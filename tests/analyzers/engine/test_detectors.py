"""Each detector names the object to change, in a product that no rule knows."""

import pytest

from tests.analyzers.engine.shop import ago, analysis, container, leading, log, node, pod, service, thing

REFUSED = "call failed: dial tcp api:80: connect: connection refused"
TIMEOUT = "call failed: dial tcp api:80: i/o timeout"
UNBALANCED = "the ledger does not balance for this request"
SETTINGS = {"envFrom": [{"configMapRef": {"name": "settings"}}]}
CALLS_API = {"env": [{"name": "UPSTREAM", "value": "http://api"}]}


def settings(edited, **data):
    return thing("ConfigMap", "settings", edited=(edited, {"f:data": {f"f:{key}": {} for key in data}}), data=data)


def ledger(*conditions, **more):
    status = {
        "conditions": [dict(zip(("type", "status", "reason", "message"), one, strict=True)) for one in conditions]
    }
    return thing("Ledger", "main", version="example.org/v1", status=status, **more)


def test_a_ready_pod_that_logs_one_error_up_to_the_capture_is_failing():
    assert leading(analysis(pod("web"), logs={"web-1": log(UNBALANCED)})) == ("errors/other", "Deployment/web")


def test_a_short_gap_between_failed_requests_does_not_end_an_error():
    failed = (44, 40, 32, 24, 6, 4, 2)
    lines = [f"{ago(age)} {f'ERROR {UNBALANCED}' if age in failed else 'INFO ok'}" for age in range(70, 0, -2)]
    assert leading(analysis(pod("web"), logs={"web-1": "\n".join(lines)})) == ("errors/other", "Deployment/web")


def test_the_same_error_is_over_when_it_has_stopped():
    assert analysis(pod("web"), logs={"web-1": log(UNBALANCED, since=600, until=400)}).verdict == "healthy"


def test_a_rare_error_of_a_ready_pod_is_no_fault_and_no_all_clear():
    lines = [f"{ago(age)} {'INFO ok' if age % 200 else f'ERROR {UNBALANCED}'}" for age in range(900, -1, -10)]
    found = analysis(pod("web"), logs={"web-1": "\n".join(lines)})
    assert found.verdict == "unclear"
    assert UNBALANCED in found.doubts[0]


@pytest.mark.parametrize(
    ("condition", "fails"),
    [
        (("Ready", "False", "NoEngine", "there is no engine rocks"), True),
        (("Degraded", "True", "NoEngine", "there is no engine rocks"), True),
        (("Ready", "True", "Recovered", "no space left on device"), False),
        (("Ready", "False", "Suspended", "stopped by its owner"), False),
    ],
)
def test_conditions_of_both_polarities(condition, fails):
    assert [cause.rule for cause in analysis(ledger(condition)).causes] == ["condition/failing"] * fails


def test_a_new_object_that_is_being_provisioned_is_starting():
    assert not analysis(ledger(("Ready", "False", "Provisioning", "making it"), age=20)).causes


def test_a_generation_that_nobody_observes():
    item = ledger(("Ready", "True", "", ""), edited=(600, {"f:spec": {"f:size": {}}}), metadata={"generation": 3})
    item["status"]["observedGeneration"] = 2
    assert leading(analysis(item)) == ("condition/not-observed", "Ledger/main")


def test_the_deepest_failing_thing_on_the_path_comes_first():
    logs = {"web-1": log("call to http://api:80 failed: 503 Service Unavailable"), "api-1": log(UNBALANCED)}
    found = analysis(pod("web"), pod("api"), service("api"), logs=logs)
    assert (leading(found), len(found.causes)) == (("errors/other", "Deployment/api"), 1)


def test_a_client_that_prints_its_servers_error_is_not_the_cause():
    full = "cannot save the row: disk is full"
    logs = {"web-1": log(f"query failed: {full}"), "api-1": log(full)}
    found = analysis(pod("web", **CALLS_API), pod("api"), service("api"), logs=logs)
    assert (leading(found), len(found.causes)) == (("errors/no-space", "Deployment/api"), 1)


@pytest.mark.parametrize(
    ("objects", "error", "expected"),
    [
        ([service("api")], REFUSED, ("dependency/no-backend", "Service/api")),
        ([service("api", port=81), pod("api")], REFUSED, ("dependency/wrong-port", "Deployment/web")),
        ([], "lookup api on 10.96.0.10:53: no such host", ("dependency/service-missing", "Deployment/web")),
    ],
)
def test_a_failed_call_is_followed_to_its_service(objects, error, expected):
    assert leading(analysis(pod("web"), *objects, logs={"web-1": log(error)})) == expected


def test_an_expired_certificate_is_reported_on_the_server():
    server = pod("api")
    server["spec"]["volumes"] = [{"name": "tls", "secret": {"secretName": "api-tls"}}]
    secret = thing("Secret", "api-tls", type="kubernetes.io/tls")
    logs = {"web-1": log("call to https://api:80 failed: certificate has expired")}
    found = analysis(pod("web"), server, service("api"), secret, logs=logs)
    assert leading(found) == ("dependency/certificate", "Secret/api-tls")


def test_a_change_shortly_before_the_first_failure_is_the_cause():
    found = analysis(pod("web", **SETTINGS), settings(330, MODE="strict"), logs={"web-1": log(UNBALANCED)})
    assert leading(found) == ("change/edit", "ConfigMap/settings")
    assert "30 seconds before the first failure" in found.causes[0].explanation
    assert "data.MODE: now strict" in found.causes[0].explanation


@pytest.mark.parametrize("edited", [100, 3 * 3600], ids=["afterwards", "long before"])
def test_a_change_at_another_time_is_not_the_cause(edited):
    found = analysis(pod("web", **SETTINGS), settings(edited, MODE="strict"), logs={"web-1": log(UNBALANCED)})
    assert leading(found) == ("errors/other", "Deployment/web")


def test_a_change_to_something_that_the_workload_does_not_use_is_not_the_cause():
    found = analysis(pod("web"), settings(330, MODE="strict"), logs={"web-1": log(UNBALANCED)})
    assert leading(found) == ("errors/other", "Deployment/web")


def test_an_old_change_is_the_cause_when_only_the_pod_that_started_since_fails():
    deployment = thing("Deployment", "web", version="apps/v1", spec={"replicas": 2}, status={"readyReplicas": 2})
    pods = pod("web", 1, **SETTINGS), pod("web", 2, age=300, **SETTINGS)
    logs = {"web-1": log(), "web-2": log(UNBALANCED, length=300)}
    found = analysis(deployment, *pods, settings(3 * 3600, MODE="strict"), logs=logs)
    assert leading(found) == ("change/edit", "ConfigMap/settings")
    assert "The 1 pod that started after the change fails. The 1 older pod is healthy." in found.causes[0].explanation


def test_a_changed_secret_is_named_and_never_shown():
    secret = thing("Secret", "login", edited=(330, {"f:data": {"f:word": {}}}), data={"word": "c3dvcmRmaXNo"})
    web = pod("web", envFrom=[{"secretRef": {"name": "login"}}])
    found = analysis(web, secret, logs={"web-1": log("login failed for the user shop")})
    assert leading(found) == ("change/edit", "Secret/login")
    assert "c3dvcmRmaXNo" not in str(found.to_dict())


def revision(number, age, mode):
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    template = {"spec": {"containers": [container("web", env=[{"name": "MODE", "value": mode}])]}}
    metadata = {"ownerReferences": [owner]}
    return thing(
        "ReplicaSet", f"web-r{number}", version="apps/v1", age=age, metadata=metadata, spec={"template": template}
    )


def test_a_rollout_shows_what_it_changed():
    revisions = revision(1, 9000, "lax"), revision(2, 310, "strict")
    found = analysis(*revisions, pod("web", age=305), logs={"web-1": log(UNBALANCED, length=300)})
    assert leading(found) == ("change/rollout", "Deployment/web")
    assert "lax -> strict" in found.causes[0].explanation


def test_a_new_workload_that_shares_a_server_has_used_up_its_limit():
    batch = thing("Deployment", "batch", version="apps/v1", age=320, spec={"replicas": 1}, status={"readyReplicas": 1})
    logs = {"web-1": log("query to api:80 failed: the pool is exhausted")}
    found = analysis(pod("web"), pod("api"), service("api"), batch, pod("batch", age=320, **CALLS_API), logs=logs)
    assert leading(found) == ("change/creation", "Deployment/batch")


def test_failures_that_share_a_node_point_to_that_node():
    nodes = node("node-a", kernelVersion="6.1"), node("node-b", kernelVersion="6.9")
    pods = [pod("web", number, on=f"node-{side}") for number, side in enumerate("aabb")]
    found = analysis(
        *nodes, *pods, logs={f"web-{number}": log(UNBALANCED if number > 1 else None) for number in range(4)}
    )
    assert leading(found) == ("peers/node", "Node/node-b")
    assert "All 2 failing pods run on node-b. The 2 pods on node-a are healthy." in found.causes[0].explanation
    assert "kernelVersion is 6.9, instead of 6.1" in found.causes[0].explanation


def test_one_failing_pod_does_not_blame_its_node():
    pods = pod("web", 1, on="node-a"), pod("web", 2, on="node-b")
    found = analysis(node("node-a"), node("node-b"), *pods, logs={"web-1": log(), "web-2": log(UNBALANCED)})
    assert leading(found) == ("errors/other", "Deployment/web")


def test_a_tag_that_was_pushed_again():
    pods = pod("web", 1, status={"imageID": "sha256:aa"}), pod("web", 2, status={"imageID": "sha256:bb"})
    assert leading(analysis(*pods, logs={"web-1": log(), "web-2": log(UNBALANCED)})) == (
        "peers/image",
        "Deployment/web",
    )


def test_a_replica_that_stopped_logging_when_the_timeouts_began():
    silent = "\n".join(log().split("\n")[:-30])
    logs = {"web-1": log(TIMEOUT), "api-1": log(), "api-2": silent}
    found = analysis(pod("web"), pod("api", 1), pod("api", 2), service("api"), logs=logs)
    assert (found.causes[0].rule, found.causes[0].subjects[1].name) == ("peers/silent", "api-2")
