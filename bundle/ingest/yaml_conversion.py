"""Converts YAML to JSON. Uses rapidyaml for the simple YAML that programs write, and PyYAML for the rest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from bundle.ingest.limits import DEFAULT_LIMITS, Limits
from bundle.ingest.pattern_set import PatternSet

# rapidyaml does not resolve anchors, tags, octals, `True` and `~`, and reads a hash such as 12e34567 as a number.
_NEEDS_PYYAML = PatternSet(
    rb": (?:[&!][\w!]|(?:0\d+|\d+e\d+|True|False|TRUE|FALSE|~|Null|NULL)(?:\n|$))", rb"[-\[,] ?&[\w-]+\s"
)
# rapidyaml's tree can take 400 times the memory of its text.
_LARGEST_TREE = 700_000
_silenced = False


def yaml_to_json(text: bytes, limits: Limits = DEFAULT_LIMITS, path: str = "The input") -> bytes:
    """One document as compact JSON. Unquoted times stay text. Raises ValueError if it is not YAML."""
    if len(text) <= _LARGEST_TREE and not _NEEDS_PYYAML.occurs_in(text):
        import ryml

        try:
            with without_stderr():
                # `emit_json` never frees its buffer, so pass a buffer. A buffer that is too small raises IndexError.
                pretty = ryml.emit_json_in_place(ryml.parse_in_arena(text), bytearray(4 * len(text) + 100))
            # msgspec does not validate UTF-8 when it only formats JSON.
            return msgspec.json.format(str(pretty, "utf-8").encode(), indent=-1)
        except (ryml.ExceptionBasic, ryml.ExceptionParse, ryml.ExceptionVisit, ValueError, IndexError, TypeError):
            pass
    from bundle.ingest.yaml_aliases import load_resolved

    try:
        return msgspec.json.encode(load_resolved(text, limits, path))
    except (RecursionError, TypeError, OverflowError) as error:
        raise ValueError("the YAML has no JSON form") from error


@contextmanager
def without_stderr() -> Iterator[None]:
    """Discards standard error, because rapidyaml prints each parse error from C and has no option to stop that.

    Nested uses cost nothing.
    """
    global _silenced
    try:
        saved = None if _silenced else os.dup(2)
    except OSError:
        saved = None
    if saved is None:
        yield
        return
    _silenced = True
    nowhere = os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        _silenced = False
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)
