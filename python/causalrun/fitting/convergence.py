"""Whether chains agree, and how many independent draws they are worth (Vehtari and others, 2021)."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def diagnose(draws: Array) -> tuple[float, float]:
    """The bulk effective sample size and the rank-normalised split R̂ of (chains, draws) values.

    Examples
    --------
    >>> draws = np.random.default_rng(0).normal(size=(4, 1000))
    >>> ess, rhat = diagnose(draws)
    >>> 3500 < ess < 4500, rhat < 1.01, diagnose(draws + [[0], [0], [0], [1]])[1] > 1.05
    (True, True, True)
    """
    half = draws.shape[1] // 2
    split = np.concatenate([draws[:, :half], draws[:, -half:]])
    bulk, tails = _normalised(split), _normalised(np.abs(split - np.median(split)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return _ess(bulk), float(np.maximum(_rhat(bulk), _rhat(tails)))


@lru_cache(maxsize=4)
def _scores(count: int) -> Array:
    """The normal score of each rank, in steps of a half because tied draws share the mean of their ranks."""
    return np.array(
        [NormalDist().inv_cdf((rank - 0.375) / (count + 0.25)) for rank in np.r_[1 : count + 0.5 : 0.5]]
    )


def _normalised(draws: Array) -> Array:
    _, places, ties = np.unique(draws.ravel(), return_inverse=True, return_counts=True)
    scores: Array = _scores(draws.size)[2 * ties.cumsum() - ties - 1][places]
    return scores.reshape(draws.shape)


def _rhat(draws: Array) -> float:
    length = draws.shape[1]
    return float(np.sqrt(1 - 1 / length + draws.mean(axis=1).var(ddof=1) / draws.var(axis=1, ddof=1).mean()))


def _ess(draws: Array) -> float:
    length, means = draws.shape[1], draws.mean(axis=1)
    spectrum = np.fft.rfft(draws - means[:, None], 2 * length)
    covariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=0))[:length] / length
    within = covariance[0] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    # Geyer's rule: sums of neighbouring lags count while they are positive, and may never rise.
    pairs = correlation[: 2 * ((length - 1) // 2)].reshape(-1, 2).sum(axis=1)
    end = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(correlation[2 * end], 0)
    return float(draws.size / np.maximum(time, 1 / np.log10(draws.size)))
