"""Secrets, each bound to the origins that may receive it."""

import base64
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from cardwright.errors import UsageError
from cardwright.hosts import Origin, origin_of
from cardwright.text import quote

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\x20-\x7e]+")


@dataclass(frozen=True, kw_only=True)
class Credential:
    """What to present, and to whom. With no `origins`, it goes to the target's own origin alone."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    certificate: str | None = None
    """A PEM file with a client certificate, and its key unless `key` names another file."""
    key: str | None = None
    origins: Collection[str] = ()

    def __post_init__(self) -> None:
        headers = {name: value.strip() for name, value in self.headers.items()}
        for name, value in headers.items():
            if not _HEADER_NAME.fullmatch(name):
                raise UsageError("usage", "a credential's header name has characters that HTTP does not allow")
            if not _HEADER_VALUE.fullmatch(value):
                raise UsageError(
                    "usage", f"the value for {name} is empty, or has a line break or a non-ASCII character"
                )
        origins = [self.origins] if isinstance(self.origins, str) else self.origins
        object.__setattr__(self, "headers", headers)
        object.__setattr__(self, "origins", tuple(str(parse_origin(each)) for each in origins))

    @classmethod
    def bearer(cls, token: str, *, origins: Collection[str] = ()) -> "Credential":
        return cls(headers={"Authorization": f"Bearer {token.strip()}"}, origins=origins)

    @classmethod
    def basic(cls, user: str, password: str, *, origins: Collection[str] = ()) -> "Credential":
        pair = base64.b64encode(f"{user}:{password}".encode()).decode()
        return cls(headers={"Authorization": f"Basic {pair}"}, origins=origins)

    @classmethod
    def header(cls, name: str, value: str, *, origins: Collection[str] = ()) -> "Credential":
        return cls(headers={name: value}, origins=origins)

    def bound(self, default: Origin) -> "Credential":
        return self if self.origins else replace(self, origins=[str(default)])

    def is_for(self, origin: Origin) -> bool:
        return str(origin) in self.origins


def parse_origin(text: str) -> Origin:
    origin = origin_of(text)
    if origin is None or origin.scheme not in ("http", "https"):
        raise UsageError("usage", f"{quote(text)} is not an origin", "Write it as https://host or https://host:port.")
    return origin
