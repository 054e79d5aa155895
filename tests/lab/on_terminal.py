"""Runs a command on a terminal, types the given answers at its prompts, and prints what the terminal showed.

on_terminal.py JSON_LIST_OF_ANSWERS COMMAND...
"""

import contextlib
import json
import os
import pty
import sys
import termios

PROMPT_ENDS = (b"to skip): ", b"[y/N]: ")

answers, command = json.loads(sys.argv[1]), sys.argv[2:]
child, terminal = pty.fork()
if child == 0:
    termios.tcsetwinsize(0, (40, 120))
    os.execvp(command[0], command)
shown = b""
with contextlib.suppress(OSError):  # reading fails once the command has ended
    while data := os.read(terminal, 65536):
        shown += data
        if shown.endswith(PROMPT_ENDS):
            os.write(terminal, (answers.pop(0) if answers else "").encode() + b"\n")
sys.stdout.buffer.write(shown)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
