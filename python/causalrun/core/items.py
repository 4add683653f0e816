"""What a study hands to the rest of the program."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

Fact: TypeAlias = str | int | float | bool | None

CHARACTERS_PER_TOKEN = 4
"""Of English prose, roughly."""


@dataclass(slots=True)
class Item:
    """One question.

    Parameters
    ----------
    id : str
        Unique in its study, and unchanged when other items are added or removed.
    prompt : str
    facts : dict
        What the study needs to read and analyse the reply. Each becomes a column of the judgments.
    system : str, optional
        The system prompt.
    shared : int
        How many leading characters of the prompt its neighbours have too, for prompt caching.

    Examples
    --------
    >>> Item("sum/2", "What is 2 + 2?", {"gold": 4}).facts["gold"]
    4
    """

    id: str
    prompt: str
    facts: dict[str, Fact]
    system: str | None = None
    shared: int = 0


def level_suffix(levels: Mapping[str, object]) -> str:
    """What the user's factors add to an item's id. Stored replies depend on it: it must never change."""
    return "".join(f"/{name}={levels[name]}" for name in sorted(levels))
