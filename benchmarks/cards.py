"""The cards and the key that the benchmarks use, and the SDK's side of signing and verifying."""

import json
from typing import Any

from a2a.client.card_resolver import parse_agent_card
from a2a.utils.signing import create_agent_card_signer, create_signature_verifier
from cryptography.hazmat.primitives.asymmetric import ec
from google.protobuf.json_format import MessageToDict
from joserfc.jwk import ECKey
from jwt import PyJWK

import cardwright

_JOSE_KEY = ECKey.import_key(ec.derive_private_key(2026, ec.SECP256R1()))
KEY = cardwright.PrivateKey(_JOSE_KEY)
JWKS = {"keys": [KEY.public_jwk()]}

# The SDK gets its keys already parsed, which is its fastest way.
_PUBLIC = PyJWK(KEY.public_jwk())
sdk_verifier = create_signature_verifier(lambda kid, jku: _PUBLIC, ["ES256"])
_sdk_signer = create_agent_card_signer(
    PyJWK(_JOSE_KEY.as_dict(private=True)), {"kid": KEY.kid, "alg": "ES256", "jku": None, "typ": "JOSE"}
)


def as_bytes(card: dict[str, Any]) -> bytes:
    return json.dumps(card, separators=(",", ":")).encode()


def signed_by_us(card: dict[str, Any]) -> bytes:
    return as_bytes(cardwright.sign(card, KEY, force=True))


def signed_by_the_sdk(card: dict[str, Any]) -> bytes:
    return as_bytes(MessageToDict(_sdk_signer(parse_agent_card(card))))


def require_same(ours: cardwright.AgentCard, theirs: Any) -> None:
    """Stop unless both sides read the same card."""
    if parse_agent_card(ours.to_dict()) != theirs:
        raise SystemExit(f"cardwright and the SDK disagree on {ours.name}")
