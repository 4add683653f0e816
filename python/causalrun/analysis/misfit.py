"""Whether a fitted model misses systematically, and whether a larger one does better, by tests over units.

If a model is right, then what it leaves of a unit's answers is as likely to point one way as the other. So
both tests flip the signs of whole units' residuals, less whatever other parameter values would absorb.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from causalrun.analysis.permutations import sign_flips
from causalrun.fitting import Circuit
from causalrun.fitting.cells import Array
from causalrun.fitting.flags import NEAR_BOUND

LEVEL = 0.05
ROUNDING = 0.005
"""Answers are whole points, so a model whose predictions are this near on average has not missed."""
MOST_UNITS = 100
"""More units are added up in this many groups, which are as independent as they are."""
DRAWS = 2000


class _Fit(NamedTuple):
    """One model in every cell. Queries are scaled by the root of their share of the cell's answers."""

    size: int
    predicted: Array
    slopes: Array
    """(cells, parameters, queries): an orthonormal basis for them, with rows of zeros to spare."""
    residuals: Array
    """(units, queries), cell after cell, with the slopes projected out."""
    starts: NDArray[np.int64]
    """Where each cell's units begin, and where the last ones end."""
    loss: Array


def check(
    rows: pl.DataFrame,
    circuits: Mapping[str, Circuit],
    values: Mapping[str, Array],
    huber_delta: float | None,
    seed: int,
) -> pl.DataFrame:
    """Per `cell` of `rows` and `cognitive_model`: `misfit_p`, and whether the tests leave it `preferred`.

    `values` has each model's fitted parameters, a row for each cell. The smallest model that fits best is
    preferred unless a larger one does better at the 5% level, which all larger ones share. With too few
    units for any test to reach that level, `preferred` is null.
    """
    cells = rows["cell"].unique(maintain_order=True)
    fits = [_fit(rows, circuit, values[name], huber_delta) for name, circuit in circuits.items()]
    sizes, losses = np.array([fit.size for fit in fits]), np.array([fit.loss for fit in fits])
    units, starts = np.diff(fits[0].starts), fits[0].starts
    sums = np.array([np.add.reduceat(fit.residuals, starts[:-1]) for fit in fits])
    misses = np.linalg.norm(sums, axis=2) > ROUNDING

    level, every = LEVEL / max(1, (sizes > sizes.min()).sum()), np.arange(len(cells))
    chosen = np.where((sizes == sizes.min())[:, None], losses.round(10), np.inf).argmin(axis=0)
    for size in np.unique(sizes)[1:]:
        rivals = np.where((sizes == size)[:, None], losses.round(10), np.inf).argmin(axis=0)
        better = np.flatnonzero(
            misses[chosen, every] & (losses[rivals, every] < losses[chosen, every] - 1e-9)
        )
        gains = [_gain(fits[chosen[cell]], fits[rivals[cell]], cell) for cell in better.tolist()]
        winners = better[_p_values(gains, seed) < level]
        chosen[winners] = rivals[winners]
    testable = (0.5 ** (units - 1.0) < level) | ~misses[chosen, every] | (sizes == sizes[0]).all()

    return pl.concat(
        pl.DataFrame(
            {"cell": cells, "p": _p_values([fit.residuals[a:b] for a, b in pairwise(starts.tolist())], seed)}
        ).select(
            "cell",
            cognitive_model=pl.lit(name),
            misfit_p=pl.when(pl.Series(misses[index])).then("p").otherwise(1.0),
            preferred=pl.when(pl.Series(testable)).then(pl.Series(chosen == index)),
        )
        for index, (name, fit) in enumerate(zip(circuits, fits, strict=True))
    )


def _p_values(problems: list[Array], seed: int) -> Array:
    """Rounding is the same in all units of a steady agent, and must not tip the test.

    So each gets a column of that size which adds up to 0 as it stands, and to more under other signs.
    """
    slacks = {units: _slack(units) for units in set(map(len, problems))}
    padded = [np.concatenate([one, slacks[len(one)]], axis=1) for one in problems]
    return sign_flips(padded, seed, draws=DRAWS)


def _slack(units: int) -> Array:
    ramp = np.arange(units)[:, None] - (units - 1) / 2
    return ROUNDING * ramp / max(np.linalg.norm(ramp).item(), 1)


def _fit(rows: pl.DataFrame, circuit: Circuit, values: Array, huber_delta: float | None) -> _Fit:
    cell = rows["cell"].rle_id().to_numpy()
    unit, query, value, weight = (rows[name].to_numpy() for name in ("unit", "query", "value", "weight"))
    count, width = len(values), len(circuit.queries)
    weight = weight / np.bincount(cell, weight)[cell]
    scale = np.sqrt(np.bincount(cell * width + query, weight, count * width)).reshape(count, width)

    predicted = circuit.predict(values)
    error = value - predicted[cell, query]
    pull = error.clip(-huber_delta, huber_delta) if huber_delta else error
    # A parameter on its bound cannot absorb a residual that would take it further.
    room = np.minimum(values - circuit.lower, circuit.upper - values) / np.subtract(
        circuit.upper, circuit.lower
    )
    slopes = _basis(circuit.slopes(values) * (room > NEAR_BOUND)[:, :, None] * scale[:, None])

    units = np.zeros(count, np.int64)
    np.maximum.at(units, cell, unit % MOST_UNITS + 1)
    starts = np.r_[0, units.cumsum()]
    place = (starts[cell] + unit % MOST_UNITS) * width + query
    sums = np.bincount(place, weight * pull / scale[cell, query], starts[-1] * width).reshape(-1, width)
    for direction in slopes.transpose(1, 0, 2):
        along = direction.repeat(units, axis=0)
        sums -= along * np.einsum("uq,uq->u", sums, along)[:, None]
    loss = np.bincount(cell, weight * pull * (2 * error - pull)).astype(float)
    return _Fit(
        len(circuit.parameters), predicted * scale, slopes, sums.astype(float, copy=False), starts, loss
    )


def _gain(smaller: _Fit, larger: _Fit, cell: int) -> Array:
    """The part of the smaller model's residuals that the larger one could take up."""
    step = larger.predicted[cell] - smaller.predicted[cell]
    directions = _basis(np.vstack([larger.slopes[cell], step])[None], least=0.1)[0]
    gain: Array = smaller.residuals[smaller.starts[cell] : smaller.starts[cell + 1]] @ directions.T
    return gain


def _basis(slopes: Array, least: float = 1e-6) -> Array:
    """Orthonormal rows with the same span, but for the directions in which it is thinner than `least`."""
    lengths = np.linalg.norm(slopes, axis=2, keepdims=True)
    _, strengths, basis = np.linalg.svd(slopes / np.maximum(lengths, 1e-9), full_matrices=False)
    kept: Array = basis * (strengths > least)[:, :, None]
    return kept
