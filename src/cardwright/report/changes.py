"""Changes between cards, as text and as Markdown for a pull request."""

import re
from collections import Counter
from collections.abc import Sequence

from cardwright.changes.kinds import IMPACTS, KINDS, Change
from cardwright.report.style import paint
from cardwright.text import printable

_ROLES = {"breaking": "error", "review": "warning", "compatible": "good"}


def change_line(change: Change) -> str:
    label = paint(f"{change.impact}[{change.rule}]", _ROLES[change.impact])
    return f"{label} {printable(change.pointer)}: {change.message}"


def change_tally(changes: Sequence[Change]) -> str:
    counts = Counter(change.impact for change in changes)
    return ", ".join(f"{counts[impact]} {impact}" for impact in IMPACTS if counts[impact]) or "no changes"


def code_span(text: str) -> str:
    """Only inside a code span does card text stay text: elsewhere GitHub makes links and mentions of it."""
    text = printable(text).replace("\\", "\\\\").replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def markdown(title: str, changes: Sequence[Change]) -> str:
    rows = [
        f"| {each.impact} | {each.rule} | {code_span(each.pointer)} | {code_span(each.message)} |" for each in changes
    ]
    table = ["", "| Impact | Rule | Where | What |", "|---|---|---|---|", *rows] if rows else []
    return "\n".join([f"### Agent Card {code_span(title)}: {change_tally(changes)}", *table])


def kinds_table() -> str:
    """The table of rules in docs/diff.md."""
    rows = (f"| `{kind.id}` | {kind.impact} | {kind.effect[0].upper()}{kind.effect[1:]} |" for kind in KINDS.values())
    return "\n".join(["| Rule | Impact | Who is affected |", "|---|---|---|", *rows])
