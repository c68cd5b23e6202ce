"""The little of ASGI that the publisher needs."""

import json
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from cardwright.publish.documents import Answer, RawHeaders

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

HEALTH_PATH = "/healthz"


def own_path(scope: Scope) -> str:
    """The request's path below where the app is mounted."""
    path: str = scope["path"]
    root = scope.get("root_path")
    return path[len(root) :] if root and path.startswith(f"{root}/") else path


def header(scope: Scope, name: bytes) -> str:
    return next((str(value, "latin-1") for key, value in scope["headers"] if key == name), "")


def json_answer(status: int, value: object, headers: RawHeaders = ()) -> Answer:
    """An answer that no cache may keep."""
    body = json.dumps(value).encode()
    fixed = [
        (b"content-type", b"application/json"),
        (b"content-length", b"%d" % len(body)),
        (b"cache-control", b"private, no-store"),
    ]
    return status, [*fixed, *headers], body


async def respond(send: Send, answer: Answer) -> None:
    # Middleware further out may append to the list that it is given.
    await send({"type": "http.response.start", "status": answer[0], "headers": list(answer[1])})
    await send({"type": "http.response.body", "body": answer[2]})


async def peek(receive: Receive, most: int) -> tuple[bytes | None, Receive]:
    """Return a request's body unless it is longer than `most`, and a `receive` that gives all of it again."""
    taken: list[Message] = []
    size = 0
    while size <= most and (not taken or taken[-1].get("more_body")):
        taken.append(await receive())
        size += len(taken[-1].get("body", b""))
    body = b"".join(each.get("body", b"") for each in taken) if size <= most else None
    taken.reverse()

    async def again() -> Message:
        return taken.pop() if taken else await receive()

    return body, again


async def nothing_else(scope: Scope, receive: Receive, send: Send) -> None:
    """Stands where the application would, when the publisher runs alone."""
    if scope["type"] == "lifespan":
        while (kind := (await receive())["type"]) != "lifespan.shutdown":
            await send({"type": f"{kind}.complete"})
        await send({"type": "lifespan.shutdown.complete"})
    elif scope["type"] == "websocket":
        await send({"type": "websocket.close"})
    elif own_path(scope) == HEALTH_PATH:
        await respond(send, json_answer(200, {"status": "ok"}))
    else:
        await respond(send, json_answer(404, {"error": {"code": 404, "status": "NOT_FOUND", "message": "Not found"}}))
