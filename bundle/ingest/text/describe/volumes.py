"""Volumes' sources, PersistentVolumes, claims and StorageClasses."""

from bundle.ingest.text.describe.generic import field_name
from bundle.ingest.text.describe.outline import Entry
from bundle.ingest.text.describe.shared_fields import Scalars, assignments, conditions, put_scalars
from bundle.ingest.text.values import (
    Fields,
    access_modes,
    boolean,
    default_class,
    known,
    namespaced_name,
    number,
    pairs,
    put,
    requirements,
    word,
)

_SOURCE_NAMES = {"LocalVolume": "local", "EphemeralVolume": "ephemeral", "AWSElasticBlockStore": "awsElasticBlockStore"}
_FIELD_NAMES = {"HostPathType": "type", "FSType": "fsType"}


def _phase(text: str) -> str | None:
    return text if text.isalpha() and text != "Terminating" else None


_CLAIM: Scalars = {
    "StorageClass": ("spec.storageClassName", known),
    "Status": ("status.phase", _phase),
    "Volume": ("spec.volumeName", word),
    "Capacity": ("status.capacity.storage", known),
    "Access Modes": ("status.accessModes", access_modes),
    "VolumeMode": ("spec.volumeMode", known),
}
_VOLUME: Scalars = {
    "StorageClass": ("spec.storageClassName", word),
    "Status": ("status.phase", _phase),
    "Claim": ("spec.claimRef", lambda text: namespaced_name(text) or {}),
    "Reclaim Policy": ("spec.persistentVolumeReclaimPolicy", known),
    "Access Modes": ("spec.accessModes", access_modes),
    "VolumeMode": ("spec.volumeMode", known),
    "Capacity": ("spec.capacity.storage", known),
    "Message": ("status.message", known),
}
_CLASS: Scalars = {
    "Provisioner": ("provisioner", known),
    "Parameters": ("parameters", pairs),
    "AllowVolumeExpansion": ("allowVolumeExpansion", lambda text: bool(boolean(text))),
    "ReclaimPolicy": ("reclaimPolicy", known),
    "VolumeBindingMode": ("volumeBindingMode", known),
}


def volume_source(entry: Entry) -> Fields:
    kind = entry["Type"].value.partition(" ")[0]
    if not kind:
        return {}
    if kind == "Projected":
        return {"projected": {"sources": _projected(entry)}}
    source: Fields = {}
    for child in entry.children:
        if child.key == "VolumeAttributes":
            source["volumeAttributes"] = assignments(child)
        elif child.key not in ("", "Type") and word(child.value):
            value = boolean(child.value) if child.key in ("Optional", "ReadOnly") else child.value
            source[_FIELD_NAMES.get(child.key) or field_name(child.key)] = value
    return {_SOURCE_NAMES.get(kind) or (kind.lower() if kind.isupper() else field_name(kind)): source}


def _projected(entry: Entry) -> list[Fields]:
    sources: list[Fields] = []
    last: Fields = {}
    for child in entry.children:
        if child.key in ("ConfigMapName", "SecretName"):
            last = {"name": child.value}
            sources.append({field_name(child.key.removesuffix("Name")): last})
        elif "Optional" in child.key:
            # Some versions print the address of the `optional` pointer. People set that field only to make it true.
            last["optional"] = child.value == "true" or child.value.startswith("0x")
        elif child.key == "TokenExpirationSeconds":
            sources.append({"serviceAccountToken": {"expirationSeconds": number(child.value)}})
    return sources


def claim(root: Entry) -> Fields:
    fields: Fields = {}
    put_scalars(fields, root, _CLAIM)
    put(fields, "status.conditions", conditions(root["Conditions"]))
    return fields


def volume(root: Entry) -> Fields:
    fields: Fields = {"spec": volume_source(root["Source"])}
    put_scalars(fields, root, _VOLUME)
    if affinity := root["Node Affinity"]:
        terms: list[list[Fields]] = []
        for line in affinity["Required Terms"].walk():
            if line.key.startswith("Term "):
                terms.append([])
            if terms:
                terms[-1] += requirements(line.value or line.text)
        required = {"required": {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}}
        fields["spec"]["nodeAffinity"] = required if terms else {}
    return fields


def storage_class(root: Entry) -> Fields:
    fields: Fields = {}
    put_scalars(fields, root, _CLASS)
    if options := root["MountOptions"]:
        fields["mountOptions"] = options.lines()
    if default := root["IsDefaultClass"]:
        put(fields, "metadata.annotations", default_class(default.value == "Yes"))
    return fields
