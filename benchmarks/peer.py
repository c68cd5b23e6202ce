"""The SDK's side of signing and verifying."""

from typing import Any

from a2a.client.card_resolver import parse_agent_card
from a2a.utils.signing import create_agent_card_signer, create_signature_verifier
from google.protobuf.json_format import MessageToDict
from jwt import PyJWK
from sample import JOSE_KEY, KEY, as_bytes

import cardwright

# The SDK gets its keys already parsed, which is its fastest way.
_PUBLIC = PyJWK(KEY.public_jwk())
sdk_verifier = create_signature_verifier(lambda kid, jku: _PUBLIC, ["ES256"])
_sdk_signer = create_agent_card_signer(
    PyJWK(JOSE_KEY.as_dict(private=True)), {"kid": KEY.kid, "alg": "ES256", "jku": None, "typ": "JOSE"}
)


def signed_by_the_sdk(card: dict[str, Any]) -> bytes:
    return as_bytes(MessageToDict(_sdk_signer(parse_agent_card(card))))


def require_same(ours: cardwright.AgentCard, theirs: Any) -> None:
    """Stop unless both sides read the same card."""
    if parse_agent_card(ours.to_dict()) != theirs:
        raise SystemExit(f"cardwright and the SDK disagree on {ours.name}")
