"""What the simulated agents that rate stories share. They answer from an item's facts."""

from abc import abstractmethod
from random import Random
from typing import Annotated

from pydantic import Field

from causalrun.core.items import Item
from causalrun.core.settings import Number, Probability
from causalrun.design.reasoners import Reasoner

ChainLength = Annotated[Number, Field(ge=2, le=1000)]

_NOISE_PER_DEGREE = 0.05
_EDGE = 1e-6


class Rater(Reasoner):
    """Rates from a net with leak `b`, strength `m` and prior `p`, in the format that the style asks for."""

    b: Probability = 0.2
    m: Probability = 0.6
    p: Probability = 0.5
    noise: Probability = 0.02
    """The SD of the error added to each judgment, on the scale from 0 to 1."""

    @abstractmethod
    def believe(self, item: Item, random: Random) -> float:
        """Its answer before the noise, from 0 to 1."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        spread = self.noise + _NOISE_PER_DEGREE * (temperature or 0)
        belief = self.believe(item, random) + random.gauss(0, spread)
        rating = round(min(max(belief, 0), 1) * 100, 2)
        # On its own, 0.5 could be a probability.
        number = f"{rating:g}%" if 0 < rating < 1 else f"{rating:g}"
        if item.facts["style"] == "direct":
            return number
        tags = f"<likelihood>{number}</likelihood><confidence>{50 + abs(rating - 50):.0f}</confidence>"
        if item.facts["style"] == "cot":
            tags = f"<explanation>A simulated agent, which has no reasoning to show.</explanation>{tags}"
        return f"<response>{tags}</response>"


def uncertain(chance: float) -> float:
    """Keeps every observation possible, as the fits do."""
    return min(max(chance, _EDGE), 1 - _EDGE)
