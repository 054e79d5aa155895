"""Recognises a report that kubecase wrote. Such a file is not evidence, so a later report may overwrite it."""

import re
from pathlib import Path

HEAD_SIZE = 8192
_VERDICT = r"(?:No (?:current )?fault was found|Something is failing, but|[\d,]+ causes? found\.|Part of the upload )"
_START = re.compile(
    rf"""(?:\#\#\ )?(?-x:{_VERDICT}).*?^(?:Input:\ |\#\#\ (?:Likely\ |Confirmed\ )?Cause)  # text, Markdown
    | \{{\s*"schema_version":\ \d+,.*?"findings":\ \[
    | <!doctype\ html>.*?<title>kubecase
    | <\?xml[^>]*>\s*<testsuites>\s*<testsuite\ name="kubecase"
    | \#\ kubecase\ follow-up\ request""",
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)


def is_own_report(head: str) -> bool:
    """Whether a file that starts with `head` is a report, in any format. A ticket that quotes a report is not."""
    return bool(_START.match(head[:HEAD_SIZE].lstrip()))


def is_own_report_file(path: Path) -> bool:
    with path.open("rb") as file:
        return is_own_report(file.read(HEAD_SIZE).decode(errors="replace"))
