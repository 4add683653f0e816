"""Text with `{NAME}` placeholders. Braces around anything else stay text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

T = TypeVar("T")

MAX_TEXT = 1_000_000
PLACEHOLDER = re.compile(r"\{([^{}\n]{1,200})\}")


def fill(text: str, values: Mapping[str, str]) -> str:
    """One pass, so that braces in a value stay text."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text) if "{" in text else text


def fill_all(settings: T, values: Mapping[str, str]) -> T:
    """A copy of some settings with every text in them filled, however deep it lies."""
    found: Any = settings
    if isinstance(found, str):
        found = fill(found, values)
    elif isinstance(found, BaseModel):
        fields = {name: getattr(found, name) for name in type(found).model_fields}
        if (filled := fill_all(fields, values)) != fields:
            # Built anew and not copied, so that nothing cached from the unfilled text is kept.
            found = found.model_construct(found.model_fields_set, **filled)
    elif isinstance(found, dict):
        found = {fill_all(key, values): fill_all(value, values) for key, value in found.items()}
    elif type(found) in (list, tuple):
        found = type(found)(fill_all(value, values) for value in found)
    result: T = found
    return result


def texts(settings: object) -> Iterator[str]:
    """Every text in some settings."""
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, BaseModel):
        yield from texts([getattr(settings, name) for name in type(settings).model_fields])
    elif isinstance(settings, dict | list | tuple):
        for value in settings.values() if isinstance(settings, dict) else settings:
            yield from texts(value)
