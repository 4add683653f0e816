"""What a study hands to the rest of the program."""

from dataclasses import dataclass
from typing import TypeAlias

Fact: TypeAlias = str | int | float | bool | None

CHARACTERS_PER_TOKEN = 4
"""Of English prose, roughly."""


@dataclass(slots=True)
class Item:
    """One question."""

    id: str
    """Unique in its study, and unchanged when other items are added or removed."""
    prompt: str
    facts: dict[str, Fact]
    """What the study needs to read and analyse the reply. Each becomes a column of the judgments."""
    system: str | None = None
    shared: int = 0
    """How many leading characters of the prompt its neighbours have too, for prompt caching."""
