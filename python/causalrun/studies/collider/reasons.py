"""Why a cell has no fit, or a measure no value, in words for the user."""

import polars as pl

from causalrun.fitting import GRAPHS, TASKS, describe
from causalrun.fitting.cells import Method
from causalrun.fitting.triples import suits

FEWEST_TASKS = 9
"""With fewer, a fold has hardly more means than a model has parameters."""


def obstacle(model: str, graph: str, sides_known: bool) -> str | None:
    """Why `model` cannot be fitted to a cell, however many answers it has."""
    if not suits(model, graph):
        return f"Not fitted: this model has two priors, and a {graph} has one root."
    if describe(model, graph).n_queries > len(TASKS) and not sides_known:
        return "Not fitted: the data do not say which variable each question asked about."
    return None


def reason(models: tuple[str, ...], method: Method) -> pl.Expr:
    """Every sentence that applies to a row of fits joined with its cell, or null."""
    tasks, fitted, summary = pl.col("n_tasks"), pl.col("fitted"), pl.col("summary")
    constant = fitted & pl.col("r2").is_null()
    obstacles = {
        f"{model} {graph}": text
        for model in models
        for graph in GRAPHS
        if (text := obstacle(model, graph, sides_known=False))
    }
    unfit = pl.format("{} {}", "cognitive_model", "graph").replace_strict(
        obstacles, default=None, return_dtype=pl.String
    )
    unbounded = pl.any_horizontal(
        pl.col(name).is_not_null() & pl.col(f"{name}_lo").is_null()
        for name in ("loocv_r2", "ea", "mv", "spearman")
    )
    resampled = pl.lit(method.resamples > 0)
    reasons: list[tuple[pl.Expr, pl.Expr | str]] = [
        (tasks == 0, "No answers."),
        (
            tasks.is_between(1, FEWEST_TASKS - 1),
            pl.format(f"Too few answers: {{}} of 11 tasks, and a fit needs {FEWEST_TASKS}.", tasks),
        ),
        (
            tasks.is_between(FEWEST_TASKS, len(TASKS) - 1),
            pl.format("Only {} of 11 tasks have answers.", tasks),
        ),
        (~fitted & (tasks >= FEWEST_TASKS), unfit),
        (constant, "Every answer is the same, so R² and ρ are undefined."),
        (
            fitted & ~constant & pl.col("loocv_r2").is_null(),
            "Every task has the same mean, so LOOCV R² is undefined.",
        ),
        (summary, "From people's summary figures, which give MAE and ρ only pooled, with no interval."),
        (summary & (method.huber_delta is not None), "Huber's loss is taken on each story's means."),
        ((tasks > 0) & ~pl.col("has_reference"), "No ρ: people did not rate these stories."),
        (
            pl.col("has_reference") & ~summary & ~constant & pl.col("spearman").is_null(),
            "No ρ: the answers, or people's means for them, do not vary.",
        ),
        (resampled & (pl.col("n_units") == 1), "No intervals: there is only one unit to resample."),
        (
            resampled & (pl.col("n_units") > 1) & unbounded,
            "Some intervals are missing: too many resamples leave the measure undefined.",
        ),
        (pl.col("unidentified").is_not_null(), pl.format("The data do not identify {}.", "unidentified")),
    ]
    sentences = [
        pl.when(case).then(pl.lit(text) if isinstance(text, str) else text) for case, text in reasons
    ]
    return pl.concat_str(sentences, separator=" ", ignore_nulls=True).replace("", None)
