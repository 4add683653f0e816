"""A study's own analyses, followed by those that every study gets."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from causalrun.analysis import accounting, calibration, inference, levels, sampled, turns
from causalrun.analysis.base import Analysis, Context, Frames
from causalrun.analysis.contrasts import report as effects
from causalrun.core.judgments import MANY_ROWS
from causalrun.core.threads import side_by_side
from causalrun.report.blocks import Report, Table, merge

_SCORED = (calibration.ANALYSIS, turns.ANALYSIS)


def tables(analyses: Sequence[Analysis], judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    judgments = levels.paired(judgments, context)
    steps = [partial(_own_tables, analyses, judgments, context)]
    for analysis in analyses:
        steps += [
            partial(step, analysis, judgments, context)
            for step in (inference.from_units, inference.from_profiles)
        ]
    at_once = judgments.height <= MANY_ROWS and all(analysis.thread_safe for analysis in analyses)
    frames, *others = side_by_side(steps) if at_once else [step() for step in steps]
    inferred = defaultdict(list)
    for analysis, of_units, of_profiles in zip(analyses, others[::2], others[1::2], strict=True):
        found = of_units | of_profiles
        frames["metrics"] = inference.into_metrics(analysis, frames["metrics"], found, context)
        for name, frame in found.items():
            inferred[name].append(frame)
    joined = {name: pl.concat(parts, how="diagonal_relaxed") for name, parts in inferred.items()}
    return (
        inference.adjusted(joined, analyses[0].apart)
        | frames
        | levels.tables([accounting.ANALYSIS], judgments, context)
    )


def report(
    study: str, analyses: Sequence[Analysis], frames: Frames, judgments: pl.DataFrame, context: Context[Any]
) -> Report:
    """The user's own question comes first. A study that words no report shows its metrics as they are."""
    plain = Report(study, Table("metrics", "The study's metrics.", frames["metrics"]))
    own = list(levels.reports(analyses, frames, judgments, context))
    asked, built_in = effects.build(frames, _measures(analyses), context)
    shared = levels.reports([*_SCORED, accounting.ANALYSIS], frames, judgments, context)
    return merge([asked, *(own or [plain]), built_in, *shared])


def _own_tables(analyses: Sequence[Analysis], judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    compute = partial(levels.tables, [*analyses, *_SCORED])
    frames = compute(judgments, context)
    return sampled.widened(frames, sampled.by_level(compute, judgments, context), _measures(analyses))


def _measures(analyses: Sequence[Analysis]) -> dict[str, Any]:
    return {name: measure for analysis in analyses for name, measure in analysis.measures.items()}
