"""Rook skips the system disk on every node, so skipped devices are a fault only if Rook created no OSD."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle


@check("ceph/no-raw-devices")
def no_raw_devices(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    owners = (owner.name.removeprefix("rook-ceph-osd-") for owner in bundle.pods_by_workload)
    if not matches or any(name.isdecimal() for name in owners):
        return
    # If any log shows that Rook later used a device, the cluster has an OSD.
    if not any(match.recovered for match in matches):
        yield from (match.hit() for match in sorted(matches, key=lambda match: "none" in match.captures))
