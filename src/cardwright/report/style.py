"""Colour, by role. The command line strips it where the output is no terminal."""

_CODES = {"error": "1;31", "warning": "1;33", "info": "1;36", "good": "1;32", "strong": "1", "faint": "2"}


def paint(text: str, role: str) -> str:
    return f"\x1b[{_CODES[role]}m{text}\x1b[0m"
