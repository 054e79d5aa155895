"""Finds the fields of a Kubernetes object that hold configuration. In these fields, only harmless words are kept."""

from collections.abc import Callable
from typing import Any

import msgspec

from bundle.redact.word_roles import Role

#: Takes a text, the name of its setting and the minimum role of its words. Returns the masked text.
MaskSetting = Callable[[str, str, Role], str]

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

_BUILT_IN_GROUPS = frozenset(("", "apps", "batch", "extensions", "policy", "autoscaling"))
# These groups end in k8s.io too, but users can write anything into their fields.
_FREE_FORM_GROUPS = frozenset(("gateway.networking.k8s.io", "snapshot.storage.k8s.io"))
_FREE_FORM_FIELDS = frozenset(("parameters", "volumeAttributes", "options", "mountOptions", "httpHeaders", "gitRepo"))
_NO_CONFIGURATION = frozenset(
    ("managedFields", "resources", "tolerations", "affinity", "securityContext", "ports", "openAPIV3Schema")
)
_NAMING_FIELDS = frozenset(
    ("name", "namespace", "uid", "secretName", "claimName", "serviceAccountName", "nodeName", "volumeHandle")
)
_PROSE_FIELDS = frozenset(("message", "reason", "description", "error", "lastError", "summary", "note"))
_NAMES_ANOTHER_FIELD = ("name", "key")


class ObjectWalker:
    """Masks decoded objects in place, and passes each name in them to `note_name`."""

    def __init__(
        self, mask_setting: MaskSetting, mask_binary: Callable[[str], str], note_name: Callable[[str], None]
    ) -> None:
        self._mask_setting, self._mask_binary, self._note_name = mask_setting, mask_binary, note_name
        self.changed = False

    def object(self, record: dict[str, Any], kind: str = "") -> None:
        kind = str(record.get("kind") or kind)
        group = str(record.get("apiVersion") or "").rpartition("/")[0]
        is_custom = group in _FREE_FORM_GROUPS or not (group in _BUILT_IN_GROUPS or group.endswith(".k8s.io"))
        for field, value in record.items():
            if field in ("apiVersion", "kind"):
                continue
            if field == "items" and kind.endswith("List") and isinstance(value, list):
                for item in value:
                    if isinstance(item, dict):
                        self.object(item, kind.removesuffix("List"))
            elif field in ("data", "stringData", "binaryData") and kind in ("ConfigMap", "Secret"):
                self._data_entries(record, field, kind)
            elif field != "metadata" and is_custom:
                record[field] = self._free_form_field(value, field, Role.PLACE if field == "status" else Role.VALUE)
            elif field != "status":
                record[field] = self._built_in_field(value, field)

    def _data_entries(self, record: dict[str, Any], field: str, kind: str) -> None:
        entries = record[field]
        if isinstance(entries, dict):
            for key, value in entries.items():
                self._note_name(key)
                if field == "binaryData":
                    entries[key] = value and self._mask_binary(str(value))
                    self.changed |= entries[key] != value
                elif kind == "ConfigMap":
                    entries[key] = self._free_form_field(value, key)

    def _built_in_field(self, value: Any, key: str) -> Any:
        """Masks a field that Kubernetes defines."""
        if type(value) is str:
            if key in _NAMING_FIELDS:
                self._note_name(value)
            elif key == "image":
                self._note_name(value.rpartition(":")[2])
                self._note_name(value.partition("@")[0].rpartition("/")[2].partition(":")[0])
            return self._free_form_field(value, "") if key == "url" else value
        if key in _NO_CONFIGURATION:
            return value
        if type(value) is list:
            if key in ("args", "command"):
                return self._command(value, key)
            if key == "env" or key in _FREE_FORM_FIELDS:
                return [self._env_entry(item) for item in value]
            return [self._built_in_field(item, key) for item in value]
        return self._built_in_map(value, key) if type(value) is dict else value

    def _built_in_map(self, fields: dict[str, Any], key: str) -> Any:
        if key == "annotations":
            return {name: self._annotation(text, name) for name, text in fields.items()}
        if key in _FREE_FORM_FIELDS:
            return self._free_form_field(fields, key)
        if key == "labels":
            for text in fields.values():
                self._note_name(str(text))
            return fields
        if key == "httpGet" and "path" in fields:
            fields["path"] = self._free_form_field(fields["path"], "")
        return {name: self._built_in_field(item, name) for name, item in fields.items()}

    def _env_entry(self, item: Any) -> Any:
        if not isinstance(item, dict):
            return self._free_form_field(item, "")
        if "value" in item:
            item["value"] = self._free_form_field(item["value"], str(item.get("name", "")))
        self._built_in_field(item.get("valueFrom"), "valueFrom")
        return item

    def _command(self, words: list[Any], key: str) -> list[Any]:
        before = "program" if key == "command" else ""
        for index, word in enumerate(words):
            words[index] = self._free_form_field(word, before)
            before = word if isinstance(word, str) and word.startswith("-") and "=" not in word else ""
        return words

    def _annotation(self, text: Any, name: str) -> Any:
        if isinstance(text, str) and text.startswith("{") and '"kind"' in text and (copy := _as_object(text)):
            # kubectl and kapp store a copy of the object in an annotation. Its harmless values are kept, so that the
            # analysis can compare the copy with the object.
            walk = ObjectWalker(self._mask_setting, self._mask_binary, self._note_name)
            walk.object(copy)
            self.changed |= walk.changed
            return msgspec.json.encode(copy).decode() + "\n" * text.endswith("\n") if walk.changed else text
        domain = name.partition("/")[0]
        is_built_in = domain.endswith(("kubernetes.io", ".k8s.io")) and "ingress" not in name and "cause" not in name
        return self._free_form_field(text, name, Role.PLACE if is_built_in else Role.VALUE)

    def _free_form_field(self, value: Any, key: str, min_role: Role = Role.VALUE) -> Any:
        """Masks a field that may hold anything."""
        if isinstance(value, str):
            masked = self._mask_setting(value, key, max(min_role, Role.WORD) if key in _PROSE_FIELDS else min_role)
            self.changed |= masked != value
            return masked
        if isinstance(value, list):
            if key in ("args", "command"):
                return self._command(value, key)
            return [self._free_form_field(item, key, min_role) for item in value]
        if isinstance(value, dict):
            named = next((value[field] for field in _NAMES_ANOTHER_FIELD if field in value), key)
            for name, item in value.items():
                if name == "key" and key.endswith(("Ref", "Selector", "Expressions", "tolerations", "Secret")):
                    value[name] = self._free_form_field(item, "name", min_role)
                else:
                    value[name] = self._free_form_field(
                        item, str(named) if name in ("value", "values") else name, min_role
                    )
        return value


def _as_object(text: str) -> dict[str, Any] | None:
    try:
        record = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    return record if "kind" in record and ("apiVersion" in record or "metadata" in record) else None
