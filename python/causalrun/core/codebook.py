"""What the columns of a study's judgments mean. A run stores this, so it is analysed without its config."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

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
    sampled: list[str] = []
    """Factors whose levels stand for many that could have been written. They split nothing."""
    added: list[str] = []
    """The factors, sampled or not, that are no part of the study itself: the user's own, and `turn`."""
    inert: dict[str, list[dict[str, Fact]]] = {}
    """For a factor, the combinations of the study's own factors in which it changes no prompt."""
    details: dict[str, Any] = {}
    """Whatever else the study needs to read and analyse replies."""

    @property
    def facts(self) -> dict[str, type]:
        return {name: TYPES[kind] for name, kind in self.columns.items()}
