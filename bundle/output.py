"""Writes every file that a user names. A file is replaced whole or not at all, and never if it is an input."""

import os
import secrets
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bundle.errors import KubecaseError


def check_output(
    path: Path, inputs: Iterable[str | Path] = (), *, is_earlier_output: Callable[[Path], bool] = lambda _: False
) -> None:
    """Refuses a name that cannot be written, or that is an input. Call it before the work starts.

    Each file in an input folder is an input, unless `is_earlier_output` says that this command made it.
    """
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise KubecaseError(f"{path} is a folder. Give the output a file name.")
    if not path.exists():
        if not target.parent.is_dir():
            raise KubecaseError(f"The folder {path.parent} does not exist. Create it, or give the output another name.")
        return
    if not path.is_file():
        return
    folders = (*target.parents, *Path(os.path.realpath(path.parent), path.name).parents)
    for name in inputs:
        try:
            source = os.fstat(0) if name == "-" else Path(name).stat()
        except OSError:
            continue  # The error is reported later, when the input is read.
        if os.path.samestat(source, path.stat()):
            raise KubecaseError(f"{path} is an input, so it is not overwritten. Give the output another name.")
        if any(os.path.samestat(source, folder.stat()) for folder in folders) and not is_earlier_output(path):
            raise KubecaseError(
                f"{path} is an input, as a file in the folder {name}, so it is not overwritten. "
                "Give the output another name."
            )
    if not os.access(path, os.W_OK):
        raise KubecaseError(f"{path} is read-only, so it is not overwritten. Give the output another name.")


@contextmanager
def replacing(path: Path, *, private: bool = True) -> Iterator[BinaryIO]:
    """Opens a temporary file, which replaces `path` only after it is completely written.

    A link is followed. A pipe or a device is written directly.
    A `private` file gets mode 0600. Other files keep the mode of the replaced file, or follow the umask.
    """
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".kubecase-{secrets.token_hex(6)}")
        mode = 0o600 if private else 0o666
        try:
            with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                if not private and target.exists():
                    temporary.chmod(stat.S_IMODE(target.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(path, error) from error


def write_output(path: Path, content: str | bytes, *, private: bool = True) -> None:
    """Writes the content through `replacing`. Text is written as UTF-8."""
    with replacing(path, private=private) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def write_error(path: Path, error: OSError) -> KubecaseError:
    return KubecaseError(
        f"Cannot write {path}: {error.strerror or error}. No existing file was changed. "
        "Choose a place that is writable and has enough room."
    )
