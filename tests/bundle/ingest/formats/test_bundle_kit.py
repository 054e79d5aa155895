import pytest

from bundle.model import Ref
from bundle.model.times import format_time
from tests.bundle.ingest.packed import container_logs, event, opened, pod, thing, under, yaml_list, zipped

DEFINITION = thing(
    "CustomResourceDefinition",
    "boxen.example.com",
    api_version="apiextensions.k8s.io/v1",
    spec={"group": "example.com", "names": {"plural": "boxen", "kind": "Box"}},
)
ROLE = thing("Role", "reader", "shop", "rbac.authorization.k8s.io/v1", rules=[{"apiGroups": ["null"]}], note="null")
NODE = {
    "n1/logs/kernel.log": "Mar 04 09:00:00 n1 kernel: this boot\n",
    "n1/logs/kernel.log.1": "Mar 03 09:00:00 n1 kernel: the boot before\n",
    "n1/logs/rke2-server.log": "r 04 08:59:59 n1 rke2[7]: cut\nMar 04 09:00:00 n1 rke2[7]: whole\n",
    "n1/logs/rke2-agent.log": "-- Logs begin at Mon 2031-03-03 09:00:00 UTC. --\n-- No entries --\n",
    "n1/configs/etc/hostname": "n1\n",
}
FILES = {
    "metadata.yaml": 'bundleversion: 0.1.0\nbundlecreatedat: "2031-03-04T10:00:00Z"\n',
    "bundleGenerationError.log": "Failed to get /apis/authentication.k8s.io/v1/tokenreviews: the server does not allow this method on the requested resource\n"
    "Failed to get /apis/rbac.authorization.k8s.io/v1/namespaces/bank/roles: context deadline exceeded\n",
    "yamls/cluster/apiextensions.k8s.io/v1/customresourcedefinitions.yaml": yaml_list(DEFINITION),
    "yamls/namespaced/shop/v1/pods.yaml": yaml_list(pod("web-0")).replace(
        "metadata: {}", 'metadata:\n  continue: "null"'
    ),
    "yamls/namespaced/shop/v1/events.yaml": yaml_list(event("web-0", lastTimestamp="null", series="null")),
    "yamls/namespaced/shop/events.k8s.io/v1/events.yaml": yaml_list(event("web-0")),
    "yamls/namespaced/shop/example.com/v1/boxen.yaml": yaml_list(),
    "yamls/namespaced/shop/rbac.authorization.k8s.io/v1/roles.yaml": yaml_list(ROLE),
    "yamls/namespaced/shop/longhorn.io/v1beta2/volumes.yaml": yaml_list(),
    "yamls/namespaced/bank/v1/services.yaml": yaml_list(),
    "logs/shop/web-0/app.log": "now\n",
    "logs/shop/web-0/app.log.1": "before\n",
}


@pytest.fixture
def bundle(tmp_path):
    return opened(tmp_path, zipped(under("bundle", FILES | {"nodes/n1.zip": zipped(NODE)})))


def test_the_string_null_is_read_as_null(bundle):
    assert (bundle.format, format_time(bundle.captured)) == ("support-bundle-kit", "2031-03-04T10:00:00Z")
    role = bundle.get("Role", "reader", "shop")
    assert (role.get("rules.0.apiGroups"), role.get("note")) == ([""], None)
    assert [one.age for one in bundle.events] == [3600]
    assert bundle.listed("Pod", "shop")


def test_empty_and_unwritten_lists_are_listings_unless_they_failed(bundle):
    assert bundle.absent(Ref.to("Box.example.com", "any", "shop"))
    assert bundle.listed("Volume.longhorn.io", "shop")
    assert bundle.listed("Pod", "bank")
    assert not bundle.listed("Role", "bank")
    assert not bundle.listed("Pod", "elsewhere")
    assert ["deadline exceeded" in gap.message for gap in bundle.gaps] == [True]


def test_in_a_damaged_upload_a_missing_list_proves_nothing(tmp_path):
    assert not opened(tmp_path, zipped(FILES)[:-100]).listed("Pod", "bank")


@pytest.mark.parametrize("node", [{"nodes/n1.zip": zipped(NODE)}, under("nodes", NODE), under("nodes/n1", NODE)])
def test_logs(tmp_path, node):
    bundle = opened(tmp_path, FILES | node)
    assert container_logs(bundle) == {("shop", "web-0", "app", False): "now", ("shop", "web-0", "app", True): "before"}
    sources = [
        (log.source.kind, log.source.unit, log.source.previous) for log in bundle.logs if log.source.node == "n1"
    ]
    assert sources == [("kernel", "", False), ("kernel", "", True), ("unit", "rke2-server", False)]
