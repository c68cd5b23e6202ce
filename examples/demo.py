"""Serves the example cards on loopback, and runs cardwright against them."""

import shlex
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).parent
ROUTES = {
    "/.well-known/agent-card.json": "tides.json",
    "/invoices/.well-known/agent-card.json": "invoices-0.3.json",
    "/trips/.well-known/agent.json": "messy-0.1.json",
}


class Cards(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path not in ROUTES:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write((HERE / ROUTES[self.path]).read_bytes())

    def log_message(self, *args):
        pass


def show(why, *arguments, expect=0):
    print(f"\n# {why}\n$ cardwright {shlex.join(arguments)}", flush=True)
    status = subprocess.run([sys.executable, "-m", "cardwright", *arguments], stderr=subprocess.STDOUT).returncode
    if status != expect:
        sys.exit(f"The command exited {status}, not {expect}.")


with ThreadingHTTPServer(("127.0.0.1", 0), Cards) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host = f"localhost:{server.server_port}"
    show("Who is this agent, and where do I call it over JSON-RPC?", "discover", host, "--binding", "JSONRPC")
    show("A 0.3 agent under a sub-path reads the same way.", "discover", f"{host}/invoices")
    show("What is wrong with this old card?", "lint", f"{host}/trips", expect=1)
    show("Rewrite it for 1.0.", "migrate", f"{host}/trips")
    server.shutdown()
