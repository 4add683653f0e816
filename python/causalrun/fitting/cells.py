"""The measures of many cells of judgments, with intervals, in one call to the core."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from causalrun import _core
from causalrun.fitting.flags import flag
from causalrun.fitting.models import QUERIES, TASKS, describe

OBSERVED, FITTED = _core.measure_names()
ENDS = ("", "_lo", "_hi")
RANGES = {
    **dict.fromkeys(["b", "m", "p", "mse", "mae", "observed"], (0.0, 1.0)),
    **dict.fromkeys(["bacs", "ea", "mv_signed", "spearman"], (-1.0, 1.0)),
    **dict.fromkeys(["r2", "loocv_r2"], (-np.inf, 1.0)),
    **dict.fromkeys(["aic", "bic"], (-np.inf, np.inf)),
}


@dataclass(frozen=True)
class Method:
    models: tuple[str, ...]
    huber_delta: float | None = None
    select_by: str = "loocv_r2"
    resamples: int = 2000
    percentiles: bool = False
    """Plain percentile intervals, in place of those corrected for the number of units."""
    threads: int | None = None


class Rows:
    """The arrays that the core reads, from a frame sorted by `cell`.

    A row stands for `weight` judgments of one `query` (its place in `QUERIES`) in one `unit` (numbered from
    0 in each cell), with mean `value` and sum of squared deviations `scatter`. `reference` is what
    Spearman's correlation compares `value` with, and `seed` starts the cell's random streams.
    """

    def __init__(self, frame: pl.DataFrame) -> None:
        cells = frame.group_by("cell", maintain_order=True).agg(
            pl.len(), pl.first("seed"), units=pl.max("unit") + 1
        )
        self.cells, self.units = cells["cell"], cells["units"]
        self.ends, self.seeds = cells["len"].cum_sum().to_list(), cells["seed"].to_list()
        self.unit, self.query = (frame[name].cast(pl.UInt32).to_numpy() for name in ("unit", "query"))
        self.value, self.weight, self.scatter, self.reference = (
            frame[name].cast(pl.Float64).to_numpy() for name in ("value", "weight", "scatter", "reference")
        )


class Estimates(NamedTuple):
    observed: pl.DataFrame
    """Per cell: the measures that need no fit."""
    task_means: pl.DataFrame
    """Per cell and task: the mean judgment."""
    fits: list[pl.DataFrame]
    """For each model, per cell: parameters, measures and flags."""
    predictions: list[pl.DataFrame]
    """For each model, per cell and task: the prediction, fitted and held out."""


def estimate(frame: pl.DataFrame, graph: str, method: Method, progress: Callable[[int], None]) -> Estimates:
    """Measures the cells in `frame` (see `Rows`). `progress` is told the cells plus resamples done."""
    rows = Rows(frame)
    count = len(rows.cells)
    measures, profiles = _core.estimate(rows, method, graph, progress)
    observed, fitted = _split(measures.reshape(count, -1, 4), method)
    profiles = profiles.reshape(count, len(method.models), 2, len(TASKS))
    tasks = pl.DataFrame({"cell": np.repeat(rows.cells.to_numpy(), len(TASKS)), "task": TASKS * count})
    summaries = {name: observed[:, index] for index, name in enumerate(OBSERVED) if name not in TASKS}
    answered = np.zeros((count, len(QUERIES)))
    np.add.at(answered, (np.repeat(np.arange(count), np.diff(rows.ends, prepend=0)), rows.query), rows.weight)
    return Estimates(
        pl.DataFrame([rows.cells, *_columns(summaries, RANGES)]),
        tasks.hstack(_columns({"observed": observed[:, -len(TASKS) :].reshape(-1, 4)}, RANGES)),
        [
            _fits(model, graph, fitted[:, index], answered, method).with_columns(rows.cells)
            for index, model in enumerate(method.models)
        ],
        [
            tasks.with_columns(
                cognitive_model=pl.lit(model),
                predicted=profiles[:, index, 0].ravel(),
                held_out=profiles[:, index, 1].ravel(),
            )
            for index, model in enumerate(method.models)
        ],
    )


def pseudo_values(
    frame: pl.DataFrame, graph: str, method: Method, progress: Callable[[int], None]
) -> pl.DataFrame:
    """Per cell and unit: each measure's jackknife pseudo-value, centred so that their mean is the estimate.

    A fitted measure is that of the model which the whole cell selects. `progress` is told the cells done.
    """
    rows = Rows(frame)
    units = rows.units.to_numpy().astype(np.int64)
    measures = _core.jackknife(rows, method, graph, progress).reshape(units.sum() + len(units), -1)
    observed, fitted = _split(measures, method)
    cell = np.repeat(np.arange(len(units)), units + 1)
    whole = np.cumsum(units + 1) - (units + 1)
    columns = dict(zip(OBSERVED, observed.T, strict=True))
    if method.models:
        selected = fitted[whole, :, FITTED.index("won")].argmax(axis=1)
        columns |= zip(FITTED, fitted[np.arange(len(cell)), selected[cell]].T, strict=True)

    left_out = np.delete(np.arange(len(cell)), whole)
    owner = cell[left_out]
    values = {"cell": rows.cells.to_numpy()[owner], "unit": left_out - whole[owner] - 1}
    for name, column in columns.items():
        if name in RANGES:
            centre = np.bincount(owner, column[left_out]) / units
            spread = np.where(units[owner] > 1, (units[owner] - 1) * (centre[owner] - column[left_out]), 0)
            values[name] = column[whole][owner] + spread
    return pl.DataFrame(values, nan_to_null=True)


def _split(measures: NDArray[np.float64], method: Method) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    shape = (len(measures), len(method.models), len(FITTED), *measures.shape[2:])
    return measures[:, : len(OBSERVED)], measures[:, len(OBSERVED) :].reshape(shape)


def _fits(
    model: str, graph: str, measures: NDArray[np.float64], weights: NDArray[np.float64], method: Method
) -> pl.DataFrame:
    shape = describe(model, graph)
    named = {name: measures[:, index].copy() for index, name in enumerate(FITTED) if name in RANGES}
    named |= {name: measures[:, index].copy() for index, name in enumerate(shape.parameters)}
    at_bound, loose = flag(measures[:, : len(shape.parameters), 0], weights, model, graph)
    # Where the loss is flat, resamples stay wherever the search left them, so their spread means nothing.
    for name, flat in zip(shape.parameters, loose.T, strict=True):
        for affected in {name, *{"b": ["bacs"], "m": ["m", "bacs"], "p": ["p"]}.get(name[0], [])}:
            named[affected][flat, 1:3] = np.nan
    if not method.percentiles:
        named |= {"mse": _skewed(named["mse"]), "mae": _skewed(named["mae"])}
        named["r2"] = 1 - _skewed(1 - named["r2"][:, [0, 2, 1]])[:, [0, 2, 1]]
    ranges = RANGES | dict(zip(shape.parameters, zip(shape.lower, shape.upper, strict=True), strict=True))
    won = measures[:, FITTED.index("won")]
    return pl.DataFrame(_columns(named, ranges)).with_columns(
        cognitive_model=pl.lit(model),
        selected=won[:, 0] == 1,
        wins=pl.Series(won[:, 3], nan_to_null=True),
        at_bound=_names(at_bound, shape.parameters),
        unidentified=_names(loose, shape.parameters),
    )


def _skewed(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Carries a symmetric interval to the log scale, because a few units tend to understate an error."""
    value, high = errors[:, :1], errors[:, 2:3]
    reach = np.minimum((high - value) / np.maximum(value, 1e-9), 1)
    return np.hstack(
        [
            value,
            np.where(reach < 1, value * np.exp(-reach), errors[:, 1:2]),
            np.maximum(value * np.exp(reach), high),
        ]
    )


def _columns(
    measures: dict[str, NDArray[np.float64]], ranges: dict[str, tuple[float, float]]
) -> list[pl.Series]:
    return [
        pl.Series(name + end, values[:, index].clip(*ranges[name]), nan_to_null=True)
        for name, values in measures.items()
        for index, end in enumerate(ENDS)
    ]


def _names(flags: NDArray[np.bool_], names: tuple[str, ...]) -> pl.Expr:
    present = [
        pl.when(pl.lit(pl.Series(column))).then(pl.lit(name))
        for name, column in zip(names, flags.T, strict=True)
    ]
    return pl.concat_str(present, separator=", ", ignore_nulls=True).replace("", None)
