"""The placeholders in a rule's texts."""

import re

# Matches {name}, {name*} (all of a finding's values) and {name|text to use if the value is unknown}.
FIELD = re.compile(r"\{([a-z_]+)(\*?)(?:\|([^{}]*))?\}")


class Verbatim(str):
    """A fact that the check has already made safe for a shell, such as a manifest built from validated names."""

    __slots__ = ()


def fields(template: str) -> set[str]:
    return {found[1] for found in FIELD.finditer(template)}
