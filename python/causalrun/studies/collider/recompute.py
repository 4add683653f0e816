"""`python -m causalrun.studies.collider.recompute CLONE` writes the shipped human figures from the trials."""

import sys
from pathlib import Path

import polars as pl

from causalrun.analysis.base import Context
from causalrun.fitting import MODELS
from causalrun.studies.collider import STUDY
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.preset import SCORES, SUMMARY
from causalrun.studies.collider.tasks import TASK_NAMES
from causalrun.studies.network.analysis import analyze

_CREDIT = (
    "# {}, computed from the trials of Rehder and Waldmann\n"
    "# (2017), Memory & Cognition 45, as distributed in github.com/hmd101/causAIign.\n"
)


def summary(trials: pl.DataFrame) -> pl.DataFrame:
    judgment, story = pl.col("judgment"), ["graph", "domain", "polarity"]
    groups = trials.group_by(*story, "task").agg(
        mean=judgment.mean(), sd=judgment.std(), n=pl.len().cast(pl.Int64)
    )
    return groups.sort(*story, pl.col("task").cast(pl.Enum(TASK_NAMES)))


def scores(trials: pl.DataFrame) -> pl.DataFrame:
    """The measures that need single judgments, and so cannot be had from the summary."""
    options = (
        Options(cognitive_models=list(MODELS), resamples=0, levels=["pooled"], as_published=old)
        for old in (False, True)
    )
    ours, published = (analyze(trials, Context(one))["metrics"].filter("fitted") for one in options)
    scored = ours.select(
        "graph", "cognitive_model", "mae", "spearman", spearman_as_published=published["spearman"]
    )
    return scored.with_columns(pl.col(pl.Float64).round(6))


if __name__ == "__main__":
    found = STUDY.imported(Path(sys.argv[1]), Options())
    for path, title, frame in [
        (SUMMARY, "Mean, SD and count of people's judgments (0 to 100)", summary(found)),
        (SCORES, "People's MAE under each model, and rho with their means", scores(found)),
    ]:
        path.write_bytes((_CREDIT.format(title) + frame.write_csv()).encode())
