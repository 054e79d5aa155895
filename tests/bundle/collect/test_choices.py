"""What the customer decides: what is left out, and who can read the bundle."""

import subprocess

import pytest

from tests.bundle.collect.fake_api import PODS, RESOURCES, log_path, page, pod


def named(name, namespace=None):
    return {"metadata": {"name": name} | ({"namespace": namespace} if namespace else {})}


@pytest.fixture(autouse=True)
def two_namespaces(api):
    hidden = pod("payroll")
    hidden["metadata"]["namespace"] = "hr"
    namespaces = {"name": "namespaces", "kind": "Namespace", "verbs": ["list"]}
    widgets = {"name": "widgets", "kind": "Widget", "namespaced": True, "verbs": ["list"], "shortNames": ["wd"]}
    api.routes |= {
        "/api/v1": {"resources": [*RESOURCES, namespaces]},
        "/api/v1/namespaces": page([named("shop"), named("hr")]),
        "/api/v1/configmaps": page([named("menu", "shop"), named("salaries", "hr")]),
        "/apis": {"groups": [{"name": "acme.test", "versions": [{"version": "v1"}]}]},
        "/apis/acme.test/v1": {"resources": [widgets]},
        "/apis/acme.test/v1/widgets": page([named("gadget", "shop")]),
        PODS: page([pod("web"), hidden]),
        log_path("web"): b"2026-01-01T00:00:00Z serving\n",
        "/api/v1/namespaces/hr/pods/payroll/log": b"2026-01-01T00:00:00Z paying\n",
    }


def test_an_excluded_namespace_is_left_out_and_not_marked_as_listed(collect):
    result = collect("--exclude-namespace", "hr")
    assert (result.names("Pod"), result.names("ConfigMap"), result.names("Namespace")) == (["web"], ["menu"], ["shop"])
    assert not [word for word in (b"payroll", b"salaries", b"paying") if word in result.unpacked]
    assert "serving" in result.text(pod="web")
    assert [result.bundle.listed("ConfigMap", name) for name in ("shop", "hr", None)] == [True, False, False]
    assert not result.bundle.listed("Namespace")
    assert list(result.gaps("excluded")) == ["namespace hr"]


@pytest.mark.parametrize("name", ["wd", "Widget", "widgets.acme.test", "widgets.v1.acme.test"])
def test_an_excluded_kind_is_never_asked_for(api, collect, name):
    result = collect("--exclude-kind", f"{name},cm")
    assert not {"/apis/acme.test/v1/widgets", "/api/v1/configmaps"} & set(dict(api.requests))
    assert (result.bundle.listed("Pod"), result.bundle.listed("ConfigMap")) == (True, False)


def test_excluded_pods_still_give_their_logs(collect):
    result = collect("--exclude-kind", "po")
    assert (result.names("Pod"), result.bundle.listed("Pod")) == ([], False)
    assert "serving" in result.text(pod="web")


@pytest.mark.parametrize("flags", [("--exclude-namespace", "rh"), ("--exclude-kind", "wigdets")])
def test_a_mistyped_exclusion_writes_no_bundle(collect, flags):
    result = collect(*flags)
    assert (result.exit_code, result.path.exists(), result.said.count("\n")) == (2, False, 1)
    assert f"'{flags[1]}' to exclude" in result.said


def test_no_logs_requests_no_logs_and_passes_strict(api, collect):
    result = collect("--no-logs", "--strict")
    assert not [path for path, _ in api.requests if path.endswith("/log")]
    assert (result.exit_code, list(result.gaps("excluded"))) == (0, ["logs"])


def test_the_flags_key_and_the_specs_key_each_open_the_bundle_with_real_age(collect, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "own"], check=True)
    made = subprocess.run(["age-keygen", "-o", tmp_path / "vendor"], check=True, capture_output=True, text=True)
    (tmp_path / "spec.yaml").write_text(f"encrypt_to: [{made.stderr.split()[-1]}]")
    result = collect("--spec", tmp_path / "spec.yaml", "--encrypt-to", tmp_path / "own.pub")
    assert "is encrypted" in result.said
    for key in ("own", "vendor"):
        opened = subprocess.check_output(f"age -d -i {tmp_path / key} {result.path} | gzip -dc", shell=True)
        assert b"serving" in opened


@pytest.mark.parametrize(("flags", "seconds"), [((), 3 * 86400), (("--since", "1h"), 3600)])
def test_a_spec_widens_the_window_unless_the_user_set_one(collect, tmp_path, flags, seconds):
    (tmp_path / "spec.yaml").write_text("since: 3d\nprobes: [{resolve: localhost, node: b}]")
    result = collect("--spec", tmp_path / "spec.yaml", *flags)
    assert result.manifest["scope"]["since_seconds"] == seconds
    assert "b: spec" in result.gaps("node-not-read")
