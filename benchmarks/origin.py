"""A loopback card server in a process of its own, as cheap as can be, so that it is the client that is timed."""

import asyncio
import contextlib
import multiprocessing
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection

_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nCache-Control: max-age=3600\r\nContent-Length: %d\r\n\r\n"
)


class _Cards(asyncio.Protocol):
    """Answers `GET /N/...` with card N."""

    def __init__(self, answers: list[bytes]) -> None:
        self._answers, self._pending = answers, b""

    def connection_made(self, transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        *requests, self._pending = (self._pending + data).split(b"\r\n\r\n")
        for request in requests:
            self._transport.write(self._answers[int(request.split(b"/", 2)[1])])


async def _serve(bodies: Sequence[bytes], parent: Connection) -> None:
    answers = [_HEAD % len(body) + body for body in bodies]
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Cards(answers), "127.0.0.1", 0, backlog=1024)
    parent.send(server.sockets[0].getsockname()[1])
    await asyncio.to_thread(parent.poll, None)  # Until the parent closes its end, or dies.


def _run(bodies: Sequence[bytes], parent: Connection) -> None:
    asyncio.run(_serve(bodies, parent))


@contextlib.contextmanager
def serving(bodies: Sequence[bytes]) -> Iterator[list[str]]:
    """Serve the cards, and give each one's base URL."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(bodies, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        port = ours.recv()
        yield [f"http://127.0.0.1:{port}/{number}" for number in range(len(bodies))]
    finally:
        ours.close()
        process.join(10)
