"""Tests on whole profiles: a unit's answers to all tasks move together, as they were given.

Each takes many problems at once, and gives a p-value for each. Profiles are an array with a row for each
unit and a column for each task, in which NaN is a missing answer.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from causalrun import _core

Profiles = NDArray[np.float64]
DRAWS = 5000


def sign_flips(problems: Sequence[Profiles], seed: int, *, draws: int = DRAWS) -> NDArray[np.float64]:
    """Whether the mean profile differs from zero. The statistic is the squared length of the rows' sum.

    >>> sign_flips([np.ones((6, 2))], seed=0).tolist()
    [0.03125]
    """
    return _tested(problems, [[]] * len(problems), seed, draws)


def between_groups(
    problems: Sequence[Sequence[Profiles]], seed: int, *, draws: int = DRAWS
) -> NDArray[np.float64]:
    """Whether groups differ in their mean profiles. The statistic is the sum of squares between them.

    >>> bool(between_groups([[np.zeros((5, 2)), np.ones((5, 2))]], seed=0)[0] < 0.02)
    True
    """
    sizes = [[len(group) for group in groups] for groups in problems]
    return _tested([np.concatenate(groups) for groups in problems], sizes, seed, draws)


def _tested(
    problems: Sequence[Profiles], sizes: list[list[int]], seed: int, draws: int
) -> NDArray[np.float64]:
    if not len(problems):
        return np.empty(0)
    values = np.concatenate([rows.ravel() for rows in problems], dtype=float)
    shapes = [
        (max(rows.shape[1], 1), len(rows) * (rows.size > 0), own)
        for rows, own in zip(problems, sizes, strict=True)
    ]
    return np.array(_core.permutation_tests(values, shapes, draws, seed % 2**64))
