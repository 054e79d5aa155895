"""Regular expressions that are compiled at first use, because every report imports this package."""

import re
from functools import cached_property


class LazyPattern:
    """A bytes pattern, compiled at first use."""

    def __init__(self, source: bytes) -> None:
        self.source = source

    @cached_property
    def re(self) -> re.Pattern[bytes]:
        return re.compile(self.source)


# A bundle's placeholder has twenty letters and digits. So it is one word in YAML, JSON, a URL or a shell, and it is
# valid base64 in a Secret's data. Reports use the second form, such as REDACTED-1.
PLACEHOLDER = LazyPattern(rb"REDACTED(?:[0-9a-f]{12}|-\d+)")
