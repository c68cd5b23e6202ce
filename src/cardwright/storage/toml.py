"""TOML files that people write."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cardwright.errors import UsageError

MOST_BYTES = 4 << 20


def parse_toml(content: bytes, path: Path | str) -> dict[str, Any]:
    import tomllib

    if len(content) > MOST_BYTES:
        raise UsageError("config", f"{path} is larger than {MOST_BYTES:,} bytes")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError("config", f"{path}: the encoding is not UTF-8", "Save the file as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        curly = any(mark.encode() in content for mark in "\u201c\u201d\u2018\u2019")
        hint = "The file has curly quotes; TOML takes straight ones." if curly else ""
        raise UsageError("config", f"{path} is not valid TOML: {error}", hint) from None


def line_of(content: bytes, steps: Sequence[str | int]) -> int:
    """Return the line on which a valid TOML document starts to state `steps`, or their nearest parent.

    tomllib keeps no positions, so this bisects for the longest start of the document that lacks the value.
    """
    import tomllib

    lines = content.decode("utf-8-sig").split("\n")

    def depth_at(length: int) -> int:
        # A cut inside a value of several lines does not parse; that value counts as begun.
        for end in range(length, len(lines) + 1):
            try:
                return _depth(tomllib.loads("\n".join(lines[:end]) + "\n"), steps)
            except tomllib.TOMLDecodeError:
                continue
        return len(steps)

    return max(1, bisect_left(range(len(lines) + 1), depth_at(len(lines)), key=depth_at))


def _depth(value: Any, steps: Sequence[str | int]) -> int:
    for depth, step in enumerate(steps):
        if step not in (value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
            return depth
        value = value[step]
    return len(steps)
