"""Calls an ASGI app without a socket, and loads the example agent."""

import asyncio
import hashlib
import os
import runpy
from pathlib import Path

import httpx

from support import ROOT

example_agent = runpy.run_path(str(ROOT / "examples" / "parcel_agent.py"))["build"]
EXAMPLE_CARD = ROOT / "examples" / "parcels.json"
EXAMPLE_ACCESS = ROOT / "examples" / "parcels.access.toml"


def ask(app, path, method="GET", token=None, headers=None, **options):
    async def request():
        sent = httpx.Headers(headers)
        if token:
            sent["Authorization"] = f"Bearer {token}"
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://host.test") as client:
            return await client.request(method, path, headers=sent, **options)

    return asyncio.run(request())


def rpc(app, path="/a2a", method="GetExtendedAgentCard", **options):
    return ask(app, path, "POST", json={"jsonrpc": "2.0", "id": 7, "method": method}, **options)


def sha256(key):
    return hashlib.sha256(key.encode()).hexdigest()


class Clock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now


def edit(path, text, clock, after=1):
    """Write a file as of this clock's present, and let `after` seconds pass."""
    Path(path).write_text(text)
    os.utime(path, (clock.now, clock.now))
    clock.now += after
