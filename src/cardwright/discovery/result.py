"""What discovering a card gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from cardwright.card.loaded import LoadedCard
from cardwright.card.model import AgentCard, AgentInterface
from cardwright.card.selection import PassedOver, interface_summary
from cardwright.findings import Finding
from cardwright.text import shown

CacheStatus = Literal["miss", "hit", "revalidated", "stale"]


@dataclass(frozen=True, kw_only=True)
class Discovery:
    """A card, the interface to call, and how both were arrived at."""

    received: LoadedCard
    interface: AgentInterface
    passed_over: tuple[PassedOver, ...]
    source: str | None
    """The URL or file that gave the card; None for content."""
    redirects: tuple[str, ...]
    time: datetime
    cache: CacheStatus = "miss"
    _notices: Callable[[], Iterable[Finding]] = field(repr=False, compare=False)

    @property
    def card(self) -> AgentCard:
        return self.received.card

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What lint finds, and what only discovery can. They are worked out on first use."""
        return (*self._notices(), *self.received.findings)

    @property
    def record(self) -> dict[str, Any]:
        """What was fetched and chosen, as JSON values without secrets."""
        return {
            "url": self.source and shown(self.source, 2000),
            "redirects": [shown(url, 2000) for url in self.redirects],
            "time": self.time.isoformat(timespec="seconds"),
            "byteDigest": self.received.byte_digest,
            "contentDigest": self.received.content_digest,
            "generation": self.received.generation,
            "agentVersion": shown(self.card.version),
            "interface": interface_summary(self.interface),
            "passedOver": [each.to_dict() for each in self.passed_over],
            "cache": self.cache,
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "card": self.card.to_dict(),
            "interface": self.interface.to_dict(),
            "trust": {"decision": "restricted", "reason": "no signature was checked"},
            "cache": self.cache,
            "findings": [finding.to_dict() for finding in self.findings],
            "record": self.record,
        }
