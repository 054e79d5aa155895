"""The edits to one object, from `managedFields`, where the API server records who last wrote each field."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from bundle.model import Bundle, Object
from bundle.model.times import parse_time
from bundle.redact import Masker

# These controllers write all the time, and their writes only follow from someone else's change.
_CONTROLLERS = re.compile(
    r"kube-(?:controller-manager|scheduler|apiserver)|kubelet|k3s|rke2|flanneld|calico|cilium|.*-controller$"
)
_CREATION_WINDOW = 2  # Seconds. A write this soon after the creation is part of the creation.
_MOST_FIELDS_LISTED = 6  # A writer that owns more fields has applied the whole object, so the changed field is unknown.
_LONGEST_VALUE = 60


class _Entry(msgspec.Struct, gc=False):
    manager: str = ""
    time: str = ""
    subresource: str = ""
    fields: dict[str, Any] = msgspec.field(default_factory=dict, name="fieldsV1")


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    managed_fields: list[_Entry] = []


class _Head(msgspec.Struct, gc=False):
    metadata: _Metadata


_decode = msgspec.json.Decoder(_Head).decode


class Edit(NamedTuple):
    time: float
    actor: str
    #: The fields that the actor owns, in the API server's notation.
    fields: Mapping[str, Any]


def writers_of(item: Object) -> list[Edit]:
    """The last write of each field manager, oldest first. Writes to only the status or annotations are left out."""
    try:
        entries = _decode(raw).metadata.managed_fields if b'"managedFields"' in (raw := item.json) else []
    except msgspec.ValidationError:
        return []
    found = []
    for entry in entries:
        fields = {key: value for key, value in entry.fields.items() if key not in ("f:metadata", "f:status")}
        metadata = entry.fields.get("f:metadata")
        if isinstance(metadata, dict) and "f:labels" in metadata:
            fields["f:metadata"] = {"f:labels": metadata["f:labels"]}
        if fields and entry.subresource != "status" and (time := parse_time(entry.time)) is not None:
            found.append(Edit(time, entry.manager, fields))
    return sorted(found, key=lambda edit: edit.time)


def edits_of(item: Object) -> list[Edit]:
    """The edits that people and their tools, but not controllers, have made since the object was created."""
    created = (item.created or 0) + _CREATION_WINDOW
    return [edit for edit in writers_of(item) if edit.time > created and not _CONTROLLERS.match(edit.actor)]


def edited_fields(bundle: Bundle, item: Object, edit: Edit) -> list[str]:
    """The edited fields, each with its present value, masked. Kubernetes does not record the earlier value."""
    masked = bundle.derived(Masker).fields(item.data, item.kind)
    found = list(_values(edit.fields, masked, ""))
    if len(found) > _MOST_FIELDS_LISTED:
        return []
    secret = item.kind == "Secret"
    return [
        path if secret or len(value) > _LONGEST_VALUE or "\n" in value else f"{path}: now {value}"
        for path, value in found
    ]


def _values(fields: Mapping[str, Any], value: Any, path: str) -> Iterator[tuple[str, str]]:
    steps = {key: inner for key, inner in fields.items() if key[:2] in ("f:", "k:") and isinstance(inner, dict)}
    if not steps and path:
        yield path, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    for key, inner in steps.items():
        if key.startswith("f:"):
            yield from _values(
                inner, value.get(key[2:]) if isinstance(value, dict) else None, f"{path}.{key[2:]}".lstrip(".")
            )
            continue
        # An item of a list is named by its key fields, as JSON.
        named = re.findall(r'"(\w+)":"?([^",}]*)', key)
        items = (item for item in (value if isinstance(value, list) else ()) if isinstance(item, dict))
        item = next((item for item in items if all(str(item.get(name)) == text for name, text in named)), None)
        if item and named:
            yield from _values(inner, item, f"{path}[{named[0][1]}]")
