"""Runs the steps of discovery in order. The decisions are made elsewhere."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType
from typing import Self

from cardwright.card.loaded import LoadedCard
from cardwright.card.notes import Fault
from cardwright.card.reader import read
from cardwright.card.selection import Needs, select
from cardwright.discovery.fetch import fetch_card
from cardwright.discovery.locate import Remote, Target, locate
from cardwright.discovery.notices import caller_faults, route_faults
from cardwright.discovery.result import Discovery
from cardwright.limits import DEFAULT_LIMITS, Limits
from cardwright.net.addresses import AddressRules
from cardwright.net.credentials import Credential
from cardwright.net.transport import Transport
from cardwright.rules.engine import lint_reading, place_faults, profile_for
from cardwright.storage.files import read_file

_ANY = Needs()


class Resolver:
    """Discovers cards over one connection pool. Use it with `async with`, on one event loop.

    It reaches public HTTPS only, unless `allow_hosts` lists other hosts or networks. `ca_file` adds
    a private certificate authority. No proxy is used unless `proxy` names one.
    """

    def __init__(
        self,
        *,
        allow_hosts: Iterable[str] = (),
        ca_file: str | Path | None = None,
        proxy: str | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self._rules = AddressRules().allowing(allow_hosts)
        self._limits = limits
        self._transport = Transport(limits, ca_file=str(ca_file) if ca_file else None, proxy=proxy)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    async def resolve(
        self, target: Target, *, needs: Needs = _ANY, credentials: Sequence[Credential] = ()
    ) -> Discovery:
        """Discover the card at a host, a base URL, a card's URL or a file, or read given content."""
        place, limits = locate(target), self._limits
        faults: list[Fault] = []
        redirects: tuple[str, ...] = ()
        if isinstance(place, Remote):
            bound = [credential.bound(place.origin) for credential in credentials]
            fetched = await fetch_card(self._transport, place, self._rules, bound, limits)
            reading, source, redirects = fetched.reading, fetched.url, fetched.response.redirects
            faults += route_faults(place, fetched.url, fetched.response)
        elif isinstance(place, Path):
            reading, source = read(read_file(place, limits.card_bytes), limits), str(place)
        else:
            reading, source = read(place.data, limits), None
        reading.require_usable()
        profile = profile_for(place.origin if isinstance(place, Remote) else None)
        received = LoadedCard(reading, lambda: lint_reading(reading, profile, limits=limits).findings)
        interface, passed_over = select(received.card, needs)
        return Discovery(
            received=received,
            interface=interface,
            passed_over=passed_over,
            source=source,
            redirects=redirects,
            time=datetime.now(UTC),
            _notices=lambda: place_faults(reading, [*faults, *caller_faults(reading, self._rules, needs)]),
        )
