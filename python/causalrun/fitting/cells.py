"""The measures of many cells of judgments, with intervals, in one call to the core."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from causalrun import _core
from causalrun.core.errors import InputError
from causalrun.fitting.circuit import Circuit
from causalrun.fitting.flags import flag

Array: TypeAlias = NDArray[np.float64]
Range: TypeAlias = tuple[float, float]

ENDS = ("", "_lo", "_hi")
SCORES = tuple(_core.score_names())
SUMMARIES = {
    "b": ["leak"],
    "m": ["strength"],
    "p": ["prior"],
    "v": ["prevention"],
    "bacs": ["strength", "leak"],
}
"""The mean of the parameters that have one role, or the difference between two such means."""
RANGES: dict[str, Range] = {
    **dict.fromkeys(["b", "m", "p", "v", "observed"], (0.0, 1.0)),
    **dict.fromkeys(["bacs", "spearman"], (-1.0, 1.0)),
    # These are cut on one side only, so that their intervals can be carried to the log scale.
    **dict.fromkeys(["mse", "mae"], (0.0, np.inf)),
    **dict.fromkeys(["r2", "loocv_r2"], (-np.inf, 1.0)),
    **dict.fromkeys(["aic", "bic"], (-np.inf, np.inf)),
}
MOST_HUBER_VALUES = 300_000
"""Each is a term in the circuit of the loss. Ratings to two decimals stay below this on the collider."""
_NOTES = ("cell", "unit", "cognitive_model", "selected", "wins", "at_bound", "unidentified")


class Draws(NamedTuple):
    """One cell's numbers: a row for the whole cell, and then for each different resample or unit left out."""

    cell: int
    means: Array
    """A column for each task, in order of first appearance. NaN where it has no judgments."""
    counts: Array
    values: dict[str, Array]
    """For each model, a column for each fitted parameter."""


@dataclass(frozen=True)
class Design:
    """What was asked, and what to measure."""

    circuits: Mapping[str, Circuit]
    """The models to fit and compare, by name. All have the same queries."""
    tasks: Sequence[str]
    """The task of each query. A fold holds out one task."""
    measures: Mapping[str, Range] = field(default_factory=dict)
    """The caller's own measures, each with the range that its intervals are cut to."""
    measure: Callable[[Draws], Mapping[str, Array]] | None = None
    """Computes them for every row at once. Several threads may call it."""


@dataclass(frozen=True)
class Method:
    huber_delta: float | None = None
    select_by: str = "loocv_r2"
    resamples: int = 2000
    percentiles: bool = False
    """Plain percentile intervals, in place of those corrected for the number of units."""
    threads: int | None = None
    resample_folds: bool = True
    """Whether each draw is also fitted without each task, which the interval of `loocv_r2` needs."""


class Rows:
    """The arrays that the core reads, from a frame sorted by `cell`.

    A row stands for `weight` judgments of one `query` (its place in the circuits) in one `unit` (numbered
    from 0 in each cell), with mean `value` and sum of squared deviations `scatter`. `reference` is what
    Spearman's correlation compares `value` with, and `seed` starts the cell's random streams.
    """

    def __init__(self, frame: pl.DataFrame) -> None:
        cells = frame.group_by("cell", maintain_order=True).agg(pl.len(), pl.first("seed"))
        self.cells = cells["cell"]
        self.ends, self.seeds = cells["len"].cum_sum().to_list(), cells["seed"].to_list()
        self.unit, self.query = (frame[name].cast(pl.UInt32).to_numpy() for name in ("unit", "query"))
        self.value, self.weight, self.scatter, self.reference = (
            frame[name].cast(pl.Float64).to_numpy() for name in ("value", "weight", "scatter", "reference")
        )


class Job:
    """All that the core needs, and the place of each measure in the table that it makes for a cell."""

    def __init__(
        self, frame: pl.DataFrame, design: Design, method: Method, progress: Callable[[int], None]
    ) -> None:
        self.rows, self.design, self.method, self.progress = Rows(frame), design, method, progress
        if method.huber_delta is not None and design.circuits and len(frame) > MOST_HUBER_VALUES:
            most = frame.group_by("cell").agg(n=pl.struct("query", "value").n_unique())["n"].to_numpy().max()
            if most > MOST_HUBER_VALUES:
                raise InputError(
                    f"loss: huber takes {MOST_HUBER_VALUES:,} different judgments in a cell, and one has "
                    f"{most:,}. Round the judgments, or use loss: squared."
                )
        self.task_names = list(dict.fromkeys(design.tasks))
        self.tasks = [self.task_names.index(task) for task in design.tasks]
        for name, circuit in design.circuits.items():
            circuit.require_fittable()
            if taken := set(circuit.parameters) & {*SCORES, *_NOTES, *design.measures, "spearman"}:
                raise InputError(f'model "{name}": "{min(taken)}" is a column of the results. Rename it.')
        self.models = [circuit.compiled() for circuit in design.circuits.values()]

        # The table has each task's count and mean, these measures, and then those of `extend`.
        keys: list[tuple[str | None, str]] = [(None, "spearman")]
        keys += [
            (model, name)
            for model, circuit in design.circuits.items()
            for name in (*circuit.parameters, *SCORES)
        ]
        self.width = 2 * len(self.task_names) + len(keys)
        self.summaries = {
            (model, name): places
            for model, circuit in design.circuits.items()
            for name, kinds in SUMMARIES.items()
            if name not in circuit.parameters and all(places := [_with_role(circuit, kind) for kind in kinds])
        }
        keys += [*self.summaries, *((None, name) for name in design.measures)]
        self.places = {key: 2 * len(self.task_names) + index for index, key in enumerate(keys)}

    def of(self, model: str | None) -> dict[str, int]:
        """The places of a model's measures, or with None of those that belong to no model."""
        return {name: place for (owner, name), place in self.places.items() if owner == model}

    def named(self, model: str | None, measures: Array, first: int) -> dict[str, Array]:
        """A model's `measures` for each cell, where these begin at the place `first`."""
        return {name: measures[:, place - first] for name, place in self.of(model).items()}

    def extend(self, index: int, flat: Array) -> Array:
        table, tasks = flat.reshape(self.width, -1), len(self.task_names)
        values = {
            model: table[self.places[model, circuit.parameters[0]] :][: len(circuit.parameters)]
            for model, circuit in self.design.circuits.items()
        }
        more = []
        for (model, _), places in self.summaries.items():
            first, *rest = (values[model][group].sum(axis=0) / len(group) for group in places)
            more.append(first - sum(rest))
        if self.design.measure:
            fitted = {model: rows.T for model, rows in values.items()}
            with np.errstate(divide="ignore", invalid="ignore"):
                own = self.design.measure(
                    Draws(self.rows.cells[index], table[tasks : 2 * tasks].T, table[:tasks].T, fitted)
                )
            more += [np.broadcast_to(own[name], table.shape[1]) for name in self.design.measures]
        return np.array(more, dtype=np.float64).ravel()


class Estimates(NamedTuple):
    observed: pl.DataFrame
    """Per cell: `spearman`, and the design's own measures."""
    task_means: pl.DataFrame
    """Per cell and task: the mean judgment."""
    fits: list[pl.DataFrame]
    """For each model, per cell: parameters, measures and flags."""
    predictions: list[pl.DataFrame]
    """For each model, per cell and task: the prediction, fitted and held out."""


def estimate(
    frame: pl.DataFrame, design: Design, method: Method, progress: Callable[[int], None]
) -> Estimates:
    """Measures the cells in `frame` (see `Rows`). `progress` is told the cells plus resamples done."""
    job = Job(frame, design, method, progress)
    rows, names, count = job.rows, job.task_names, len(job.rows.cells)
    flat, profiles = _core.estimate(job)
    measures = flat.reshape(count, -1, 4)
    profiles = profiles.reshape(count, len(design.circuits), 2, len(names))

    tasks = pl.DataFrame({"cell": np.repeat(rows.cells.to_numpy(), len(names)), "task": names * count})
    return Estimates(
        pl.DataFrame(
            [rows.cells, *_columns(job.named(None, measures, len(names)), {**RANGES, **design.measures})]
        ),
        tasks.hstack(_columns({"observed": measures[:, : len(names)].reshape(-1, 4)}, RANGES)),
        _all_fits(job, measures, len(names)),
        [
            tasks.with_columns(
                cognitive_model=pl.lit(model),
                predicted=profiles[:, index, 0].ravel(),
                held_out=profiles[:, index, 1].ravel(),
            )
            for index, model in enumerate(design.circuits)
        ],
    )


class Jackknife(NamedTuple):
    pseudo_values: pl.DataFrame
    """Per cell, unit and model, centred so that their mean is the estimate. `selected` marks the model that
    the whole cell selects."""
    fits: list[pl.DataFrame]
    """As in `Estimates`, with no intervals."""


def jackknife(
    frame: pl.DataFrame, design: Design, method: Method, progress: Callable[[int], None]
) -> Jackknife:
    """Measures the cells in `frame` without each unit in turn. `progress` is told the cells done."""
    job = Job(frame, design, method, progress)
    tables = [flat.reshape(2 * len(job.task_names) + len(job.places), -1) for flat in _core.jackknife(job)]
    units = np.array([table.shape[1] - 1 for table in tables])
    measures = np.full((len(tables), len(tables[0]), 4), np.nan)
    measures[:, :, 0] = [table[:, 0] for table in tables]
    whole = np.repeat(measures[:, :, 0], units, axis=0)
    values = whole + np.vstack([(t.shape[1] - 2) * (t[:, 1:].mean(axis=1) - t[:, 1:].T) for t in tables])
    keys = {
        "cell": np.repeat(job.rows.cells.to_numpy(), units),
        "unit": np.concatenate([*map(np.arange, units)]),
    }

    def of(model: str | None) -> pl.DataFrame:
        places = job.of(None) | job.of(model)
        selected = pl.Series(whole[:, places.pop("won")] == 1) if model else pl.lit(True)
        columns = keys | {name: values[:, place] for name, place in places.items()}
        return pl.DataFrame(columns, nan_to_null=True).with_columns(
            cognitive_model=pl.lit(model, pl.String), selected=selected
        )

    models: Iterable[str | None] = design.circuits or [None]
    return Jackknife(pl.concat(map(of, models), how="diagonal"), _all_fits(job, measures, 0))


def _with_role(circuit: Circuit, kind: str) -> list[int]:
    return [place for place, role in enumerate(circuit.roles) if role.kind == kind]


def _all_fits(job: Job, measures: Array, first: int) -> list[pl.DataFrame]:
    rows, count = job.rows, len(job.rows.cells)
    answered = np.zeros((count, len(job.design.tasks)))
    np.add.at(answered, (np.repeat(np.arange(count), np.diff(rows.ends, prepend=0)), rows.query), rows.weight)
    return [
        _fits(circuit, job.named(model, measures, first), answered, job.method).with_columns(
            rows.cells, cognitive_model=pl.lit(model)
        )
        for model, circuit in job.design.circuits.items()
    ]


def _fits(circuit: Circuit, named: dict[str, Array], weights: Array, method: Method) -> pl.DataFrame:
    won = named.pop("won")
    at_bound, loose = flag(
        circuit, np.column_stack([named[name][:, 0] for name in circuit.parameters]), weights
    )
    # Where the loss is flat, resamples stay wherever the search left them, so their spread means nothing.
    for name, role, flat in zip(circuit.parameters, circuit.roles, loose.T, strict=True):
        for affected in named.keys() & {
            name,
            *(key for key, kinds in SUMMARIES.items() if role.kind in kinds),
        }:
            named[affected][flat, 1:3] = np.nan
    if method.select_by == "loocv_r2" and not method.resample_folds:
        won[:, 3] = np.nan
    ranges = RANGES | dict(
        zip(circuit.parameters, zip(circuit.lower, circuit.upper, strict=True), strict=True)
    )
    return pl.DataFrame(_columns(dict.fromkeys(SUMMARIES, won * np.nan) | named, ranges)).with_columns(
        selected=won[:, 0] == 1,
        wins=pl.Series(won[:, 3], nan_to_null=True),
        at_bound=_names(at_bound, circuit.parameters),
        unidentified=_names(loose, circuit.parameters),
    )


def _columns(measures: dict[str, Array], ranges: Mapping[str, Range]) -> list[pl.Series]:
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
