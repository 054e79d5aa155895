"""Recognises kubecase's own reports. They quote old evidence, so they are not read as input."""

import re

from bundle.model import Gap

_REPORT = re.compile(
    # As text or Markdown: the verdict, and then the input's format and contents.
    rb"(?:.*\n){1,12}?(?:\x1b\[[\d;]*m)*Input: (?:[A-Za-z][^;\n]*; (?:\d|as of )|text(?:[;,\n\x1b]))"
    # As the Markdown of release 0.1.
    rb"|(?:.*\n){1,8}?(?:## (?:Cause: |Safe to ignore\n|Over by now\n|Missing from what you sent\n)|<!-- kubecase)"
    rb'|\s*\{\s*"schema_version": ?\d+,\s*(?s:.{0,1000}?)"findings":'
    rb"|<!doctype html>(?s:.{0,2000}?)<title>kubecase"
    rb'|<\?xml(?s:.{0,200}?)<testsuite name="kubecase'
)
_VERDICT = re.compile(rb"\s*[{<]|.{0,1000}\b(?:causes?|faults?|found|unclear)\b", re.IGNORECASE | re.DOTALL)


def is_own_report(head: bytes) -> bool:
    return bool(_REPORT.match(head, 0, 4096) and _VERDICT.match(head))


def own_reports_gap(paths: list[str]) -> Gap:
    others = f" The input has {len(paths)} such reports." if len(paths) > 1 else ""
    message = f"{paths[0]} is a report that kubecase wrote, so it was not read as evidence.{others}"
    return Gap(paths[0], "own-report", message, "Give the files that the report was made from.")
