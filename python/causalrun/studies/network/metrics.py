"""The columns of `metrics`, and those of them that follow from the core's results."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from causalrun.analysis import margins
from causalrun.analysis.base import Context
from causalrun.analysis.misfit import LEVEL
from causalrun.fitting.cells import ENDS
from causalrun.networks import CONFUSIONS
from causalrun.studies.network.options import RatingOptions
from causalrun.studies.network.reasons import reason

COMPLETE = 0.95
"""A cell with answers to a smaller share of its prompts is flagged as `incomplete`."""
NEGLIGIBLE = 0.05
"""The largest Markov violation that Dettki, Wu and Rehder call normative."""
BESIDE = [f"{name}_{source}" for name in ("ea", "mv_signed") for source in ("fitted", "normative")]

_COUNTS = ["n_answered", "n_prompts", "share_read", "incomplete", "n_tasks", "n_units", "resampled_by"]
_MEASURES = [
    "bacs",
    "mse",
    "mae",
    "r2",
    "loocv_r2",
    "aic",
    "bic",
    "ea",
    "mv",
    "mv_signed",
    "spearman",
    "distance",
]
_SINGLE = ["spearman_textbook", "distance_textbook", "misfit_p", "wins"]


def finish(
    fits: pl.DataFrame, keys: list[str], parameters: Iterable[str], options: RatingOptions, resampled: bool
) -> pl.DataFrame:
    """`fits` has a row for each cell and model, with whatever the core could give it."""
    numbers = [
        name + end
        for name in dict.fromkeys([*"bmp", *parameters, *_MEASURES, *options.preset.measures])
        for end in ENDS
    ]
    numbers += [f"{name}_unbounded" for name in CONFUSIONS if name in options.preset.measures]
    kinds = {"selected": pl.Boolean, "at_bound": pl.String, "unidentified": pl.String}
    fits = completed(fits, dict.fromkeys([*numbers, *_SINGLE], pl.Float64) | kinds)
    selected, replies = pl.col("selected"), pl.col("n_replies")
    needs_trials = pl.col(name + end for name in ("mae", "spearman") for end in ENDS)
    fits = fits.with_columns(
        pl.when(~pl.col("summary")).then(needs_trials).name.keep(),
        # With one answer to each query, nothing tells a model's misfit from the agent's noise.
        pl.when(pl.col("resampled_by") != "query").then("misfit_p"),
        fitted=selected.is_not_null(),
        selected=pl.when(selected.any().over("cell"))
        .then(selected.fill_null(False))
        .otherwise(pl.col("cognitive_model") == options.cognitive_models[0]),
        share_read=pl.when(replies > 0).then(pl.col("n_answered") / replies),
        incomplete=pl.col("n_answered") < COMPLETE * pl.col("n_asked"),
    )
    if options.resample == "units" and resampled:
        fits = _corrected(fits, options)
    fits = fits.with_columns(reason=reason(options, resampled))
    if options.preset.scores and fits["summary"].any() and "domain" not in keys:
        fits = _with_shipped(fits, options.preset.scores(), options)
    notes = ["at_bound", "unidentified", "reason"]
    beside = [name for name in BESIDE if name in fits.columns]
    return fits.select(
        *keys, "cognitive_model", "selected", "fitted", *_COUNTS, *numbers, *beside, *_SINGLE, *notes
    )


def derived(metrics: pl.DataFrame, context: Context[RatingOptions]) -> pl.DataFrame:
    """`mv`, and the verdict on the Markov condition, from the intervals as they now stand."""
    if metrics.is_empty():
        return metrics
    screened = pl.col("graph").is_in(context.options.preset.screened)
    # Task VIII is the one in which the other variable is absent, so `ea` counts a violation the other way.
    markov = {
        f"_markov{end}": pl.when(screened).then(-pl.col(f"ea{other}")).otherwise(f"mv_signed{end}")
        for end, other in zip(ENDS, ("", "_hi", "_lo"), strict=True)
    }
    low, high = pl.col("_markov_lo"), pl.col("_markov_hi")
    return (
        metrics.with_columns(*margins.absolute("mv_signed", "mv"), **markov)
        .with_columns(equivalence_p=margins.equivalence_p("_markov", NEGLIGIBLE))
        .with_columns(
            violation=pl.when(low > 0)
            .then(pl.lit("positive"))
            .when(high < 0)
            .then(pl.lit("negative"))
            .when(pl.col("equivalence_p") < LEVEL)
            .then(pl.lit("none"))
            .when(low.is_not_null())
            .then(pl.lit("unclear"))
        )
        .drop(list(markov))
    )


def completed(frame: pl.DataFrame, columns: Mapping[str, Any]) -> pl.DataFrame:
    return frame.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in columns.items() if name not in frame
    )


def _corrected(fits: pl.DataFrame, options: RatingOptions) -> pl.DataFrame:
    upward, ends = 1 if options.as_published else margins.UPWARD, {}
    for name in ("mse", "mae"):
        ends[f"{name}_lo"], high = margins.of_error(pl.col(name), pl.col(f"{name}_hi"), upward)
        ends[f"{name}_hi"] = high.clip(upper_bound=1)
    low, high = margins.of_error(1 - pl.col("r2"), 1 - pl.col("r2_lo"), upward)
    fits = fits.with_columns(**ends, r2_lo=1 - high, r2_hi=1 - low)
    if options.as_published:
        return fits
    # A correlation falls further with a bad unit than it rises with a good one.
    least = 1 - margins.of_error(1 - pl.col("spearman"), 1 - pl.col("spearman_lo"), 1.2)[1]
    fits = fits.with_columns(spearman_lo=least.clip(-1))
    steady = pl.col("graph").is_in(options.preset.screened) | (pl.col("ea_hi") - pl.col("ea_lo") < 1e-9)
    floors = zip(("ea_lo", "ea_hi"), margins.with_floor("ea"), strict=True)
    return fits.with_columns(
        *margins.with_floor("mv_signed"), *(pl.when(steady).then(end).otherwise(name) for name, end in floors)
    )


def _with_shipped(fits: pl.DataFrame, scores: pl.DataFrame, options: RatingOptions) -> pl.DataFrame:
    """The stored MAE is that of a least-squares fit. The rest are the same under any model."""
    scores = scores.with_columns(
        summary=True, spearman="spearman_as_published" if options.as_published else "spearman"
    )
    fits = fits.update(scores.select("summary", "graph", "spearman").unique(), on=["summary", "graph"])
    keys = ["summary", "graph", "cognitive_model"]
    return fits if options.huber_delta else fits.update(scores.select(*keys, "mae"), on=keys)
