"""`cardwright discover --from FILE`."""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from cardwright.cli.output import remark
from cardwright.cli.sources import Access
from cardwright.discovery.blocking import run_blocking
from cardwright.discovery.resolver import Resolver, ResolverOptions
from cardwright.document.parse import decode
from cardwright.errors import CardError, CardwrightError, UsageError
from cardwright.storage.files import read_file
from cardwright.text import counted, shown_url, to_json

_MOST_BYTES = 64 << 20


def read_targets(name: str) -> list[str]:
    """One target a line, once each. Blank lines and comments from a # on are passed over."""
    content = sys.stdin.buffer.read(_MOST_BYTES + 1) if name == "-" else read_file(Path(name), _MOST_BYTES)
    if len(content) > _MOST_BYTES:
        raise UsageError("usage", f"the list of targets is larger than {_MOST_BYTES:,} bytes")
    try:
        lines = decode(content).splitlines()
    except CardError as error:
        raise UsageError("usage", f"{name}: {error.message}", error.hint) from None
    if any("\0" in line for line in lines):
        raise UsageError("usage", f"{name} has NUL characters, as UTF-16 text does", "Save it as UTF-8.")
    targets = dict.fromkeys(re.split(r"(?:^|\s)#", line)[0].strip().rstrip(",;").strip("\"'") for line in lines)
    targets.pop("", None)
    if not targets:
        raise UsageError("usage", f"{name} lists no target")
    return list(targets)


def discover_many(name: str, access: Access, options: ResolverOptions, request: dict[str, Any]) -> int:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    targets = read_targets(name)
    credentials = access.credentials([], many=True)
    statuses: Counter[int] = Counter()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # Results that go to the terminal are printed above the bar; others must not pass through it.
    shared = sys.stdout.isatty() and sys.stderr.isatty()
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty(), redirect_stdout=False
    )

    async def work() -> None:
        bar = progress.add_task("Discovering", total=len(targets))
        async with Resolver(**options) as resolver:
            async for target, result in resolver.resolve_many(targets, credentials=credentials, **request):
                failed = isinstance(result, CardwrightError)
                outcome = {"error": result.to_dict()} if failed else result.to_dict()
                line = to_json({"target": shown_url(str(target)), **outcome}, indent=None)
                if shared:
                    progress.console.out(line, highlight=False)
                else:
                    click.echo(line)
                statuses[result.exit_status if isinstance(result, CardwrightError) else 0] += 1
                progress.advance(bar)

    with progress:
        run_blocking(work())
    remark(f"Discovered {statuses[0]} of {counted(len(targets), 'target')}.")
    return max(statuses)
