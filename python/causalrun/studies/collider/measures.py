"""The collider study's fits and measures: pooled, per domain and per participant."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import polars as pl

from causalrun.analysis.base import Context, Frames
from causalrun.fitting import QUERIES, TASKS, describe, triples
from causalrun.fitting.cells import ENDS, Array, Design, Draws, Method, estimate, pseudo_values
from causalrun.studies.collider.cells import CELL, Cells, group, trials
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.people import SCORES, shipped
from causalrun.studies.collider.reasons import FEWEST_TASKS, obstacle, reason

__all__ = ["CELL", "measure", "units"]

T = TypeVar("T")

FRAMES = {"pooled": "metrics", "domain": "domain_fits", "participant": "participant_fits"}
MEASURES = ["bacs", "mse", "mae", "r2", "loocv_r2", "aic", "bic", "ea", "mv", "mv_signed", "spearman"]
HEADLINES = ["bacs", "loocv_r2", "ea", "mv_signed", "spearman"]


def measure(judgments: pl.DataFrame, people: pl.DataFrame | None, context: Context[Options]) -> Frames:
    """`metrics` and `profiles`, and `domain_fits` and `participant_fits` where asked for and possible."""
    options = context.options
    everything, method = trials(judgments, people), _method(options)
    models, levels = tuple(options.cognitive_models), {}
    for level in (level for level in FRAMES if level in options.levels):
        keys = CELL if level == "pooled" else [*CELL, level]
        rows = everything if level == "pooled" else everything.drop_nulls(level)
        if level == "pooled" or len(rows):
            cells = group(rows, keys, context.seed, by_row=options.resample == "rows")
            levels[level] = keys, cells, replace(method, resamples=0) if level == "participant" else method

    tally = _Tally(context, sum(_steps(cells.rows, method) for _, cells, method in levels.values()))
    frames = {}
    for level, (keys, cells, method) in levels.items():
        parts = list(_in_groups(estimate, cells, models, method, tally))
        grid = cells.table.join(
            pl.DataFrame({"cognitive_model": models}), how="cross", maintain_order="left_right"
        )
        fits = _attach(grid, [fit for part in parts for fit in part.fits], "cognitive_model")
        fits = _finish(_attach(fits, [part.observed for part in parts]), models, method)
        if level == "pooled" and fits["summary"].any():
            fits = _with_shipped_scores(fits, method)
        frames[FRAMES[level]] = fits.select(*keys, *_columns(models))
        if level == "pooled":
            predictions = [frame for part in parts for frame in part.predictions]
            frames["profiles"] = _profiles(fits, cells, [part.task_means for part in parts], predictions)
    return frames


def units(
    judgments: pl.DataFrame, context: Context[Options], people: pl.DataFrame | None = None
) -> pl.DataFrame:
    """The headline measures as jackknife pseudo-values, one for each story variant or participant."""
    cells = group(trials(judgments, people), CELL, context.seed, by_row=False)
    # Rows that belong to no named unit cannot be paired with those of another cell.
    cells = Cells(cells.table, cells.rows.drop_nulls("label"))
    method = replace(_method(context.options), resamples=0)
    models, tally = tuple(context.options.cognitive_models), _Tally(context, _steps(cells.rows, method))
    parts = [part.filter("selected") for part in _in_groups(pseudo_values, cells, models, method, tally)]
    names = cells.rows.select("cell", pl.col("unit").cast(pl.Int64), "label").unique(maintain_order=True)
    values = _attach(names.join(cells.table, on="cell", maintain_order="left"), parts, "unit")
    described = pl.concat_str(
        "condition",
        "style",
        pl.format("temperature {}", "temperature"),
        pl.col("graph").replace("collider", None),
        separator=", ",
        ignore_nulls=True,
    )
    return (
        _complete(values, dict.fromkeys(HEADLINES, pl.Float64))
        .with_columns(
            pl.when(~pl.col("summary")).then("spearman").alias("spearman"), cell=described, unit="label"
        )
        .unpivot(HEADLINES, index=[*CELL, "cell", "unit"], variable_name="measure")
        .drop_nulls("value")
        .select(*CELL, "cell", "measure", "unit", "value")
    )


def _method(options: Options) -> Method:
    return Method(options.huber_delta, options.select_by, options.resamples, options.resample == "rows")


class _Tally:
    """Progress over several calls to the core."""

    def __init__(self, context: Context[Options], total: int) -> None:
        self.report, self.total, self.done = context.progress, total, 0

    def __call__(self, steps: int) -> None:
        if self.report:
            self.report(self.done + steps, self.total)


def _steps(rows: pl.DataFrame, method: Method) -> int:
    return rows["cell"].n_unique() * (1 + method.resamples)


def _in_groups(
    run: Callable[[pl.DataFrame, Design, Method, Callable[[int], None]], T],
    cells: Cells,
    models: tuple[str, ...],
    method: Method,
    tally: _Tally,
) -> Iterator[T]:
    """Runs together the cells that share a graph and allow the same models."""
    kinds = cells.table.group_by("graph", "sides_known", "summary", enough=pl.col("n_tasks") >= FEWEST_TASKS)
    groups = kinds.agg("cell").sort(pl.exclude("cell"))
    for graph, sides_known, summary, enough, members in groups.iter_rows():
        rows = cells.rows.filter(pl.col("cell").is_in(members))
        if len(rows):
            fitted = [model for model in models if enough and not obstacle(model, graph, sides_known)]
            circuits = {model: triples.circuit(model, graph) for model in fitted}
            design = Design(
                circuits,
                [task for task, _ in QUERIES],
                dict.fromkeys(["ea", "mv_signed"], (-1, 1)),
                _contrasts,
            )
            yield run(rows, design, replace(method, percentiles=method.percentiles and not summary), tally)
            tally.done += _steps(rows, method)
            tally(0)


def _contrasts(draws: Draws) -> dict[str, Array]:
    mean = dict(zip(TASKS, draws.means.T, strict=True))
    return {"ea": mean["VIII"] - mean["VI"], "mv_signed": mean["IV"] - mean["V"]}


def _attach(frame: pl.DataFrame, parts: list[pl.DataFrame], *keys: str) -> pl.DataFrame:
    """Joins the results of the groups, which may differ in their columns, to the rows of `frame`."""
    if not parts:
        return frame
    return frame.join(pl.concat(parts, how="diagonal"), on=["cell", *keys], how="left", maintain_order="left")


def _complete(frame: pl.DataFrame, columns: dict[str, type[pl.DataType]]) -> pl.DataFrame:
    return frame.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in columns.items() if name not in frame
    )


def _numbers(models: tuple[str, ...]) -> list[str]:
    parameters = dict.fromkeys(
        ["b", "m", "p", *(name for model in models for name in describe(model).parameters)]
    )
    return [name + end for name in [*parameters, *MEASURES] for end in ENDS]


def _columns(models: tuple[str, ...]) -> list[str]:
    counts = ["n_answered", "n_tasks", "n_units", "resampled_by"]
    notes = ["wins", "at_bound", "unidentified", "reason"]
    return ["cognitive_model", "selected", "fitted", *counts, *_numbers(models), *notes]


def _finish(fits: pl.DataFrame, models: tuple[str, ...], method: Method) -> pl.DataFrame:
    """Adds what follows from the core's results, and says why anything is missing."""
    kinds = {"selected": pl.Boolean, "at_bound": pl.String, "unidentified": pl.String}
    fits = _complete(fits, {**dict.fromkeys([*_numbers(models), "wins"], pl.Float64), **kinds})
    low, high, selected = pl.col("mv_signed_lo"), pl.col("mv_signed_hi"), pl.col("selected")
    needs_trials = pl.col(name + end for name in ("mae", "spearman") for end in ENDS)
    fits = fits.with_columns(
        pl.when(~pl.col("summary")).then(needs_trials).name.keep(),
        fitted=selected.is_not_null(),
        selected=pl.when(selected.any().over("cell"))
        .then(selected.fill_null(False))
        .otherwise(pl.col("cognitive_model") == models[0]),
        mv=pl.col("mv_signed").abs(),
        mv_lo=pl.max_horizontal(low, -high).clip(lower_bound=0),
        mv_hi=pl.max_horizontal(-low, high),
    )
    return fits.with_columns(reason=reason(models, method))


def _with_shipped_scores(fits: pl.DataFrame, method: Method) -> pl.DataFrame:
    scores = shipped(SCORES).with_columns(summary=True)
    if method.huber_delta is not None:  # The stored MAE is that of the least-squares fit.
        scores = scores.drop("mae")
    return fits.update(scores, on=["summary", "graph", "cognitive_model"])


def _profiles(
    fits: pl.DataFrame, cells: Cells, means: list[pl.DataFrame], predictions: list[pl.DataFrame]
) -> pl.DataFrame:
    task = pl.col("query").replace_strict(
        dict(enumerate(task for task, _ in QUERIES)), return_dtype=pl.String
    )
    counts = cells.rows.group_by("cell", task=task).agg(n_answered=pl.sum("weight").cast(pl.Int64))
    grid = fits.select("cell", *CELL, "cognitive_model", "selected").join(
        pl.DataFrame({"task": TASKS}), how="cross", maintain_order="left_right"
    )
    observed = _attach(_attach(grid, [counts], "task"), means, "task")
    profiles = _attach(observed, predictions, "cognitive_model", "task")
    numbers = ["observed", "observed_lo", "observed_hi", "predicted", "held_out"]
    return (
        _complete(profiles, dict.fromkeys(numbers, pl.Float64))
        .with_columns(pl.col("n_answered").fill_null(0))
        .drop("cell")
    )
