"""Masks secrets in text and in Kubernetes objects, and leaves the text around each secret unchanged."""

from bundle.redact.placeholders import Numbering, without_placeholders
from bundle.redact.pseudonyms import Pseudonyms
from bundle.redact.redactor import Redactor, TextStream
from bundle.redact.report_masker import Masker, mask

__all__ = ["Masker", "Numbering", "Pseudonyms", "Redactor", "TextStream", "mask", "without_placeholders"]
