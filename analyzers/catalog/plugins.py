"""Finds the installed packages that offer rules."""

import os
import sys
from pathlib import Path

ENTRY_POINT_GROUP = "kubecase.rules"


def rule_packages() -> list[str]:
    # Most installations have no rule packages, and importlib.metadata would add a tenth to a small analysis's time.
    if not any(map(_may_offer_rules, sys.path)):
        return []
    from importlib.metadata import entry_points

    return sorted(point.module for point in entry_points(group=ENTRY_POINT_GROUP))


def _may_offer_rules(folder: str) -> bool:
    try:
        names = os.listdir(folder or ".")  # noqa: PTH208
    except NotADirectoryError:  # A zip file.
        return True
    except OSError:
        return False
    return any(
        _mentions_entry_point_group(Path(folder, name, "entry_points.txt"))
        for name in names
        if name.lower().endswith("-info")
    )


def _mentions_entry_point_group(path: Path) -> bool:
    try:
        return ENTRY_POINT_GROUP.encode() in path.read_bytes()
    except OSError:
        return False
