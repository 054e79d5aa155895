"""Resource quantities such as `500m` and `32Mi`."""

import re

_FACTORS = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18}
_FACTORS |= {f"{prefix}i": 1024.0**power for power, prefix in enumerate("KMGTPE", start=1)}
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)([a-zA-Z]*)")


def parse_quantity(value: object) -> float | None:
    """The amount in base units (cores, bytes), or None if `value` is not a quantity."""
    found = _QUANTITY.fullmatch(str(value).strip())
    if not found or found[2] not in _FACTORS:
        return None
    return float(found[1]) * _FACTORS[found[2]]
