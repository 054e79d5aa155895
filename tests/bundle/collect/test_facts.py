"""The facts that are kept of Secrets, webhooks and kubelets."""

import base64
import gzip
import json

from hypothesis import given
from hypothesis import strategies as st

from bundle.collect.api.object_facts import facts_in
from bundle.model import Disk, Memory, Ref
from bundle.model.hosts import HelmRevision, StoredCertificate, VolumeUsage
from bundle.model.kinds import Resource
from bundle.model.node_settings import node_settings
from tests.bundle.collect.fake_api import RESOURCES, page
from tests.bundle.collect.pki import issue

SECRETS = Resource("", "v1", "Secret", "secrets", True)
PROXY = "/api/v1/nodes/a/proxy"


def secret(name, labels=None, **data):
    encoded = {key.replace("_", "."): base64.b64encode(value).decode() for key, value in data.items()}
    return {"metadata": {"name": name, "namespace": "shop", "labels": labels}, "data": encoded}


def serve_secrets(api, *secrets):
    served = {"name": "secrets", "kind": "Secret", "namespaced": True, "verbs": ["list"]}
    api.routes |= {"/api/v1": {"resources": [*RESOURCES, served]}, "/api/v1/secrets": page(secrets)}


def test_a_chain_in_a_secret_is_described_and_its_key_is_not(api, collect, kubecase):
    ca = issue("shop-ca", ca=True)
    server = issue("sso", ca, names=["sso.shop.svc", "10.0.0.9"], days=-1)
    serve_secrets(api, secret("sso-tls", tls_crt=server.pem + ca.pem, tls_key=server.key))
    result = collect()
    leaf, issuer = result.bundle.facts(StoredCertificate)
    assert (leaf.ref, leaf.entry, leaf.count) == (Ref("Secret", "shop", "sso-tls"), "tls.crt", 2)
    assert (leaf.subject, leaf.issuer, leaf.names) == ("CN=sso", "CN=shop-ca", "sso.shop.svc 10.0.0.9")
    assert leaf.not_after < result.bundle.captured < issuer.not_after
    assert (leaf.is_ca, issuer.is_ca, issuer.position) == (False, True, 1)
    assert leaf.issuer_id == issuer.subject_id != leaf.subject_id
    assert "sso-tls holds in tls.crt a certificate for sso.shop.svc" in leaf.cite().evidence().text
    assert server.key.splitlines()[1] not in result.unpacked
    assert kubecase("verify", result.path).exit_code == 0


def test_each_kind_of_ca_bundle():
    config = {"caBundle": base64.b64encode(issue("hook-ca", ca=True).pem).decode()}
    group = "admissionregistration.k8s.io"
    for resource, fields, entry in [
        (Resource(group, "v1", "X", "mutatingwebhookconfigurations", False), {"webhooks": [{"name": "a.b", "clientConfig": config}]}, "a.b"),
        (Resource("apiregistration.k8s.io", "v1", "X", "apiservices", False), {"spec": config}, "caBundle"),
        (Resource("apiextensions.k8s.io", "v1", "X", "customresourcedefinitions", False), {"spec": {"conversion": {"webhook": {"clientConfig": config}}}}, "caBundle"),
    ]:  # fmt: skip
        [fact] = facts_in(resource, [json.dumps({"metadata": {"name": "x"}, **fields}).encode()])
        assert (fact.entry, fact.subject) == (entry, "CN=hook-ca")


def test_a_helm_revision_is_kept_without_its_values(api, collect):
    release = {
        "name": "web",
        "version": 4,
        "info": {"status": "failed", "description": "Upgrade failed", "last_deployed": "2026-03-03T10:00:00.123456789Z", "notes": "canary"},
        "chart": {"metadata": {"name": "nginx", "version": "1.2.3", "appVersion": "1.27"}, "values": {"a": "canary"}},
        "config": {"colour": "canary"},
        "manifest": "canary",
    }  # fmt: skip
    stored = base64.b64encode(gzip.compress(json.dumps(release).encode()))
    labels = {"owner": "helm"}
    serve_secrets(api, secret("damaged", labels, release=stored[:40]), secret("web.v4", labels, release=stored))
    result = collect()
    [found] = result.bundle.facts(HelmRevision)
    assert (found.namespace, found.release, found.revision, found.status) == ("shop", "web", 4, "failed")
    assert (found.chart, found.chart_version, found.app_version) == ("nginx", "1.2.3", "1.27")
    assert int(found.deployed) == 1772532000
    assert b"canary" not in result.unpacked
    assert (result.names("Secret"), result.codes) == (["damaged", "web.v4"], set())


@given(st.binary(max_size=60), st.sampled_from([b"", b"H4sI", b"-----BEGIN CERTIFICATE-----\n"]))
def test_junk_gives_no_fact(value, start):
    junk = start + base64.b64encode(value) + b"\n-----END CERTIFICATE-----"
    items = [secret("a", {"owner": "helm"}, release=junk), secret("b", tls_crt=junk)]
    assert not list(facts_in(SECRETS, [json.dumps(item).encode() for item in items]))


def test_a_kubelets_settings_usage_and_health_are_collected(api, collect):
    usage = {"capacityBytes": 1000, "availableBytes": 30, "usedBytes": 970, "inodes": 10, "inodesFree": 9}
    volumes = [{"name": "data", "pvcRef": {"name": "db-0"}, **usage}, {"name": "kube-api-access", **usage}]
    api.routes |= {
        "/api/v1/nodes": page([{"metadata": {"name": "a"}}]),
        f"{PROXY}/configz": {"kubeletconfig": {"clusterDNS": ["10.0.0.10"], "evictionHard": {"nodefs.available": "5%"}}},
        f"{PROXY}/stats/summary": {
            "node": {"fs": usage, "memory": {"availableBytes": 1, "workingSetBytes": 7}},
            "pods": [{"podRef": {"name": "db", "namespace": name}, "volume": volumes} for name in ("shop", "bank")],
        },
        f"{PROXY}/healthz": lambda request: request.answer(b"[-]syncloop failed\n", 500),
        f"{PROXY}/metrics": b'go_threads 9\nkubelet_evictions{eviction_signal="nodefs.available"} 2\n',
    }  # fmt: skip
    result = collect("-n", "shop")
    [volume] = result.bundle.facts(VolumeUsage)
    assert (volume.namespace, volume.pod, volume.claim, volume.available) == ("shop", "db", "db-0", 30)
    assert {(each.key, each.value) for each in node_settings(result.bundle)} == {
        ("clusterDNS", "10.0.0.10"),
        ("evictionHard.nodefs.available", "5%"),
    }
    assert [(disk.mount, disk.used_percent) for disk in result.bundle.facts(Disk)] == [("nodefs", 97)]
    assert [(memory.available, memory.total) for memory in result.bundle.facts(Memory)] == [(1, 8)]
    assert result.text(name="kubelet-healthz") == "[-]syncloop failed"
    assert result.text(name="kubelet-metrics").startswith("kubelet_evictions")
