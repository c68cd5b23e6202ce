"""Reads and writes local files, with errors that name the file and the cause."""

import os
import stat
from pathlib import Path

from cardwright.errors import UsageError
from cardwright.text import printable


def file_error(action: str, path: Path | str, error: OSError | ValueError) -> UsageError:
    if "-----BEGIN" in str(path) or str(path).lstrip().startswith("{"):
        return UsageError(
            "usage", "a file's content was given in place of its name", "Secrets never go in an argument."
        )
    reason = getattr(error, "strerror", None) or str(error)
    return UsageError("file", f"cannot {action} {printable(str(path))}: {reason}")


def read_file(path: Path, most: int) -> bytes:
    """Return at most `most` + 1 bytes, so that the caller can refuse a file without loading it all."""
    try:
        with path.open("rb") as file:
            return file.read(most + 1)
    except (OSError, ValueError) as error:
        raise file_error("read", path, error) from None


def write_file(path: Path, content: bytes, *, private: bool = False) -> None:
    """Replace a file whole or not at all. It keeps its permissions, and a link keeps pointing at it."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    try:
        if target.exists() and not target.is_file():
            # A device or a pipe cannot be replaced, only written to.
            path.write_bytes(content)
            return
        try:
            with open(
                draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if private else 0o666)
            ) as file:
                if target.exists() and not private:
                    draft.chmod(stat.S_IMODE(target.stat().st_mode))
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise file_error("write", path, error) from None


def stamp(path: Path) -> object:
    """Return something that differs whenever the file does; None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
