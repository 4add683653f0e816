"""Simulated agents for the strength study."""

from random import Random
from typing import Annotated

from pydantic import Field

from causalrun.core.items import Item
from causalrun.core.settings import Number
from causalrun.design.reasoners import Reasoner


class Rater(Reasoner):
    rating: Annotated[Number, Field(ge=1, le=100)] = 60
    bias: Annotated[Number, Field(ge=-100, le=100)] = 0
    """Added in the chain condition."""
    noise: Annotated[Number, Field(ge=0, le=100)] = 12
    """The standard deviation at temperature 1. It scales with the temperature."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        mean = self.rating + self.bias * (item.facts["condition"] == "chain")
        rating = random.gauss(mean, self.noise * (1 if temperature is None else temperature))
        return str(round(min(max(rating, 1), 100)))


REASONERS = {"unbiased": Rater(), "chain-biased": Rater(bias=8)}
