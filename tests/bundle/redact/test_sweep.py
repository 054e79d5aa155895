"""A secret that is learned anywhere is masked everywhere, in a bundle and in a report, whatever the order."""

import base64
import json
import tarfile
from itertools import permutations

import pytest

from bundle.archive.saving import save_bundle
from bundle.archive.verification import verify
from bundle.archive.writer import BundleWriter
from bundle.ingest import Limits, open_inputs
from bundle.model import Gap, LogSource
from bundle.redact import Masker, Redactor, learned_secrets

POD = LogSource("container", namespace="shop", pod="web", container="app")


def secret(**entries):
    data = {key: base64.b64encode(value.encode()).decode() for key, value in entries.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db", "namespace": "shop"}, "data": data}


def pod(**variables):
    container = {"name": "app", "env": [{"name": name, "value": value} for name, value in variables.items()]}
    metadata = {"name": "web", "namespace": "shop"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}}


def contents(path):
    with tarfile.open(path) as tar:
        return "\n".join(tar.extractfile(member).read().decode() for member in tar)


def write_and_read(tmp_path, items, **options):
    with BundleWriter(tmp_path / "case.tar.gz", **options) as writer:
        for item in items:
            if isinstance(item, str):
                writer.add_log(POD, [item.encode()])
            elif isinstance(item, Gap):
                writer.add_gap(item)
            else:
                writer.add_objects("", item["kind"], [json.dumps(item).encode()])
        writer.close()
    assert not verify(writer.path, Limits()).faults
    return contents(writer.path)


@pytest.mark.parametrize(
    "source",
    [secret(password="marmot-lake-7"), pod(DB_PASSWORD="marmot-lake-7"), "password=marmot-lake-7\n"],
    ids=["secret", "env", "log"],
)
def test_the_order_of_reading_does_not_matter(tmp_path, source):
    others = "login with marmot-lake-7 refused\n", Gap("web", "unreadable", "It said marmot-lake-7.", "")
    for items in permutations((source, *others)):
        text = write_and_read(tmp_path, items)
        assert "marmot" not in text
        assert "login with REDACTED" in text


@pytest.mark.parametrize(
    ("key", "value", "masked"),
    [
        ("password", "fake-words-without-digits", True),
        ("password", "marmotlagoon", True),
        ("password", "80417736", True),
        ("password", 'a&b"Marmot7', True),
        ("blob", "Marmot2031", True),
        ("password", "postgres", False),
        ("username", "shop-user-2031", False),
        ("host", "db.shop.svc", False),
        ("fsid", "7be04c1a-52d9-4f63-9a08-3c6e1d2f8b57", False),
    ],
)
def test_which_of_a_secrets_values_are_searched_for(tmp_path, key, value, masked):
    lines = f"starting with {value} as given\n", json.dumps({"msg": f"got\n{value}"}) + "\n"
    text = write_and_read(tmp_path, [*lines, secret(**{key: value})])
    assert [line not in text for line in lines] == [masked, masked]


def test_a_password_in_a_secrets_url_is_searched_for(tmp_path):
    text = write_and_read(tmp_path, ["tried marmotlagoon at db\n", secret(url="postgres://shop:marmotlagoon@db/shop")])
    assert "marmot" not in text


@pytest.mark.parametrize("limit", [0, 10**9], ids=["hyperscan", "one-by-one"])
def test_the_sweep_keeps_json_valid_and_longer_words_whole(monkeypatch, limit):
    monkeypatch.setattr(learned_secrets, "_COMPILE_THRESHOLD", limit)
    redactor = Redactor()
    redactor.text(b"password=80417736 password=nutmegotter")
    line = b'{"a":80417736,"b":"\\nutmegotter","c":"nutmegotter-0","d":"-pnutmegotter 80417736"}'
    swept = json.loads(redactor.sweep()(line))
    assert (swept["a"], swept["b"], swept["c"]) == (80417736, "\nutmegotter", "nutmegotter-0")
    assert swept["d"].count("REDACTED") == 2


def test_the_name_of_something_in_the_bundle_stays_in_any_order(tmp_path):
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "bestellungen"}}
    for items in permutations((service, pod(NEXT="bestellungen", OTHER="marmotlagoon", PASSWORD="bestellungen"))):
        text = write_and_read(tmp_path, items)
        assert '"NEXT","value":"bestellungen"' in text
        assert '"OTHER","value":"REDACTED' in text
        assert '"PASSWORD","value":"REDACTED' in text


def test_a_restored_host_name_gets_its_pseudonym(tmp_path):
    with BundleWriter(tmp_path / "case.tar.gz", pseudonymize=True) as writer:
        writer.add_objects("", "Pod", [json.dumps(pod(NEXT="bestellungen7")).encode()])
        writer.add_hosts(["bestellungen7"])
        writer.close()
    assert '"NEXT","value":"host-' in contents(writer.path)


@pytest.fixture
def unredacted(tmp_path):
    folder = tmp_path / "input"
    (folder / "logs").mkdir(parents=True)
    items = [secret(password="Otter2031x"), pod(LOGIN="thimblewalnut", DB_PASSWORD="sunshine")]
    (folder / "objects.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1))
    (folder / "logs/a.log").write_text("2031-03-04T09:58:01Z starting with password=marmotlagoon\n")
    (folder / "logs/b.log").write_text("2031-03-04T09:58:01Z ERROR marmotlagoon and Otter2031x refused\n")
    return open_inputs([str(folder)], Limits())


def test_a_report_on_an_input_that_was_never_imported_masks_the_same(unredacted, tmp_path):
    save_bundle(unredacted, tmp_path / "case.tar.gz")
    masker, (web,) = unredacted.derived(Masker), unredacted.all("Pod")
    shown = [
        masker.text("ERROR marmotlagoon and Otter2031x refused"),
        masker.text("tried sunshine"),
        masker.text("from anywhere: thimblewalnut"),
        masker.text("LOGIN is thimblewalnut", *web.sightings),
        masker.sighting(web.sightings[0]),
        str(masker.fields(web.get("spec"))),
    ]
    for text in (*shown, contents(tmp_path / "case.tar.gz")):
        assert "REDACTED" in text
        assert not [word for word in ("marmot", "Otter", "thimble", "sunshine") if word in text]


@pytest.mark.parametrize(
    "paste",
    [
        "$ kubectl describe pod web\nName:  web\nNamespace:  shop\nStatus:  Running\nContainers:\n  app:\n"
        "    Image:  app:1\n    Args:\n      provision\n      Otter2031\n    Environment:\n      LOGIN:  marmotlagoon\n",
        "$ kubectl describe configmap web\nName:  web\nNamespace:  shop\nLabels:  <none>\nAnnotations:  <none>\n\n"
        "Data\n====\napp.conf:\n----\nunlock = Otter2031\nlogin marmotlagoon\n\nEvents:  <none>\n",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  a: Otter2031\n  b: |\n    x=marmotlagoon\n",
        "root@node1:~# cat /etc/app/app.conf\nunlock = Otter2031\nlogin marmotlagoon\n",
    ],
    ids=["pod", "described-configmap", "manifest", "cat"],
)
def test_pasted_configuration_is_masked_too(tmp_path, paste):
    (tmp_path / "ticket.txt").write_text(paste)
    save_bundle(open_inputs([str(tmp_path / "ticket.txt")], Limits()), tmp_path / "case.tar.gz")
    text = contents(tmp_path / "case.tar.gz")
    assert "REDACTED" in text
    assert not [word for word in ("marmot", "Otter") if word in text]
