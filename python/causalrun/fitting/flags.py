"""Which parameters should not be taken at face value."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from causalrun.fitting.circuit import Circuit

NEAR_BOUND = 1e-5
"""As a share of the parameter's range."""
LEAST_EFFECT = 1e-3
"""A parameter is unidentified if, at the slope that it has at the fit and with the others free to make up
for it, its whole range would move the predictions by less than this: a tenth of a point in 100."""
NO_EFFECT = 1e-6
"""The same, for exact answers: any less is rounding error."""


def flag(
    circuit: "Circuit", values: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For (n, k) fits to (n, queries) counts of judgments: which are on a bound, and which unidentified."""
    span = np.subtract(circuit.upper, circuit.lower)
    room = np.minimum(values - circuit.lower, circuit.upper - values) / span
    slopes = (
        circuit.slopes(values)
        * span[:, None]
        * np.sqrt(weights / weights.sum(axis=1, keepdims=True))[:, None]
    )
    return room <= NEAR_BOUND, looseness(slopes) > 1 / LEAST_EFFECT


def looseness(slopes: NDArray[np.float64]) -> NDArray[np.float64]:
    """From (n, k, queries) slopes: how far each parameter can move for a unit of change in the answers."""
    _, size, width = slopes.shape
    # With fewer queries than parameters, the padding keeps the directions that no query sees.
    padded = np.pad(slopes, [(0, 0), (0, 0), (0, max(size - width, 0))])
    directions, strengths, _ = np.linalg.svd(padded, full_matrices=False)
    loose: NDArray[np.float64] = np.linalg.norm(directions / np.maximum(strengths, 1e-10)[:, None, :], axis=2)
    return loose
