"""Simulated agents. They answer from an item's facts."""

from random import Random

from causalrun.core.items import Item
from causalrun.core.settings import Probability
from causalrun.design.reasoners import Reasoner
from causalrun.studies.switching.design import CHOICES

_LAPSE_PER_DEGREE = 0.1


class MetaCausal(Reasoner):
    """Knows when each link is active."""

    lapse: Probability = 0
    """The share of questions answered at random."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        belief = self._believe(item)
        if belief is None or random.random() < self.lapse + _LAPSE_PER_DEGREE * (temperature or 0):
            belief = random.random() < 0.5
        word = (("B", "A") if item.facts["question"] in CHOICES else ("No", "Yes"))[bool(belief)]
        if item.facts["style"] == "direct":
            return word
        return f"A simulated agent, which has no reasoning to show.\nFinal answer: {word}"

    def _believe(self, item: Item) -> object:
        return item.facts["gold"]


class FixedGraph(MetaCausal):
    """Knows which links can be active, and that setting a variable cuts those into it. Guesses at ties."""

    def _believe(self, item: Item) -> object:
        return item.facts["by_graph"]


REASONERS = {"meta-causal": MetaCausal(), "fixed-graph": FixedGraph(), "guesser": MetaCausal(lapse=1)}
