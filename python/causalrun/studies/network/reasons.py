"""Why a cell has no fit, or a measure no value, in words for the user."""

import polars as pl

from causalrun.studies.network.options import RatingOptions
from causalrun.studies.network.people import IS_HUMAN


def reason(options: RatingOptions, resampled: bool) -> pl.Expr:
    """Every sentence that applies to a row of fits joined with its cell, or null."""
    tasks, fitted, summary, scored = map(pl.col, ("n_tasks", "fitted", "summary", "scored"))
    answered, matched, obstacle = pl.col("n_answered"), pl.col("has_reference"), pl.col("obstacle")
    constant = fitted & pl.col("r2").is_null()
    too_few = obstacle.str.starts_with("Too few").fill_null(False)
    unbounded = pl.any_horizontal(
        pl.col(name).is_not_null() & pl.col(f"{name}_lo").is_null()
        for name in ("ea", "mv_signed", "spearman")
    )
    by_query = pl.col("resampled_by") == "query"
    reasons: list[tuple[pl.Expr, pl.Expr | str]] = [
        (answered == 0, "No answers."),
        ((answered > 0) & ~scored, "No score: under half of the replies could be read."),
        (scored & too_few, obstacle.str.replace(":", pl.format(": {} of {} tasks, and", tasks, "all_tasks"))),
        (scored & ~too_few, obstacle),
        (
            scored & ~too_few & (tasks < pl.col("all_tasks")),
            pl.format("Only {} of {} tasks have answers.", tasks, "all_tasks"),
        ),
        (
            (answered > 0) & pl.col("incomplete"),
            pl.format("Only {} of {} prompts have an answer.", answered, "n_asked"),
        ),
        (constant, "Every answer is the same, so R² and ρ are undefined."),
        (
            fitted & ~constant & pl.col("loocv_r2").is_null(),
            "Every task has the same mean, so LOOCV R² is undefined.",
        ),
        (summary, "From people's summary figures, which give MAE and ρ only pooled, with no interval."),
        (summary & (options.huber_delta is not None), "Huber's loss is taken on each story's means."),
        (scored & ~matched & IS_HUMAN, "No ρ: nobody else rated the same stories."),
        (
            scored & ~matched & ~IS_HUMAN & pl.col("has_people"),
            pl.when(pl.col("distance").is_null())
            .then(pl.lit("No ρ or distance: people did not meet these levels of the factors."))
            .otherwise(pl.lit("No ρ: people did not rate these stories.")),
        ),
        (
            scored & matched & ~summary & ~constant & pl.col("spearman").is_null(),
            "No ρ: the answers, or people's means for them, do not vary.",
        ),
        (resampled & (pl.col("n_units") == 1), "No intervals: there is only one unit to resample."),
        (
            resampled & (pl.col("n_units") > 1) & unbounded & ~by_query & ~summary,
            "Some intervals are missing: too many resamples leave the measure undefined.",
        ),
        (
            resampled & scored & by_query,
            "Intervals resample the queries, and those of pairs may need more stories or repeats.",
        ),
        (pl.col("unidentified").is_not_null(), pl.format("The data do not identify {}.", "unidentified")),
    ]
    sentences = [
        pl.when(case).then(pl.lit(text) if isinstance(text, str) else text) for case, text in reasons
    ]
    return pl.concat_str(sentences, separator=" ", ignore_nulls=True).replace("", None)
