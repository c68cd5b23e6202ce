"""Keeps two processes from changing one file at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cardwright.errors import UsageError
from cardwright.storage.files import file_error

_PATIENCE_SECONDS = 60


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Hold an operating-system lock, which ends with the process however that ends."""
    lock = FileLock(lock_file, timeout=_PATIENCE_SECONDS, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise UsageError("file", f"another process has held {lock_file} for {_PATIENCE_SECONDS} s") from None
    except OSError as error:
        raise file_error("lock", lock_file, error) from None
    try:
        yield
    finally:
        lock.release()


def lock_beside(path: Path) -> Path:
    """A file that is replaced or shared cannot be its own lock."""
    target = path.resolve()
    return target.with_name(f".{target.name}.lock")
