"""Detects commands, tables and objects in a text. A text that has them is not just a log."""

import re

from bundle.ingest.pattern_set import PatternSet

_AT_LINE_START = re.compile(
    rb"\n(?:> ?)* {0,8}(?:```|\$ \w|\[?\w+@[\w.-]+[: ][^\n#$]{0,80}[#$] |(?:\+ )?kubectl |NAME(?:SPACE)?[ \t]+[A-Z]"
    rb"|LAST SEEN|Name:[ \t][ \t]|==> .{1,100} <==|\* ==> |##\[| *\"?apiVersion\"?: | *Loaded: |Events:"
    rb"|CONTAINER  +IMAGE|Filesystem +[A-Z1]"
    rb"|\S{1,63}+ +(?:\S{1,253}+ +)?(?:Normal|Warning|\d+/\d+)  +[A-Z]"
    rb"|(?:Normal|Warning)  +[A-Z]|TASK \[|(?:ok|changed|fatal|failed): \[[\w.-]+[\] ])"
)
# The same signs anywhere in a line, because a prefix may come before them.
_ANYWHERE = PatternSet(
    rb"\n```", rb"\n\$ \w", rb"[$#>+\n] ?kubectl ", rb"[$#] (?:sudo|journalctl|systemctl) ", rb"NAME(?:SPACE)?  +[A-Z]",
    rb"LAST SEEN", rb"CONTAINER  +IMAGE",
    rb"\sName:  ", rb" <==\r?\n", rb"\sapiVersion: ", rb'\n *"apiVersion": ', rb" Loaded: ",
    rb"\sEvents:\s", rb"Filesystem  +[A-Z1]", rb"\s(?:Normal|Warning|\d+/\d+)  +[A-Z]", rb'"stdout(?:_lines)?": ',
)  # fmt: skip


def has_structure(data: bytes) -> bool:
    """Whether any line starts like a command, a table or an object."""
    return bool(_AT_LINE_START.search(b"\n" + data))


def may_have_structure(data: bytes) -> bool:
    """A fast, less exact test. It is also true if a sign follows a prefix, or if a text only resembles a sign."""
    return has_structure(data[:300]) or _ANYWHERE.occurs_in(data)
