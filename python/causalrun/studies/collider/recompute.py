"""`python -m causalrun.studies.collider.recompute CLONE` writes the shipped human figures from the trials."""

import sys
from pathlib import Path
from typing import get_args

import polars as pl

from causalrun.analysis.base import Context
from causalrun.studies.collider.measures import measure
from causalrun.studies.collider.options import CognitiveModel, Options
from causalrun.studies.collider.people import SCORES, SUMMARY, baseline, people

_CREDIT = (
    "# {}, computed from the trials of Rehder and Waldmann\n"
    "# (2017), Memory & Cognition 45, as distributed in github.com/hmd101/causAIign.\n"
)


def scores(trials: pl.DataFrame) -> pl.DataFrame:
    """The two measures that need single judgments, and so cannot be had from the summary."""
    options = Options(cognitive_models=list(get_args(CognitiveModel)), resamples=0, levels=["pooled"])
    metrics = measure(trials, people(trials), Context(options))["metrics"]
    return metrics.filter("fitted").select("graph", "cognitive_model", pl.col("mae", "spearman").round(6))


if __name__ == "__main__":
    found = baseline(Path(sys.argv[1]), Options())
    for path, title, frame in [
        (SUMMARY, "Mean, SD and count of people's judgments (0 to 100)", people(found)),
        (SCORES, "People's MAE under each model, and rho with their own means", scores(found)),
    ]:
        path.write_bytes((_CREDIT.format(title) + frame.write_csv()).encode())
