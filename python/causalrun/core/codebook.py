"""What the columns of a study's judgments mean. A run stores this, so it is analysed without its config."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

from causalrun.core.items import Fact

TypeName: TypeAlias = Literal["str", "int", "float", "bool"]
TYPES: Mapping[TypeName, type] = {"str": str, "int": int, "float": float, "bool": bool}

TURN = "turn"
"""The factor that numbers the messages of a conversation, from 0."""


class Codebook(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    columns: dict[str, TypeName] = {}
    """The items' facts, each with the name of its type."""
    factors: dict[str, list[Fact]] = {}
    """The columns that split the cells, each with its levels. The first level is the baseline."""
    sampled: dict[str, list[Fact]] = {}
    """The factors whose levels stand for many that could have been written. They split nothing."""
    added: list[str] = []
    """The factors, sampled or not, that are no part of the study itself: the user's own, and `turn`."""
    inert: dict[str, list[dict[str, Fact]]] = {}
    """For a factor, the combinations of the study's own factors in which it changes no prompt."""
    details: dict[str, Any] = {}
    """Whatever else the study needs to read and analyse replies."""

    @classmethod
    def joined(cls, books: Sequence[Self]) -> Self:
        """For several sources analysed together. Where they disagree, the first holds."""

        def levels(parts: list[dict[str, list[Fact]]]) -> dict[str, list[Fact]]:
            names = dict.fromkeys(name for part in parts for name in part)
            return {
                name: list(dict.fromkeys(at for part in parts for at in part.get(name, ()))) for name in names
            }

        sampled = levels([book.sampled for book in books])
        factors = levels([book.factors for book in books])
        return cls(
            columns=_merged([book.columns for book in books]),
            factors={name: found for name, found in factors.items() if name not in sampled},
            sampled=sampled,
            added=list(dict.fromkeys(name for book in books for name in book.added)),
            inert=_merged([book.inert for book in books]),
            details=_merged([book.details for book in books]),
        )

    @property
    def levels(self) -> dict[str, list[Fact]]:
        return self.factors | self.sampled

    @property
    def facts(self) -> dict[str, type]:
        return {name: TYPES[kind] for name, kind in self.columns.items()}


def _merged(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Every key of any part. Blocks under one key are merged in turn, as when runs have different stories."""
    merged = {}
    for key in dict.fromkeys(key for part in parts for key in part):
        values = [part[key] for part in parts if key in part]
        merged[key] = _merged(values) if all(isinstance(value, dict) for value in values) else values[0]
    return merged
