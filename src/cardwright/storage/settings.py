"""The `[tool.cardwright]` table of the nearest pyproject.toml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cardwright.errors import UsageError
from cardwright.rules.engine import PROFILES, Profile
from cardwright.storage.files import read_file
from cardwright.storage.toml import MOST_BYTES, parse_toml
from cardwright.text import did_you_mean, quote

FORMATS = ("text", "json", "sarif", "github")


@dataclass(frozen=True)
class LintSettings:
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    strict: bool = False
    profile: Profile | None = None
    format: str = "text"


def find_settings(folder: Path) -> LintSettings:
    """Return the settings of the first pyproject.toml with our table, from `folder` upwards."""
    for path in (each / "pyproject.toml" for each in (folder, *folder.parents)):
        if path.is_file() and b"cardwright" in (content := read_file(path, MOST_BYTES)):
            tools = parse_toml(content, path).get("tool")
            if isinstance(tools, dict) and isinstance(table := tools.get("cardwright"), dict):
                return LintSettings(**{key: _setting(key, value, path) for key, value in table.items()})
    return LintSettings()


def _setting(key: str, value: Any, path: Path) -> Any:
    if key in ("select", "ignore"):
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return tuple(value)
        expected = "a list of rule ids"
    elif key == "strict":
        if isinstance(value, bool):
            return value
        expected = "true or false"
    elif key in ("profile", "format"):
        choices = PROFILES if key == "profile" else FORMATS
        if str(value).lower() in choices:
            return value.lower()
        expected = f"one of {', '.join(choices)}"
    else:
        known = LintSettings.__annotations__
        meant = did_you_mean(key, known)
        hint = f"Did you mean {meant}?" if meant else f"The settings are {', '.join(known)}."
        raise UsageError("config", f"{path}: [tool.cardwright] has no setting {quote(key)}", hint)
    raise UsageError("config", f"{path}: `{key}` in [tool.cardwright] must be {expected}")
