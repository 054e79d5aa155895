import json
from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundle.redact import Pseudonyms, Redactor


def replaced(text, hosts=()):
    pseudonyms = Pseudonyms(b"test")
    pseudonyms.add_hosts(hosts)
    return Redactor(pseudonyms=pseudonyms).text(text.encode()).decode(), pseudonyms.mapping()


@given(st.ip_addresses(v=4), st.integers(0, 31))
def test_addresses_share_as_many_leading_bits_as_before(address, bit):
    other = ip_address(int(address) ^ (1 << bit))
    first, second = map(ip_address, replaced(f"{address} {other}")[0].split())
    assert (int(first) ^ int(second)).bit_length() == bit + 1


def test_the_map_lists_each_real_name_with_its_pseudonym():
    text = 'dial tcp 10.20.30.40:443 from [fd12:3456:789a::7]:80 on Rack7 "https://git.acme.com/a" ip-10-20-30-40 93.184.216.34.'
    result, mapping = replaced(text, ["rack7"])
    address, host, domain = mapping["addresses"], mapping["hosts"]["rack7"], mapping["domains"]["git.acme.com"]
    private = address["10.20.30.40"]
    assert private.startswith("10.")
    assert result == (
        f"dial tcp {private}:443 from [{address['fd12:3456:789a::7']}]:80 on {host} "
        f'"https://{domain}/a" ip-{private.replace(".", "-")} {address["93.184.216.34"]}.'
    )


def test_a_host_is_the_same_alone_in_a_pod_name_and_in_its_domain():
    result, mapping = replaced("rack7 etcd-rack7 rack7.dc.acme rack70", ["rack7.dc.acme"])
    host = mapping["hosts"]["rack7"]
    assert result.startswith(f"{host} etcd-{host} {host}.")
    assert result.endswith(" rack70")
    assert ".dc." not in result


def test_names_after_escapes_are_replaced_and_the_json_stays_valid():
    result, _ = replaced(
        json.dumps({"a": "x\nnas.acme.com\n10.20.30.40\track7>10.20.30.41"}).replace(">", "\\u003e"), ["rack7"]
    )
    assert not any(real in json.loads(result)["a"] for real in ("acme", "10.20.30", "rack7"))


@pytest.mark.parametrize(
    "text",
    [
        "image: registry.acme.io/shop:1",
        'Failed to pull image "registry.acme.io/shop:1"',
        "registry.acme.io/shop/web:1",
        '{"host":"shop.acme.dev"}',
        "lookup db.acme.internal on 127.0.0.53:53",
        "mail from ops@acme.co.uk",
        "search acme.corp",
        "acme.azurecr.io/web",
        "https://shop.acme.travel/login",
        "valid for *.acme.com, not Shop.Acme.com",
    ],
)
def test_a_private_domain_is_replaced(text):
    assert "acme" not in replaced(text)[0].lower()


@pytest.mark.parametrize(
    "text",
    [
        "127.0.0.1 0.0.0.0/0 ::1 169.254.169.254 255.255.255.0 8.8.8.8 10.96.0.1:443 10.0.0.0/8",
        "docker.io/library/nginx:1.27 registry.k8s.io/pause:3.10 quay.io/a/b ghcr.io/a/b",
        "db.shop.svc.cluster.local:5432 https://kubernetes.default.svc:443 http://db.shop:80",
        '{"apiVersion":"widgets.acme.io/v1","labels":{"acme.io/team":"a","app.kubernetes.io/name":"b"}}',
        "k8s.io/client-go/tools/cache/reflector.go:229 github.com/a/b go.uber.org/zap",
        "install.sh values.yaml main.py kubelet.service metadata.name java.io.IOException net.ipv4.ip_forward",
        "v1.2.3.4 version 4.18.0.1 5.15.90.1-microsoft-standard 1.3.6.1.4.1 team/app:1.2.3.4",
        "04:05:06 2031-02-03T04:05:06Z aa:bb:cc:dd:ee:ff 0000:00:1f.2 std::vector",
        "node-role.kubernetes.io/master on master",
    ],
)
def test_what_is_public_or_only_looks_like_a_name_stays(text):
    assert replaced(text, ["master"]) == (text, {"addresses": {}, "hosts": {}, "domains": {}})


@pytest.mark.parametrize("text", ["server: 93.184.216.34", "etcd-10.20.30.40", "nameserver 93.184.216.34"])
def test_an_address_is_not_taken_for_a_version(text):
    assert len(replaced(text)[1]["addresses"]) == 1


def test_an_address_stays_in_its_network():
    network, address = replaced("10.20.0.0/16 10.20.30.40")[0].split()
    assert network != "10.20.0.0/16"
    assert ip_address(address) in ip_network(network)


@pytest.mark.parametrize("address", ["fd12:3456::7", "2a01:4f8:1:2:3:4:5:6"])
def test_an_ipv6_address_between_colons(address):
    result, mapping = replaced(f"source:{address}: no route")
    assert result == f"source:{mapping['addresses'][address]}: no route"
