"""Changes that keep an input well formed, so that the fuzzer gets past the first check."""

import json
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

from cardwright.card.schema import READABLE, SCHEME_TYPES
from cardwright.document.pointer import walk

CARDS = [path.read_bytes() for path in sorted((Path(__file__).parents[1] / "examples").glob("*.json"))]
_FIELDS = sorted({name for fields in READABLE.values() for name in fields} | {"credentials", "not_after"})
_FLOW = {"tokenUrl": "https://acme.dev/token", "authorizationUrl": "https://acme.dev/login", "scopes": {"read": ""}}
_VALUES = [
    *(None, True, False, 0, -0.0, 1.0, 0.3, 1e21, 2**53 + 1, [], {}, [[]], [{}], [""], [None], {"": ""}),
    *(
        "",
        " ",
        "true",
        "none",
        "0.1",
        "0.2.5",
        "0.3",
        "1.0",
        "text",
        "*/*",
        "a/b~c",
        "\u2028\x00",
        "\uffff",
        "\U0001f30a",
    ),
    *("GRPC", "json-rpc", "HTTP+JSON", "Bearer", "header", "read write", "2099-01-01", *SCHEME_TYPES.values()),
    *("https://acme.dev/a2a", "acme.dev:443", "http://[::1", "/a2a", "https://${HOST}", "https://b\xfccher.dev:0"),
    *({"type": kind} for kind in SCHEME_TYPES.values()),
    *({wrapper: {}} for wrapper in SCHEME_TYPES),
    {"type": "oauth2", "flows": {"implicit": _FLOW, "clientCredentials": _FLOW}},
    {"key": {"type": "apiKey", "in": "header", "name": "Key"}, "tls": {"mtlsSecurityScheme": {}}},
    [{"key": []}, {"schemes": {"tls": {"list": ["read"]}}}],
    [{"url": "https://acme.dev/rest", "transport": "HTTP+JSON"}],
]


def mutate_json(data: bytes, chance: Random, keys: Sequence[str], values: Sequence[Any]) -> bytes | None:
    """Replace, add, drop, rename or wrap one member. None if `data` has no member."""
    try:
        root = json.loads(data)
    except (ValueError, RecursionError):
        return None
    parts = [value for _, value in walk(root)]
    holders = [each for each in parts if isinstance(each, dict | list) and each]
    if not holders:
        return None
    holder = root if chance.random() < 0.2 else chance.choice(holders)
    key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    value = json.loads(json.dumps(chance.choice(parts if chance.random() < 0.3 else values)))
    match chance.choice(["replace", "add", "drop", "rename", "wrap"]):
        case "add" if isinstance(holder, list):
            holder.append(value)
        case "add":
            holder[chance.choice(keys)] = value
        case "drop":
            del holder[key]
        case "rename" if isinstance(key, str):
            snake_case = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in key)
            holder[chance.choice([snake_case, key.upper(), f"x-{key}", chance.choice(keys)])] = holder.pop(key)
        case "wrap":
            holder[key] = chance.choice([[holder[key]], {chance.choice(keys): holder[key]}, json.dumps(holder[key])])
        case _:
            holder[key] = value
    return json.dumps(root, indent=chance.choice([None, 0])).encode()


def mutate_card(data: bytes, chance: Random) -> bytes | None:
    return mutate_json(data, chance, _FIELDS, _VALUES)


def splice(data: bytes, chance: Random, tokens: Sequence[str]) -> bytes:
    """Put a token anywhere, in place of up to three bytes."""
    start = chance.randint(0, len(data))
    return data[:start] + chance.choice(tokens).encode() + data[start + chance.choice([0, 0, 1, 3]) :]
