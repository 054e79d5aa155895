"""Reads the exports of log stores: Grafana and Loki, Kibana, Splunk, and cloud consoles.

No code is specific to a product. A record is a row or a JSON object with a message. Field names identify its fields.
"""

import re

from bundle.ingest.text.exports.csv_exports import csv_records, delimiter_of
from bundle.ingest.text.exports.json_exports import json_may_be_export, json_records, may_quote_output, quoted_output
from bundle.ingest.text.exports.records import Record
from bundle.ingest.text.exports.text_exports import is_text_export, text_export_records


def may_be_export(head: bytes, size: int) -> bool:
    """A quick test on the start of a file of `size` bytes."""
    text = _unfenced(head.decode(errors="replace")).lstrip()
    if text.startswith(("{", "[")):
        second = text.partition("\n")[2]
        first_line_is_incomplete = second.startswith('{"') and "\n" in second and json_may_be_export(second, size)
        return json_may_be_export(text, size) or first_line_is_incomplete or may_quote_output(head, size)
    return delimiter_of(text) is not None or is_text_export(text)


def records_of(text: str) -> list[Record] | None:
    """The records, or None if the text is not an export. Other lines are kept as records without a time."""
    text = _unfenced(text)
    if text.lstrip().startswith(("{", "[")):
        return json_records(text) or quoted_output(text)
    delimiter = delimiter_of(text[: 1 << 16])
    return csv_records(text, delimiter) if delimiter else list(text_export_records(text))


def _unfenced(text: str) -> str:
    """Removes a code fence around the text, or a comment above it. Each line keeps its number."""
    start = re.match(r"```\w*(?=\n)|//.*", text)
    return text[start.end() :].rstrip().removesuffix("```") if start else text
