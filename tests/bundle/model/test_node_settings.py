"""Nodes' files, read as settings that can be compared."""

from hypothesis import given
from hypothesis import strategies as st

from bundle.model import Block, BundleBuilder, Log, LogSource
from bundle.model.node_settings import collected_areas, node_settings

ADDRESSES = """1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536 qdisc noqueue state UNKNOWN
2: eth0@if5: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1400 qdisc noqueue state UP
    inet 10.0.0.1/24 scope global eth0
3: docker0: <NO-CARRIER,BROADCAST,MULTICAST,UP> mtu 1500 qdisc noqueue state DOWN
4: flannel.1: <BROADCAST,MULTICAST> mtu 1450 qdisc noop state DOWN
5: cali0f3a9b2c4d1@if3: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1480 qdisc noqueue state UP
6: vethd5585c45@if2: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1480 qdisc noqueue master cni0 state UP
"""
ROUTES = """default via 10.0.0.254 dev eth0
10.42.1.0/24 via 10.0.0.2 dev eth0 mtu lock 1200
blackhole 10.42.0.0/26 proto bird
blackhole 10.43.0.0/16
10.42.0.7 dev cali0f3a9b2c4d1 scope link
local 10.0.0.1 dev eth0 table local proto kernel scope host src 10.0.0.1
fe80::/64 dev eth0 proto kernel metric 256 pref medium
32766:\tfrom all lookup main
"""
IPTABLES = """iptables v1.8.9 (nf_tables)
*filter
:FORWARD DROP [7:420]
:KUBE-SERVICES - [0:0]
[3:180] -A INPUT -s 10.0.0.12/32 -d 10.0.0.1/32 -p udp --dport 8472 -j REJECT --reject-with icmp-port-unreachable
-A OUTPUT -j LOG
[9:9] -A INPUT -j KUBE-FIREWALL
[9:9] -A KUBE-SERVICES -d 10.43.0.9/32 -j REJECT
"""
NFTABLES = """table ip filter {
\tchain FORWARD {
\t\ttype filter hook forward priority filter; policy drop;
\t}
}
table ip kube-proxy {
\tchain reject-chain {
\t\treject
\t}
}
table inet baseline {
\tset friends {
\t\telements = { 10.0.0.7 }
\t}
\tchain forward {
\t\ttype filter hook forward priority filter + 10; policy accept;
\t\tip saddr 10.42.0.0/24 counter packets 28 bytes 2268 drop comment "do not accept these"
\t}
}
"""
FILES = ["ip-address", "ip-route", "iptables", "nftables", "/etc/resolv.conf", "sysctl", "kubelet-configz"]
FILES += ["/var/lib/kubelet/config.yaml", "/etc/containerd/config.toml"]


def bundle_of(files):
    builder = BundleBuilder()
    for name, text in files.items():
        builder.logs.append(Log(LogSource("file", node="a", name=name), name, [Block.of(text.encode())]))
    return builder.build()


def values(area, files):
    return {each.key: each.value for each in node_settings(bundle_of(files)) if each.area == area}


def test_interfaces():
    assert values("interface", {"ip-address": ADDRESSES}) == {
        "eth0 mtu": "1400",
        "eth0 state": "up",
        "docker0 mtu": "1500",
        "docker0 state": "no carrier",
        "flannel.1 mtu": "1450",
        "flannel.1 state": "down",
        "pod interfaces mtu": "1480",
    }


def test_routes():
    assert values("route", {"ip-route": ROUTES}) == {
        "default": "routed",
        "10.42.1.0/24": "routed mtu 1200",
        "10.42.0.0/26": "routed",
        "10.43.0.0/16": "blackhole",
    }
    assert values("routing-rule", {"ip-route": ROUTES}) == {"from all lookup main": "present"}


def test_only_the_nodes_own_firewall_rules_count_and_each_once():
    bundle = bundle_of({"ip-address": ADDRESSES, "iptables": IPTABLES, "nftables": NFTABLES})
    rules = [each for each in node_settings(bundle) if each.area == "firewall"]
    assert {(each.key, each.value, each.packets) for each in rules} == {
        ("iptables filter FORWARD policy", "drop", 7),
        ("iptables filter INPUT: -s 10.0.0.12/32 -d <address>/32 -p udp --dport 8472 -j REJECT --reject-with icmp-port-unreachable", "reject", 3),
        ("iptables filter OUTPUT: -j LOG", "other", None),
        ("nftables inet baseline forward policy", "accept", None),
        ('nftables inet baseline forward: ip saddr 10.42.0.0/24 drop comment "do not accept these"', "drop", 28),
    }  # fmt: skip
    assert rules[-1].cite().evidence().line == 17


def test_resolver_and_sysctls():
    resolver = "# nameserver 9.9.9.9\nnameserver 10.0.0.2\nnameserver 10.0.0.3\noptions ndots:2\n"
    assert values("resolver", {"/etc/resolv.conf": resolver}) == {
        "nameserver": "10.0.0.2 10.0.0.3",
        "options": "ndots:2",
    }
    sysctl = "net/ipv4/ip_forward:0\nnet/netfilter/nf_conntrack_count:110\n"
    assert values("sysctl", {"sysctl": sysctl}) == {"net.ipv4.ip_forward": "0"}


def test_a_config_file_is_flattened_and_each_value_cites_its_line():
    config = "tlsCertFile: /pki/a.crt\nauthentication:\n  webhook:\n    enabled: true\nclusterDNS: [10.0.0.3]\n"
    bundle = bundle_of({"/var/lib/kubelet/config.yaml": config})
    assert [(each.key, each.value, each.sighting.line) for each in node_settings(bundle)] == [
        ("tlsCertFile", "/pki/<node>.crt", 1),
        ("authentication.webhook.enabled", "true", 4),
        ("clusterDNS", "10.0.0.3", 5),
    ]
    assert collected_areas(bundle) == {("a", "kubelet-file")}


def test_aliases_cannot_multiply_a_file():
    bomb = "a0: &a0 [[x]]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    assert len(values("kubelet-file", {"/var/lib/kubelet/config.yaml": bomb})) == 2000


@given(st.sampled_from(FILES), st.lists(st.sampled_from((ADDRESSES + ROUTES + IPTABLES + NFTABLES).split("\n")) | st.text(max_size=20)))  # fmt: skip
def test_any_text_gives_settings_that_cite_its_own_lines(name, lines):
    text = "\n".join(lines)
    for setting in node_settings(bundle_of({name: text})):
        assert setting.sighting.text == text.split("\n")[setting.sighting.line - 1]
