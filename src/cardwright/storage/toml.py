"""TOML files that people write."""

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
