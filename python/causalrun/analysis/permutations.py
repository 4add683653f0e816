"""Tests on whole profiles: a unit's answers to all tasks move together, as they were given.

Each takes many problems at once, and gives a p-value for each. A problem is an array with a row for each
unit and a column for each task, in which NaN is a missing answer.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Profiles = NDArray[np.float64]
DRAWS = 20_000


def sign_flips(problems: Sequence[Profiles], seed: int, *, draws: int = DRAWS) -> NDArray[np.float64]:
    """Whether the mean profile differs from zero. The statistic is the squared length of the rows' sum.

    >>> sign_flips([np.ones((6, 2))], seed=0).tolist()
    [0.03125]
    """
    found = []
    for problem in map(np.nan_to_num, problems):
        n = len(problem)
        exact = n <= 12
        if exact:
            signs = 1 - 2 * (np.arange(2 ** max(n - 1, 0))[:, None] >> np.arange(n) & 1)
        else:
            signs = np.random.default_rng(seed).choice([-1, 1], (min(draws, 2000), n))
        hits = (((signs @ problem) ** 2).sum(1) >= (problem.sum(0) ** 2).sum() * (1 - 1e-9) - 1e-18).sum()
        found.append((hits + (not exact)) / (len(signs) + (not exact)))
    return np.array(found)


def between_groups(
    problems: Sequence[Sequence[Profiles]], seed: int, *, draws: int = DRAWS
) -> NDArray[np.float64]:
    found = []
    for groups in problems:
        rows = _centred(np.concatenate(groups))
        sizes = np.array([len(group) for group in groups])
        starts = np.cumsum(sizes) - sizes
        order = np.random.default_rng(seed).permuted(np.tile(np.arange(len(rows)), (500, 1)), axis=1)
        order[0] = np.arange(len(rows))
        sums = ((np.add.reduceat(rows[order], starts, axis=1) ** 2).sum(2) / sizes).sum(1)
        found.append((sums >= sums[0] * (1 - 1e-9) - 1e-18).mean())
    return np.array(found)


def _centred(rows: Profiles) -> Profiles:
    """A missing answer becomes the task's mean, and so favours no group."""
    known = ~np.isnan(rows)
    filled = np.where(known, rows, 0)
    return np.where(known, filled - filled.sum(0) / known.sum(0).clip(1), 0)
