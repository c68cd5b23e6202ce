"""A card with markup or a script URL wherever it can hold text."""

from urllib.parse import urlencode

from cardwright.catalog import Deprecation, Edit
from support import interface, requires
from support.servers import CARD_PATH
from support.signing import foreign

MARKUP = """'"></textarea></title></pre><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}\u202e"""
SCRIPT_URL = "javascript:alert(3)//'\"><img src=x>"
INJECTED = (
    "main img, main script, iframe, [onerror], [onmouseover], [href*='alert' i]:not([href^='/']):not([href^=http])"
)
"""Selects whatever the card's text would make if it were taken for markup."""


def hostile_card(endpoint, mark=""):
    """`endpoint` is a real origin, since a card needs one usable interface. `mark` makes all of its text differ."""
    text, url = MARKUP + mark, SCRIPT_URL + mark
    flow = {"authorizationUrl": url, "tokenUrl": url, "refreshUrl": url, "scopes": {text: text}}
    schemes = {
        text: {"httpAuthSecurityScheme": {"scheme": "Bearer", "bearerFormat": text, "description": text}},
        f"{text}http": {"httpAuthSecurityScheme": {"scheme": text}},
        f"{text}key": {"apiKeySecurityScheme": {"location": text, "name": text, "description": text}},
        f"{text}oauth": {"oauth2SecurityScheme": {"flows": {"authorizationCode": flow}, "oauth2MetadataUrl": url}},
        f"{text}oidc": {"openIdConnectSecurityScheme": {"openIdConnectUrl": url, "description": text}},
        f"{text}mtls": {"mtlsSecurityScheme": {"description": text}},
    }
    ways = [requires(**{name: [text]}) for name in schemes]
    lists = {name: [text] for name in ("tags", "examples", "inputModes", "outputModes")}
    skill = {"id": text, "name": text, "description": text, **lists}
    card = {
        **dict.fromkeys(("name", "description", "version", text), text),
        "supportedInterfaces": [
            interface(f"{endpoint}/'\"><img>{mark}", tenant=text),
            interface(url, text, text),
            interface("data:text/html,<script>alert(4)</script>"),
        ],
        "provider": {"organization": text, "url": f"{endpoint}/'\"onmouseover=alert(5)>{mark}"},
        "documentationUrl": url,
        "iconUrl": f"{endpoint}/icon{mark}.png",
        "capabilities": {"extensions": [{"uri": url, "description": text, "params": {text: text}}]},
        "securitySchemes": schemes,
        "securityRequirements": ways,
        "defaultInputModes": [text],
        "defaultOutputModes": [text],
        "skills": [skill, skill | {"id": f"{text}2", "securityRequirements": ways}],
    }
    return foreign(card, kid=text)


def hostile_pages(office, agent):
    """Fill a catalog with such cards, details and comments. Return the paths of the pages that show them."""
    details = {"owner": MARKUP, "contact": MARKUP, "teams": [MARKUP], "classification": "restricted"}
    agent.routes[CARD_PATH] = hostile_card(agent.url)
    new, successor = (office.add(hostile_card(agent.url, mark), **details) for mark in ("new", "next"))
    changed = office.add(f"{agent.url}{CARD_PATH}", **details)
    office.admin.deprecate(changed.id, Deprecation(sunset="2040-01-01", successor=successor.id, comment=MARKUP))
    agent.routes[CARD_PATH] = hostile_card(agent.url, "changed")
    office.admin.refresh(changed.id)
    agent.routes[CARD_PATH] = MARKUP.encode()
    office.admin.refresh(changed.id)
    office.admin.edit(new.id, Edit(owner=f"{MARKUP}2"), new.version)
    office.token("reader", name=MARKUP, teams=[MARKUP])
    return [
        "/",
        "/?" + urlencode({"q": MARKUP, "tag": f"{MARKUP}next", "owner": MARKUP}),
        *(f"/entries/{changed.id}{rest}" for rest in ("", "/revisions/2", "/edit", "/lifecycle")),
        *("/review", f"/review/{changed.id}", f"/review/{new.id}", "/admin/tokens", "/admin/audit"),
    ]
