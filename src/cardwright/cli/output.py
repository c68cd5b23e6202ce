"""Results go to standard output, and remarks to standard error."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from cardwright.errors import CardwrightError
from cardwright.report.style import paint
from cardwright.storage.files import write_file
from cardwright.text import printable, to_json

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    help="Text for people, or JSON for programs.",
)


def _colour() -> bool | None:
    return False if os.environ.get("NO_COLOR") else None


def say(text: str) -> None:
    click.echo(text, color=_colour())


def remark(text: str) -> None:
    click.echo(text, err=True, color=_colour())


def say_json(value: Any) -> None:
    click.echo(to_json(value))


def fail(error: CardwrightError, as_json: bool) -> int:
    if as_json:
        trust = {"trust": error.details["trust"]} if "trust" in error.details else {}
        say_json({"error": error.to_dict(), **trust})
        return error.exit_status
    label = paint(f"error[{error.code}]", "error")
    tried = error.details.get("tried", ())
    if len(tried) > 1:
        remark(
            "\n".join(
                [
                    f"{label}: no {error.details.get('stage', 'usable')} card was found",
                    *(f"  {each['url']}: {each['message']}" for each in tried),
                ]
            )
        )
    else:
        remark(f"{label}: {printable(error.message)}")
    if error.hint:
        remark(f"hint: {error.hint}")
    return error.exit_status


def emit_card(card: Mapping[str, Any], path: Path | None = None, *, like: str | None = None) -> None:
    """Print a card, or write it to `path` with the indentation and line ends of the text `like`."""
    if path is None:
        say_json(card)
        return
    indentation = re.search(r'\n([ \t]{1,8})"', like or "")
    text = to_json(card, indentation[1] if indentation else 2) + "\n"
    write_file(path, (text.replace("\n", "\r\n") if "\r\n" in (like or "") else text).encode())
