"""Lint, migrate, verify and diff on a card at the size limit, beside one a tenth of its size.

Each row shows the kind of card that scaled worst. `--all` shows every kind.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import Samples, at_most, print_header, report_slowdown, timed
from sample import KEYS, as_bytes, sample_card, sample_skill, signed_by_us

import cardwright

Card = dict[str, Any]
ROUNDS = 3
LARGEST = cardwright.Limits().card_bytes - 2000  # Leaves room for signatures.

KINDS: dict[str, Callable[[list[str]], Card]] = {
    "good skills": lambda names: {"skills": [sample_skill(name) for name in names]},
    "empty skills": lambda names: {"skills": [{} for _ in names]},
    "wrong types": lambda names: {"skills": [{"id": [name], "name": 1, "tags": {}, "examples": 7} for name in names]},
    "unknown fields": lambda names: {f"skils{name}": 0 for name in names},
    "bad endpoints": lambda names: {"supportedInterfaces": [{"url": f"/{name}", "transport": "x"} for name in names]},
    "broken schemes": lambda names: {"securitySchemes": {name: {"type": "apikey"} for name in names}},
    "undeclared requirements": lambda names: {"securityRequirements": [{name: ["a"]} for name in names]},
    "bad modes": lambda names: {"defaultInputModes": names},
}


def cards_of(kind: str, size: int) -> tuple[bytes, bytes]:
    """A signed card of about `size` bytes, and one to compare it with, in which every name differs."""

    def with_members(count: int, letter: str = "a") -> Card:
        return sample_card(1) | KINDS[kind]([f"{letter}{number:06}" for number in range(count)])

    base = len(as_bytes(with_members(0)))
    each = (len(as_bytes(with_members(100))) - len(as_bytes(with_members(50)))) / 50
    count = int((size - base) / each)
    return signed_by_us(with_members(count)), as_bytes(with_members(count, "b"))


OPERATIONS: dict[str, Callable[[bytes, bytes], object]] = {
    "Lint": lambda card, other: cardwright.lint(card),
    "Migrate": lambda card, other: cardwright.migrate(card),
    "Verify": lambda card, other: cardwright.verify(card, KEYS).card,
    "Diff": cardwright.diff,
}


def costs(operation: Callable[[bytes, bytes], object], pairs: list[tuple[bytes, bytes]]) -> list[Samples]:
    """The large card runs between two runs of the small one, so that a drift in the machine's speed cancels."""
    large, small = (timed(partial(operation, *pair), clock=time.process_time) for pair in pairs)
    rounds = [(small(), large(), small()) for _ in range(ROUNDS)]
    return [Samples(tuple(cost for _, cost, _ in rounds)), Samples(tuple((one + two) / 2 for one, _, two in rounds))]


def main() -> None:
    print_header()
    results: dict[str, dict[str, list[Samples]]] = {name: {} for name in OPERATIONS}
    for kind in KINDS:
        pairs = [cards_of(kind, size) for size in (LARGEST, LARGEST // 10)]
        for name, operation in OPERATIONS.items():
            results[name][kind] = costs(operation, pairs)
    for name, by_kind in results.items():
        worst = max(by_kind, key=lambda kind: by_kind[kind][0].over(by_kind[kind][1]).median)
        for kind in by_kind if "--all" in sys.argv else [worst]:
            report_slowdown(f"{name} 1 MiB of {kind}; beside a tenth of that", *by_kind[kind], at_most(12))


if __name__ == "__main__":
    main()
