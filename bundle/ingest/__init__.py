"""Reads files, folders, archives and pasted text into a Bundle."""

from bundle.ingest.inputs import open_inputs
from bundle.ingest.limits import Limits

__all__ = ["Limits", "open_inputs"]
