"""Tells whether a text holds commands, tables or objects, and so is more than a log."""

import re

from bundle.ingest.pattern_set import PatternSet

_AT_LINE_START = re.compile(
    rb"\n(?:> ?)* {0,8}(?:```|\$ \w|\[?\w+@[\w.-]+[: ][^\n#$]{0,80}[#$] |(?:\+ )?kubectl |NAME(?:SPACE)?[ \t]+[A-Z]"
    rb"|LAST SEEN|Name:[ \t][ \t]|==> .{1,100} <==|\* ==> |##\[| *\"?apiVersion\"?: | *Loaded: |Events:"
    rb"|CONTAINER  +IMAGE|Filesystem +[A-Z1]"
    rb"|\S{1,63}+ +(?:\S{1,253}+ +)?(?:Normal|Warning|\d+/\d+)  +[A-Z]"
    rb"|(?:Normal|Warning)  +[A-Z]|TASK \[|(?:ok|changed|fatal|failed): \[[\w.-]+[\] ])"
)
# The same signs anywhere in a line, since a prefix may stand before them.
_ANYWHERE = PatternSet(
    rb"\n```", rb"\n\$ \w", rb"[$#>+\n] ?kubectl ", rb"[$#] (?:sudo|journalctl|systemctl) ", rb"NAME(?:SPACE)?  +[A-Z]",
    rb"LAST SEEN", rb"CONTAINER  +IMAGE",
    rb"\sName:  ", rb" <==\r?\n", rb"\sapiVersion: ", rb'\n *"apiVersion": ', rb" Loaded: ",
    rb"\sEvents:\s", rb"Filesystem  +[A-Z1]", rb"\s(?:Normal|Warning|\d+/\d+)  +[A-Z]", rb'"stdout(?:_lines)?": ',
)  # fmt: skip


def has_structure(data: bytes) -> bool:
    """Whether a line starts with a sign of it."""
    return bool(_AT_LINE_START.search(b"\n" + data))


def may_have_structure(data: bytes) -> bool:
    """Quick, and true also where the sign follows a prefix or only looks like one."""
    return has_structure(data[:300]) or _ANYWHERE.occurs_in(data)
