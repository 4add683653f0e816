"""JSON from servers that may send any type in any field, and JSON built from optional settings."""

from typing import Any

from causalrun.providers.base import Json

_NOTHING: Json = {}


def as_object(value: Any) -> Json:
    return value if type(value) is dict else _NOTHING


def as_objects(value: Any) -> list[Json]:
    return [entry for entry in value if type(entry) is dict] if type(value) is list else []


def as_text(value: Any) -> str:
    return value if type(value) is str else ""


def as_count(value: Any) -> int | None:
    """A number of tokens, or None for anything that cannot be one."""
    if type(value) is int:
        return value if 0 <= value < 1_000_000_000 else None
    if type(value) is float and value.is_integer():
        return as_count(int(value))
    return int(value) if type(value) is str and len(value) < 10 and value.isdecimal() else None


def as_number(value: Any) -> float | None:
    return value if type(value) in (int, float) else None


def given(**fields: Any) -> Json:
    """The fields that have a value. An empty block has none."""
    return {name: value for name, value in fields.items() if value is not None and value != {}}


def merged(base: Json, extra: Json) -> Json:
    """`base` with `extra` laid over it, block by block."""
    return base | {
        name: merged(base[name], value) if type(value) is type(base.get(name)) is dict else value
        for name, value in extra.items()
    }


def flattened(block: Json, prefix: str = "") -> Json:
    """Every value in nested blocks, and every block, by its dotted name."""
    flat = {prefix + name: value for name, value in block.items()}
    for name, value in block.items():
        flat |= flattened(as_object(value), f"{prefix}{name}.")
    return flat
