"""An open, streaming echo agent on a2a-sdk 0.3, with both HTTP bindings. Prints its card."""

import socket
import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard
from a2a.utils import new_agent_text_message


class Echo(AgentExecutor):
    async def execute(self, context, event_queue):
        await event_queue.enqueue_event(new_agent_text_message(f"echo: {context.get_user_input()}"))

    async def cancel(self, context, event_queue):
        """No task lasts long enough."""


listener = socket.socket(fileno=int(sys.argv[1]))
base = f"http://127.0.0.1:{listener.getsockname()[1]}"
card = AgentCard(
    name="Old Echo",
    description="Echoes.",
    version="1.0.0",
    url=f"{base}/rpc",
    additional_interfaces=[{"url": f"{base}/rest", "transport": "HTTP+JSON"}],
    capabilities={"streaming": True},
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[{"id": "echo", "name": "Echo", "description": "Echoes.", "tags": ["test"], "examples": ["hello"]}],
)
handler = DefaultRequestHandler(Echo(), InMemoryTaskStore())
app = A2ARESTFastAPIApplication(card, handler).build(rpc_url="/rest")
A2AStarletteApplication(card, handler).add_routes_to_app(app, rpc_url="/rpc")
print(card.model_dump_json(exclude_none=True), flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
