"""The limits on the size of an untrusted input."""

from dataclasses import dataclass

from bundle.errors import KubecaseError

# Logs compress about 10 times, so an input may unpack to 100 times its size. Any input may unpack to the floor.
_EXPANSION = 100
_EXPANSION_FLOOR = 2_000_000_000


@dataclass(frozen=True, slots=True)
class Limits:
    """Sizes are in bytes. `max_expanded` of None allows 100 times the input's size, and at least 2 GB."""

    max_expanded: int | None = None
    max_members: int = 200_000
    max_depth: int = 5
    max_object_size: int = 10_000_000
    max_aliases: int = 100_000

    def expanded_size(self, input_size: int) -> int:
        """How many bytes an input of this size may unpack to."""
        if self.max_expanded is not None:
            return self.max_expanded
        return max(_EXPANSION * input_size, _EXPANSION_FLOOR)


DEFAULT_LIMITS = Limits()


class LimitError(KubecaseError):
    """The input exceeded a limit. This error ends the run, while a damaged input only produces a gap."""

    def __init__(self, path: str, excess: str, flag: str) -> None:
        super().__init__(f"{path} {excess}. If you trust this input, raise the limit with {flag}.")
