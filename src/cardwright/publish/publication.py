"""Keeps one agent's documents current: with its files, its keys and the clock."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf
from pathlib import Path

from cardwright.card.reader import Reading, read
from cardwright.discovery.locate import CARD_PATH, OLD_CARD_PATH
from cardwright.document.canonical import content_digest, without_signatures
from cardwright.errors import CardError, CardwrightError, UsageError
from cardwright.hosts import host_kind, origin_of
from cardwright.publish.access_file import Access, load_access
from cardwright.publish.authentication import Authenticate, Authentication
from cardwright.publish.content import Content, Shaping
from cardwright.publish.documents import Document, entity_tag
from cardwright.publish.visibility import Json
from cardwright.signing.creation import sign_reading
from cardwright.signing.header import read_header
from cardwright.signing.signers import Signer
from cardwright.signing.verification import signatures_of
from cardwright.storage.files import read_file, stamp
from cardwright.storage.keyring import Keyring
from cardwright.text import to_json
from cardwright.times import parse_instant

log = logging.getLogger("cardwright")

JWKS_PATH = "/.well-known/jwks.json"
_LOOK_INTERVAL = 0.1
_RETRY_INTERVAL = 5
_WINDOWS_IN_A_LIFETIME = 4
_JWKS_MAX_AGE = 300
_EXTENDED_MAX_AGE = 60
_MOST_EXTENDED_CARDS = 256


@dataclass(frozen=True)
class Settings:
    card: Path | bytes
    access: Path | None
    shaping: Shaping
    keys: Keyring | Sequence[Signer] | None
    authenticate: Authenticate | None
    private: bool
    max_age: int
    signature_lifetime: int | None
    clock: Callable[[], float]


@dataclass(frozen=True)
class _Period:
    """A stretch of time in which every replica signs alike."""

    signers: Sequence[Signer]
    superseded: Sequence[str]
    issued: float
    expires: float | None
    ends: float


class Publication:
    """Whatever fails after the start, the last good documents stay in service and the error is logged."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.documents: dict[str, Document] = {}
        self._extended: OrderedDict[str, Document] = OrderedDict()
        self._look_after = self._renewed = self._renew_at = -inf
        self._source_stamps = self._stamp_sources()
        self._key_stamp = self._stamp_keys()
        self.content, self.authentication = self._load(None)
        self._renew(settings.clock())

    def _stamp_sources(self) -> list[object]:
        return [stamp(path) for path in (self.settings.card, self.settings.access) if isinstance(path, Path)]

    def _stamp_keys(self) -> object:
        keys = self.settings.keys
        return stamp(keys.folder / "keyring.json") if isinstance(keys, Keyring) else None

    def refresh(self) -> None:
        """Called on every request, so it looks at the files only now and then."""
        now = self.settings.clock()
        if self._look_after - _LOOK_INTERVAL <= now < self._look_after:
            return
        self._look_after = now + _LOOK_INTERVAL
        is_due = not self._renewed - _LOOK_INTERVAL <= now < self._renew_at
        if (stamps := self._stamp_sources()) != self._source_stamps:
            self._source_stamps, is_due = stamps, True
            try:
                self.content, self.authentication = self._load(self.authentication)
            except CardwrightError as error:
                log.error("The edit is not served, and the last good card stays: %s", error.message)
        if (key_stamp := self._stamp_keys()) != self._key_stamp or is_due:
            self._key_stamp = key_stamp
            try:
                self._renew(now)
            except Exception as error:  # A signer of the user's own may raise anything.
                log.error("The card could not be signed again: %s", getattr(error, "message", type(error).__name__))
                self._renewed, self._renew_at = now, now + _RETRY_INTERVAL
                self._extended.clear()
                self._publish_card(self._card_body, self._card_tag, self._period, now, self._renew_at)

    def _load(self, earlier: Authentication | None) -> tuple[Content, Authentication | None]:
        settings = self.settings
        raw = (
            read_file(settings.card, settings.shaping.limits.card_bytes)
            if isinstance(settings.card, Path)
            else settings.card
        )
        access = load_access(settings.access) if settings.access else Access()
        content = Content(raw, access, settings.shaping)
        # An access file that is caught half-written has no rules, and would publish everything.
        if earlier and self.content.access.has_visibility and not access.has_visibility:
            raise UsageError("config", "the access file has lost its visibility rules; restart if that is meant")
        if settings.keys is None and (end := _signed_until(content.public)) and end <= settings.clock():
            raise CardError("expired", "the card's signatures have expired", "Sign it again, or give a keyring.")
        if settings.shaping.static or not (settings.authenticate or access.jwt or access.api_keys):
            if content.is_extended or settings.private:
                hint = "Add [jwt] or [api_keys] to the access file, or pass authenticate=."
                raise UsageError(
                    "config", f"{'an extended' if content.is_extended else 'a private'} card needs authentication", hint
                )
            return content, None
        return content, Authentication(content.card, access, settings.authenticate, settings.clock, earlier)

    def _renew(self, now: float) -> None:
        keys = self.settings.keys
        if isinstance(keys, Keyring):
            # First, so that a revocation is published even if it leaves no key to sign with.
            body = to_json(keys.jwks(now=datetime.fromtimestamp(now, UTC))).encode()
            modified = self._modified(JWKS_PATH, entity_tag(body), now)
            self.documents[JWKS_PATH] = Document(
                body, modified=modified, max_age=min(self.settings.max_age, _JWKS_MAX_AGE)
            )
        period = self._period_at(now)
        body, tag = self._signed(self.content.public, period)
        self._publish_card(body, tag, period, now, period.ends)
        self._period, self._card_body, self._card_tag = period, body, tag
        self._renewed, self._renew_at = now, period.ends
        self.digest = content_digest(self.content.public.document.value)
        self._extended.clear()

    def _publish_card(self, body: bytes, tag: bytes, period: _Period, now: float, until: float) -> None:
        vary = self.authentication.vary if self.authentication and self.settings.private else None
        document = Document(
            body, modified=self._modified(CARD_PATH, tag, now), max_age=self._max_age(period, until), tag=tag, vary=vary
        )
        self.documents[CARD_PATH] = self.documents[OLD_CARD_PATH] = document

    def _modified(self, path: str, tag: bytes, now: float) -> float:
        """The date must move whenever the tag does, even twice within a second."""
        earlier = self.documents.get(path)
        return now if earlier is None else earlier.modified if earlier.tag == tag else max(now, earlier.modified + 1)

    def _max_age(self, period: _Period, until: float) -> int:
        """No longer than the signature lasts, even for a request at the last moment before `until`."""
        return (
            self.settings.max_age
            if period.expires is None
            else int(max(0, min(self.settings.max_age, period.expires - until)))
        )

    def _period_at(self, now: float) -> _Period:
        keys, lifetime = self.settings.keys, self.settings.signature_lifetime
        if keys is None:
            # Nobody can renew it, so as its end nears, max-age is cut down step by step.
            end = _signed_until(self.content.public)
            if end is not None and end <= now:
                log.error("The card's signatures have expired. Sign it again.")
            return _Period((), (), now, end, inf if end is None or end <= now else now + max(1, (end - now) / 2))
        window = 1 if self.settings.shaping.static else max(1, (lifetime or 0) // _WINDOWS_IN_A_LIFETIME)
        window = window if lifetime else 86400
        issued = now // window * window
        expires, ends = issued + lifetime if lifetime else None, issued + window
        if stated_end := parse_instant(self.content.public.document.value.get("not_after")):
            expires = min(expires or inf, stated_end.timestamp())
        if not isinstance(keys, Keyring):
            return _Period(keys, (), issued, expires, ends)
        records = keys.records()
        retirements = [each.retires.timestamp() for each in records if each.retires and each.retires.timestamp() > now]
        signers = keys.signers(now=datetime.fromtimestamp(now, UTC))
        return _Period(signers, [each.kid for each in records], issued, expires, min([ends, *retirements]))

    def _signed(self, reading: Reading, period: _Period) -> tuple[bytes, bytes]:
        """Return a card's bytes and its entity tag."""
        if not period.signers:
            body = reading.document.raw if signatures_of(reading) else to_json(reading.document.value).encode()
            return body, entity_tag(body)
        signed = sign_reading(
            reading,
            period.signers,
            now=datetime.fromtimestamp(period.issued, UTC),
            expires=None if period.expires is None else datetime.fromtimestamp(period.expires, UTC),
            jku=self._jku(),
            superseded=period.superseded,
            limits=self.settings.shaping.limits,
        )
        # ECDSA signatures differ from one signing to the next, so replicas can agree only on the rest.
        headers = (str(each.get("protected")).encode() for each in signed["signatures"])
        return to_json(signed).encode(), entity_tag(content_digest(signed).encode(), *headers, weak=True)

    def _jku(self) -> str | None:
        base = self.settings.shaping.public_url
        origin = origin_of(base) if base and isinstance(self.settings.keys, Keyring) else None
        return (
            f"{base}{JWKS_PATH}"
            if origin and (origin.scheme == "https" or host_kind(origin.host) == "loopback")
            else None
        )

    def extended(self, card: Json) -> Document:
        """Check and sign one caller's card. Callers who get the same content share the work, and nothing else."""
        assert self.authentication is not None
        digest = content_digest(card)
        if digest not in self._extended:
            reading = read(without_signatures(card), self.settings.shaping.limits)
            self.content.check(reading, what="an extended card", profile="dev")
            # The keys of the period may have been revoked since, with none to take their place.
            body, tag = self._signed(
                reading, self._period if self._period.ends == self._renew_at else self._period_at(self.settings.clock())
            )
            max_age = min(_EXTENDED_MAX_AGE, self._max_age(self._period, self._renew_at))
            self._extended[digest] = Document(
                body, modified=self.settings.clock(), max_age=max_age, tag=tag, vary=self.authentication.vary
            )
            if len(self._extended) > _MOST_EXTENDED_CARDS:
                self._extended.popitem(last=False)
        self._extended.move_to_end(digest)
        return self._extended[digest]


def _signed_until(reading: Reading) -> float | None:
    """When the last of a card's own signatures expires; None if never."""
    ends = [end.timestamp() if (end := read_header(entry).expires) else inf for entry in signatures_of(reading)]
    stated = parse_instant(reading.document.value.get("not_after")) if ends else None
    last = min(max(ends, default=inf), stated.timestamp() if stated else inf)
    return None if last == inf else last
