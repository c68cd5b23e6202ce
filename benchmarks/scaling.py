"""Lint, migrate, verify and diff on a card at the size limit, beside one a tenth of its size.

Each row shows the kind of card that scaled worst. `--all` shows every kind.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from cards import JWKS, KEY, as_bytes
from harness import Samples, alternate, at_most, print_header, report_slowdown, timed
from sample import sample_card, sample_skill

import cardwright

Card = dict[str, Any]
KEYS = cardwright.KeySet.from_jwks(JWKS)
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


def card_of(kind: str, size: int, letter: str = "a") -> bytes:
    """A signed card of about `size` bytes. Another `letter` changes every name in it."""

    def with_members(count: int) -> Card:
        return sample_card(1) | KINDS[kind]([f"{letter}{number:06}" for number in range(count)])

    base = len(as_bytes(with_members(0)))
    each = (len(as_bytes(with_members(100))) - len(as_bytes(with_members(50)))) / 50
    return as_bytes(cardwright.sign(with_members(int((size - base) / each)), KEY, force=True))


OPERATIONS: dict[str, Callable[[bytes, bytes], object]] = {
    "Lint": lambda card, other: cardwright.lint(card),
    "Migrate": lambda card, other: cardwright.migrate(card),
    "Verify": lambda card, other: cardwright.verify(card, KEYS).card,
    "Diff": cardwright.diff,
}


def main() -> None:
    print_header()
    results: dict[str, dict[str, list[Samples]]] = {name: {} for name in OPERATIONS}
    for kind in KINDS:
        pairs = [(card_of(kind, size), card_of(kind, size, "b")) for size in (LARGEST, LARGEST // 10)]
        for name, operation in OPERATIONS.items():
            sides = (timed(partial(operation, *pair), clock=time.process_time) for pair in pairs)
            results[name][kind] = alternate(*sides, rounds=1, warm_up=0)
    for name, by_kind in results.items():
        worst = max(by_kind, key=lambda kind: by_kind[kind][0].over(by_kind[kind][1]).median)
        for kind in by_kind if "--all" in sys.argv else [worst]:
            report_slowdown(f"{name} 1 MiB of {kind}; beside a tenth of that", *by_kind[kind], at_most(12))


if __name__ == "__main__":
    main()
