"""The extended card over gRPC, in the official SDK's protobuf messages."""

import json
from collections.abc import Sequence

from cardwright.card.model import AgentInterface
from cardwright.discovery.extended_card import not_configured
from cardwright.discovery.fetch import Fetcher
from cardwright.errors import AuthError, CardError, FetchError, UsageError, missing_extra
from cardwright.hosts import Origin
from cardwright.net.credentials import Credential
from cardwright.net.grpc_calls import call, open_channel
from cardwright.net.transport import Response

try:
    from a2a.compat.v0_3 import a2a_v0_3_pb2, proto_utils
    from a2a.types import a2a_pb2
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
except ImportError:
    raise missing_extra("grpc", "A gRPC interface") from None


async def ask_over_grpc(
    fetcher: Fetcher, interface: AgentInterface, origin: Origin, credentials: Sequence[Credential]
) -> Response:
    if fetcher.transport.proxy:
        raise UsageError("usage", "gRPC calls cannot go through the proxy", "Choose an HTTP binding with --binding.")
    is_old = interface.protocol_version.startswith("0.")
    method = "/a2a.v1.A2AService/GetAgentCard" if is_old else "/lf.a2a.v1.A2AService/GetExtendedAgentCard"
    request = b"" if is_old else a2a_pb2.GetExtendedAgentCardRequest(tenant=interface.tenant).SerializeToString()
    async with open_channel(origin, fetcher.rules, credentials, fetcher.transport.ca_file, fetcher.limits) as channel:
        status, reply = await call(channel, method, request, origin, credentials, interface.protocol_version)
    if status == "UNAUTHENTICATED":
        raise AuthError(
            "unauthorized", "gRPC UNAUTHENTICATED: the credentials were refused", "Check that they are current."
        )
    if status == "PERMISSION_DENIED":
        raise AuthError("forbidden", "gRPC PERMISSION_DENIED: access is denied", "Ask the agent's owner.")
    if status in ("FAILED_PRECONDITION", "UNIMPLEMENTED"):
        raise not_configured(f"gRPC {status}")
    if status != "OK":
        raise FetchError(
            "server-error", f"the agent answered gRPC {status}", "Try again later, or tell the agent's owner."
        )
    try:
        if is_old:
            old = proto_utils.FromProto.agent_card(a2a_v0_3_pb2.AgentCard.FromString(reply))
            card = old.model_dump(mode="json", exclude_none=True)
        else:
            card = MessageToDict(a2a_pb2.AgentCard.FromString(reply))
    except (DecodeError, ValueError):
        raise CardError("not-a-card", "the answer is not an AgentCard message") from None
    return Response(interface.url, origin, 200, {}, json.dumps(card, ensure_ascii=False).encode())
