import pytest

from bundle.model import BundleBuilder, Event, Listing, Object, Pod, Ref, Sighting
from bundle.model.quantity import parse_quantity
from bundle.model.selectors import selects
from bundle.model.times import parse_duration
from bundle.redact import mask

SEEN = Sighting("input.txt", 1, "")


def build(*objects, listings=()):
    builder = BundleBuilder()
    builder.listings += listings
    for item in objects:
        builder.add_object(item)
    return builder.build()


def pod(name, namespace="mill", *, spec=None, **options):
    return Object.parse(
        {"kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": spec}, SEEN, **options
    )


def test_partial_sightings_merge_across_an_unknown_namespace():
    row = pod(
        "loom-0", "", partial=True, shown={"READY": "0/1", "STATUS": "CrashLoopBackOff", "RESTARTS": "4 (30s ago)"}
    )
    [merged] = build(row, pod("loom-0", spec={"nodeName": "n1"}, partial=True)).all(Pod)
    assert (merged.namespace, merged.node, merged.failing, merged.restarts) == ("mill", "n1", True, 4)
    assert merged.statuses[0].current.reason == "CrashLoopBackOff"
    assert merged.knows("spec.nodeName") and not merged.knows("spec.volumes")


def test_live_state_wins_over_a_manifest_and_the_difference_is_kept():
    [live] = build(pod("a", spec={"nodeName": "n1"}), pod("a", spec={"nodeName": "n2"}, is_intent=True)).all(Pod)
    assert (live.node, live.intent.get("spec.nodeName")) == ("n1", "n2")


@pytest.mark.parametrize(
    ("listing", "absent"),
    [
        (Listing("", "Pod"), True),
        (Listing("", "Pod", "mill"), True),
        (Listing("", "Pod", "other"), False),
        (Listing("", "Pod", selector="app=x"), False),
        (Listing("", "Pod", complete=False), False),
        (Listing("", "Service"), False),
    ],
)
def test_only_a_complete_listing_proves_absence(listing, absent):
    assert build(listings=[listing]).absent(Ref("Pod", "mill", "loom-0")) is absent


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("loom-5d8f7c9b6d-x2v4z", "Deployment mill/loom"),
        ("tally-29969617-5mw5q", "CronJob mill/tally"),
        ("sweeper-x2v4z", "Workload mill/sweeper"),
        ("etcd-node1", "Pod mill/etcd-node1"),
    ],
)
def test_a_generated_name_tells_the_owner(name, owner):
    assert str(build().workload_of(Ref("Pod", "mill", name))) == owner


def test_both_event_apis_give_one_event():
    about = {"kind": "Pod", "namespace": "mill", "name": "loom-0"}
    builder = BundleBuilder()
    for fields in ({"message": "m", "involvedObject": about}, {"note": "m", "regarding": about}):
        builder.add_event(
            Event.parse({"metadata": {"uid": "1"}, "eventTime": "2030-01-01T00:00:00.5Z", **fields}, SEEN)
        )
    [event] = builder.build().events
    assert (event.message, event.subject, event.age) == ("m", Ref("Pod", "mill", "loom-0"), 0)


def test_evidence_is_the_line_with_the_needle_past_the_anchor_and_is_redacted():
    text = "- name: a\n  image: x\n- name: b\n  image: x # password=not-a-real-one\n"
    item = Object.parse({"kind": "Pod", "metadata": {"name": "p"}}, Sighting("pod.yaml", 10, text))
    evidence = item.cite("nowhere", "image: x", after="name: b").locate(lambda seen: mask(seen.decoded)).evidence()
    assert evidence.line == 13
    assert evidence.text.startswith("image: x") and "not-a-real-one" not in evidence.text


def test_small_parsers():
    assert [parse_quantity(text) for text in ("500m", "1Ki", "1e3", "2 apples")] == [0.5, 1024, 1000, None]
    assert [parse_duration(text) for text in ("8m31s", "2d", "<unknown>")] == [511, 172800, None]
    assert selects({"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["x"]}]}, {})
    assert not selects({"a": "x"}, {"a": "y"})


def owned(kind, name, owner=None, namespace="mill", **labels):
    owners = [{"kind": owner[0], "name": owner[1]}] if owner else []
    metadata = {"name": name, "namespace": namespace, "ownerReferences": owners, "labels": labels}
    return Object.parse({"kind": kind, "metadata": metadata}, SEEN)


def test_neighbouring_pods_share_a_workload_only_if_a_workload_owns_them():
    bundle = build(
        owned("ReplicaSet", "loom-1", ("Deployment", "loom")),
        *(owned("Pod", name, ("ReplicaSet", "loom-1")) for name in ("a", "b", "g")),
        *(owned("Pod", name, ("Node", "n1")) for name in "cd"),
        *(owned("Pod", name) for name in "ef"),
    )
    groups = {workload.name: [pod.name for pod in pods] for workload, pods in bundle.pods_by_workload.items()}
    assert groups == {"loom": ["a", "b", "g"], "c": ["c"], "d": ["d"], "e": ["e"], "f": ["f"]}


def test_equal_labels_and_owners_do_not_mix_namespaces():
    bundle = build(*(owned("Pod", "a", ("Job", "tally"), namespace, app="x") for namespace in ("barn", "mill")))
    for namespace in ("barn", "mill"):
        [selected] = bundle.pods_selected({"app": "x"}, namespace)
        assert selected.owners == [Ref.to("Job", "tally", namespace)]


def test_an_owner_gets_the_namespace_that_becomes_known_later():
    [merged] = build(owned("Pod", "a", ("Job", "tally"), ""), pod("a", partial=True)).all(Pod)
    assert merged.owners == [Ref.to("Job", "tally", "mill")]


@pytest.mark.parametrize("spec", [None, "text", 7, 1.5, True, [{"nodeName": "n1"}]])
def test_a_spec_may_have_any_type(spec):
    item = pod("a", spec=spec)
    assert (item.node, item.get("spec")) == ("", spec)


def test_events_with_a_reason_keep_their_order():
    builder = BundleBuilder()
    for number, reason in enumerate(("Failed", "Pulled", "BackOff", "Failed")):
        builder.add_event(Event(SEEN, "Warning", reason, str(number)))
    bundle = builder.build()
    assert [event.message for event in bundle.events_with_reason("BackOff", "Failed")] == ["0", "2", "3"]
    assert bundle.events_with_reason("Evicted") == []
