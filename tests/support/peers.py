"""The official SDKs in other releases and languages, which `make test` installs beside the main one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

HERE = Path(__file__).parent
PEERS = ROOT / ".venv" / "peers"


def peer_folder(name):
    if not (PEERS / name).is_dir() or (name == "js" and not shutil.which("node")):
        pytest.skip(f"the {name} SDK is not installed; `make test` installs it")
    return PEERS / name


def python_environment(release):
    return os.environ if release == "1.4" else os.environ | {"PYTHONPATH": str(peer_folder(release))}


def ask_sdk(name, jobs):
    """Have an SDK carry out jobs: {"verify": card, "jwks": ...}, or {"sign": card, "jwk": ...}."""
    if name == "js":
        command, options = (
            ["node", "--input-type=module", "-e", (HERE / "js_peer.mjs").read_text()],
            {"cwd": peer_folder("js")},
        )
    else:
        command, options = [sys.executable, HERE / "python_peer.py"], {"env": python_environment(name)}
    done = subprocess.run(command, input=json.dumps(jobs), capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
