"""Agents on the official SDKs, sound or with a fault planted."""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import grpc
from a2a.compat.v0_3 import a2a_v0_3_pb2_grpc
from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
from a2a.helpers import new_task_from_user_message
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, AgentSkill, Part, a2a_pb2_grpc
from google.protobuf.json_format import MessageToDict, ParseDict
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.responses import JSONResponse
from starlette.routing import Route

from support import sdk_agent
from support.peers import python_environment
from support.servers import CARD_PATH, asgi_server


class Worker(sdk_agent.Echo):
    """Echoes, but makes a task of "track", and of "refund", which only the partner may have."""

    async def execute(self, context, event_queue):
        text = context.get_user_input()
        if text not in ("track", "refund"):
            return await super().execute(context, event_queue)
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if text == "refund" and context.call_context.user.user_name != "partner":
            return await task.reject()
        await task.add_artifact([ParseDict({"data": {"status": "delivered"}}, Part())])
        return await task.complete()


@contextlib.contextmanager
def sdk_server(*, says=None, does=None, auth=True, extended=True, wrap=None):
    """Run a 1.4 agent. `says(card, url)` edits the card that it serves, and `does(card)` the one it acts by."""

    def app(url):
        served, real = (MessageToDict(sdk_agent.build_card(url)) for _ in range(2))
        for edit, arguments in ((says, (served, url)), (does, (real,))):
            if edit:
                edit(*arguments)
        real = ParseDict(real, AgentCard())
        handler = DefaultRequestHandler(
            Worker(), InMemoryTaskStore(), real, extended_agent_card=real if extended else None
        )
        routes = [
            Route(CARD_PATH, lambda _: JSONResponse(served)),
            *create_jsonrpc_routes(handler, rpc_url="/a2a/rpc"),
            *create_rest_routes(handler, path_prefix="/a2a/rest"),
        ]
        guard = Middleware(AuthenticationMiddleware, backend=sdk_agent.Bearer(), on_error=sdk_agent.unauthorized)
        built = Starlette(routes=routes, middleware=[guard] if auth else [])
        return wrap(built) if wrap else built

    with asgi_server(app) as url:
        yield url


@contextlib.contextmanager
def old_sdk_server():
    """Run an a2a-sdk 0.3 agent in a process of its own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, Path(__file__).with_name("old_sdk_agent.py"), str(listener.fileno())]
        process = subprocess.Popen(
            command, env=python_environment("0.3"), pass_fds=[listener.fileno()], stdout=subprocess.PIPE
        )
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def grpc_agent(server_credentials=None):
    """The SDK's gRPC handlers for 1.0 and 0.3. Yields the port."""

    async def per_caller(extended, context):
        extended.skills.append(AgentSkill(id=f"for-{context.tenant}", name="More", description="More.", tags=["more"]))
        return extended

    class Bearer(grpc.aio.ServerInterceptor):
        async def intercept_service(self, continuation, details):
            async def refuse(request, context):
                await context.abort(grpc.StatusCode.UNAUTHENTICATED)

            allowed = ("authorization", "Bearer secret-token") in [tuple(each) for each in details.invocation_metadata]
            return await continuation(details) if allowed else grpc.unary_unary_rpc_method_handler(refuse)

    async def start():
        served = sdk_agent.build_card("http://127.0.0.1:1")
        served.supported_interfaces.add(url="127.0.0.1:1", protocol_binding="GRPC", protocol_version="0.3")
        handler = DefaultRequestHandler(
            Worker(), InMemoryTaskStore(), served, extended_agent_card=served, extended_card_modifier=per_caller
        )
        server = grpc.aio.server(interceptors=[Bearer()])
        a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), server)
        a2a_v0_3_pb2_grpc.add_A2AServiceServicer_to_server(CompatGrpcHandler(handler), server)
        port = (
            server.add_secure_port("127.0.0.1:0", server_credentials)
            if server_credentials
            else server.add_insecure_port("127.0.0.1:0")
        )
        await server.start()
        return server, port

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server, port = asyncio.run_coroutine_threadsafe(start(), loop).result(30)
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(server.stop(None), loop).result(30)
        loop.call_soon_threadsafe(loop.stop)
