"""The gaps that report what is missing from a damaged bundle."""

from collections.abc import Iterator, Sequence

from bundle.model import Gap
from bundle.terminal import human_size

_RESEND_REMEDY = "Ask for the file to be sent again, and compare the sender's sha256sum with yours."
_MAX_NAMED_FILES = 8


def cut_off(name: str, size: int, expected: int, lost: str) -> Gap:
    return Gap(
        name, "truncated", f"The bundle is cut off after {size:,} of its {expected:,} bytes. {lost}", _RESEND_REMEDY
    )


def cut_file(path: str, kept: int, expected: int) -> Gap:
    of = f" of its {human_size(expected)}" if expected >= 0 else ""
    return Gap(
        path, "truncated", f"The file's end is lost. The first {human_size(kept)}{of} were read.", _RESEND_REMEDY
    )


def missing_files(folder: str, paths: Sequence[str]) -> Iterator[Gap]:
    """Yields one gap for each top folder, because thousands of logs may be missing."""
    areas: dict[str, list[str]] = {}
    for path in paths:
        areas.setdefault(path.partition("/")[0], []).append(path)
    for area, lost in areas.items():
        if len(lost) == 1:
            yield Gap(folder + lost[0], "truncated", "The manifest lists this file, but it is missing.", _RESEND_REMEDY)
        else:
            more = f" and {len(lost) - _MAX_NAMED_FILES} more" if len(lost) > _MAX_NAMED_FILES else ""
            message = (
                f"{len(lost)} files that the manifest lists are missing: {', '.join(lost[:_MAX_NAMED_FILES])}{more}."
            )
            yield Gap(folder + area, "truncated", message, _RESEND_REMEDY)


def bad_block(path: str, line: int, size: int) -> Gap:
    return Gap(
        path, "corrupt", f"{human_size(size)} starting at line {line} are damaged, and were not read.", _RESEND_REMEDY
    )


def bad_records(path: str, lines: Sequence[int]) -> Gap:
    more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
    return Gap(path, "corrupt", f"The record at line {lines[0]}{more} could not be read.", _RESEND_REMEDY)


def changed_file(path: str) -> Gap:
    return Gap(
        path, "corrupt", "The file does not match its checksum in the manifest. It was read anyway.", _RESEND_REMEDY
    )


def bad_manifest(path: str, *, has_copy: bool) -> Gap:
    if has_copy:
        return Gap(path, "corrupt", "The manifest is damaged. Its intact copy was used instead.", _RESEND_REMEDY)
    message = "The manifest and its copy are unreadable, so the bundle's list of files and its gaps are unknown."
    return Gap(path, "corrupt", message, _RESEND_REMEDY)
