"""Cards, files and servers that several test modules share."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not (SHARED / "cards").is_dir(), reason="../shared is absent")

ENDPOINT = "https://tides.acme.dev/a2a"
BEARER = {"httpAuthSecurityScheme": {"scheme": "Bearer"}}


def interface(url=ENDPOINT, binding="JSONRPC", version="1.0", **more):
    return {"url": url, "protocolBinding": binding, "protocolVersion": version, **more}


def skill(skill_id="tides", **more):
    return {"id": skill_id, "name": "Tides", "description": "Lists the tides.", "tags": ["sea"], **more}


def requires(**scopes):
    return {"schemes": {name: {"list": list(each)} for name, each in scopes.items()}}


def card(**changes):
    """A clean 1.0 card. A change to ... removes the field."""
    members = {
        "name": "Tide Tables",
        "description": "Gives tide times.",
        "version": "2.1.0",
        "supportedInterfaces": [interface()],
        "capabilities": {"streaming": True},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [skill()],
    }
    return {key: value for key, value in (members | changes).items() if value is not ...}


def old_card(**changes):
    """A clean 0.3 card."""
    return card(**{"supportedInterfaces": ..., "protocolVersion": "0.3.0", "url": ENDPOINT, **changes})


def protected_card(**changes):
    return card(**{"securitySchemes": {"token": BEARER}, "securityRequirements": [requires(token=[])], **changes})


def example(name):
    return json.loads((ROOT / "examples" / name).read_text())


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False), encoding="utf-8")
    return path


def found(report):
    """The warnings and errors of a report, as (rule, pointer)."""
    return {(finding.rule, finding.pointer) for finding in report.findings if finding.severity != "info"}
