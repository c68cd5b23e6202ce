"""Signs and verifies cards with whichever a2a-sdk is first on the path."""

import json
import sys

from a2a.types import AgentCard
from a2a.utils.signing import SignatureVerificationError, create_agent_card_signer, create_signature_verifier
from jwt import PyJWK

if hasattr(AgentCard, "model_validate"):
    parse = AgentCard.model_validate

    def serve(card):
        return card.model_dump(mode="json", exclude_none=True, by_alias=True)
else:
    from a2a.client.card_resolver import parse_agent_card as parse
    from a2a.server.request_handlers.response_helpers import agent_card_to_dict as serve


def run(job):
    if "serve" in job:
        return serve(parse(job["serve"]))
    if "sign" in job:
        header = {"alg": job["jwk"]["alg"], "kid": job["jwk"]["kid"], "typ": "JOSE"}
        return serve(create_agent_card_signer(PyJWK(job["jwk"]), header)(parse(job["sign"])))
    keys = {key["kid"]: PyJWK(key) for key in job["jwks"]["keys"]}
    try:
        create_signature_verifier(lambda kid, _: keys[kid], [key["alg"] for key in job["jwks"]["keys"]])(
            parse(job["verify"])
        )
    except SignatureVerificationError:
        return False
    return True


json.dump([run(job) for job in json.load(sys.stdin)], sys.stdout)
