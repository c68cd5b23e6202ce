"""A typical card, of about 3 KB once signed. Nothing here imports the SDK, whose memory would be measured too."""

from typing import Any

from cardwright import Policy, Resolver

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


def trusting_resolver(jwks: dict[str, Any]) -> Resolver:
    """A resolver for loopback that fails on any card which these keys did not sign."""
    policy = Policy.model_validate({"keys": {"desks": {"origins": ["http://127.0.0.1:*"], "jwks": jwks}}})
    return Resolver(policy=policy, require_trusted=True, allow_hosts=["127.0.0.1"])
