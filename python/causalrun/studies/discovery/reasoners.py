"""Simulated agents for the discovery study."""

from random import Random
from typing import Literal

from causalrun.core.items import Item
from causalrun.core.settings import Probability
from causalrun.design.reasoners import Guesser, Reasoner, say
from causalrun.studies.discovery.design import DIRECTED


class Informed(Reasoner):
    """Knows the true graph."""

    direction: Literal["always", "when-asked", "never"] = "always"
    """When it heeds which way an edge points."""
    slip: Probability = 0
    """The chance of saying the opposite of what it knows."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        asked = item.facts["wording"] in DIRECTED
        heeds = self.direction == "always" or (self.direction == "when-asked" and asked)
        return say(item.facts["gold" if heeds else "adjacent"] != (random.random() < self.slip))


REASONERS = {
    "oracle": Informed(),
    "literal": Informed(direction="when-asked"),
    "associative": Informed(direction="never"),
    "always-yes": Guesser(yes_rate=1),
    "random": Guesser(),
}
