"""Recognises a report that kubecase wrote. A report quotes old evidence, so it is not read as input."""

import re
from pathlib import Path

_HEAD_SIZE = 1 << 16
_COLOUR = rb"(?:\x1b\[[\d;]*m)*"
_VERDICT = rb"(?:No (?:current )?fault was found|Something is failing, but|[\d,]+ causes? found\.|Part of the upload )"
_REPORT = re.compile(
    # Text and Markdown. The Markdown of release 0.1 has no `Input` line.
    rb"(?s)\s*+(?:%b(?:## )?%b.*?\n%b(?:Input: |## (?:Cause|Likely cause|Cause not yet known): )"
    rb'|\{\s*"schema_version": ?\d+,.*?"findings": ?\['
    rb"|<!doctype html>.{0,2000}?<title>kubecase"
    rb'|<\?xml.{0,200}?<testsuite name="kubecase'
    rb"|# kubecase follow-up request)" % (_COLOUR, _VERDICT, _COLOUR)
)
# Text or Markdown that follows a few other lines, such as a shell prompt, or that an earlier release worded.
_REPORT_NEAR_START = re.compile(
    rb"(?:.*\n){1,12}?%bInput: (?:[A-Za-z][^;\n]*; (?:\d|as of )|text[;,\n\x1b])"
    rb"|(?:.*\n){1,8}?(?:## (?:Cause: |Safe to ignore\n|Over by now\n|Missing from what you sent\n)|<!-- kubecase)"
    % _COLOUR
)
_VERDICT_WORD = re.compile(rb"(?is).{0,1000}\b(?:causes?|faults?|found|unclear)\b")


def is_own_report(head: bytes) -> bool:
    """Whether a file that starts with `head` has a report, in any format, at or near its start."""
    return bool(
        _REPORT.match(head, 0, _HEAD_SIZE) or (_REPORT_NEAR_START.match(head, 0, 4096) and _VERDICT_WORD.match(head))
    )


def is_own_report_file(path: Path) -> bool:
    """Whether a later report may overwrite the file. This is stricter: a ticket that quotes a report must be kept."""
    with path.open("rb") as file:
        return bool(_REPORT.match(file.read(_HEAD_SIZE)))
