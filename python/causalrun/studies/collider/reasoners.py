"""Simulated agents. They answer from an item's facts, in the format that its style asks for."""

from functools import lru_cache
from itertools import product
from math import prod
from random import Random
from typing import TypeAlias

from causalrun.core.items import Item
from causalrun.core.settings import Probability
from causalrun.design.stories.reasoners import ChainLength, Rater, uncertain
from causalrun.studies.collider.tasks import LINKS, QUERIES, Graph

State: TypeAlias = tuple[int, ...]
Joint: TypeAlias = dict[State, float]

_STATES = tuple(product((0, 1), repeat=3))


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
    graph: Graph, b: float, m: float, p: float, chain_length: float | None
) -> dict[tuple[object, object], float]:
    """The answer to each query, by task and queried variable."""
    joint = _noisy_or(graph, *map(uncertain, (b, m, p)))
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
