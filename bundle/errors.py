"""The error that users are meant to read."""


class KubecaseError(Exception):
    """The command cannot continue. The message is one line that gives the cause and what to do about it."""
