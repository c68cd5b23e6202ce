"""`GetExtendedAgentCard` on the wire: where it is asked, and how it is answered, in each binding."""

import json
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from cardwright.card.model import AgentCard, AgentInterface
from cardwright.card.versions import at_most_0_3
from cardwright.discovery.operations import RPC_ERRORS
from cardwright.document.parse import parse
from cardwright.errors import CardError
from cardwright.publish.asgi import json_answer
from cardwright.publish.documents import Answer, Document, RawHeaders

_METHODS = {"GetExtendedAgentCard": False, "agent/getAuthenticatedExtendedCard": True}
_CODES = {reason: code for code, reason in RPC_ERRORS.items()}
_MESSAGES = {
    "UNSUPPORTED_OPERATION": "This agent has no extended card",
    "EXTENDED_AGENT_CARD_NOT_CONFIGURED": "The extended card is not configured",
    "VERSION_NOT_SUPPORTED": "This version of A2A is not supported",
}
Reason = Literal["UNSUPPORTED_OPERATION", "EXTENDED_AGENT_CARD_NOT_CONFIGURED", "VERSION_NOT_SUPPORTED"]


def routes_of(card: AgentCard, prefix: str) -> dict[tuple[str, str], list[AgentInterface]]:
    """Map each method and path at which the operation may be asked to the interfaces that lie there.

    `prefix` is the public URL's path, which a proxy in front may or may not have taken off.
    """
    routes: dict[tuple[str, str], list[AgentInterface]] = {}
    for interface in card.supported_interfaces:
        whole = unquote(urlsplit(interface.url).path).rstrip("/")
        for base in {whole, whole.removeprefix(prefix)}:
            if interface.protocol_binding == "JSONRPC":
                paths = [("POST", base), ("POST", f"{base}/")]
            elif interface.protocol_binding != "HTTP+JSON":
                paths = []
            elif at_most_0_3(interface.protocol_version):
                paths = [("GET", f"{base}/v1/card")]
            else:
                paths = [("GET", f"{base}{'/' * bool(interface.tenant)}{interface.tenant}/extendedAgentCard")]
            for path in paths:
                routes.setdefault(path, []).append(interface)
    return routes


@dataclass(frozen=True)
class Call:
    is_old: bool
    is_rpc: bool = False
    id: Any = None

    @classmethod
    def in_body(cls, body: bytes | None) -> "Call | None":
        """Return None for any other JSON-RPC request, which is the application's."""
        if not body or (b"ExtendedAgentCard" not in body and b"ExtendedCard" not in body):
            return None
        try:
            request = parse(body, served=True).value
        except CardError:
            return None
        method = request.get("method") if isinstance(request, dict) else None
        return (
            cls(_METHODS[method], True, request.get("id")) if isinstance(method, str) and method in _METHODS else None
        )

    def result(self, document: Document, request_headers: RawHeaders) -> Answer:
        if not self.is_rpc:
            return document.answer("GET", request_headers)
        body = b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (json.dumps(self.id).encode(), document.body)
        kept = [pair for pair in document.headers if pair[0] not in (b"content-length", b"etag", b"last-modified")]
        return 200, [*kept, (b"content-length", b"%d" % len(body))], body

    def error(self, reason: Reason) -> Answer:
        details = [
            {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "a2a-protocol.org"}
        ]
        if self.is_rpc:
            error = {"code": _CODES[reason], "message": _MESSAGES[reason], "data": details}
            return json_answer(200, {"jsonrpc": "2.0", "id": self.id, "error": error})
        return http_error(400, "FAILED_PRECONDITION", _MESSAGES[reason], details=details)


def http_error(code: int, status: str, message: str, headers: RawHeaders = (), **more: Any) -> Answer:
    return json_answer(code, {"error": {"code": code, "status": status, "message": message, **more}}, headers)
