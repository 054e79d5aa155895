import re

import pytest

from bundle.ingest.text import from_text
from bundle.model import Pod, Ref
from tests.bundle.ingest.text.pasted import POD, scanned

DAMAGE = {
    "as printed": str,
    "indented": lambda text: re.sub(r"(?m)^", "    ", text),
    "all but the first line indented": lambda text: re.sub(r"\n", "\n    ", text),
    "flattened": lambda text: re.sub(r"(?m)^ ", "", re.sub(" +", " ", text)),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "each line twice": lambda text: re.sub(r"(.*\n)", r"\1\1", text),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_pod(damage):
    bundle = from_text(DAMAGE[damage](POD))
    (pod,) = bundle.all(Pod)
    assert (pod.ref, pod.node, pod.ready, pod.restarts) == (
        Ref("Pod", "shop", "web-6b7c9d5f4-x2x8k"),
        "node2",
        False,
        6,
    )
    assert (pod.labels, pod.owners[0].name) == ({"app": "web", "tier": "front"}, "web-6b7c9d5f4")
    migrate, web = pod.statuses
    assert (migrate.init, web.current.reason, web.last.exit_code, web.last.finished) == (
        True,
        "CrashLoopBackOff",
        137,
        1772528700,
    )
    assert pod.get("spec.containers.0") == {
        "name": "web",
        "image": "registry.example.com/web:1.4",
        "command": ["/bin/web", "--fail-on=no space left on device"],
        "args": [],
        "ports": [{"containerPort": 8080, "protocol": "TCP"}, {"containerPort": 9090, "protocol": "UDP", "hostPort": 9090}],
        "resources": {"limits": {"memory": "64Mi"}, "requests": {}},
        "livenessProbe": {
            "httpGet": {"path": "/healthz", "port": "admin", "scheme": "HTTPS"},
            "initialDelaySeconds": 5, "timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3,
        },
        "readinessProbe": {},
        "startupProbe": {},
        "envFrom": [{"configMapRef": {"name": "settings", "optional": True}, "prefix": "WEB_"}],
        "env": [
            {"name": "MODE", "value": "fast"},
            {"name": "DB_KEY", "valueFrom": {"secretKeyRef": {"name": "db", "key": "key", "optional": False}}},
            {"name": "POD", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}},
        ],
        "volumeMounts": [{"mountPath": "/data", "name": "data", "readOnly": True, "subPath": "web"}],
    }  # fmt: skip
    assert pod.get("spec.volumes") == [
        {"name": "data", "persistentVolumeClaim": {"claimName": "web-data", "readOnly": False}}
    ]
    assert pod.get("spec.nodeSelector") == {"disk": "ssd"}
    assert [item["operator"] for item in pod.get("spec.tolerations")] == ["Equal", "Exists"]
    assert [(event.subject, event.container, event.count) for event in bundle.events] == [(pod.ref, "web", 9)]
    assert scanned(bundle) == []


@pytest.mark.parametrize("damage", DAMAGE)
def test_evidence_cites_the_users_line(damage):
    text = DAMAGE[damage](POD)
    evidence = from_text(text).all(Pod)[0].cite("OOMKilled").evidence()
    assert evidence.text == text.split("\n")[evidence.line - 1].strip()
    assert "OOMKilled" in evidence.text


def test_what_was_left_out_is_unknown():
    (pod,) = from_text(re.sub(r"    Limits:.*?(?=    Environment:\n)", "...\n", POD, flags=re.S)).all(Pod)
    assert not pod.knows("spec.containers.0.livenessProbe")
    assert not pod.knows("spec.containers.0.resources.limits")


def test_a_termination_message_is_not_indented():
    text = POD.replace(
        "      Exit Code:    137",
        "      Message:      starting\nName: bad\n\npanic: no config\n\n      Exit Code:    137",
    )
    bundle = from_text(text)
    last = bundle.all(Pod)[0].statuses[1].last
    assert (last.message, last.exit_code) == ("starting\nName: bad\npanic: no config", 137)
    assert scanned(bundle) == []


@pytest.mark.parametrize(
    "text",
    [
        "Last State:     Terminated\n      Reason:       OOMKilled\n      Exit Code:    137\n    Ready:          False",
        "Last State: Terminated\nReason: OOMKilled\nExit Code: 137",
        "      Reason:       OOMKilled\n      Exit Code:    137",
        "  web:\n    Image: web:1\n    Last State: Terminated\n      Reason: OOMKilled\n      Exit Code: 137",
    ],
)
def test_a_fragment_gives_a_pod_without_a_name(text):
    (pod,) = from_text(text).all(Pod)
    assert (pod.name, pod.statuses[0].last.reason, pod.statuses[0].last.exit_code) == ("", "OOMKilled", 137)


@pytest.mark.parametrize(("other", "name"), [("1/1 Running", "web-6b7c9d5f4-x2x8k"), ("0/1 Pending", "")])
def test_a_fragment_belongs_to_the_only_failing_pod(other, name):
    bundle = from_text(
        f"web-6b7c9d5f4-x2x8k 0/1 CrashLoopBackOff 4 5m\ndb-0 {other} 0 5m\n\n"
        "Last State: Terminated\n  Reason: OOMKilled\n\nIts events:\n"
        "Warning BackOff 1m kubelet Back-off restarting failed container\n"
    )
    assert bundle.get(Pod, name).statuses[0].last.reason == "OOMKilled"
    assert [event.subject for event in bundle.events] == [Ref("Pod", "", name) if name else None]


def test_the_command_names_a_fragment():
    text = "$ kubectl -n shop describe po web-0 | grep Liveness\n    Liveness:  tcp-socket :80 delay=0s timeout=1s"
    (pod,) = from_text(text).all(Pod)
    assert (pod.ref, pod.get("spec.containers.0.livenessProbe.tcpSocket.port")) == (Ref("Pod", "shop", "web-0"), 80)
    assert not pod.knows("spec.containers.0.readinessProbe")


NODE = """\
Name:               node1
Roles:              <none>
Taints:             node.kubernetes.io/disk-pressure:NoSchedule
                    gpu=yes:NoExecute
Lease:
  RenewTime:       Tue, 03 Mar 2026 10:09:00 +0000
Conditions:
  Type           Status  LastHeartbeatTime                 LastTransitionTime                Reason                   Message
  ----           ------  -----------------                 ------------------                ------                   -------
  DiskPressure   True    Tue, 03 Mar 2026 10:05:00 +0000   Tue, 03 Mar 2026 09:00:00 +0000   KubeletHasDiskPressure   kubelet has disk pressure
Allocatable:
  pods:  110
System Info:
  OS Image:  Debian 13
Non-terminated Pods:          (1 in total)
  Namespace  Name   CPU Requests  CPU Limits  Memory Requests  Memory Limits  Age
  ---------  ----   ------------  ----------  ---------------  -------------  ---
  shop       web-0  900m (90%)    0 (0%)      1Gi (50%)        0 (0%)         3d
Allocated resources:
  (Total limits may be over 100 percent, i.e., overcommitted.)
  Resource  Requests    Limits
  --------  --------    ------
  cpu       900m (90%)  0 (0%)
Events:     <none>
"""


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_node(damage):
    bundle = from_text(DAMAGE[damage](NODE))
    (node,) = bundle.all("Node")
    condition = node.condition("DiskPressure")
    assert (condition.reason, condition.message, condition.since) == (
        "KubeletHasDiskPressure",
        "kubelet has disk pressure",
        1772528400,
    )
    assert node.get("spec.taints.1") == {"key": "gpu", "value": "yes", "effect": "NoExecute"}
    assert (node.get("status.allocatable.pods"), node.get("status.nodeInfo.osImage")) == ("110", "Debian 13")
    assert (node.shown["CPU REQUESTS"], node.shown["PODS"]) == ("900m (90%)", "1")
    assert [pod.name for pod in bundle.pods_on("node1")] == ["web-0"]
    assert bundle.captured == 1772532540


HEAD = "Name:       web\nNamespace:  shop\n"
TEMPLATE = "Pod Template:\n  Labels:  app=web\n  Containers:\n   web:\n    Image:  web:1\n    Mounts: <none>\n  Volumes:  <none>\n"
SERVICE = (
    HEAD
    + "Selector:  app=web\nType:  NodePort\nPort:  http  80/TCP\nTargetPort:  www/TCP\nNodePort:  http  30080/TCP\nEndpoints:  10.0.0.1:8080\n"
)


@pytest.mark.parametrize(
    ("text", "kind", "fields"),
    [
        (
            HEAD + "Selector:  app=web,tier in (a,b)\nReplicas:  3 desired | 3 updated | 3 total | 1 available | 2 unavailable\nStrategyType:  Recreate\n" + TEMPLATE,
            "Deployment",
            {"spec.replicas": 3, "status.readyReplicas": 1, "spec.template.spec.containers.0.image": "web:1", "spec.selector.matchExpressions.0.values": ["a", "b"]},
        ),
        (
            HEAD + "Schedule:  0 1 * * *\nConcurrency Policy:  Allow\n" + TEMPLATE + "Active Jobs:  web-1, web-2\n",
            "CronJob",
            {"spec.jobTemplate.spec.template.metadata.labels.app": "web", "status.active.1.name": "web-2"},
        ),
        (HEAD + "Parallelism:  1\nPods Statuses:  0 Active (0 Ready) / 0 Succeeded / 7 Failed\n", "Job", {"status.failed": 7}),
        (SERVICE, "Service", {"spec.ports": [{"name": "http", "port": 80, "protocol": "TCP", "targetPort": "www", "nodePort": 30080}]}),
        (SERVICE, "Endpoints", {"subsets.0.addresses.0.ip": "10.0.0.1", "subsets.0.ports.0.port": 8080}),
        (SERVICE.replace("10.0.0.1:8080", ""), "Endpoints", {"subsets": []}),
        (
            HEAD + "Ingress Class:  nginx\nRules:\n  Host  Path  Backends\n  ----  ----  --------\n  shop.example.com\n        /api   api:http (10.0.0.1:80)\n        /      web:80 ()\n",
            "Ingress",
            {"spec.rules.0.host": "shop.example.com", "spec.rules.0.http.paths.1.backend.service": {"name": "web", "port": {"number": 80}}},
        ),
        (HEAD + "StorageClass:  fast\nStatus:  Pending\nVolume:\nUsed By:  web-0\n", "PersistentVolumeClaim", {"spec.storageClassName": "fast", "status.phase": "Pending"}),
        (
            "Name:  pv1\nLabels:  <none>\nClaim:  shop/data\nNode Affinity:\n  Required Terms:\n    Term 0:  zone in [a, b]\nSource:\n    Type:  NFS (an NFS mount)\n    Server:  nas\n",
            "PersistentVolume",
            {"spec.nfs.server": "nas", "spec.nodeAffinity.required.nodeSelectorTerms.0.matchExpressions.0.values": ["a", "b"]},
        ),
        (
            "Name:  fast\nIsDefaultClass:  No\nAnnotations:  config=# a comment\n- name: x\n\nProvisioner:  disk.example.com\n",
            "StorageClass",
            {"provisioner": "disk.example.com"},
        ),
        (HEAD + "Resource  Used  Hard\n--------  ----  ----\npods      5     5\n", "ResourceQuota", {"status.used.pods": "5"}),
        (
            HEAD + "Type       Resource  Min  Max  Default Request  Default Limit  Max Limit/Request Ratio\n----       --------  ---  ---  ---------------  -------------  ---\nContainer  cpu       -    2    100m             1              -\n",
            "LimitRange",
            {"spec.limits.0.max.cpu": "2", "spec.limits.0.min": None},
        ),
        (
            "Name:  shop\nLabels:  <none>\nStatus:  Terminating\nConditions:\n  Type  Status  LastTransitionTime  Reason  Message\n  NamespaceFinalizersRemaining  True  Tue, 03 Mar 2026 09:00:00 +0000  SomeFinalizersRemain  Some content remains\n\nNo resource quota.\n",
            "Namespace",
            {"status.phase": "Terminating", "status.conditions.0.message": "Some content remains"},
        ),
        (
            HEAD + "Reference:  Deployment/web\nMin replicas:  1\nConditions:\n  Type  Status  Reason  Message\n  ScalingActive  False  FailedGetResourceMetric  missing request for cpu\n",
            "HorizontalPodAutoscaler",
            {"spec.scaleTargetRef.name": "web", "status.conditions.0.reason": "FailedGetResourceMetric"},
        ),
        (
            HEAD + "Spec:\n  PodSelector:  app=web\n  Allowing ingress traffic:\n    To Port: 80/TCP\n    From:\n      PodSelector: app=lb\n  Policy Types: Ingress\n",
            "NetworkPolicy",
            {"spec.ingress": [{"ports": [{"port": 80, "protocol": "TCP"}], "from": [{"podSelector": {"matchLabels": {"app": "lb"}}}]}]},
        ),
        (
            HEAD + "PolicyRule:\n  Resources  Non-Resource URLs  Resource Names  Verbs\n  ---------  ---  ---  ---\n  deployments.apps/scale  []  []  [get list]\n",
            "Role",
            {"rules": [{"apiGroups": ["apps"], "resources": ["deployments/scale"], "verbs": ["get", "list"]}]},
        ),
        (HEAD + "\nType:  Opaque\n\nData\n====\nkey:  9 bytes\ntoken:  not-a-real-token\n", "Secret", {"data": {"key": "9 bytes", "token": "set"}}),
        (HEAD + "\nData\n====\nrun.sh:\n----\n# I am a comment\nexit 1\n\nBinaryData\n====\n\nEvents:  <none>\n", "ConfigMap", {"data": {"run.sh": "# I am a comment\nexit 1"}}),
    ],
)  # fmt: skip
def test_other_kinds_without_their_command(text, kind, fields):
    bundle = from_text(text)
    (item,) = bundle.all(kind)
    assert {path: item.get(path) for path in fields} == fields
    assert scanned(bundle) == []


def test_a_custom_resource():
    bundle = from_text(
        HEAD
        + "API Version:  example.com/v1\nKind:         Widget\nMetadata:\n  Deletion Timestamp:  2026-03-03T10:00:00Z\n"
        "  Finalizers:\n    example.com/clean-up\nStatus:\n  Conditions:\n    Message:  waiting\n    Status:   False\n"
        "    Type:     Ready\n    Status:   True\n    Type:     Issuing\n  Last Error:  disk is full\n"
    )
    (widget,) = bundle.all("Widget.example.com")
    assert widget.deleting
    assert widget.get("metadata.finalizers") == ["example.com/clean-up"]
    assert [(item.type, item.status, item.message) for item in widget.conditions] == [
        ("Ready", "False", "waiting"),
        ("Issuing", "True", ""),
    ]
    assert scanned(bundle) == [(16, "text", "  Last Error:  disk is full")]


def test_a_condition_with_a_damaged_date():
    (node,) = from_text(NODE.replace("10:05:00 +0000 ", "10:05:00 +0000x")).all("Node")
    assert node.condition("DiskPressure").status == "True"


def test_a_description_ends_at_prose_and_at_an_error():
    text = (
        SERVICE
        + 'Error from server (NotFound): pods "x" not found\n'
        + SERVICE
        + "Problem: I see no route to host\nWhy is that?"
    )
    assert scanned(from_text(text))[0][2].startswith("Error from server")
    assert from_text(text).passages[-1].kind == "prose"


def test_an_ingress_shows_the_missing_services_of_its_rules():
    bundle = from_text(
        "Name:             web\nNamespace:        shop\n"
        'Default backend:  fallback:80 (<error: endpoints "fallback" not found>)\n'
        "Rules:\n  Host        Path  Backends\n  ----        ----  --------\n  shop.example.test\n"
        '              /   web:80 (<error: services "web" not found>)\n'
    )
    assert bundle.all("Ingress")[0].shown["MISSING SERVICES"] == "web"


def test_a_condition_whose_status_heading_was_cut_off_keeps_its_message():
    bundle = from_text("kubectl describe apiservice v1.example.test\nConditions:\n    Message:  bad status: 401\n")
    assert any("bad status: 401" in text for log in bundle.logs for _, text in log.lines())
