"""Times and durations as Kubernetes writes them. A time is seconds since the epoch."""

import re
from datetime import UTC, datetime
from functools import lru_cache

_SECONDS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = re.compile(r"(\d{1,12}(?:\.\d+)?)(ms|[ydhms])")


def parse_time(value: object) -> float | None:
    """Parses an RFC 3339 time. Returns None for any other value, and for Go's zero time."""
    return _parsed_time(value) if isinstance(value, str) else None


@lru_cache(maxsize=8192)
def _parsed_time(value: str) -> float | None:
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    if not 1970 < moment.year < 9999:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def format_time(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_duration(text: str) -> float | None:
    """Seconds in `8m31s`, `2d3h` or `500ms`."""
    parts = _PART.findall(text)
    if not parts or "".join(number + unit for number, unit in parts) != text:
        return None
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def format_duration(seconds: float) -> str:
    """A duration in words, in the largest unit that fits at least twice: `65 minutes`, `3 days`."""
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}s"
    return "1 second" if round(seconds) == 1 else f"{seconds:.0f} seconds"
