"""The collider study's measures, with people as the baseline."""

import polars as pl

from causalrun.analysis.base import Context, Frames
from causalrun.studies.collider import measures
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.people import people, with_baseline
from causalrun.studies.collider.statistics import extend


def analyze(judgments: pl.DataFrame, context: Context[Options]) -> Frames:
    judgments = with_baseline(judgments, context.options)
    summary = people(judgments)
    return extend(measures.measure(judgments, summary, context), judgments, context, summary)


def units(judgments: pl.DataFrame, context: Context[Options]) -> pl.DataFrame:
    return measures.units(judgments, context, people(with_baseline(judgments, context.options)))
