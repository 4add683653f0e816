"""How far an agent answers a question on one rung as if it were on a lower one.

Its answer to a query is taken to be a weighted mean of its own network's answer and that network's answers
to the query's rivals. The network and the weights are fitted together, so that an agent which merely has
other numbers in mind than the story's shows no confusion.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from causalrun.fitting import Circuit
from causalrun.fitting.cells import Array
from causalrun.networks import CONFUSIONS, FREE, Network, Query

LEAST_GAP = 0.01
"""A weight is undefined if the answers that it mixes differ by less, once the rest has adjusted."""
SPARE = 3
"""How many more queries than unknowns a fit needs."""
_STEPS = 60


class Mixture(NamedTuple):
    """One cell's fit, and how its answers change around it."""

    weights: Array
    predicted: Array
    slopes: Array
    """(unknowns, queries), with the weights last."""
    scale: Array
    """The root of each query's share of the answers."""

    def weigh(self, means: Array, counts: Array) -> Array:
        """The weights for each row of (n, queries) means, the first of which is the whole cell.

        Each other row takes one Gauss-Newton step from there, which stands in for a fit of its own.
        """
        size, own = len(self.slopes), len(self.weights)
        shares = counts / counts.sum(axis=1, keepdims=True)
        products = (self.slopes[:, None] * self.slopes).reshape(size * size, -1)
        curvature = np.einsum("nq,pq->np", shares, products).reshape(-1, size, size)
        inverse = np.linalg.inv(curvature + np.diag([1e-5] * (size - own) + [1e-12] * own))[:, -own:]
        pull = np.einsum("nq,pq->np", shares * np.nan_to_num(means - self.predicted), self.slopes)
        steps = np.einsum("nwp,np->nw", inverse, pull)
        gaps = 1 / np.sqrt(np.abs(inverse[:, :, -own:].diagonal(axis1=1, axis2=2)))
        # A resample lacks some queries, so less is asked of it.
        known = (gaps[0] > LEAST_GAP) & (gaps > LEAST_GAP / 10)
        return np.where(known, self.weights + steps - steps[0], np.nan)

    def bounded(self) -> Array:
        """The best weights from 0 to 1. Rivals can be much alike, so one's excess is another's shortfall."""
        own, scaled = len(self.weights), self.slopes * self.scale
        rest = scaled[-own:].T
        if len(scaled) > own:
            rest = rest - scaled[:-own].T @ np.linalg.lstsq(scaled[:-own].T, rest, rcond=1e-6)[0]
        curvature, weights = rest.T @ rest + 1e-12 * np.eye(own), self.weights.copy()
        for place in list(range(own)) * _STEPS:
            step = curvature[place] @ (self.weights - weights) / curvature[place, place]
            weights[place] = min(max(weights[place] + step, 0), 1)
        return weights


class Confusions:
    """The measures of `CONFUSIONS` that some of these queries can show."""

    def __init__(self, network: Network, queries: Sequence[Query], numbers: Mapping[str, float]) -> None:
        rivals = [network.rivals(query) for query in queries]
        self.names = [name for name in CONFUSIONS if any(name in found for found in rivals)]
        self._network, self._queries, self._numbers = network, queries, numbers
        self._mixed = [
            found.get(name, query)
            for name in self.names
            for query, found in zip(queries, rivals, strict=True)
        ]

    def fit(self, means: Array, counts: Array) -> Mixture | None:
        """With few queries the network is the story's own, or else shares its parameters. None with fewer."""
        room = (counts > 0).sum() - len(self.names) - SPARE
        names = self._network.parameters(FREE)
        if not self.names:
            return None
        if room < len(names) and self._numbers.keys() >= set(names):
            return self._descend(FREE, np.array([self._numbers[name] for name in names]), 0, means, counts)
        for model in (FREE, "noisy-or"):
            if room >= (size := len(self._network.parameters(model))):
                # Questions about seeing invite no confusion, so they lead the first guess.
                seeing = [1 if query.rung == "see" else 0.01 for query in self._queries]
                circuit = self._network.circuit(self._queries, model)
                start = circuit.fit([np.nan_to_num(means).clip(0, 1)], [counts * seeing], threads=1)[0]
                return self._descend(model, start, size, means, counts)
        return None

    def _descend(self, model: str, values: Array, free: int, means: Array, counts: Array) -> Mixture:
        """Levenberg-Marquardt on the first `free` of the network's values, and on the weights."""
        circuit, own = self._network.circuit([*self._queries, *self._mixed], model), len(self.names)
        lower, upper = (
            np.r_[circuit.lower[:free], [-np.inf] * own],
            np.r_[circuit.upper[:free], [np.inf] * own],
        )
        scale, means = np.sqrt(counts / counts.sum()), np.nan_to_num(means)

        def at(point: Array) -> tuple[Mixture, Array]:
            mixture = _mix(circuit, np.r_[point[:free], values[free:]], free, point[free:], scale)
            return mixture, (means - mixture.predicted) * scale

        point, damping = np.r_[values[:free], np.zeros(own)], 1e-4
        best, residuals = at(point)
        for _ in range(_STEPS):
            pull = best.slopes * scale @ residuals
            held = np.where(pull > 0, point >= upper, point <= lower)
            slopes = best.slopes * scale * ~held[:, None]
            step = np.linalg.solve(slopes @ slopes.T + damping * np.eye(len(point)), pull * ~held)
            if np.abs(step).max() < 1e-6:
                break
            mixture, left = at(moved := (point + step).clip(lower, upper))
            if left @ left < residuals @ residuals:
                point, best, residuals, damping = moved, mixture, left, max(damping / 10, 1e-9)
            else:
                damping *= 10
        return best


def _mix(circuit: Circuit, values: Array, free: int, weights: Array, scale: Array) -> Mixture:
    """The circuit has the queries, and then each confusion's rival to each of them."""
    answers = circuit.predict([values], impossible="nan")
    rows = np.vstack([answers, circuit.slopes([values])[0]]) if free else answers
    rows = rows.reshape(len(rows), 1 + len(weights), -1)
    gaps = np.nan_to_num(rows[:, 1:] - rows[:, :1])
    mixed = rows[:, 0] + weights @ gaps
    return Mixture(weights, mixed[0], np.vstack([mixed[1:], gaps[0]]), scale)
