"""The human baseline: the user's own participants, or else figures from Rehder and Waldmann (2017)."""

from pathlib import Path

import polars as pl

from causalrun.analysis.base import HUMANS
from causalrun.core.errors import InputError
from causalrun.core.judgments import ANSWERED
from causalrun.studies.collider.importing import read_baseline, read_trials
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.published import trial_files
from causalrun.studies.collider.tasks import TASK_NAMES

SUMMARY = Path(__file__).with_name("data") / "people.csv"
SCORES = SUMMARY.with_name("people_scores.csv")
_IS_HUMAN = pl.col("agent") == HUMANS


def baseline(path: Path, options: Options) -> pl.DataFrame:
    """The trials that `analysis: {humans: PATH}` names: a table, a trial file or the authors' repository."""
    if not path.is_dir():
        return read_baseline(path, options)
    if files := trial_files(path):
        return pl.concat(map(read_trials, files))
    raise InputError(f"{path}: holds no raw/human/rw17 trial files. Name a table of people's judgments.")


def with_baseline(judgments: pl.DataFrame, options: Options) -> pl.DataFrame:
    """The judgments and the named baseline's trials. People who were there before keep rows of their own."""
    if options.humans is None:
        return judgments
    graphs = judgments["graph"].unique()
    trials = baseline(options.humans, options).with_columns(
        pl.col("graph").fill_null(graphs[0] if len(graphs) == 1 else "collider")
    )
    others = judgments.with_columns(pl.col("agent", "family").replace(HUMANS, f"{HUMANS} (not the baseline)"))
    return pl.concat([others, trials], how="diagonal_relaxed")


def people(judgments: pl.DataFrame) -> pl.DataFrame:
    """`mean`, `sd` and `n` by graph, domain, polarity and task, from `humans` rows if there are any."""
    trials = judgments.filter(_IS_HUMAN & ANSWERED)
    if trials.is_empty():
        return shipped(SUMMARY)
    judgment = pl.col("judgment")
    return (
        trials.group_by("graph", "domain", "polarity", "task")
        .agg(mean=judgment.mean(), sd=judgment.std(), n=pl.len().cast(pl.Int64))
        .sort("graph", "domain", "polarity", pl.col("task").cast(pl.Enum(TASK_NAMES)))
    )


def shipped(path: Path) -> pl.DataFrame:
    return pl.read_csv(path.read_bytes(), comment_prefix="#")
