"""The Bundle model, and the code that makes bundles. docs/api.md describes this interface."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from bundle.errors import KubecaseError

if TYPE_CHECKING:
    from bundle.model import (
        Bundle,
        Certificate,
        Claim,
        Clock,
        Disk,
        Event,
        Evidence,
        Gap,
        Log,
        LogSource,
        Memory,
        Node,
        Object,
        Pod,
        Ref,
        Service,
        Unit,
        Workload,
    )
else:
    # Importing any module of the package runs this file, so the model loads only when it is asked for.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("bundle.model"), name)

    def __dir__():
        return __all__


__all__ = [
    "Bundle",
    "Certificate",
    "Claim",
    "Clock",
    "Disk",
    "Event",
    "Evidence",
    "Gap",
    "KubecaseError",
    "Log",
    "LogSource",
    "Memory",
    "Node",
    "Object",
    "Pod",
    "Ref",
    "Service",
    "Unit",
    "Workload",
    "open_bundle",
]


def open_bundle(*inputs: str | os.PathLike[str]) -> "Bundle":
    """Opens whatever `kubecase analyze` takes. Raises KubecaseError if it cannot be read."""
    from bundle.ingest import open_inputs

    return open_inputs(inputs)
