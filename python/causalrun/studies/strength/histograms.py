"""Measures of two sets of ratings, each given as its counts of 0 to 100. The last axis is the rating."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
RATINGS = np.arange(101.0)


def shares(counts: Array) -> Array:
    """NaN where there are no ratings, so that every measure of an empty cell is undefined."""
    totals = counts.sum(-1, keepdims=True)
    return counts / np.where(totals > 0, totals, np.nan)


def wasserstein(first: Array, second: Array) -> Array:
    """How far the ratings must move on average, in points, to turn one distribution into the other."""
    return np.asarray(np.abs((shares(first) - shares(second)).cumsum(-1)[..., :-1]).sum(-1))


def paper_measures(chain: Array, other: Array) -> dict[str, Array]:
    """What Keshmirian et al. (2024) plot. None has a sign, and none knows how far apart two ratings are."""
    a, b = shares(chain), shares(other)
    smooth_a, smooth_b = shares(a + 1e-10), shares(b + 1e-10)
    return {
        "sorted_height_distance": np.abs(np.sort(a) - np.sort(b)).mean(-1),
        "kl_divergence": (smooth_b * np.log(smooth_b / smooth_a)).sum(-1),
        "entropy_difference": np.abs((smooth_a * np.log(smooth_a) - smooth_b * np.log(smooth_b)).sum(-1)),
    }


def resampled_errors(counts: Array, resamples: int, random: np.random.Generator) -> Array:
    """How far the mean of each bootstrap resample of one cell lies from the cell's own."""
    size, values, weights = int(counts.sum()), RATINGS[counts > 0], counts[counts > 0]
    centred = values - np.average(values, weights=weights)
    # A binomial draw costs about as much as picking 15 ratings, and a large cell has few different ones.
    if size > 15 * len(values):
        return np.asarray(random.multinomial(size, weights / size, resamples) @ centred / size)
    ratings = centred.repeat(weights.astype(int))
    return np.asarray(ratings[random.integers(size, size=(resamples, size))].mean(1))
