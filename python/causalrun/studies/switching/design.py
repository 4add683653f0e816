"""What the switching study asks."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal, TypeAlias, get_args

from pydantic import Field, field_validator

from causalrun.core.items import Item
from causalrun.core.settings import Count, Settings, Several
from causalrun.design import base

Content: TypeAlias = Literal["story", "abstract"]
Style: TypeAlias = Literal["direct", "cot"]
Kind: TypeAlias = Literal["load", "store", "echo"]
Question: TypeAlias = Literal["active", "decider", "intervention", "policy"]

CHOICES = ("decider", "policy")
"""The questions that are answered with A or B. The others take yes or no."""


class Conditions(Settings):
    content: Several[Content] = Field(default=list(get_args(Content)))
    style: Several[Style] = Field(default=list(get_args(Style)))


class Design(base.Design):
    facts: ClassVar[Mapping[str, type]] = {
        **dict.fromkeys(
            ["style", "content", "system", "question", "links", "pair", "option_a", "option_b"], str
        ),
        **dict.fromkeys(["by_graph", "gold"], bool),
    }
    own_factors = ("content", "style")
    has_closing = True

    conditions: Conditions = Field(default_factory=Conditions)
    systems: Several[Kind] = Field(default=list(get_args(Kind)))
    questions: Several[Question] = Field(default=list(get_args(Question)))
    instances: Annotated[Count, Field(le=10_000)] = 8
    """For each kind of system and question. Each is asked with switching links and with fixed ones."""

    @field_validator("instances")
    @classmethod
    def _balanced(cls, instances: int) -> int:
        if instances % 4:
            raise ValueError(f"found {instances}. Give a multiple of 4, so that the answers are balanced.")
        return instances

    def versions(self) -> tuple[str, ...]:
        return ("links",)

    def items(self, seed: int) -> Iterator[Item]:
        from causalrun.studies.switching import wording

        return wording.items(self, seed)

    def count(self) -> int:
        wordings = len(self.conditions.content) * len(self.conditions.style)
        return 2 * wordings * len(self.systems) * len(self.questions) * self.instances
