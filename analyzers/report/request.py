"""Renders a follow-up request as the YAML file that the customer passes to `collect --spec`."""

import textwrap

import yaml

from analyzers.findings.request import Request
from bundle.redact import without_placeholders
from bundle.terminal import printable

_HEAD = """\
# kubecase follow-up request. Please read this file. Then run the command below while the fault is present,
# and send the file that the command writes:
#     kubecase collect --spec THIS-FILE -o follow-up.tar.gz
# Add the options that you used the first time. kubecase asks before it runs a command or a probe.
# A probe looks up a name, or opens a connection and closes it. It sends no data.
"""
_MOST_BY_HAND = 12


def render_request(request: Request) -> str:
    spec = {key: value for key, value in vars(request).items() if value and key != "by_hand"}
    text = _HEAD + yaml.safe_dump(spec, sort_keys=False, allow_unicode=True, width=116)
    if by_hand := list(dict.fromkeys(request.by_hand))[:_MOST_BY_HAND]:
        text += "\n# A spec cannot do the following. If the follow-up does not prove the cause, do these by hand:\n"
        # YAML allows few characters in a comment.
        lines = ("".join(filter(str.isprintable, printable(" ".join(line.split())))) for line in by_hand)
        text += textwrap.indent("\n".join(lines), "#   ") + "\n"
    return without_placeholders(text)
