"""Patterns of origins, as a policy writes them."""

from dataclasses import dataclass

from cardwright.hosts import Origin, origin_of


@dataclass(frozen=True)
class OriginPattern:
    """`*`, or an origin whose host may start with `*.` and whose port may be `*`. No scheme means https."""

    scheme: str | None = None
    host: str = ""
    subdomains: bool = True
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "OriginPattern":
        text = text.strip().removesuffix("/")
        if text == "*":
            return cls()
        scheme, _, rest = text.rpartition("://")
        authority = rest.removeprefix("*.").removesuffix(":*")
        origin = origin_of(f"{scheme or 'https'}://{authority}")
        if origin is None or origin.scheme not in ("http", "https") or set(authority) & set("/?#@"):
            raise ValueError("write an origin without a path, such as https://agent.acme.dev or https://*.acme.dev")
        return cls(origin.scheme, origin.host, rest.startswith("*."), None if rest.endswith(":*") else origin.port)

    def matches(self, origin: Origin) -> bool:
        if self.scheme is None:
            return True
        host_fits = origin.host.endswith(f".{self.host}") if self.subdomains else origin.host == self.host
        return host_fits and origin.scheme == self.scheme and self.port in (None, origin.port)

    @property
    def precision(self) -> tuple[bool, int, bool]:
        """Of the patterns that match one origin, the greatest is the most specific."""
        return not self.subdomains, len(self.host), self.port is not None
