"""The public functions. Whatever is slow to import is imported by the function that needs it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from cardwright.card.reader import read
from cardwright.document.parse import Data
from cardwright.errors import CardError, UsageError
from cardwright.limits import DEFAULT_LIMITS, Limits
from cardwright.rules.engine import LintReport, Profile, RuleChoice, lint_reading, refusal

if TYPE_CHECKING:
    from pathlib import Path

    from cardwright.card.loaded import LoadedCard
    from cardwright.card.migration import Layout, Migration
    from cardwright.card.selection import Needs
    from cardwright.discovery.locate import Target
    from cardwright.discovery.result import Discovery
    from cardwright.net.credentials import Credential


def load(data: Data, *, limits: Limits = DEFAULT_LIMITS) -> LoadedCard:
    """Read a card of any generation into the 1.0 model, with findings on all that is wrong with it.

    Raises `CardError` only if the data is not a card, is ambiguous or is past a limit.
    """
    from cardwright.card.loaded import LoadedCard

    reading = read(data, limits)
    return LoadedCard(reading, lambda: lint_reading(reading, limits=limits).findings)


def lint(
    data: Data,
    *,
    profile: Profile = "dev",
    select: Collection[str] = (),
    ignore: Collection[str] = (),
    limits: Limits = DEFAULT_LIMITS,
) -> LintReport:
    """Check a card. Data that is no card gives a report with one error, and raises nothing."""
    choice = RuleChoice.of(select, ignore)
    try:
        reading = read(data, limits)
    except CardError as error:
        return refusal(error)
    return lint_reading(reading, profile, choice, limits)


def migrate(
    data: Data, *, to: Layout = "1.0", drop_unknown: bool = False, limits: Limits = DEFAULT_LIMITS
) -> Migration:
    """Rewrite a card as `1.0`, `0.3` or `both`. Look at `unresolved` before you publish the result."""
    from cardwright.card import migration

    if to not in migration.LAYOUTS:
        raise UsageError("usage", f"cannot migrate to {to!r}", 'Use "1.0", "0.3" or "both".')
    return migration.migrate(read(data, limits), to, drop_unknown=drop_unknown)


def discover(
    target: Target,
    *,
    needs: Needs | None = None,
    credentials: Sequence[Credential] = (),
    allow_hosts: Iterable[str] = (),
    ca_file: str | Path | None = None,
    proxy: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Discovery:
    """Discover one card and choose its interface. The arguments are those of `Resolver` and its `resolve`."""
    from cardwright.card.selection import Needs
    from cardwright.discovery.blocking import run_blocking
    from cardwright.discovery.resolver import Resolver

    async def resolve() -> Discovery:
        async with Resolver(allow_hosts=allow_hosts, ca_file=ca_file, proxy=proxy, limits=limits) as resolver:
            return await resolver.resolve(target, needs=needs or Needs(), credentials=credentials)

    return run_blocking(resolve())
