"""Scrambles IP addresses. Two addresses that shared exactly their first n bits still do so afterwards."""

import hmac
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

# These addresses help diagnosis and do not identify the customer: loopback, link-local and metadata addresses,
# multicast and netmasks, public resolvers, and the default addresses of a cluster's API and DNS Services.
_KEPT_NETWORKS = (
    "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/3 8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 9.9.9.9 "
    "10.96.0.0/28 10.43.0.0/28 ::/8 ff00::/8 2001:4860:4860::/48 2606:4700:4700::/48"
)
# An address stays within its range, so a private address is still private.
_PRESERVED_RANGES = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7 fe80::/64 2000::/3"


@cache
def _networks(names: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(name) for name in names.split()]


class AddressScrambler:
    """A keyed hash of the earlier bits decides whether a bit is flipped. This makes the mapping one to one."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def scramble(self, text: str, prefix_length: int | None = None) -> str | None:
        """Returns the pseudonym of an address, or of a network if `prefix_length` is given.

        Returns None if the text is not an IP address.
        """
        try:
            address = ip_address(text)
        except ValueError:
            return None
        if any(address in network for network in _networks(_KEPT_NETWORKS)):
            return text
        width, real = address.max_prefixlen, int(address)
        special = [
            network
            for network in _networks(_KEPT_NETWORKS + " " + _PRESERVED_RANGES)
            if network.version == address.version
        ]
        # The last byte stays, so that a reader can still recognise a network, its gateway and its broadcast address.
        result = real
        for bit_index in range(width - 8):
            prefix = real >> (width - bit_index)
            # A bit is not flipped if the bits before it also start a special range. This way, no address leaves or
            # enters such a range.
            if not any(
                n.prefixlen > bit_index and int(n.network_address) >> (width - bit_index) == prefix for n in special
            ):
                flip = hmac.digest(self._key, b"%d %d %d" % (width, bit_index, prefix), "sha256")[0] & 1
                result ^= flip << (width - bit_index - 1)
        host_bits = max(width - prefix_length, 0) if prefix_length else 0
        if real % (1 << host_bits) == 0:
            result = result >> host_bits << host_bits
        return str(type(address)(result))
