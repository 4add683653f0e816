"""Which fitted parameters should not be taken at face value."""

import numpy as np
from numpy.typing import NDArray

from causalrun.fitting.means import predict
from causalrun.fitting.models import QUERIES, TASKS, describe

NEAR_BOUND = 1e-5
"""As a share of the parameter's range."""
LEAST_EFFECT = 1e-3
"""A parameter is unidentified if, at the slope that it has at the fit and with the others free to make up
for it, its whole range would move the predictions by less than this: a tenth of a point in 100."""


def flag(
    parameters: NDArray[np.float64], weights: NDArray[np.float64], model: str, graph: str
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For (n, k) fits to (n, 20) counts of judgments: which sit on a bound, and which are unidentified."""
    shape = describe(model, graph)
    lower, upper = np.array(shape.lower), np.array(shape.upper)
    size, span = len(lower), upper - lower
    room = np.minimum(parameters - lower, upper - parameters) / span

    # Steps point inward, and shrink near a bound, where predictions hang on ratios of tiny numbers.
    steps = 1e-4 * (room + 1e-6) * np.where(parameters > lower + span / 2, -1, 1)
    moved = parameters[:, None, :] + np.eye(size) * steps[:, None, :] * span
    shifted = predict(moved.reshape(-1, size), model=model, graph=graph).reshape(len(parameters), size, -1)
    slopes = (shifted - predict(parameters, model=model, graph=graph)[:, None, :]) / steps[:, :, None]
    if shape.n_queries == len(TASKS):
        slopes = slopes[:, :, [TASKS.index(task) for task, _ in QUERIES]]
    slopes *= np.sqrt(weights / weights.sum(axis=1, keepdims=True))[:, None, :]

    directions, strengths, _ = np.linalg.svd(slopes, full_matrices=False)
    looseness = np.square(directions / np.maximum(strengths, 1e-9)[:, None, :]).sum(axis=2)
    return room <= NEAR_BOUND, looseness > LEAST_EFFECT**-2
