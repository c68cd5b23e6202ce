"""A typical card of about 3 KB, and its key. Nothing here imports the SDK, whose memory would be measured too."""

import json
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec
from joserfc.jwk import ECKey

from cardwright import KeySet, Policy, PrivateKey, Resolver, sign

JOSE_KEY = ECKey.import_key(ec.derive_private_key(2026, ec.SECP256R1()))
KEY = PrivateKey(JOSE_KEY)
JWKS = {"keys": [KEY.public_jwk()]}
KEYS = KeySet.from_jwks(JWKS)

_TRADES = ("tracking", "booking", "customs", "invoicing", "returns")


def sample_skill(name: str) -> dict[str, Any]:
    return {
        "id": name,
        "name": f"Freight {name}",
        "description": f"Answers questions on {name} for sea and air freight, and hands hard cases to a person.",
        "tags": ["freight", name, "logistics"],
        "examples": [f"What is the {name} status of container MSKU 305438?", f"Show last week's {name} for Hamburg."],
        "inputModes": ["text/plain", "application/json"],
        "outputModes": ["application/json"],
    }


def sample_card(number: int, scopes: tuple[str, ...] = ("read",)) -> dict[str, Any]:
    """Each number gives another card, on another host. Without scopes, the payload forms of the card differ."""
    base = f"https://desk-{number}.freight.dev"
    flow = {"tokenUrl": f"{base}/oauth/token", "scopes": {"read": "Read shipments.", "write": "Change shipments."}}
    return {
        "name": f"Freight Desk {number}",
        "description": f"Tracks, books and clears shipments for the customers of freight office number {number}.",
        "version": f"1.{number}.0",
        "supportedInterfaces": [
            {"url": f"{base}/a2a/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
            {"url": f"{base}/a2a/rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"},
        ],
        "provider": {"organization": "Freight Desks", "url": "https://freight.dev"},
        "documentationUrl": f"{base}/docs",
        "capabilities": {"streaming": True, "pushNotifications": False},
        "securitySchemes": {"login": {"oauth2SecurityScheme": {"flows": {"clientCredentials": flow}}}},
        "securityRequirements": [{"schemes": {"login": {"list": list(scopes)}}}],
        "defaultInputModes": ["text/plain", "application/json"],
        "defaultOutputModes": ["text/plain", "application/json"],
        "skills": [sample_skill(trade) for trade in _TRADES],
    }


def as_bytes(card: dict[str, Any]) -> bytes:
    return json.dumps(card, separators=(",", ":")).encode()


def signed_by_us(card: dict[str, Any]) -> bytes:
    return as_bytes(sign(card, KEY, force=True))


def trusting_resolver() -> Resolver:
    """A resolver for loopback that fails on any card which our key did not sign."""
    policy = Policy.model_validate({"keys": {"desks": {"origins": ["http://127.0.0.1:*"], "jwks": JWKS}}})
    return Resolver(policy=policy, require_trusted=True, allow_hosts=["127.0.0.1"])
