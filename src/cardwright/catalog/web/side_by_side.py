"""Two cards as rows of lines, with what they share folded away."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from cardwright.document.canonical import without_signatures
from cardwright.document.parse import parse
from cardwright.limits import Limits
from cardwright.text import to_json

_CONTEXT = 3
_MOST_MATCHED = 1500
"""Matching lines takes more than quadratic time, so a longer stretch is shown as replaced whole."""


class Line(NamedTuple):
    number: int
    before: str
    marked: str = ""
    after: str = ""


@dataclass(frozen=True)
class Block:
    kind: str
    """`changed`, `same`, or `folded` for shared lines far from a change."""
    rows: list[tuple[Line | None, Line | None]]


def side_by_side(old_card: str, new_card: str, limits: Limits) -> list[Block]:
    """Compares what was received, as an approval does: the 1.0 view would leave out what is not signed."""
    old, new = (to_json(without_signatures(parse(card, limits).value)).split("\n") for card in (old_card, new_card))
    blocks: list[Block] = []
    for is_same, left, right in _stretches(old, new):
        lines = [Line(n + 1, old[n]) for n in left], [Line(n + 1, new[n]) for n in right]
        if not is_same:
            blocks.append(Block("changed", [_marked(*pair) for pair in zip_longest(*lines)]))
            continue
        rows: list[tuple[Line | None, Line | None]] = list(zip(*lines, strict=True))
        start = _CONTEXT if blocks else 0
        end = len(rows) - (0 if (left.stop, right.stop) == (len(old), len(new)) else _CONTEXT)
        if end - start > _CONTEXT:
            blocks += [Block("same", rows[:start]), Block("folded", rows[start:end]), Block("same", rows[end:])]
        else:
            blocks.append(Block("same", rows))
    return [block for block in blocks if block.rows]


def _stretches(old: list[str], new: list[str]) -> list[tuple[bool, range, range]]:
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    left, right = range(head, len(old) - tail), range(head, len(new) - tail)
    middle = [(False, left, right)]
    if max(len(left), len(right)) <= _MOST_MATCHED:
        steps = SequenceMatcher(None, old[head : left.stop], new[head : right.stop]).get_opcodes()
        middle = [(tag == "equal", left[i:j], right[k:m]) for tag, i, j, k, m in steps]
    ending = range(left.stop, len(old)), range(right.stop, len(new))
    return [(True, range(head), range(head)), *middle, (True, *ending)]


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines or characters both start with."""
    return next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )


def _marked(old: Line | None, new: Line | None) -> tuple[Line | None, Line | None]:
    """Where both lines are of the same member, mark the part that differs."""
    if not (old and new and old.before.partition(":")[0] == new.before.partition(":")[0]):
        return old, new
    start = _shared(old.before, new.before)
    tail = _shared(old.before[start:][::-1], new.before[start:][::-1])

    def split(line: Line) -> Line:
        text, end = line.before, len(line.before) - tail
        return Line(line.number, text[:start], text[start:end], text[end:])

    return split(old), split(new)
