"""A progress bar on standard error, if that is a terminal, with results printed above it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cardwright.cli.output import remark, say

if TYPE_CHECKING:
    from rich.progress import Progress


class Bar:
    def __init__(self, display: "Progress", label: str, total: int) -> None:
        self._display, self._total = display, total
        self._task = display.add_task(label, total=total)

    def advance(self) -> None:
        self._display.advance(self._task)

    def grow(self, more: int) -> None:
        self._total += more
        self._display.update(self._task, total=self._total)

    def say(self, text: str) -> None:
        # Results that go elsewhere than the terminal must not pass through the bar.
        if sys.stdout.isatty() and sys.stderr.isatty():
            self.remark(text)
        else:
            say(text)

    def remark(self, text: str) -> None:
        from rich.text import Text

        if sys.stderr.isatty():
            self._display.console.print(Text.from_ansi(text), soft_wrap=True)
        else:
            remark(text)


@contextmanager
def progress(label: str, total: int) -> Iterator[Bar]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty(), redirect_stdout=False
    ) as display:
        yield Bar(display, label, total)
