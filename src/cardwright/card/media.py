"""Media types, as input and output modes use them."""

import re
from collections.abc import Collection
from typing import NamedTuple

_NAME = r"[\w!#$&^.+-]++"
_MEDIA_TYPE = re.compile(rf"(\*/\*|{_NAME}/(?:\*|{_NAME}))((?:\s*+;\s*+{_NAME}=(?:\"[^\"]*+\"|[^\s;\",]++))*+)")

BARE_MODES = {
    "text": "text/plain",
    "markdown": "text/markdown",
    "html": "text/html",
    "csv": "text/csv",
    "json": "application/json",
    "data": "application/json",
    "pdf": "application/pdf",
    "file": "application/octet-stream",
    "image": "image/*",
    "audio": "audio/*",
    "video": "video/*",
}
"""Words that early cards used as modes, and the media types that they plainly mean."""
_COMMON = frozenset(BARE_MODES.values())


class MediaType(NamedTuple):
    type: str
    subtype: str
    parameters: dict[str, str]


def is_media_type(mode: str) -> bool:
    return _MEDIA_TYPE.fullmatch(mode) is not None


def are_media_types(modes: Collection[str]) -> bool:
    return _COMMON.issuperset(modes) or all(map(is_media_type, modes))


def parse_media_type(mode: str) -> MediaType | None:
    match = _MEDIA_TYPE.fullmatch(mode.strip())
    if match is None:
        return None
    kind, _, subtype = match[1].lower().partition("/")
    pairs = (
        (name.lower(), value.strip('"'))
        for name, value in re.findall(r";\s*+([^=]++)=(\"[^\"]*+\"|[^\s;]++)", match[2])
    )
    return MediaType(kind, subtype, {name: value.lower() if name == "charset" else value for name, value in pairs})


def compatible(first: str, second: str) -> bool:
    """Whether some content fits both modes: wildcards match, and shared parameters must agree."""
    one, other = parse_media_type(first), parse_media_type(second)
    if one is None or other is None:
        return first.lower() == second.lower()
    names_fit = all("*" in pair or pair[0] == pair[1] for pair in zip(one[:2], other[:2], strict=True))
    return names_fit and all(other.parameters.get(name, value) == value for name, value in one.parameters.items())
