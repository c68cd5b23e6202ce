"""A new 1.0 card from a few answers."""

import re
from collections.abc import Sequence
from typing import Any

from cardwright.card.nodes import plain
from cardwright.card.requirements import requirement
from cardwright.card.schemes import API_KEY, HTTP, MTLS, OAUTH2, OPENID


def starter_scheme(kind: str, setting: str) -> dict[str, Any]:
    """`setting` is the header of an API key, or the URL that OAuth or OpenID Connect starts from."""
    schemes: dict[str, dict[str, Any]] = {
        "bearer": {HTTP: {"scheme": "Bearer"}},
        "basic": {HTTP: {"scheme": "Basic"}},
        "api-key": {API_KEY: {"location": "header", "name": setting}},
        "oauth2": {OAUTH2: {"flows": {"clientCredentials": {"tokenUrl": setting, "scopes": {}}}}},
        "oidc": {OPENID: {"openIdConnectUrl": setting}},
        "mtls": {MTLS: {"description": "A client certificate."}},
    }
    return schemes[kind]


def starter_skill(answer: str, number: int) -> dict[str, Any]:
    """Make a skill from "Name" or "Name: what it does"."""
    name, _, description = (part.strip() for part in answer.partition(":"))
    skill_id = "-".join(re.findall(r"\w+", name.lower())) or f"skill-{number}"
    return {"id": skill_id, "name": name, "description": description or name, "tags": [skill_id]}


def starter_card(
    *,
    name: str,
    description: str,
    version: str,
    interface: dict[str, str],
    skills: Sequence[str],
    streaming: bool,
    schemes: dict[str, dict[str, Any]],
) -> dict[str, Any]:
    security = {
        "securitySchemes": schemes,
        "securityRequirements": [plain(requirement((), {scheme: []})) for scheme in schemes],
    }
    return {
        "name": name,
        "description": description,
        "version": version,
        "supportedInterfaces": [interface],
        "capabilities": {"streaming": streaming},
        **(security if schemes else {}),
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [starter_skill(answer, number) for number, answer in enumerate(skills, 1)],
    }
