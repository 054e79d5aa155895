"""Goes through a paste, and passes each section to the reader for its format."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from bundle.ingest.text import host_commands, systemd
from bundle.ingest.text.ansible import host_heading
from bundle.ingest.text.commands import NO_COMMAND, Command, command_in_caption, find_command, parse_command
from bundle.ingest.text.crictl import add_pods, is_container_table
from bundle.ingest.text.describe import read_describe
from bundle.ingest.text.events import read_events
from bundle.ingest.text.headings import Headings, is_heading
from bundle.ingest.text.log_sources import source_of_command
from bundle.ingest.text.logs import add_kept_logs, log_line, passage_kind
from bundle.ingest.text.objects import read_json, read_yaml
from bundle.ingest.text.paste import TEXT, Paste
from bundle.ingest.text.prose import is_certainly_prose, is_prose
from bundle.ingest.text.tables import listings_of, read_no_resources, read_table
from bundle.model import LogSource
from bundle.model.lines import Line

#: Each reader gets an index. If it recognizes the lines there, it reads them and returns the index after them.
#: Otherwise it returns the same index.
_READERS: tuple[Callable[[Paste, int], int], ...] = (
    read_events,
    read_table,
    read_no_resources,
    read_describe,
    read_yaml,
    read_json,
    systemd.read_status,
    systemd.read_unit_row,
    host_commands.read_df,
    host_commands.read_free,
    host_commands.read_meminfo,
    host_commands.read_clock,
    host_commands.read_certificate,
    systemd.read_properties,
)
_ELLIPSIS = re.compile(r"\s*[\[(<]?(?:[.…]+|snip|truncated)[\])>]?|---")
_JOURNAL_NOTE = re.compile(r"-- (?:Logs begin|Journal begins|No entries|Reboot|Boot \w+)|lines \d+-\d+")
# The arguments of these commands are search words, not evidence.
_QUERY_COMMANDS = frozenset({"", "kubectl", "journalctl", "systemctl", "dmesg", "grep", "egrep", "echo", "awk", "sed"})
_MIN_TRANSCRIPT_TABLES = 3
_SENTENCES_BEFORE_OUTPUT = 2
_LONGEST_ROW = 1 << 16


class PasteReader:
    def __init__(self, paste: Paste, command: Command | None, before: "PasteReader | None" = None) -> None:
        """In a large file, `before` is the reader of the previous part. A log at the end of that part continues."""
        self._paste = paste
        #: The command that produced the whole file. Prose and code fences do not end its output.
        self._file_command = command
        self._has_output = False
        self._output_number = self._sentences = 0
        #: The log that the line above belongs to.
        self._source_above: LogSource | None = None
        self._command_source: LogSource | None = None
        #: Whether a heading named the writer of the lines below it. Such lines are not prose.
        self._in_section = False
        self._start_command(command or NO_COMMAND)
        if before and before.command_source and not command:
            self._start_command(before._paste.command)
            self._command_source, self._in_section = before.command_source, before._in_section

    @property
    def command_source(self) -> LogSource | None:
        """The source of the log that the current command or heading introduces."""
        return self._command_source

    def read(self) -> None:
        paste, index = self._paste, 0
        while index < len(paste.lines):
            if index in paste.fences:
                self._end_output()
            if paste.lines[index]:
                index = self._read_from(index)
            else:
                index, self._source_above = index + 1, None
        add_kept_logs(paste)
        paste.unnamed.add_to(paste.builder)
        # A script that saves only stdout loses "No resources found", so no output means an empty list. But a person may
        # list commands without their output, so this applies only to a paste with several tables.
        if paste.listed_tables >= _MIN_TRANSCRIPT_TABLES:
            paste.builder.listings += paste.empty_output_listings

    def _start_command(self, command: Command) -> None:
        self._paste.command, self._has_output, self._source_above = command, False, None
        self._command_source = source_of_command(command, self._paste.node)
        self._output_number, self._sentences, self._in_section = self._output_number + 1, 0, False

    @cached_property
    def _headings(self) -> Headings:
        return Headings(self._paste.lines)

    def _read_heading(self, index: int) -> int:
        self._start_command(NO_COMMAND)
        self._command_source = self._headings.source(self._paste.lines[index])
        self._in_section = self._command_source is not None
        self._paste.add_passage("command", index, index + 1)
        return index + 1

    def _end_output(self) -> None:
        """Ends the current output. A command that has had no output yet still applies to the next output."""
        self._source_above = None
        if self._has_output:
            self._start_command(self._file_command or NO_COMMAND)

    def _read_from(self, index: int) -> int:
        paste, text = self._paste, self._paste.lines[index]
        named = paste.named.get(index)
        paste.named_host = named.node if named else ""
        if is_heading(text):
            return self._read_heading(index)
        command = find_command(text)
        is_typed = command and command.prompted and (command.host or text.startswith("$ "))
        if is_container_table(text):
            add_pods(paste, index)
            self._in_section, self._command_source = False, None
        if (
            self._in_section
            and self._command_source
            and not is_typed
            and (self._source_above or not is_certainly_prose(text))
        ):
            # A command's error may appear instead of its output.
            self._keep(index, TEXT if self._command_source.kind == "file" and log_line(text) else self._command_source)
            return index + 1
        if command:
            return self._read_command(index, command)
        if host := host_heading(text):
            self._start_command(Command(host=host, prompted=True))
        return self._read_output(index, named)

    def _read_output(self, index: int, named: LogSource | None) -> int:
        paste, text = self._paste, self._paste.lines[index]
        line = None if paste.command.program == "date" else log_line(text)
        # A program may log any text, so only a table or a list of events ends its log.
        readers = _READERS[:2] if self._command_source and self._source_above else _READERS
        if len(text) > _LONGEST_ROW:
            readers = (read_json,)
        for reader in readers if line is None else ():
            if (end := reader(paste, index)) > index:
                self._has_output, self._source_above, self._command_source = True, None, None
                return end
        if line is None and self._is_prose(index):
            self._read_prose(index)
        elif not _ELLIPSIS.fullmatch(text, 0, 40):
            self._keep(index, self._source_of(text, line, named))
        return index + 1

    def _read_command(self, index: int, command: Command) -> int:
        paste, end = self._paste, index + 1
        while paste.lines[end - 1].endswith("\\") and paste.line(end) and end - index < 40:
            end += 1
        if end > index + 1:
            joined = " ".join(line.removesuffix("\\") for line in paste.lines[index:end])
            command = find_command(joined) or parse_command(joined)
        if paste.command.prompted and command.prompted and not self._has_output:
            paste.empty_output_listings += listings_of(paste.command)
        self._start_command(command)
        paste.add_passage("command", index, end)
        is_query = command.program in _QUERY_COMMANDS or command.filtered or self._command_source
        if not is_query and not is_certainly_prose(paste.lines[index]):
            for number in range(index, end):
                paste.keep(number)
        return end

    def _read_prose(self, index: int) -> None:
        self._paste.add_passage("prose", index, index + 1)
        self._sentences += 1
        if command := command_in_caption(self._paste.lines[index]):
            self._start_command(command)
        elif self._sentences > _SENTENCES_BEFORE_OUTPUT:
            self._start_command(NO_COMMAND)
        self._end_output()

    def _is_prose(self, index: int) -> bool:
        paste, text = self._paste, self._paste.lines[index]
        if (
            self._file_command
            or (index in paste.named and paste.named[index].kind != "unknown")
            or (self._source_above and text[0] in " \t")
        ):
            return False
        follows_output = index > 0 and bool(paste.lines[index - 1]) and paste.command.prompted
        if paste.in_code[index]:
            return not (self._source_above or follows_output) and is_certainly_prose(text)
        if follows_output and (self._command_source or not self._has_output) and not text.endswith((":", "?")):
            return is_certainly_prose(text)
        return is_prose(text)

    def _source_of(self, text: str, line: Line | None, named: LogSource | None) -> LogSource:
        paste = self._paste
        if named and named.kind != "unknown" and not (line and line.program and named.kind == "container"):
            command_source = self._command_source
            if not command_source or (named.pod and command_source.kind == "container"):
                namespace = named.namespace or (command_source.namespace if command_source else "")
                return replace(named, namespace=namespace, previous=bool(command_source and command_source.previous))
        if (
            text.startswith(("Error from server", "error: ", "Unable to connect to the server"))
            and not self._source_above
        ):
            return TEXT
        if self._command_source and not (
            line and line.host and self._command_source.kind == "container" and not self._source_above
        ):
            return self._command_source
        if line is None and not _JOURNAL_NOTE.match(text):
            return self._source_above or (paste.source if paste.source and paste.source.kind == "container" else TEXT)
        if paste.source and paste.source.kind != "unknown":
            return paste.source
        node = "" if paste.command.program in ("kubectl", "helm") else paste.node
        if line is None or line.host or line.program not in ("", "kernel"):
            return LogSource("journal", paste.source.node if paste.source else "")
        return LogSource("kernel" if line.program else "unknown", node)

    def _keep(self, index: int, source: LogSource) -> None:
        paste = self._paste
        paste.keep(index, source, self._output_number if source.kind in ("unknown", "container") else 0)
        paste.add_passage(passage_kind(source), index, index + 1)
        if source is TEXT and paste.command.program == "cat" and len(paste.command.words) == 1:
            paste.keep(index, LogSource("file", paste.node, name=paste.command.words[0]))
        self._has_output, self._source_above = True, None if source is TEXT else source
