import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bundle.ingest.object_documents import read_documents
from bundle.ingest.yaml_conversion import yaml_to_json
from bundle.model import BundleBuilder
from tests.bundle.ingest.packed import bare, event, json_list, opened, pod, thing, yaml_list

PODS = [pod("first"), pod("second")]
TEXTS = {
    "yaml list": yaml_list(*PODS),
    "indented list": "apiVersion: v1\nkind: List\nitems:\n"
    + "".join(f"  {line}\n" for line in yaml.dump(PODS).splitlines()),
    "yaml array": yaml.dump(PODS),
    "yaml documents": "# two pods\n---\n" + yaml.dump_all(PODS, explicit_end=True) + "---\n",
    "appended yaml": "".join(map(yaml.dump, PODS)),
    "typed yaml list": yaml_list(*map(bare, PODS), kind="PodList"),
    "json list": json_list(*PODS),
    "typed json list": json_list(*map(bare, PODS), kind="PodList"),
    "one-line list": json.dumps(json.loads(json_list(*PODS))),
    "json array": json.dumps(PODS, indent=2),
    "json lines": "\n".join(map(json.dumps, PODS)),
    "appended json": json_list(PODS[0]) + json_list(PODS[1]),
}


def _read(text, **options):
    builder = BundleBuilder()
    found = read_documents(builder, "file", text if isinstance(text, bytes) else text.encode(), **options)
    return builder.build(), found


@pytest.mark.parametrize("shape", TEXTS)
def test_each_object_is_whole_and_cites_its_own_line(shape):
    bundle, found = _read(TEXTS[shape], first_line=10)
    assert [item.data for item in bundle.all("Pod")] == PODS
    assert not found.lost
    evidence = bundle.get("Pod", "second", "shop").cite("Running").evidence()
    assert evidence.line == 10 + TEXTS[shape].count("\n", 0, TEXTS[shape].rindex("Running"))
    assert evidence.text in TEXTS[shape].split("\n")[evidence.line - 10]


def test_both_event_apis_give_one_event():
    newer = thing("Event", "web.1", "shop", "events.k8s.io/v1", note="Back-off restarting", reason="BackOff")
    bundle, _ = _read(yaml_list(event("web"), newer))
    assert [one.message for one in bundle.events] == ["Back-off restarting"]


@pytest.mark.parametrize(
    ("rest", "is_intent"),
    [
        ("", True),
        ("  creationTimestamp: null\nstatus: {loadBalancer: {}, replicas: 0}", True),
        ("  uid: abc", False),
        ("status: {replicas: 1}", False),
    ],
)
def test_a_manifest_is_intent(rest, is_intent):
    bundle, _ = _read(f"apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n{rest}\n")
    assert bundle.get("Deployment", "web").is_intent is is_intent


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2031-03-04T09:00:00Z", "2031-03-04T09:00:00Z"),
        ("0644", 0o644),
        ("'0644'", "0644"),
        ("12e34567", "12e34567"),
        ("1.10.2", "1.10.2"),
        ("True", True),
        ("~", None),
        ("", None),
        ('"\\e[0m"', "\x1b[0m"),
        ("***HIDDEN***:10000", "***HIDDEN***:10000"),
        ("!!str 1", "1"),
        ("|\n  one\n  two", "one\ntwo\n"),
    ],
)
@pytest.mark.parametrize("anchor", ["", "other: &a 1\n"])
def test_both_parsers_read_a_value_alike(text, value, anchor):
    assert json.loads(yaml_to_json(f"{anchor}key: {text}\n".encode()))["key"] == value


def test_aliases_reach_across_a_list():
    text = "kind: PodList\nitems:\n- metadata: {name: a, labels: &l {app: web}}\n- metadata:\n    name: b\n    labels:\n      <<: *l\n      tier: 1\n"
    assert _read(text)[0].get("Pod", "b").labels == {"app": "web", "tier": 1}


def test_an_object_may_have_items_of_its_own():
    bundle, _ = _read(yaml.dump(thing("Menu", "lunch", api_version="example.com/v1", items=[{"dish": "soup"}])))
    assert bundle.get("Menu.example.com", "lunch").get("items.0.dish") == "soup"


def test_one_bad_item_is_a_quiet_gap(tmp_path, capfd):
    text = yaml_list(pod("a"), pod("b"), pod("c")).replace("name: b", "name: [b")
    bundle = opened(tmp_path, text, "pods.yaml")
    assert [item.name for item in bundle.all("Pod")] == ["a", "c"]
    assert [gap.code for gap in bundle.gaps] == ["unparseable"]
    assert "at line 15." in bundle.gaps[0].message
    assert capfd.readouterr().err == ""


def test_a_yaml_list_without_its_end_loses_its_last_item():
    text = yaml_list(*PODS)
    bundle, found = _read(text[: text.rindex("  status")])
    assert [item.name for item in bundle.all("Pod")] == ["first"]
    assert (found.lost, found.lists) == ([15], [])


@pytest.mark.parametrize("start", ['{"kind": "Pod", "x": ', "kind: Pod\nx: "])
def test_deep_nesting_does_not_parse(start):
    assert _read(start + "[" * 5000 + "]" * 5000 + "}" * start.count("{"))[1].lost == [1]


def test_a_page_of_a_list_is_not_a_whole_list():
    assert _read(json_list(kind="PodList"))[1].lists == [("", "Pod")]
    assert _read(json_list(kind="PodList").replace("{}", '{"continue": "next"}'))[1].lists == []


def test_an_audit_log_is_a_log(tmp_path):
    line = '{"kind":"Event","apiVersion":"audit.k8s.io/v1","requestObject":{"metadata":{"name":"a"}}}\n'
    bundle = opened(tmp_path, line * 2, "audit.json")
    assert not bundle.events
    assert bundle.logs


_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**12), 10**12)
    | st.text(st.characters(codec="utf-8")).map("s {}".format),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.text("abc.-/", min_size=1).map("k{}".format), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(st.lists(_VALUES, min_size=1, max_size=3))
def test_what_yaml_writes_is_read_back(values):
    items = [thing("ConfigMap", f"n{index}", "shop", data=value) for index, value in enumerate(values)]
    assert [item.data for item in _read(yaml_list(*items))[0].all("ConfigMap")] == items


@given(
    st.sampled_from(sorted(TEXTS)),
    st.floats(0, 1),
    st.binary(max_size=4) | st.sampled_from([b"\n- ", b"[", b'"', b"*a", b"\n---\n"]),
)
def test_a_damaged_text_cites_only_its_own_lines(shape, place, noise):
    text = TEXTS[shape].encode()
    text = text[: int(place * len(text))] + noise + text[int(place * len(text)) + 1 :]
    _, found = _read(text)
    for item in found.objects:
        sighting = item.sightings[0]
        assert sighting.text in text.split(b"\n", sighting.line - 1)[-1]
