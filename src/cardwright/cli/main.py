"""The entry point: finds the command, and turns every failure into a message and an exit status."""

import contextlib
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise

import click

from cardwright.cli.output import fail
from cardwright.errors import CardwrightError, UsageError
from cardwright.text import shown

COMMANDS = (
    "init",
    "lint",
    "migrate",
    "rules",
    "discover",
    "diff",
    "doctor",
    "cache",
    "pin",
    "keys",
    "sign",
    "verify",
    "policy",
    "serve",
    "export",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"cardwright.cli.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="cardwright", prog_name="cardwright")
def cardwright() -> None:
    """Write, check, migrate, sign, publish, discover, compare and diagnose A2A Agent Cards.

    \b
    Exit status: 0 passed, 1 the card or agent failed the check, 2 wrong usage,
    3 the card could not be fetched, 4 credentials missing or refused.

    \b
    Example:
      cardwright discover localhost:9999
    """


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    lowered = [argument.lower() for argument in arguments]
    as_json = "--format=json" in lowered or ("--format", "json") in pairwise(lowered)
    try:
        return int(cardwright.main(list(arguments), prog_name="cardwright", standalone_mode=False) or 0)
    except CardwrightError as error:
        return fail(error, as_json)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        command = error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "cardwright"
        return fail(UsageError("usage", shown(error.format_message(), 500), f"See `{command} --help`."), as_json)
    except UnicodeEncodeError:
        return fail(UsageError("usage", "an argument or an environment variable is not valid UTF-8"), as_json)
    except click.Abort:
        return 130
    except OSError as error:
        # What is still buffered would fail again when the interpreter exits.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return fail(UsageError("file", f"input or output failed: {error.strerror or error}"), as_json=False)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
