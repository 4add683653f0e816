"""What the simulated agents that rate stories share. They answer from an item's facts."""

from abc import abstractmethod
from functools import lru_cache
from math import exp
from random import Random
from typing import Annotated, Any, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from causalrun.core.items import Item
from causalrun.core.settings import Number, Probability, Settings
from causalrun.design.reasoners import Reasoner

ChainLength = Annotated[Number, Field(ge=2, le=1000)]
Spread = Annotated[Number, Field(ge=0, le=10)]

_NOISE_PER_DEGREE = 0.05
_EDGE = 1e-6


class Variation(Settings):
    """SDs of the log odds of each of an agent's chances."""

    participant: Spread | None = None
    """If given, the agent is a population, and each repeat is another of its members."""
    story: Spread = 0
    version: Spread = 0


class Rater(Reasoner):
    """Rates from a net with leak `b`, strength `m` and prior `p`, in the format that the style asks for."""

    b: Probability = 0.2
    m: Probability = 0.6
    p: Probability = 0.5
    noise: Probability = 0.02
    """The SD of the error added to each judgment, on the scale from 0 to 1."""
    variation: Variation | None = None

    @model_serializer(mode="wrap")
    def _as_released(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """The fields make up an agent's fingerprint, so `variation` counts only where it is given."""
        return {name: value for name, value in dump(self).items() if self.variation or name != "variation"}

    @abstractmethod
    def believe(self, item: Item, random: Random) -> float:
        """Its answer before the noise, from 0 to 1."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        spread = self.noise + _NOISE_PER_DEGREE * (temperature or 0)
        belief = self._at(item).believe(item, random) + random.gauss(0, spread)
        rating = round(min(max(belief, 0), 1) * 100, 2)
        # On its own, 0.5 could be a probability.
        number = f"{rating:g}%" if 0 < rating < 1 else f"{rating:g}"
        if item.facts["style"] == "direct":
            return number
        tags = f"<likelihood>{number}</likelihood><confidence>{50 + abs(rating - 50):.0f}</confidence>"
        if item.facts["style"] == "cot":
            tags = f"<explanation>A simulated agent, which has no reasoning to show.</explanation>{tags}"
        return f"<response>{tags}</response>"

    def _at(self, item: Item) -> Self:
        """The agent as this participant is, on this version of this story, at every level of any factor."""
        if not (sds := self.variation):
            return self
        facts, changed = item.facts, {}
        sources = {
            f"participant {facts['participant']}": sds.participant or 0,
            f"story {facts['domain']}": sds.story,
            f"version {facts['domain']}/{facts['polarity']}": sds.version,
        }
        for name in {*"bmpv"} & type(self).model_fields.keys():
            shift = sum(sd * _normal(f"{facts.get('variation')} {name} {of}") for of, sd in sources.items())
            chance = uncertain(getattr(self, name))
            changed[name] = chance / (chance + (1 - chance) * exp(-shift))
        return self.model_copy(update=changed)


@lru_cache(maxsize=65_536)
def _normal(seed: str) -> float:
    return Random(seed).gauss()


def uncertain(chance: float) -> float:
    """Keeps every observation possible, as the fits do."""
    return min(max(chance, _EDGE), 1 - _EDGE)
