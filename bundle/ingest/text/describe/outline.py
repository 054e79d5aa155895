"""Finds where the output of `kubectl describe` ends, and arranges its lines by their indentation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bundle.ingest.text.commands import find_command
from bundle.ingest.text.events import starts_events
from bundle.ingest.text.logs import log_line
from bundle.ingest.text.paste import Paste
from bundle.ingest.text.prose import is_certainly_prose
from bundle.ingest.text.values import word


def _keys(names: str) -> frozenset[str]:
    return frozenset(names.split(", "))


CONTAINER_KEYS = _keys(
    "Container ID, Image, Image ID, Port, Ports, Host Port, Host Ports, Command, Args, State, Last State, Ready, "
    "Restart Count, Limits, Requests, Liveness, Readiness, Startup, Environment, Environment Variables from, Mounts"
)
STATE_KEYS = _keys("Reason, Message, Exit Code, Signal, Started, Finished")
CONTAINER_LISTS = ("Init Containers", "Containers", "Ephemeral Containers")
_AFTER_CONTAINERS = _keys("Volumes, Node-Selectors, Tolerations, Priority Class Name, Topology Spread Constraints")
_SECTIONS = _keys(
    "Conditions, QoS Class, Events, Pod Template, Volume Claims, Addresses, Capacity, Allocatable, System Info, "
    "PodCIDR, Non-terminated Pods, Allocated resources, OldReplicaSets, NewReplicaSet, "
    "Readiness Gates, Lease, Spec, Metadata"
)
TOP_KEYS = (
    _SECTIONS
    | _AFTER_CONTAINERS
    | _keys(
        "Init Containers, Containers, Namespace, Labels, Annotations, Status, Node, Controlled By, Selector, Taints, "
        "Type, Provisioner, StorageClass, Used By, Mounted By, Finalizers, Endpoints, Replicas, API Version, Kind, "
        "Service Account, Roles, Subsets, Rules, CreationTimestamp, Start Time, Priority, Unschedulable, Port, IP"
    )
)

_KEY = re.compile(r"([^\s:][^:]{0,200}):(?:\s+(.*)|$)")
_HEADING = re.compile(r"(?!Error|Warning|Note|Caused by|Output|Log)[A-Z][\w()-]*[a-zP)](?: [\w()-]+){0,8}:(?:\s|$)")
_WITHOUT_A_KEY = re.compile(
    r"Resource Quotas$|Resource Limits$|No resource quota\.|No LimitRange resource\.|Resource\s+Used\s+Hard"
    r"|Type\s+Resource\s+Min|-{4,}\s+-{3,}|[a-z][\w./-]+\s+\d\w*\s+\d\w*$|(?:Container|Pod|PersistentVolumeClaim)\s+\w+\s+[\d-]"
)
_OMISSION = re.compile(r"\s*[\[(<]?(?:\.{2,}|…+|snip)[\])>]?|--")
_LONGEST_VALUE = 100
_LONGEST_LINE = 8000
_DEEPEST = 40


@dataclass(slots=True)
class Entry:
    """One line, and the lines indented under it. A line without a `key:` has only `text`."""

    index: int
    text: str
    key: str = ""
    value: str = ""
    children: list["Entry"] = field(default_factory=list)

    def __contains__(self, key: str) -> bool:
        return any(child.key == key for child in self.children)

    def __getitem__(self, key: str) -> "Entry":
        """The first child with this key. If there is none, returns an empty entry, which is false."""
        for child in self.children:
            if child.key == key:
                return child
        return Entry(-1, "")

    def __bool__(self) -> bool:
        return self.index >= 0

    def walk(self) -> Iterator["Entry"]:
        for child in self.children:
            yield child
            yield from child.walk()

    def lines(self) -> list[str]:
        """The value and every line under it, as kubectl prints a list."""
        return [text for text in (word(self.value), *(entry.text for entry in self.walk())) if text]

    def pairs(self) -> dict[str, str]:
        return {child.key: child.value for child in self.children if child.key}


@dataclass(slots=True)
class Outline:
    """`end` is the index at which the events start or the description ends. If `shortened`, lines were left out."""

    root: Entry
    end: int
    shortened: bool = False
    #: The lines of a ConfigMap's or Secret's `Data`.
    data: list[str] | None = None


def key_of(line: str) -> str:
    found = _KEY.match(line.lstrip(), 0, 300)
    return found[1] if found else ""


def read_outline(paste: Paste, start: int) -> Outline:
    outline = Outline(Entry(start, ""), start + 1, paste.command.filtered)
    indents = {start: _first_indent(paste, start)}
    base = indents[start]
    flat = _is_flat(paste, start)
    while (index := paste.next_nonblank(outline.end)) < len(paste.lines) and index not in paste.fences:
        line = paste.lines[index]
        text = line.lstrip()
        indent = _indent(line)
        if message_end := _end_of_unindented_value(paste, outline.end, indents):
            outline.end = message_end
            continue
        if text == "Data" and paste.line(paste.next_nonblank(index + 1)).strip() == "====":
            outline.end = _end_of_data(paste, index)
            outline.data = [line[base:] for line in paste.lines[index + 1 : outline.end]]
            break
        if _OMISSION.fullmatch(line):
            outline.shortened, outline.end = True, index + 1
            continue
        if _starts_events(paste, index) or not _belongs_to_description(
            paste, index, indent > base, index > outline.end, flat
        ):
            break
        indents[index], base, outline.end = indent, min(base, indent), index + 1
    _build_tree(outline.root, paste, _restored_indents(paste, indents) if flat else indents)
    return outline


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())


def _first_indent(paste: Paste, start: int) -> int:
    """The first line's original indentation. People often copy from the first word, which loses the indentation."""
    key, own = key_of(paste.lines[start]), _indent(paste.lines[start])
    peers = CONTAINER_KEYS if key in CONTAINER_KEYS else TOP_KEYS if key == "Name" else ()
    following = paste.lines[start + 1 : start + (2 if key == "Name" else 12)]
    return max(own, next((_indent(line) for line in following if key_of(line) in peers), own))


def _is_flat(paste: Paste, start: int) -> bool:
    """Whether a forum removed the indentation, and also the padding after each key."""
    lines = [line for line in paste.lines[start : start + 12] if line]
    return len(lines) > 1 and not any(line.startswith((" ", "\t")) for line in lines[:6]) and _has_nesting(paste, start)


def _has_nesting(paste: Paste, start: int) -> bool:
    for index in range(start, min(start + 60, len(paste.lines))):
        line = paste.lines[index]
        if line.startswith((" ", "\t")) or (index > start and (paste.ends_block(index) or line.startswith("Events:"))):
            return False
        if line.startswith(("Image:", "State:", "Last State:", "Exit Code:", "cpu:", "Type Status", "Type  ")):
            return True
    return False


def _starts_events(paste: Paste, index: int) -> bool:
    text = paste.lines[index].lstrip()
    return starts_events(text) and not text.startswith("-")


def _belongs_to_description(paste: Paste, index: int, indented: bool, after_blank: bool, flat: bool) -> bool:
    text = paste.lines[index].lstrip()
    key = key_of(text)
    if indented:
        return not after_blank or key != "Name"
    if key == "Name":
        return flat and not after_blank and not paste.line(index + 1).startswith("Namespace:")
    if key in TOP_KEYS or key in CONTAINER_KEYS or key in STATE_KEYS or _WITHOUT_A_KEY.match(text):
        return True
    if after_blank or find_command(text) or is_certainly_prose(text):
        return False
    return bool(_HEADING.match(text)) or (flat and not log_line(text) and not text.startswith(("Error", "NAME")))


def _end_of_unindented_value(paste: Paste, end: int, indents: dict[int, int]) -> int:
    """Adds the unindented lines of a multi-line value, and the key after them. Returns the next index, or 0."""
    above = key_of(paste.lines[end - 1]) if end - 1 in indents else ""
    if above == "Message":
        following = "Exit Code"
    elif above == "Annotations" and key_of(paste.lines[end - 2]) == "IsDefaultClass":
        following = "Provisioner"
    else:
        return 0
    for index in range(end, min(end + _LONGEST_VALUE, len(paste.lines))):
        key = key_of(paste.lines[index])
        if key == following and index > end:
            indents.update((line, indents[end - 1] + 1) for line in range(end, index) if paste.lines[line])
            indents[index] = indents[end - 1]
            return index + 1
        if key in (following, "State", "Last State", "Restart Count", "Containers", "Events") or index in paste.fences:
            break
    return 0


def _end_of_data(paste: Paste, start: int) -> int:
    for index in range(start, len(paste.lines)):
        line = paste.lines[index]
        command = find_command(line)
        another = line.startswith("Name:  ") and paste.line(index + 1).startswith("Namespace:")
        if another or line.startswith("Events:") or index in paste.fences or (command and command.program == "kubectl"):
            return index
    return len(paste.lines)


def _restored_indents(paste: Paste, indents: dict[int, int]) -> dict[int, int]:
    """Restores the indentation of flattened lines from the order in which kubectl prints its keys."""
    depths: dict[int, int] = {}
    section, shift = "", 0
    for index, indent in indents.items():
        key = key_of(paste.lines[index])
        is_name = key[:1].islower() and paste.lines[index].endswith(":")
        if key in _SECTIONS:
            section, shift, depth = key, int(key == "Pod Template"), 0
        elif key in CONTAINER_LISTS or key in _AFTER_CONTAINERS:
            section, depth = key, shift
        elif section in CONTAINER_LISTS or (not section and key in ("State", "Last State", "Container ID", "Limits")):
            starts = is_name and key_of(paste.line(paste.next_nonblank(index + 1))) in ("Container ID", "Image")
            section, depth = section or "Containers", shift + (1 if starts else 2 if key in CONTAINER_KEYS else 3)
        elif section == "Volumes":
            depth = shift + (1 if is_name else 2)
        elif section == "Pod Template":
            depth = 1 if key in TOP_KEYS else 2
        else:
            depth = int(
                not _HEADING.match(paste.lines[index]) or section in ("Addresses", "System Info", "Lease", "Spec")
            )
        depths[index] = depth + indent
    return depths


def _build_tree(root: Entry, paste: Paste, indents: dict[int, int]) -> None:
    stack = [(-1, root)]
    for index, indent in indents.items():
        text = paste.lines[index].strip()[:_LONGEST_LINE]
        found = _KEY.fullmatch(text)
        entry = Entry(index, text, found[1], found[2] or "") if found else Entry(index, text)
        while stack[-1][0] >= indent:
            stack.pop()
        stack[-1][1].children.append(entry)
        if len(stack) < _DEEPEST:
            stack.append((indent, entry))
