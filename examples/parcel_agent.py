"""An agent on the official SDK, with cardwright in front of it.

python examples/parcel_agent.py
TOKEN=partner-token cardwright doctor localhost:9999 --bearer-env TOKEN
"""

from pathlib import Path

import uvicorn
from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.utils.errors import UnsupportedOperationError
from starlette.applications import Starlette
from starlette.responses import JSONResponse

from cardwright import AuthError, CardApp, load, sdk

CARD = Path(__file__).with_name("parcels.json")


class ParcelDesk(AgentExecutor):
    async def execute(self, context, event_queue):
        await event_queue.enqueue_event(new_text_message("It is on its way."))

    async def cancel(self, context, event_queue):
        raise UnsupportedOperationError


def build(public_url, **options):
    handler = DefaultRequestHandler(ParcelDesk(), InMemoryTaskStore(), sdk.to_sdk(load(CARD.read_bytes()).card))
    agent = Starlette(
        routes=[*create_jsonrpc_routes(handler, "/a2a/rpc"), *create_rest_routes(handler, path_prefix="/a2a/rest")]
    )

    async def guarded(scope, receive, send):
        """The SDK authenticates nothing, so hold every call to what the card declares."""
        try:
            if scope["type"] == "http":
                scope["caller"] = await cards.authenticate(scope)
        except AuthError as error:
            status = 401 if error.code == "unauthorized" else 403
            refusal = JSONResponse({"error": error.message}, status, {"WWW-Authenticate": error.details["challenge"]})
            return await refusal(scope, receive, send)
        return await agent(scope, receive, send)

    cards = CardApp(CARD, guarded, access=CARD.with_suffix(".access.toml"), public_url=public_url, **options)
    return cards


if __name__ == "__main__":
    uvicorn.run(build("http://localhost:9999"), port=9999)
