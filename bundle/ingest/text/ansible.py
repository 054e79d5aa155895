"""Extracts a command's output from the JSON in which Ansible prints it."""

import json
import re
from collections import deque
from collections.abc import Iterator

_STRING = r'"(?:[^"\\]|\\.)*+"'
_OUTPUT = re.compile(
    rf'"(?:[\w.]*[._])?(?:std(?:out|err)(?:_lines)?|(msg))": (?P<value>{_STRING}|\[(?:{_STRING}(?:, )?)*+\])(?:, |,$)?'
)
_LIST_START = re.compile(r'\s*"(?:[\w.]*[._])?(?:std(?:out|err)_lines|msg)": \[')
_LIST_ITEM = re.compile(rf"\s*({_STRING}),?")
_HOST = re.compile(
    r"(?:ok|changed|fatal|failed): \[([\w.-]+)[\] ].*=>|([\w.-]+) \| (?:CHANGED|SUCCESS|FAILED).*(?:>>|=> \{)$"
)


def host_heading(line: str) -> str:
    """The host whose output follows this line, if it is such a heading."""
    found = _HOST.match(line)
    return found[1] or found[2] if found else ""


def extract_ansible_output(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yields each line with its index. Output in a JSON string becomes several lines with the same index."""
    in_list = in_result = False
    # Ansible prints the output twice: as `stdout`, and then as `stdout_lines`.
    repeated: deque[str] = deque()
    for index, line in enumerate(lines):
        in_result = bool(host_heading(line)) or (in_result and line.startswith(" "))
        if in_list and (item := _LIST_ITEM.fullmatch(line)):
            for text in _lines_of(item[1]):
                if repeated and repeated[0] == text:
                    repeated.popleft()
                else:
                    yield index, text
            continue
        if in_list and line.strip() in ("]", "],"):
            line = ""
        in_list = bool(_LIST_START.fullmatch(line))
        outputs = [found for found in _OUTPUT.finditer(line) if _is_output(found)] if in_result else []
        for found in reversed(outputs):
            line = line[: found.start()] + line[found.end() :]
        yield index, "" if in_list else line.rstrip()
        for output in dict.fromkeys(tuple(_lines_of(found["value"])) for found in outputs):
            repeated = deque(output)
            yield from ((index, text) for text in output)


def _is_output(found: re.Match[str]) -> bool:
    """Whether a field contains a command's output. A one-line `msg` is a message from Ansible itself."""
    return not found[1] or len(_lines_of(found["value"])) > 1


def _lines_of(value: str) -> list[str]:
    try:
        decoded = json.loads(value)
    except ValueError:
        return [value]
    return [
        line.rstrip()
        for text in ([decoded] if isinstance(decoded, str) else decoded)
        for line in text.splitlines() or [""]
    ]
