"""A program written against a release keeps working. test_stored_formats.py guards what users have stored."""

import click
import pytest
from support import surface


def test_everything_that_was_released_is_still_there():
    released = surface.recorded()
    assert {"cardwright.verify(): takes keys at 1", "$ cardwright lint: is a command"} <= released
    assert surface.breaks(released, surface.current()) == []


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda data, strict=False, more=1, *, other=None: None, False),
        (lambda data=b"", strict=False: None, False),
        (lambda data: None, True),
        (lambda card, strict=False: None, True),
        (lambda data, more=1, strict=False: None, True),
        (lambda data, *, strict=False: None, True),
        (lambda data, strict=True: None, True),
        (lambda data, strict=False, *, other: None, True),
    ],
)
def test_which_changes_to_a_function_are_caught(later, breaks):
    old, new = (set(surface.of_callable("f", each)) for each in (lambda data, strict=False: None, later))
    assert bool(surface.breaks(old, new)) == breaks


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        ([click.Option(["--to", "-t"], type=click.Choice(["a", "b", "c"])), click.Option(["--more"])], False),
        ([], True),
        ([click.Option(["--to"], type=click.Choice(["a"]))], True),
        ([click.Option(["--to"], is_flag=True)], True),
        ([click.Option(["--to"], type=click.Choice(["a", "b"]), required=True)], True),
        ([click.Option(["--to"], type=click.Choice(["a", "b"])), click.Argument(["file"])], True),
    ],
)
def test_which_changes_to_a_command_are_caught(later, breaks):
    first = [click.Option(["--to"], type=click.Choice(["a", "b"]))]
    old, new = (set(surface.of_command("c", click.Command("c", params=each))) for each in (first, later))
    assert bool(surface.breaks(old, new)) == breaks
