"""Sets the quick fits that resamples get beside thorough fits of the same resamples."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import norm, t

from causalrun.fitting.cells import Design, Method, estimate


def simulate(circuit, cells, *, units=12, variety=0.05, noise=0.1, lapses=0.0, seed=0):
    """Rows for `estimate`: agents whose units differ in their parameters, and who sometimes guess."""
    random, span = np.random.default_rng(seed), np.subtract(circuit.upper, circuit.lower)
    values = np.repeat(circuit.lower + span * random.uniform(0.05, 0.95, (cells, len(span))), units, axis=0)
    exact = circuit.predict(
        (values + span * random.normal(0, variety, values.shape)).clip(circuit.lower, circuit.upper)
    )
    answers = (exact + random.normal(0, noise, exact.shape)).clip(0, 1)
    answers = np.where(random.random(exact.shape) < lapses, random.random(exact.shape), answers)
    cell, unit, query = np.indices((cells, units, exact.shape[1])).reshape(3, -1)
    frame = pl.DataFrame({"cell": cell, "unit": unit, "query": query, "value": answers.ravel()})
    return frame.with_columns(seed=pl.col("cell") * 10**6, weight=1.0, scatter=0.0, reference=np.nan)


class Comparison(NamedTuple):
    excess: np.ndarray
    """For each resample, the loss beyond that of the thorough fit."""
    parameters: np.ndarray
    """For each cell and identified parameter: the error in its interval's reach, as a share of its range."""
    loocv: np.ndarray
    """For each cell, the relative error in the reach of the interval of LOOCV R²."""


def compare(circuit, rows, resamples, *, folds=True):
    drawn, width = {}, len(circuit.queries)

    def keep(draws):
        drawn[draws.cell] = np.nan_to_num(draws.means).clip(0, 1), draws.counts, draws.values["model"]
        return {}

    design = Design({"model": circuit}, [str(query) for query in range(width)], measure=keep)
    fits = estimate(rows, design, Method(resamples=resamples, threads=1, resample_folds=folds), int).fits[0]
    excess, parameters, loocv = [], [], []
    for fit in fits.to_dicts():
        (means, counts, quick), units = drawn[fit["cell"]], rows.filter(cell=fit["cell"])["unit"].n_unique()
        stretch = np.sqrt(units / (units - 1)) * t.ppf(0.975, units - 1) / norm.ppf(0.975)

        def reach(values, stretch=stretch):
            return stretch * np.quantile(np.abs(values[1:] - values[0]), 0.95, axis=0, method="nearest")

        thorough = circuit.fit(means, counts, thorough=True, threads=1)
        losses = [
            np.average((circuit.predict(x) - means) ** 2, axis=1, weights=counts) for x in (quick, thorough)
        ]
        excess.extend(losses[0] - losses[1])
        errors = (reach(quick) - reach(thorough)) / np.subtract(circuit.upper, circuit.lower)
        parameters.extend(errors[[fit[f"{name}_lo"] is not None for name in circuit.parameters]])
        if folds:
            weights = (counts[:, None] * (1 - np.eye(width))).reshape(-1, width)
            refitted = circuit.fit(np.repeat(means, width, axis=0), weights, thorough=True, threads=1)
            held_out = circuit.predict(refitted).reshape(-1, width, width).diagonal(axis1=1, axis2=2)
            r2 = 1 - np.square(held_out - means).mean(axis=1) / means.var(axis=1)
            loocv.append((fit["loocv_r2"] - fit["loocv_r2_lo"]) / reach(r2) - 1)
    return Comparison(*map(np.array, (excess, parameters, loocv)))
