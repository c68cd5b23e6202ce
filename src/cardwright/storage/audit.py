"""The audit log: one JSON object a line, appended safely by any number of processes."""

import json
import os
from collections.abc import Mapping
from io import FileIO
from pathlib import Path
from typing import Any

from cardwright.storage.files import file_error
from cardwright.storage.locks import lock_beside, locked

VERSION = 1
_OPENING = b'{"version":'
_LONGEST_TORN_LINE = 16 << 20


def append_record(path: Path, record: Mapping[str, Any]) -> None:
    """Append a whole line, or nothing. Raises if it cannot: an audit must not have silent gaps."""
    line = json.dumps({"version": VERSION, **record}, separators=(",", ":")).encode() + b"\n"
    try:
        if path.exists() and not path.is_file():
            with path.open("ab") as stream:
                stream.write(line)
            return
        with (
            locked(lock_beside(path)),
            FileIO(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            end = _mend_last_line(file)
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError:
                file.truncate(end)
                raise
    except OSError as error:
        raise file_error("append to", path, error) from None


def _mend_last_line(file: FileIO) -> int:
    """Remove the part of a record that a killed writer left, and end any other open line. Returns the size."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 1))
    if file.read(1) in (b"", b"\n"):
        return size
    file.seek(max(0, size - _LONGEST_TORN_LINE))
    last = file.readall().rpartition(b"\n")[2]
    try:
        json.loads(last)
    except ValueError:
        if last[: len(_OPENING)] == _OPENING[: len(last)]:
            return file.truncate(size - len(last))
    return size + file.write(b"\n")
