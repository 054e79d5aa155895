"""Claims whose Longhorn volume is gone."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from bundle.model import Bundle, Object, Ref

_VOLUME = "Volume.longhorn.io"


@check("longhorn/volume-gone", needs=["PersistentVolume"])
def volume_gone(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    namespaces = {owner.namespace for owner in bundle.pods_by_workload if owner.name == "longhorn-manager"}
    listed = all(bundle.listed(_VOLUME, namespace) for namespace in namespaces or {"longhorn-system"})
    existing = {volume.name for volume in bundle.all(_VOLUME)}
    reported_missing = {match.captures["volume"]: match.evidence for match in matches if not match.recovered}
    nodes = {
        attachment.get("spec.source.persistentVolumeName"): attachment.get("spec.nodeName")
        for attachment in bundle.all("VolumeAttachment")
    }
    for volume in filter(_bound_to_longhorn, bundle.all("PersistentVolume")):
        handle = str(volume.get("spec.csi.volumeHandle"))
        if handle not in existing and (listed or handle in reported_missing):
            name, namespace = (volume.get(f"spec.claimRef.{key}", "") for key in ("name", "namespace"))
            yield Hit(
                Ref.to("PersistentVolumeClaim", name, namespace),
                volume,
                evidence=[*reported_missing.get(handle, ())[:1], volume.cite(f"volumeHandle: {handle}", handle)],
                confidence=None if listed else "likely",
                volume=handle,
                claim=name,
                node=nodes.get(volume.name),
            )


def _bound_to_longhorn(volume: Object) -> bool:
    return bool(volume.get("status.phase") == "Bound" and volume.get("spec.csi.driver") == "driver.longhorn.io")
