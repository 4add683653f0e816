"""The queries that best tell cognitive models apart, and how often they then name the true one."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import polars as pl

from causalrun.config.plan import Plan
from causalrun.core.errors import InputError
from causalrun.design.stories import Story, StoryDesign
from causalrun.fitting import Circuit
from causalrun.fitting.cells import Array
from causalrun.fitting.circuit import find_model
from causalrun.networks import Query
from causalrun.networks.query import Rung
from causalrun.networks.selection import choose_queries

NOISE = 0.11
"""The SD of a rating between versions of a story, which gives EA its published SD."""
_AGENTS = 300
"""Of each model, shared among the networks."""
_TO_CHOOSE_BY = 32
"""Further agents, so that the queries are not judged on those that they were chosen for."""
USUAL_COUNT = 8
_POOL: dict[Rung, int] = {"see": 60, "do": 20, "imagine": 20}
_PLAUSIBLE = {"prior": (0.3, 0.7), "leak": (0.05, 0.35), "strength": (0.4, 0.9), "prevention": (0.4, 0.9)}
_SPARE = 2
"""The analysis fits a model only to this many more queries than it has parameters."""


class Separation(NamedTuple):
    queries: list[str]
    recovery: pl.DataFrame
    agents: int
    """Of each model, on each network."""


def separate(plan: Plan, names: Sequence[str], count: int | None) -> Separation:
    design = plan.design
    if not isinstance(design, StoryDesign):
        raise InputError(
            f"separate: the {plan.study.name} study fits no cognitive models. Use `study: network`."
        )
    if not 1 < len(names) == len(set(names)):
        raise InputError("separate: name two or more different models, as in noisy-or,mutation-sampler.")
    try:
        models = [find_model(name) for name in names]
    except InputError as error:
        raise InputError(f"separate: {str(error).removeprefix('model: ')}") from None
    # A rung that the config asks nothing of stays out.
    rungs = {question.query.rung for story in design.told for question in design.questions(story, 0)}
    by_network: dict[str, list[Story]] = {}
    for story in design.told:
        by_network.setdefault(str(story.network), []).append(story)

    queries: list[Query] = []
    rows, agents = [], max(_AGENTS // len(by_network), 60)
    for stories in by_network.values():
        network, random = stories[0].network, np.random.default_rng(plan.run.seed)
        numbers = [story.numbers(closed=closed) for story in stories for closed in (False, True)]
        pool = choose_queries(network, {rung: _POOL[rung] for rung in rungs}, plan.run.seed, *numbers)
        circuits = [network.circuit(pool, model) for model in models]
        fewest = max(len(circuit.parameters) for circuit in circuits) + _SPARE
        size = min(max(USUAL_COUNT, fewest), len(pool)) if count is None else count
        if not fewest <= size <= len(pool):
            raise InputError(
                f'queries: on story "{stories[0].name}" these models need at least {fewest}, and there are '
                f"{len(pool)} to choose from. Change the number, the models or the story."
            )
        noise = NOISE / (len(design.variants(stories[0])) * plan.run.repeats) ** 0.5
        chosen = _chosen(circuits, size, noise, random)
        queries += [pool[place] for place in chosen]
        means = np.stack([_answers(circuit, agents, random) for circuit in circuits])
        means = (means + random.normal(0, noise, means.shape)).clip(0, 1)
        own = [network.circuit([pool[place] for place in chosen], model) for model in models]
        drawn = random.permuted(np.broadcast_to(np.arange(len(pool)) < size, means.shape), axis=2)
        rates = {
            "recovery": _recovered(own, means[..., chosen], np.ones_like(means[..., chosen]), noise),
            "recovery_random": _recovered(circuits, means, drawn.astype(float), noise),
        }
        rows.append(
            pl.DataFrame({"story": stories[0].name, "n_queries": size, "true_model": list(names), **rates})
        )
    return Separation(list(dict.fromkeys(map(str, queries))), pl.concat(rows), agents)


def _answers(circuit: Circuit, agents: int, random: np.random.Generator) -> Array:
    """Of agents with plausible values. Any other parameter lies in the lower part of its range."""
    spans = [
        _PLAUSIBLE.get(role.kind, (low + 0.1 * (high - low), low + 0.5 * (high - low)))
        for role, low, high in zip(circuit.roles, circuit.lower, circuit.upper, strict=True)
    ]
    lows, highs = np.transpose(spans)
    values = random.uniform(lows, highs, (agents, len(spans)))
    return circuit.predict(values.clip(circuit.lower, circuit.upper))


def _chosen(circuits: Sequence[Circuit], size: int, noise: float, random: np.random.Generator) -> list[int]:
    """Queries that leave each model the largest misfit to its rivals' agents (Atkinson and Fedorov, 1975).

    They are added one at a time, and then each is exchanged for any better one. A model is taken as linear
    around its fit to all queries, which gives the misfit of every candidate without a fit of its own.
    """
    cases = []
    for true, rival in permutations(circuits, 2):
        means = _answers(true, _TO_CHOOSE_BY, random)
        fitted = rival.fit(means, np.ones_like(means))
        slopes = np.nan_to_num(rival.slopes(fitted)) * np.subtract(rival.upper, rival.lower)[:, None]
        cases.append((slopes / noise, (means - rival.predict(fitted)) / noise))

    def best_beside(taken: list[int]) -> int:
        score = 0
        for slopes, misses in cases:
            known = slopes[:, :, taken]
            # The 10 keeps a parameter within about a third of its range while few queries hold it.
            pull = np.linalg.solve(known @ known.mT + 10 * np.eye(known.shape[1]), slopes)
            left = misses - ((known @ misses[:, taken, None]) * pull).sum(axis=1)
            misfit = (misses * left)[:, taken].sum(axis=1, keepdims=True)
            # Past a clear misfit, more of it names the true model no more often.
            score += np.tanh(np.sqrt(misfit.clip(0) + left**2 / (1 + (slopes * pull).sum(axis=1))) / 3).sum(
                axis=0
            )
        return next(
            int(place) for place in np.argsort(-np.round(score, 6), stable=True) if place not in taken
        )

    taken: list[int] = []
    for step in range(3 * size):
        taken = taken[step >= size :]
        taken.append(best_beside(taken))
    return sorted(taken)


def _recovered(circuits: Sequence[Circuit], means: Array, asked: Array, noise: float) -> Array:
    """For each model, the share of its agents for which it has the lowest AIC.

    `means` and `asked`, which is 0 or 1, are by model, agent and query.
    """
    means, asked = np.vstack(list(means)), np.vstack(list(asked))
    scores = [
        (asked * (circuit.predict(circuit.fit(means, asked)) - means) ** 2).sum(axis=1) / noise**2
        + 2 * len(circuit.parameters)
        for circuit in circuits
    ]
    best = np.argmin(scores, axis=0).reshape(len(circuits), -1)
    shares: Array = (best == np.arange(len(circuits))[:, None]).mean(axis=1)
    return shares
