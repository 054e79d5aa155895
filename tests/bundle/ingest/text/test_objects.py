import json
import re

import pytest

from bundle.ingest.text import from_text
from bundle.model import Pod
from tests.bundle.ingest.text.pasted import MANIFEST, scanned

LIVE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web-0", "uid": "1"},
    "spec": {},
    "status": {"phase": "Failed"},
}
STATUSES = "  containerStatuses:\n  - name: web\n    state:\n      waiting:\n        reason: ErrImagePull\n"


@pytest.mark.parametrize("indent", ["", "    ", "> "])
def test_a_manifest_between_sentences(indent):
    bundle = from_text("Here it is:\n" + re.sub(r"(?m)^(?=.)", indent, MANIFEST) + "What did I do wrong?\n")
    (service,) = bundle.all("Service")
    assert (service.is_intent, service.partial, service.get("spec.selector")) == (True, False, {"app": "web"})
    assert service.cite("app: web").evidence().line == 9
    assert scanned(bundle) == []


@pytest.mark.parametrize("between", ["---\n", "", "\n"])
def test_several_manifests(between):
    assert (
        len(from_text("See:\n" + MANIFEST + between + MANIFEST.replace("name: web", "name: api")).all("Service")) == 2
    )


@pytest.mark.parametrize("indent", [None, 2])
def test_json(indent):
    (pod,) = from_text(f"$ kubectl get pod web-0 -o json\n{json.dumps(LIVE, indent=indent)}\nAny ideas?").all(Pod)
    assert (pod.phase, pod.is_intent, pod.partial) == ("Failed", False, False)


def test_a_shortened_object_is_partial():
    (service,) = from_text(MANIFEST.replace("spec:\n", "spec:\n  ...\n")).all("Service")
    assert service.get("spec.selector") == {"app": "web"}
    assert not service.knows("spec.ports")


def test_a_broken_part_does_not_affect_the_other_parts():
    (service,) = from_text(MANIFEST + "status:\n  a: [\n b: {\n").all("Service")
    assert (service.partial, service.get("spec.selector")) == (True, {"app": "web"})


@pytest.mark.parametrize(("command", "name"), [("", ""), ("$ kubectl get pod web-0 -o yaml | tail\n", "web-0")])
@pytest.mark.parametrize("above", ["", "status:\n"])
def test_a_fragment_of_a_pod(command, name, above):
    (pod,) = from_text(command + above + STATUSES).all(Pod)
    assert (pod.name, pod.statuses[0].current.reason) == (name, "ErrImagePull")


def test_a_fragment_of_a_containers_status():
    (pod,) = from_text("    lastState:\n      terminated:\n        exitCode: 137\n    name: web\n").all(Pod)
    assert (pod.statuses[0].name, pod.statuses[0].last.exit_code) == ("web", 137)


def test_shortened_json():
    (pod,) = from_text(json.dumps(LIVE, indent=2).replace('"uid": "1"', "...")).all(Pod)
    assert (pod.phase, pod.partial) == ("Failed", True)


def test_a_fragment_of_nothing_known_stays_scannable():
    assert [line for _, _, line in scanned(from_text("finalizers:\n- example.com/x\n"))] == [
        "finalizers:",
        "- example.com/x",
    ]


def test_an_empty_list_is_coverage():
    assert from_text("$ kubectl get sc -o yaml\napiVersion: v1\nitems: []\nkind: List\n").listed("StorageClass")
