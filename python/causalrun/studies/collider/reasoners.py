"""Simulated agents. Their fields are part of their fingerprints, so changing one makes a new agent."""

from functools import lru_cache
from random import Random

from causalrun.core.items import Item
from causalrun.core.settings import Probability
from causalrun.design.stories.reasoners import ChainLength, Rater, uncertain
from causalrun.fitting import triples


class Normative(Rater):
    """Exact inference in a noisy-OR net. Like the other two, it ignores any numbers that a story states."""

    def believe(self, item: Item, random: Random) -> float:
        return self._infer(item, None)

    def _infer(self, item: Item, chain_length: float | None) -> float:
        facts = item.facts
        return _beliefs(facts["graph"], self.b, self.m, self.p, chain_length)[facts["task"], facts["queried"]]


class Biased(Normative):
    """The mutation sampler of Davis and Rehder (2020): weak explaining away and Markov violations."""

    b: Probability = 0.3
    m: Probability = 0.6
    p: Probability = 0.55
    noise: Probability = 0.1
    chain_length: ChainLength = 18

    def believe(self, item: Item, random: Random) -> float:
        return self._infer(item, self.chain_length)


class Distracted(Normative):
    """Normative until the prompt is overloaded. Then it often guesses, half as often if it reasons first."""

    b: Probability = 0.1
    m: Probability = 0.8
    noise: Probability = 0.05
    distraction: Probability = 0.5
    """The share of overloaded prompts answered at random."""

    def believe(self, item: Item, random: Random) -> float:
        lapse = self.distraction / 2 if item.facts["style"] == "cot" else self.distraction
        if item.facts["load"] == "overloaded" and random.random() < lapse:
            return random.random()
        return self._infer(item, None)


@lru_cache(maxsize=1024)
def _beliefs(
    graph: str, b: float, m: float, p: float, chain_length: float | None
) -> dict[tuple[object, object], float]:
    """The answer to each query, by task and queried variable."""
    model, more = ("mutation-sampler", [chain_length]) if chain_length else ("noisy-or", [])
    answers = triples.circuit(model, graph).predict([[*map(uncertain, (b, m, p)), *more]])
    return dict(zip(triples.QUERIES, answers[0].tolist(), strict=True))
