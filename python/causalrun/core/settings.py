"""The base of all settings, and their check, which reports every mistake at once."""

from collections.abc import Iterator, KeysView, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from causalrun.core.errors import InputError, suggest

T = TypeVar("T")
S = TypeVar("S", bound=BaseModel)
Place: TypeAlias = tuple[str | int, ...]


class Settings(BaseModel):
    """Frozen, with no unknown keys. A validator reports a mistake by raising ValueError with the remedy."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )

    @classmethod
    def known_keys(cls) -> KeysView[str]:
        """The fields as a config spells them."""
        return dict.fromkeys(field.alias or name for name, field in cls.model_fields.items()).keys()

    @classmethod
    def accepts(cls, data: object) -> bool:
        try:
            cls.model_validate(data)
        except ValidationError:
            return False
        return True

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_keys(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler(data)
        except ValidationError as error:
            details = [cls._with_suggestion(detail) for detail in error.errors()]
            raise ValidationError.from_exception_data(cls.__name__, details) from None

    @classmethod
    def _with_suggestion(cls, detail: ErrorDetails) -> InitErrorDetails:
        kind, message = detail["type"], detail["msg"]
        if kind == "extra_forbidden":
            kind, message = "unknown_key", f"unknown key. {suggest(detail['loc'][-1], cls.known_keys())}"
        problem = PydanticCustomError(kind, "{message}", {"message": message})
        return {"type": problem, "loc": detail["loc"], "input": detail["input"]}


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).resolve()


def as_text(value: object) -> object:
    """YAML reads `0`, `true` and an empty value as other things than text."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value) if isinstance(value, int | float) else value


def listed(value: object) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: list[T]) -> list[T]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"{value!r} is listed twice. Remove one.")
    return values


def not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"found {str(value).lower()}. Give a number.")
    return value


Location = Annotated[Path, AfterValidator(_beside_config)]
"""A path, relative to the file that names it."""

Several = Annotated[
    list[T],
    BeforeValidator(listed),
    Field(min_length=1, max_length=1000),
    AfterValidator(_distinct),
]
"""One value, or a list of different ones."""

Whole = Annotated[int, BeforeValidator(not_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(not_boolean)]
Number = Annotated[float, BeforeValidator(not_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(not_boolean)]
Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(not_boolean)]


def check(schema: type[S], data: object, source: Path | str, place: Place = ()) -> S:
    """`data`, found at `place` in `source`, as checked settings. Raises InputError with every problem."""
    folder = source.parent if isinstance(source, Path) else Path()
    try:
        return schema.model_validate(data, context={"folder": folder})
    except ValidationError as error:
        raise InputError(*_problems(error, data, source, place)) from None


def locate(source: Path | str, place: Place) -> str:
    """A place as users write it, such as `study.yaml: agents[0].model`."""
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return f"{source}: {steps.removeprefix('.')}" if place else str(source)


def _problems(error: ValidationError, data: object, source: Path | str, place: Place) -> Iterator[str]:
    for detail in error.errors():
        message = detail["msg"].removeprefix("Value error, ")
        found = detail["input"]
        if detail["type"] == "missing":
            message = "missing. Add this key."
        elif detail["type"] in ("model_type", "dict_type"):
            message = "should be a block of `key: value` lines."
        elif detail["type"] not in ("value_error", "unknown_key"):
            shown = "a block" if isinstance(found, Mapping) else f"{found!r:.60}"
            message = message.replace("Input should", "It should").partition(", unable to")[0]
            message = f"found {shown}. {message}."
            if detail["type"] == "string_type" and not isinstance(found, list | Mapping | None):
                message += " Put it in quotes."
        yield f"{locate(source, place + _as_written(detail['loc'], data))}: {message}"


def _as_written(place: Place, data: Any) -> Place:
    """Drops the steps that the user never wrote, such as the index of a lone value in a `Several`."""
    if not place:
        return ()
    step, rest = place[0], place[1:]
    if isinstance(data, Mapping) and (step in data or (isinstance(step, str) and not rest)):
        return (step, *_as_written(rest, data.get(step)))
    if isinstance(data, list) and isinstance(step, int):
        return (step, *_as_written(rest, data[step]))
    return _as_written(rest, data)
