"""Simulated agents. They answer from an item's facts, in the format that its style asks for."""

from functools import lru_cache
from itertools import product
from math import prod
from random import Random
from typing import Annotated, TypeAlias

from pydantic import Field

from causalrun.core.items import Item
from causalrun.core.settings import Number, Probability
from causalrun.design.reasoners import Reasoner
from causalrun.studies.collider.tasks import LINKS, QUERIES, Graph

State: TypeAlias = tuple[int, ...]
Joint: TypeAlias = dict[State, float]

_STATES = tuple(product((0, 1), repeat=3))
_NOISE_PER_DEGREE = 0.05
_EDGE = 1e-6
"""Keeps every observation possible, as the fits do."""


class Normative(Reasoner):
    """Exact inference in a noisy-OR net with leak `b`, strength `m` and prior `p`."""

    b: Probability = 0.2
    m: Probability = 0.6
    p: Probability = 0.5
    noise: Probability = 0.02
    """The SD of the error added to each judgment, on the scale from 0 to 1."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        spread = self.noise + _NOISE_PER_DEGREE * (temperature or 0)
        belief = self._believe(item, random) + random.gauss(0, spread)
        rating = round(min(max(belief, 0), 1) * 100, 2)
        # On its own, 0.5 could be a probability.
        number = f"{rating:g}%" if 0 < rating < 1 else f"{rating:g}"
        if item.facts["style"] == "direct":
            return number
        tags = f"<likelihood>{number}</likelihood><confidence>{50 + abs(rating - 50):.0f}</confidence>"
        if item.facts["style"] == "cot":
            tags = f"<explanation>A simulated agent, which has no reasoning to show.</explanation>{tags}"
        return f"<response>{tags}</response>"

    def _believe(self, item: Item, random: Random) -> float:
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
    chain_length: Annotated[Number, Field(ge=2, le=1000)] = 18

    def _believe(self, item: Item, random: Random) -> float:
        return self._infer(item, self.chain_length)


class Distracted(Normative):
    """Normative until the prompt is overloaded. Then it often guesses, half as often if it reasons first."""

    b: Probability = 0.1
    m: Probability = 0.8
    noise: Probability = 0.05
    distraction: Probability = 0.5
    """The share of overloaded prompts answered at random."""

    def _believe(self, item: Item, random: Random) -> float:
        lapse = self.distraction / 2 if item.facts["style"] == "cot" else self.distraction
        if item.facts["load"] == "overloaded" and random.random() < lapse:
            return random.random()
        return self._infer(item, None)


@lru_cache(maxsize=1024)
def _beliefs(
    graph: Graph, b: float, m: float, p: float, chain_length: float | None
) -> dict[tuple[object, object], float]:
    """The answer to each query, by task and queried variable."""
    joint = _noisy_or(graph, *(min(max(value, _EDGE), 1 - _EDGE) for value in (b, m, p)))
    if chain_length is not None:
        joint = _sampled(joint, chain_length)
    beliefs: dict[tuple[object, object], float] = {}
    for query in QUERIES:
        fitting = [state for state in _STATES if all(state[at] == on for at, on in query.observed.items())]
        present = sum(joint[state] for state in fitting if state[query.target])
        beliefs[query.task.name, query.queried] = present / sum(joint[state] for state in fitting)
    return beliefs


def _noisy_or(graph: Graph, b: float, m: float, p: float) -> Joint:
    def chance(state: State, variable: int) -> float:
        causes = [state[cause] for cause, effect in LINKS[graph] if effect == variable]
        present = 1 - (1 - b) * (1 - m) ** sum(causes) if causes else p
        return present if state[variable] else 1 - present

    return {state: prod(chance(state, variable) for variable in range(3)) for state in _STATES}


def _sampled(joint: Joint, length: float) -> Joint:
    """Expected visits to each state by a short Metropolis chain, from all present or all absent."""
    current = {state: 0.5 if len(set(state)) == 1 else 0.0 for state in _STATES}
    visits = dict.fromkeys(_STATES, 0.0)
    for step in range(int(length) + 1):
        following = dict(current)
        for state in _STATES:
            visits[state] += min(length - step, 1) * current[state]
            for variable in range(3):
                flipped = (*state[:variable], 1 - state[variable], *state[variable + 1 :])
                moved = current[state] * min(1, joint[flipped] / joint[state]) / 3
                following[state] -= moved
                following[flipped] += moved
        current = following
    return visits
