"""Linearized meta-causal dynamics (LMCD) from a model: step each sample once, and count."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from causalrun.core.errors import InputError
from causalrun.metacausal.dynamics import Dynamics, check_size
from causalrun.metacausal.equations import Values, gather
from causalrun.metacausal.model import Model
from causalrun.metacausal.states import Label, tally

_BLOCK = 1 << 16
"""Samples at a time: few enough to stay in cache. Each block has its own stream of noise."""


def lmcd(
    model: Model, values: Values, *, label: Label | None = None, seed: int = 0, threads: int | None = None
) -> Dynamics:
    """The transitions between meta-causal states when each sample takes one step with fresh noise.

    `label` replaces the model's. The result does not depend on `threads`, which defaults to every core.

    Parameters
    ----------
    model : Model
    values : dict or frame
        The samples to start from, such as the last step of a simulation.

    Examples
    --------
    >>> from causalrun.metacausal.examples import lamp
    >>> dynamics = lmcd(lamp.MODEL, lamp.MODEL.simulate(rollouts=10_000, steps=1))
    >>> dynamics.states, int(dynamics.counts.sum())
    (('dark', 'lit'), 10000)
    """
    needed = {
        "rollout",
        "t",
        *model.remembered,
        *(name for rule in model.typers.values() for name in rule.reads),
    }
    arrays, size = gather(values, model.names, keep=needed)
    if not size:
        raise InputError("The values hold no samples. Give at least one process state.")

    def count(first: int) -> dict[tuple[int, ...], int]:
        length = min(_BLOCK, size - first)
        before = {name: array[first : first + length] for name, array in arrays.items()}
        after = model.advance(before, length, np.random.default_rng([seed, first]))
        return tally(model.edge_types(before, length) + model.edge_types(after, length), length)

    moves: Counter[tuple[int, ...]] = Counter()
    with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        for block in (pool.map if size > _BLOCK else map)(count, range(0, size, _BLOCK)):
            moves.update(block)
    width = len(model.edges)
    names_of = name_states(model, label, (end for move in moves for end in (move[:width], move[width:])))
    position = {state: index for index, state in enumerate(dict.fromkeys(names_of.values()))}
    counts = np.zeros((len(position), len(position)), np.int64)
    for move, number in moves.items():
        counts[position[names_of[move[:width]]], position[names_of[move[width:]]]] += number
    return Dynamics(tuple(position), counts)


def name_states(
    model: Model, label: Label | None, rows: Iterable[tuple[int, ...]]
) -> dict[tuple[int, ...], str]:
    """The label of each row of edge types, in the order of the types."""
    names = {row: str((label or model.label)(model.state(row))) for row in sorted(set(rows))}
    check_size(len(set(names.values())))
    return names
