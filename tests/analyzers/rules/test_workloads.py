"""Which cause leads, what hangs below it, and what stays quiet, for pods and workloads."""

import json
import textwrap

import pytest

from analyzers import analyze
from analyzers.rules.images.pulls import registry_of
from bundle.ingest.text import from_text

POD = "web-7d9c6b5f48-x2k4p"
REFUSED = '{} probe failed: Get "http://10.42.0.7:8080/": dial tcp 10.42.0.7:8080: connect: connection refused'
KILLED = "Normal Killing Container web failed liveness probe, will be restarted"
TIMING = "delay=0s timeout=1s period=10s #success=1 #failure=3"


def findings(*parts):
    return analyze(from_text("\n".join(parts))).findings


def causes(*parts):
    return [found for found in findings(*parts) if found.role == "cause" and found.severity != "info"]


def rules(found):
    return [item.rule for item in found]


def table(kind, header, *rows):
    cells = [row.split("|") for row in (header, *rows)]
    widths = [max(map(len, column)) + 3 for column in zip(*cells, strict=True)]
    lines = ("".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells)
    return "\n".join((f"$ kubectl get {kind} -n shop", *lines))


def pods(*rows):
    return table("pods", "NAME|READY|STATUS|RESTARTS|AGE", *rows)


def events(*rows):
    return table("events", "LAST SEEN|TYPE|REASON|OBJECT|MESSAGE", *rows)


def log(name, *lines):
    return "\n".join((f"$ kubectl logs -n shop {name}", *(f"2031-03-04T10:00:00Z {line}" for line in lines)))


def described(container, *happenings):
    head = (
        f"$ kubectl describe pod -n shop {POD}\nName:  {POD}\nNamespace:  shop\nStatus:  Running\nContainers:\n  web:"
    )
    rows = [
        f"  {kind:9}{reason:11}9s (x12 over 8m)  kubelet  {text}"
        for kind, reason, text in (item.split(" ", 2) for item in happenings)
    ]
    tail = "Conditions:\n  Type    Status\n  Ready   False\nEvents:\n  Type     Reason     Age               From     Message"
    return "\n".join((head, textwrap.indent(container, "    "), tail, *rows))


def ended(code):
    return (
        f"Port:  8080/TCP\nState:  Waiting\n  Reason:  CrashLoopBackOff\nLast State:  Terminated\n  Reason:  Error\n"
        f"  Exit Code:  {code}\nRestart Count:  6\nLimits:\n  memory:  64Mi\nLiveness:  http-get http://:8080/ {TIMING}"
    )


CRASHING = pods(f"{POD}|0/1|CrashLoopBackOff|6 (40s ago)|9m")


def test_a_crash_quotes_its_fatal_line_and_is_undetermined_without_one():
    (explained,) = causes(CRASHING, log(POD, "INFO starting", "FATAL the ledger is out of balance"))
    (silent,) = causes(CRASHING, log(POD, "INFO starting"))
    assert (explained.confidence, silent.confidence) == ("likely", "undetermined")
    assert "the ledger is out of balance" in explained.title
    assert explained.id == silent.id


def test_a_complaint_long_before_the_fatal_line_is_not_the_cause():
    lines = ["ERROR open /etc/web/extra.yaml: no such file or directory", *["INFO step"] * 9, "FATAL out of balance"]
    assert rules(causes(CRASHING, log(POD, *lines))) == ["workloads/crash-loop"]


@pytest.mark.parametrize(
    ("code", "happenings", "cause"),
    [
        (137, ["Warning BackOff Back-off restarting failed container"], "workloads/memory-limit"),
        (137, ["Warning Unhealthy " + REFUSED.format("Liveness"), KILLED], "probes/too-early"),
        (
            137,
            ["Warning Unhealthy Liveness probe failed: HTTP probe failed with statuscode: 500", KILLED],
            "probes/restarts-container",
        ),
        (1, ["Warning Unhealthy " + REFUSED.format("Liveness")], "workloads/crash-loop"),
    ],
)
def test_who_ended_the_container(code, happenings, cause):
    assert rules(causes(described(ended(code), *happenings))) == [cause]


def test_an_undeclared_health_port_is_not_blamed_for_a_crash():
    container = ended(1).replace("Port:  8080", "Port:  8443")
    assert rules(causes(described(container, "Warning Unhealthy " + REFUSED.format("Liveness")))) == [
        "workloads/crash-loop"
    ]


def test_the_log_tells_which_port_a_probe_should_use():
    container = f"State:  Running\nRestart Count:  0\nReadiness:  http-get http://:8080/ {TIMING}"
    (cause,) = causes(
        described(container, "Warning Unhealthy " + REFUSED.format("Readiness")),
        log(POD, "INFO Listening on port 3000"),
    )
    assert "8080 instead of 3000" in cause.title


def test_a_pod_that_is_merely_starting_is_no_fault():
    assert not causes(
        pods(f"{POD}|0/1|Running|0|25s", "stock-6b5f487d9c-k4px2|0/1|ContainerCreating|0|9s"),
        table("deployments", "NAME|READY|UP-TO-DATE|AVAILABLE|AGE", "web|0/1|1|0|3d", "stock|0/1|1|0|9s"),
        events(
            f"5s|Warning|Unhealthy|pod/{POD}|" + REFUSED.format("Readiness"),
            '7s|Warning|FailedMount|pod/stock-6b5f487d9c-k4px2|MountVolume.SetUp failed for volume "tls" : secret "tls" not found',
        ),
    )


def test_a_pod_that_ran_once_is_not_said_to_keep_crashing():
    container = {"name": "main", "restartCount": 0, "state": {"terminated": {"exitCode": 2, "reason": "Error"}}}
    status = {"phase": "Failed", "containerStatuses": [container]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "migrate", "namespace": "shop"}, "status": status}
    assert [found.title for found in causes(json.dumps(pod))] == ["Pod shop/migrate fails with exit code 2"]


def test_a_job_that_succeeded_on_a_retry_is_no_fault():
    assert not causes(pods("migrate-b7k2x|0/1|Error|0|9m", "migrate-c4w9z|0/1|Completed|0|8m"))
    assert rules(causes(pods("migrate-b7k2x|0/1|Error|0|9m"))) == ["workloads/crash-loop"]


@pytest.mark.parametrize(
    ("image", "registry"),
    [
        ("redis:7", "docker.io"),
        ("shop/web:1", "docker.io"),
        ("index.docker.io/shop/web", "docker.io"),
        ("localhost/web", "localhost"),
        ("store:5000/web:1", "store:5000"),
        ("quay.io/shop/web@sha256:0a1b", "quay.io"),
    ],
)
def test_the_registry_of_an_image(image, registry):
    assert registry_of(image) == registry


def test_one_unreachable_registry_explains_the_pile_and_the_full_node():
    failure = 'Failed to pull image "shop/report:1": Get "https://registry-1.docker.io/v2/": dial tcp 192.0.2.1:443: i/o timeout'
    found = findings(
        events(
            *(f"1m|Warning|Failed|pod/report-2996961{run}-5mw5q|{failure}" for run in range(6)),
            f'1m|Normal|BackOff|pod/{POD}|Back-off pulling image "redis:7"',
            "1m|Warning|FailedScheduling|pod/stock-6b5f487d9c-k4px2|0/1 nodes are available: 1 Too many pods.",
        )
    )
    (cause,) = (item for item in found if item.role == "cause")
    assert cause.rule == "images/registry-unreachable"
    assert {"report", "web"} <= {subject.name for subject in cause.subjects}
    assert {"workloads/cronjob-pile-up", "scheduling/too-many-pods"} <= set(rules(found))


def test_a_missing_pull_secret_explains_a_denial_but_not_a_missing_tag():
    def cause(reason):
        return causes(
            pods(f"{POD}|0/1|ImagePullBackOff|0|9m"),
            events(
                f"1m|Warning|FailedToRetrieveImagePullSecret|pod/{POD}|Unable to retrieve some image pull secrets (login)",
                f'1m|Warning|Failed|pod/{POD}|Failed to pull image "example.com/web:1": {reason}',
            ),
        )

    assert rules(cause("401 Unauthorized")) == ["images/pull-secret-missing"]
    assert cause("example.com/web:1: not found")[0].rule == "images/not-found"


def test_a_service_account_that_exists_by_now_leaves_the_quota_as_the_cause():
    refusal = 'Warning|FailedCreate|replicaset/web-7d9c6b5f48|Error creating: pods "web-" is forbidden: '
    (cause,) = causes(
        table("serviceaccounts", "NAME|SECRETS|AGE", "web|0|2m"),
        events(
            f'2m|{refusal}error looking up service account shop/web: serviceaccount "web" not found',
            f"9s|{refusal}exceeded quota: team, requested: pods=1, used: pods=4, limited: pods=4",
        ),
    )
    assert (cause.rule, str(cause.subjects[0])) == ("admission/pod-quota", "ResourceQuota shop/team")


@pytest.mark.parametrize(("used", "expected"), [("1/1", ["admission/service-quota"]), ("1/5", [])])
def test_a_full_quota_explains_a_manifest_that_is_not_in_the_cluster(used, expected):
    found = causes(
        table("resourcequota", "NAME|AGE|REQUEST", f"team|2m|services: {used}"),
        table("services", "NAME|TYPE|CLUSTER-IP|EXTERNAL-IP|PORT(S)|AGE", "web|ClusterIP|10.43.0.9|<none>|80/TCP|2m"),
        "$ cat stock.yaml\napiVersion: v1\nkind: Service\nmetadata:\n  name: stock\n  namespace: shop\nspec:\n  ports:\n  - port: 80",
    )
    assert rules(found) == expected


def test_clients_of_a_full_database_point_at_the_server_that_they_use():
    def workload(kind, name, **container):
        template = {"spec": {"containers": [{"name": name, **container}]}}
        metadata = {"name": name, "namespace": "shop", "uid": name}
        return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": {"template": template}}

    items = [
        workload("StatefulSet", "orders", image="mysql:8"),
        workload("StatefulSet", "audit", image="mysql:8"),
        workload("Deployment", "web", image="shop/web", env=[{"name": "DB", "value": "orders:3306"}]),
    ]
    cause = causes(
        "$ kubectl get deploy,sts -n shop -o json",
        json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2),
        table(
            "services", "NAME|TYPE|CLUSTER-IP|EXTERNAL-IP|PORT(S)|AGE", "orders|ClusterIP|10.43.0.9|<none>|3306/TCP|2d"
        ),
        CRASHING,
        log(POD, "FATAL Error 1040: Too many connections"),
    )[0]
    assert (cause.rule, str(cause.subjects[0])) == ("apps/mysql-too-many-connections", "StatefulSet shop/orders")


def test_a_workload_at_zero_that_nothing_needs_is_quiet():
    assert not causes(
        table("deployments", "NAME|READY|UP-TO-DATE|AVAILABLE|AGE", "stock|0/0|0|0|30d"),
        table(
            "services", "NAME|TYPE|CLUSTER-IP|EXTERNAL-IP|PORT(S)|AGE", "stock|ClusterIP|10.43.0.9|<none>|80/TCP|30d"
        ),
    )


def test_a_second_clean_exit_is_already_a_loop():
    ending = "Terminated\n  Reason:  Completed\n  Exit Code:  0"
    pod = described(
        f"State:  {ending}\nLast State:  {ending}\nRestart Count:  1", "Warning BackOff Back-off restarting"
    )
    assert rules(causes(pod)) == ["workloads/exits-when-done"]


PULL = (
    'Failed to pull image "registry.example.com/shop/web:1": rpc error: code = Unknown desc = failed to pull and unpack'
    ' image "registry.example.com/shop/web:1": failed to do request: Head "https://registry.example.com/v2/shop/web/'
    'manifests/1": x509: certificate signed by unknown authority'
)


@pytest.mark.parametrize("start", ["", "  Warning  Failed  9s (x3 over 8m)  kubelet  "])
@pytest.mark.parametrize("width", range(72, 130, 7))
def test_a_message_that_was_wrapped_between_words_is_read_whole(start, width):
    assert rules(causes(textwrap.fill(start + PULL, width))) == ["images/registry-ca-untrusted"]


def test_a_message_that_a_terminal_cut_within_words_is_read_whole():
    row = f"  Warning  Failed  9s (x3 over 8m)  kubelet  {PULL}"
    lines = [row[start : start + 103] for start in range(0, len(row), 103)]
    assert not any("signed by unknown authority" in line for line in lines)
    assert rules(causes(*lines)) == ["images/registry-ca-untrusted"]


def test_a_tiny_memory_limit_explains_a_shim_that_falls_silent():
    container = "State:  Waiting\n  Reason:  RunContainerError\nReady:  False\nLimits:\n  memory:  {}"
    failed = "Warning Failed Error: failed to create containerd task: failed to create shim task: context canceled"
    assert rules(causes(described(container.format("5Mi"), failed))) == ["workloads/memory-limit-too-low-to-start"]
    assert rules(causes(described(container.format("1Gi"), failed))) == ["workloads/pod-not-starting"]


def test_many_restarts_bear_out_a_liveness_event_without_a_count():
    timed_out = events('2s|Warning|Unhealthy|pod/web-67dcf95d8c-t7fg2|Liveness probe failed: command "check" timed out')
    row = "shop   web-7d9c6b5f48-x2k4p   1/1   Running   {} (12h ago)   30d"
    assert rules(causes(row.format(170), timed_out)) == ["probes/timeout-short"]
    assert causes(row.format(1), timed_out) == []


def test_the_other_reasons_that_the_scheduler_gives_are_named():
    said = "0/3 nodes are available: 1 node(s) had volume node affinity conflict, 2 node(s) didn't match pod anti-affinity rules."
    (found,) = causes(events(f"2s|Warning|FailedScheduling|pod/{POD}|{said}"))
    assert "also excludes nodes because of: a volume that is tied to another node or zone." in found.explanation


STARTED = "Normal  Started  30m  kubelet  Started container web"
NOT_PULLED = f"Warning  Failed  31m  kubelet  {PULL}"


@pytest.mark.parametrize(
    ("fault", "made_harmless"),
    [
        (
            f"Warning  Unhealthy  9s (x4 over 40s)  kubelet  {REFUSED.format('Readiness')}",
            f"Warning  Unhealthy  29m (x4 over 30m)  kubelet  {REFUSED.format('Readiness')}",
        ),
        (
            f"Warning  Unhealthy  5s (x5 over 25s)  kubelet  {REFUSED.format('Readiness')}",
            "Normal  Killing  30s  kubelet  Stopping container web\n{}",
        ),
        (
            "Readiness probe errored: rpc error: code = Unknown desc = an odd thing happened",
            "Readiness probe errored: rpc error: code = Unknown desc = container is in CONTAINER_EXITED state",
        ),
        (
            NOT_PULLED,
            '{}\nNormal  Pulled  30m  kubelet  Successfully pulled image "registry.example.com/shop/web:1" in 3s',
        ),
        (
            "Warning  FailedToRetrieveImagePullSecret  1m (x9 over 30m)  kubelet  "
            "Unable to retrieve some image pull secrets (login); attempting to pull the image may not succeed.",
            STARTED + "\n{}",
        ),
    ],
    ids=["start-up", "shutdown", "container gone", "pulled later", "public image"],
)
def test_events_alone_can_show_that_a_warning_is_harmless(fault, made_harmless):
    assert causes(fault)
    assert causes(made_harmless.format(fault)) == []


def test_the_pull_of_another_image_is_no_recovery():
    other = 'Normal  Pulled  30m  kubelet  Successfully pulled image "example.com/sidecar:1" in 3s'
    assert rules(causes(NOT_PULLED, other)) == ["images/registry-ca-untrusted"]


@pytest.mark.parametrize(
    ("ending", "rule"),
    [("OOMKilled", "memory-limit"), ("Completed", "exits-when-done"), ("Error", "crash-loop")],
)
def test_an_earlier_row_of_a_watch_shows_how_the_container_ended(ending, rule):
    watch = pods("web-0|1/1|Running|3|4m", f"web-0|0/1|{ending}|3|4m", "web-0|0/1|CrashLoopBackOff|3|5m")
    assert rules(causes(watch)) == [f"workloads/{rule}"]


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "2031-03-04T10:00:01.123456789Z {}",
        "2031-03-04T10:00:01.123456789+01:00 stderr F {}",
        '{{"log":"{}\\n","stream":"stderr","time":"2031-03-04T10:00:01.1Z"}}',
    ],
    ids=["plain", "collected", "CRI", "Docker"],
)
@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("apps/go-panic", "panic: runtime error: invalid memory address or nil pointer dereference"),
        ("apps/wrong-architecture", "exec /usr/local/bin/sifter: exec format error"),
        ("api/resource-not-served", "panic: the server could not find the requested resource"),
    ],
)
def test_a_line_means_the_same_in_the_runtimes_wrapping(rule, said, form):
    analysis = analyze(from_text(f"$ kubectl logs -n mill sifter-0\n{form.format(said)}\n"))
    assert [cause.rule for cause in analysis.causes] == [rule]


def test_a_combined_event_means_what_its_message_says():
    row = (
        'Warning  Unhealthy  4s (x9 over 9m)  kubelet  {}Readiness probe failed: Get "/in": stopped after 10 redirects'
    )
    analysis = analyze(from_text(row.format("(combined from similar events): ")))
    assert [cause.rule for cause in analysis.causes] == ["probes/redirect-loop"]


@pytest.mark.parametrize(("then", "linked"), [("", True), ("FATAL the ledger does not balance\n", False)])
def test_a_known_error_explains_the_crash_that_it_is_the_last_word_of(then, linked):
    said = 'panic: error loading config file "/etc/sifter/kubeconfig": yaml: line 4: could not find expected key\n'
    table = (
        "NAME       READY   STATUS             RESTARTS   AGE\nsifter-0   0/1     CrashLoopBackOff   9          1h\n"
    )
    causes = [cause.rule for cause in analyze(from_text(f"{table}$ kubectl logs sifter-0\n{said}{then}")).causes]
    assert causes == ["control-plane/kubeconfig-invalid", *([] if linked else ["workloads/crash-loop"])]
