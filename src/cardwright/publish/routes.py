"""Where an agent may be asked for its extended card."""

import re
from urllib.parse import unquote, urlsplit

from cardwright.card.model import AgentCard, AgentInterface
from cardwright.card.versions import at_most_0_3

OLD_REST_PATH = "/v1/card"
_REST_PATH = "/extendedAgentCard"
_ANY_TENANT = "(?:/[^/]+)?"


class Routes:
    """`prefix` is the public URL's path, which a proxy in front may or may not have taken off."""

    def __init__(self, card: AgentCard, prefix: str) -> None:
        self._interfaces: dict[tuple[str, str], list[AgentInterface]] = {}
        lookalikes = []
        for interface in card.supported_interfaces:
            whole = unquote(urlsplit(interface.url).path).rstrip("/")
            for base in {whole, whole.removeprefix(prefix)}:
                if interface.protocol_binding == "JSONRPC":
                    self._interfaces.setdefault(("POST", base), []).append(interface)
                elif interface.protocol_binding == "HTTP+JSON":
                    self._interfaces.setdefault(("GET", base + _rest_path(interface)), []).append(interface)
                    lookalikes += [
                        f"{_ANY_TENANT}{re.escape(base)}{_ANY_TENANT}{_REST_PATH}",
                        re.escape(base + OLD_REST_PATH),
                    ]
        self._lookalike = re.compile("|".join(lookalikes)) if lookalikes else None

    def interfaces_at(self, method: str, path: str) -> list[AgentInterface]:
        return self._interfaces.get(("GET" if method == "HEAD" else method, bare(path)), [])

    def resembles_one(self, method: str, path: str) -> bool:
        """Whether an SDK would take this for the operation too: under any tenant, or in the other version's form."""
        return method in ("GET", "HEAD") and bool(self._lookalike and self._lookalike.fullmatch(bare(path)))


def _rest_path(interface: AgentInterface) -> str:
    if at_most_0_3(interface.protocol_version):
        return OLD_REST_PATH
    return f"/{interface.tenant}{_REST_PATH}" if interface.tenant else _REST_PATH


def bare(path: str) -> str:
    # A router that ends its patterns with `$` ignores a final newline.
    return path.rstrip("/\n")
