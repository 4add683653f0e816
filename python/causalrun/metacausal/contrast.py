"""The specific meta-causal average treatment effect (sMCATE): one strategy's P minus another's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from causalrun.errors import InputError
from causalrun.metacausal.dynamics import Dynamics, align, pairs
from causalrun.metacausal.equations import Array


@dataclass(frozen=True, eq=False)
class Contrast:
    """Matrices over `states`, with a row for each source. NaN is undefined."""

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
    """
    if resamples < 0 or not 0 < level < 1:
        raise InputError("Give `resamples` from 0 up, and a `level` between 0 and 1, such as 0.95.")
    first, second = align(first, second)
    effect = second.probabilities - first.probabilities
    low, high = np.full((2, *effect.shape), np.nan)
    rng = np.random.default_rng(seed)
    visits = [_visits(first), _visits(second)] if resamples else []
    for row in np.flatnonzero(~np.isnan(effect[:, 0]) & bool(resamples)).tolist():
        seen = np.flatnonzero(first.counts[row] + second.counts[row])
        before, after = (side[row] for side in visits)
        if min(before.rollouts.sum(), after.rollouts.sum()) > 1:
            changes = after.resample(seen, resamples, rng) - before.resample(seen, resamples, rng)
            low[row] = high[row] = 0
            low[row, seen], high[row, seen] = np.quantile(changes, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return Contrast(first.states, effect, low, high)


@dataclass(frozen=True)
class _Visits:
    """The rollouts that left one state, grouped by what they did there."""

    kind: Array
    target: Array
    count: Array
    """A rollout of this kind went to this target so many times."""
    rollouts: Array
    """How many rollouts there are of each kind."""

    def resample(self, targets: Array, resamples: int, rng: np.random.Generator) -> Array:
        """The row of P in each resample. The cost grows with the kinds, not with the rollouts."""
        counts = np.zeros((len(self.rollouts), len(targets)))
        counts[self.kind, np.searchsorted(targets, self.target)] = self.count
        total, batch = int(self.rollouts.sum()), max(1, 2**20 // len(counts))
        sizes = (min(batch, resamples - done) for done in range(0, resamples, batch))
        sums = np.vstack([rng.multinomial(total, self.rollouts / total, size) @ counts for size in sizes])
        return np.asarray(sums / sums.sum(axis=1, keepdims=True))


def _visits(dynamics: Dynamics) -> dict[int, _Visits]:
    if dynamics.moves is None:
        rows = ((row, np.flatnonzero(counts)) for row, counts in enumerate(dynamics.counts))
        return {
            r: _Visits(np.arange(len(to)), to, np.ones(len(to)), dynamics.counts[r, to]) for r, to in rows
        }
    position = {state: index for index, state in enumerate(dynamics.states)}
    kinds = (
        dynamics.moves.group_by("source", "rollout", "target")
        .len("count")
        .sort("target")
        .group_by("source", "rollout")
        .agg("target", "count")
        .group_by("source", "target", "count")
        .len("rollouts")
        .with_columns(pl.col("target").cast(pl.List(pl.String)))
        .sort("target", "count")
    )
    found = {}
    for (source,), group in kinds.partition_by("source", as_dict=True).items():
        flat = group.with_row_index("kind").explode("target", "count")
        targets = flat["target"].replace_strict(position).to_numpy()
        rollouts = group["rollouts"].cast(pl.Int64).to_numpy()
        found[position[str(source)]] = _Visits(
            flat["kind"].to_numpy(), targets, flat["count"].to_numpy(), rollouts
        )
    return found
