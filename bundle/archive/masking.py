"""Applies redaction and pseudonyms to each type of data that enters a bundle."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from bundle.model import Gap, Object, Origin
from bundle.redact import Pseudonyms, Redactor


class Masking:
    """Each text must pass through this class exactly once, because a pseudonym would be replaced again.

    kubecase's own records are masked value by value, so that a user's pattern cannot alter their keys or checksums.
    """

    def __init__(self, redactor: Redactor, pseudonyms: Pseudonyms | None) -> None:
        self._redactor = redactor
        self._pseudonyms = pseudonyms
        #: A cached `text`, for short names that repeat often.
        self.name = lru_cache(maxsize=4096)(self.text)

    def data(self, data: bytes) -> bytes:
        return self._pseudonymize(self._redactor.text(data))

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace")

    def sweep(self) -> Callable[[bytes], bytes] | None:
        return self._redactor.sweep(self._pseudonymize)

    def object_text(self, data: bytes, item: Object) -> bytes:
        """Masks the text that an object was parsed from, such as its YAML or its `kubectl describe` output."""
        return self._pseudonymize(
            self._redactor.mask_words_from_object(self._redactor.text(data), item.json, item.kind)
        )

    def stream(self, file_name: str = "") -> Callable[[bytes], bytes]:
        stream = self._redactor.stream(file_name)
        return lambda block: self._pseudonymize(stream.feed(block))

    def object(self, raw_json: bytes, kind: str = "") -> bytes:
        return self._pseudonymize(self._redactor.object(raw_json, kind))

    def group(self, group: str) -> str:
        """Masks an API group as it is masked inside an object. Without that context, it would look like a domain."""
        return group and self.name(f'"apiVersion":"{group}/v1"').removeprefix('"apiVersion":"').removesuffix('/v1"')

    def values(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: self._value(value) for key, value in fields.items()}

    def _value(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._value(item) for item in value]
        return self.name(value) if isinstance(value, str) else value

    def mapping(self, fields: dict[str, Any]) -> dict[str, Any]:
        masked: dict[str, Any] = msgspec.json.decode(self.object(msgspec.json.encode(fields, enc_hook=str)))
        return masked

    def origin(self, origin: Origin) -> Origin:
        return Origin(self.name(origin.path), origin.line)

    def gap(self, gap: Gap) -> Gap:
        return Gap(self.text(gap.source), gap.code, self.text(gap.message), self.text(gap.remedy))

    def _pseudonymize(self, data: bytes) -> bytes:
        return self._pseudonyms.replace(data) if self._pseudonyms else data
