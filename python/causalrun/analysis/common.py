"""A study's own analyses, followed by those that every study gets."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from causalrun.analysis import accounting, calibration, levels, turns
from causalrun.analysis.base import Analysis, Context, Frames
from causalrun.report.blocks import Report, Table, merge

_SHARED = (calibration.ANALYSIS, turns.ANALYSIS, accounting.ANALYSIS)


def tables(analyses: Sequence[Analysis], judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    return levels.tables([*analyses, *_SHARED], judgments, context)


def report(
    study: str, analyses: Sequence[Analysis], frames: Frames, judgments: pl.DataFrame, context: Context[Any]
) -> Report:
    """A study that words no report of its own shows its metrics as they are."""
    plain = Report(study, Table("metrics", "The study's metrics.", frames["metrics"]))
    own = list(levels.reports(analyses, frames, judgments, context))
    return merge([*(own or [plain]), *levels.reports(_SHARED, frames, judgments, context)])
