"""Checks a TOML file against a model, and reports each mistake with its line."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from cardwright.errors import UsageError
from cardwright.storage.toml import line_of
from cardwright.text import did_you_mean, quote, shown

Model = TypeVar("Model", bound=BaseModel)

_MOST_PROBLEMS = 10


def mistake(content: bytes, path: Path | str, steps: Sequence[str | int], problem: str) -> str:
    name = ".".join(
        step if str(step).replace("-", "_").isidentifier() else quote(str(step))
        for step in steps
        if isinstance(step, str)
    )
    return f"{path}, line {line_of(content, steps)}: {shown(name)}{': ' if name else ''}{problem}"


def validate_toml(
    model: type[Model], value: dict[str, Any], content: bytes, path: Path | str, also: Sequence[str] = ()
) -> Model:
    """`also` are keys that the caller has dealt with, for suggestions."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        # A misspelt key often makes another one missing, so it comes first.
        errors = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        problems = []
        for each in errors[:_MOST_PROBLEMS]:
            steps = [step for step in each["loc"] if step != "[key]"]
            problem = each["msg"].removeprefix("Value error, ").replace("Input should", "should")
            problem = problem.replace("a valid tuple", "a list").replace("Field required", "is missing")
            if each["type"] == "extra_forbidden":
                meant = did_you_mean(str(steps[-1]), [*keys_of(model), *also])
                in_place = "; it belongs in another table" if meant == steps[-1] else f"; did you mean {meant}?"
                problem = "unknown key" + (in_place if meant else "")
            problems.append(mistake(content, path, steps, problem))
        raise UsageError("config", "; ".join(problems), problems=problems) from None


def keys_of(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield name
            yield from keys_of(field.annotation)
    for argument in get_args(annotation):
        yield from keys_of(argument)
