"""The specific meta-causal average treatment effect (sMCATE): one strategy's P minus another's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from causalrun.core.errors import InputError
from causalrun.metacausal.dynamics import Dynamics, align, pairs
from causalrun.metacausal.equations import Array

_BUNDLES = 2000
"""More rollouts than this are dealt at random into so many bundles, which are resampled whole."""


@dataclass(frozen=True, eq=False)
class Contrast:
    """Matrices over `states`, with a row for each source. NaN is undefined.

    Examples
    --------
    >>> usual = Dynamics(("well", "ill"), [[30, 10], [10, 10]])
    >>> treated = Dynamics(("well", "ill"), [[30, 10], [15, 5]])
    >>> smcate(usual, treated).frame().columns
    ['source', 'target', 'smcate', 'smcate_lo', 'smcate_hi']
    """

    states: tuple[str, ...]
    effect: Array
    low: Array
    high: Array

    def frame(self) -> pl.DataFrame:
        return pairs(self.states, smcate=self.effect, smcate_lo=self.low, smcate_hi=self.high)


def smcate(
    first: Dynamics, second: Dynamics, *, resamples: int = 2000, level: float = 0.95, seed: int = 0
) -> Contrast:
    """The second strategy's P minus the first's, with percentile intervals from resampling whole rollouts.

    A row that either lacks is undefined. A row that rests on a single rollout has no interval.

    Parameters
    ----------
    first, second : Dynamics
    resamples : int
        0 gives no intervals.
    level : float
        Of the intervals.
    seed : int

    Examples
    --------
    >>> usual = Dynamics(("well", "ill"), [[30, 10], [10, 10]])
    >>> treated = Dynamics(("well", "ill"), [[30, 10], [15, 5]])
    >>> smcate(usual, treated).effect.tolist()
    [[0.0, 0.0], [0.25, -0.25]]
    """
    if resamples < 0 or not 0 < level < 1:
        raise InputError("Give `resamples` from 0 up, and a `level` between 0 and 1, such as 0.95.")
    first, second = align(first, second)
    effect = second.probabilities - first.probabilities
    low, high = np.full((2, *effect.shape), np.nan)
    rows = np.flatnonzero(~np.isnan(effect[:, 0])).tolist() if resamples else []
    rng = np.random.default_rng(seed)
    draws = [_resampler(dynamics, resamples, rng) for dynamics in (first, second)] if rows else []
    for row in rows:
        seen = np.flatnonzero(first.counts[row] + second.counts[row])
        before, after = (draw(row, seen) for draw in draws)
        if before is None or after is None:
            continue
        # A resample that misses this state says nothing about its row.
        kept = before.any(axis=1) & after.any(axis=1)
        if kept.any():
            # NumPy's vectorised sort is several times faster than its quantile.
            changes = np.sort((_shares(after[kept]) - _shares(before[kept])).T.copy())
            tail = int((1 - level) / 2 * (changes.shape[1] - 1))
            low[row] = high[row] = 0
            low[row, seen], high[row, seen] = changes[:, tail], changes[:, -1 - tail]
    return Contrast(first.states, effect, low, high)


def _resampler(
    dynamics: Dynamics, resamples: int, rng: np.random.Generator
) -> Callable[[int, Array], Array | None]:
    """Gives a row's counts of some targets in each resample, or None if the row rests on one rollout."""

    def independent(row: int, targets: Array) -> Array | None:
        counts = dynamics.counts[row, targets]
        return rng.multinomial(counts.sum(), counts / counts.sum(), resamples) if counts.sum() > 1 else None

    if dynamics.moves is None:
        return independent
    rollout = dynamics.moves["rollout"].rank("dense").to_numpy() - 1
    bundles = min(int(rollout.max()) + 1, _BUNDLES)
    bundle = (rng.permutation(int(rollout.max()) + 1) % bundles)[rollout]
    weights = rng.multinomial(bundles, np.full(bundles, 1 / bundles), resamples).T.astype(float, order="C")
    positions = pl.col("source", "target").cast(pl.Enum(dynamics.states)).to_physical()
    tallies = dynamics.moves.select(positions, bundle=bundle).group_by("source", "target", "bundle").len()
    by_source = tallies.partition_by("source", as_dict=True)

    def clustered(row: int, targets: Array) -> Array | None:
        own = by_source[row,]
        visitors, index = np.unique(own["bundle"], return_inverse=True)
        counts = np.zeros((len(visitors), len(targets)))
        counts[index, np.searchsorted(targets, own["target"])] = own["len"]
        return weights[visitors].T @ counts if len(visitors) > 1 else None

    return clustered


def _shares(counts: Array) -> Array:
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
