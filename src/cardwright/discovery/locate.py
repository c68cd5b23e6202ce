"""What a target is: content, a file, or the URLs at which to look for a card."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from cardwright.document.parse import Data
from cardwright.errors import UsageError
from cardwright.hosts import Origin, host_kind, origin_of, parse_address
from cardwright.text import quote

CARD_PATH = "/.well-known/agent-card.json"
OLD_CARD_PATH = "/.well-known/agent.json"
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_CONTENT = re.compile(r'[\s\ufeff]*(?:\{|\[\s*[{"\]]|/[/*])')

Target = Data | os.PathLike[str]


@dataclass(frozen=True)
class Remote:
    origin: Origin
    urls: tuple[str, ...]
    """The places to try, in order."""


@dataclass(frozen=True)
class Content:
    data: Data


def locate(target: Target) -> Remote | Path | Content:
    if isinstance(target, os.PathLike):
        return Path(target)
    if not isinstance(target, str) or _CONTENT.match(target):
        return Content(target)
    if not _SCHEME.match(target.strip()) and target.lower().endswith((".json", ".jsonc")):
        return Path(target)
    return locate_remote(target)


def locate_remote(target: str) -> Remote:
    url = target.strip()
    if "@" in re.split("[/?#]", _SCHEME.sub("", url, count=1))[0]:
        hint = "Pass credentials apart from the URL, with --bearer-env or --header-env."
        raise UsageError("usage", "the URL holds a user name or password", hint)
    if not _SCHEME.match(url):
        url = f"[{url}]" if url.count(":") > 1 and parse_address(url) else url
        bare = origin_of(f"any://{url}")
        url = f"{'http' if bare and host_kind(bare.host) == 'loopback' else 'https'}://{url}"
    origin = origin_of(url)
    if origin is None or origin.scheme not in ("http", "https"):
        hint = "Give a host (agent.acme.dev), an http(s) URL, or a file that exists."
        raise UsageError("usage", f"{quote(target)} is not a host, a URL or a file", hint)
    parts = urlsplit(url)
    exact = f"{origin}{parts.path}" + (f"?{parts.query}" if parts.query else "")
    base = parts.path.rstrip("/").removesuffix("/.well-known")
    if parts.query or base.lower().endswith(".json") or "/.well-known/" in base:
        return Remote(origin, (exact,))
    well_known = (f"{origin}{base}{CARD_PATH}", f"{origin}{base}{OLD_CARD_PATH}")
    # A path may also be the card's own URL, which only asking can tell.
    return Remote(origin, (*well_known, exact) if base and not parts.path.endswith("/") else well_known)
