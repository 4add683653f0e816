"""One batch's estimates as rows: one for each model, for each task, and for each pair of tasks."""

from collections.abc import Callable

import polars as pl

from causalrun.analysis.base import Frames
from causalrun.fitting.cells import ENDS
from causalrun.studies.network.estimates import PAIR, Estimator
from causalrun.studies.network.metrics import BESIDE, completed
from causalrun.studies.network.people import IS_HUMAN
from causalrun.studies.network.trials import Batch, Trials

_MODEL = ["cell", "cognitive_model"]


def tabulate(
    trials: Trials, batch: Batch, resamples: int, progress: Callable[[int], None], detailed: bool
) -> Frames:
    """`fits`, and if `detailed` also `profiles` and `pairs`, by the number of the cell."""
    asked = batch.asked
    models = pl.DataFrame(
        list(batch.obstacles.items()), {"cognitive_model": pl.String, "obstacle": pl.String}, orient="row"
    )
    fits = batch.cells.join(models, how="cross", maintain_order="left_right").with_columns(
        all_tasks=len(asked.task_names), has_people=not trials.people.task_means.is_empty()
    )
    profiles = fits.select(_MODEL).join(
        pl.DataFrame({"task": asked.task_names}), how="cross", maintain_order="left_right"
    )
    units = pl.DataFrame(schema={"cell": fits.schema["cell"], "n_units": pl.Int64})
    if len(batch.answers):
        estimator = Estimator(trials, batch, resamples)
        found, units = (
            estimator.estimate(progress),
            estimator.rows.group_by("cell").agg(n_units=pl.max("unit") + 1),
        )
        fits = _attach(_attach(fits, [found.observed], "cell"), found.fits, *_MODEL)
        profiles = _attach(
            _attach(profiles, [found.task_means], "cell", "task"), found.predictions, *_MODEL, "task"
        )
    fits = _attach(fits, [units], "cell").with_columns(pl.col("n_units").fill_null(0).cast(pl.Int64))
    fits = completed(fits, {"selected": pl.Boolean})
    if not detailed:
        return {"fits": fits.drop(f"^{PAIR}.*$")}
    profiles = _profiles(trials, batch, fits, profiles)
    frames = {"profiles": profiles.rename({"task": trials.preset.task})}
    if asked.pairs:
        pairs = _pairs(batch, fits, profiles)
        means = pairs.group_by(_MODEL).agg(
            pl.col(source)
            .filter(pl.col("observed").is_not_null(), measure=name)
            .mean()
            .alias(f"{name}_{source}")
            for name in ("ea", "mv_signed")
            for source in ("fitted", "normative")
        )
        fits = _attach(fits, [means], *_MODEL)
        if trials.preset.any_network:
            frames["pairs"] = pairs
    fits = completed(fits.drop(f"^{PAIR}.*$"), dict.fromkeys(BESIDE, pl.Float64))
    return {"fits": fits} | frames


def _profiles(trials: Trials, batch: Batch, fits: pl.DataFrame, profiles: pl.DataFrame) -> pl.DataFrame:
    """`normative` is the truth where the story states it, and else the answer of the agent's own network."""
    numbers = [*(f"observed{end}" for end in ENDS), "predicted", "held_out"]
    answers = batch.answers.group_by("cell", "task").agg(
        pl.first("rung"), pl.mean("truth") / 100, n_answered=pl.sum("weight").cast(pl.Int64)
    )
    model, selected, on = pl.col("cognitive_model"), pl.col("selected"), trials.people.on
    chosen = (
        pl.when(selected.any().over("cell")).then(selected.fill_null(False)).otherwise(model == model.first())
    )
    profiles = _attach(completed(profiles, dict.fromkeys(numbers, pl.Float64)), [answers], "cell", "task")
    profiles = _attach(profiles, [fits.select(*_MODEL, "agent", *on, selected=chosen)], *_MODEL)
    own = (
        profiles.filter(
            model.str.starts_with("noisy-or"), model != "noisy-or-role", pl.col("predicted").is_not_null()
        )
        .sort("selected", descending=True, maintain_order=True)
        .unique(["cell", "task"], keep="first")
        .select("cell", "task", own="predicted")
    )
    profiles = _attach(_attach(profiles, [own], "cell", "task"), [trials.people.task_means], *on, "task")
    return profiles.select(
        *_MODEL,
        "selected",
        "task",
        *["rung", "truth"] * trials.preset.any_network,
        pl.col("n_answered").fill_null(0),
        *numbers,
        normative=pl.coalesce("truth", "own"),
        people=pl.when(~IS_HUMAN).then("people"),
    )


def _pairs(batch: Batch, fits: pl.DataFrame, profiles: pl.DataFrame) -> pl.DataFrame:
    """For each pair of tasks: its effect as observed, in each fitted model, and by the norm."""
    pairs = pl.DataFrame(batch.asked.pairs, ["measure", "first", "second"], orient="row")
    names = [f"{PAIR}{index}" for index in range(len(pairs))]
    fits = completed(fits, {name + end: pl.Float64 for name in names for end in ENDS[1:]})
    effects = (
        fits.select(_MODEL)
        .join(pairs, how="cross", maintain_order="left_right")
        .with_columns(
            pl.Series(
                f"observed{end}",
                fits.select(name + end for name in names).to_numpy().ravel(),
                nan_to_null=True,
            )
            for end in ENDS[1:]
        )
    )
    sides = profiles.select(*_MODEL, "selected", "task", "observed", "normative", fitted="predicted")
    for side in ("first", "second"):
        effects = effects.join(
            sides.rename({"task": side}), [*_MODEL, side], suffix="_second", maintain_order="left"
        )
    observed, *others = (
        pl.col(name) - pl.col(f"{name}_second") for name in ("observed", "fitted", "normative")
    )
    return effects.select(
        *_MODEL, "selected", *pairs.columns, observed, "observed_lo", "observed_hi", *others
    )


def _attach(frame: pl.DataFrame, parts: list[pl.DataFrame], *keys: str) -> pl.DataFrame:
    if not parts:
        return frame
    return frame.join(pl.concat(parts, how="diagonal"), keys, "left", nulls_equal=True, maintain_order="left")
