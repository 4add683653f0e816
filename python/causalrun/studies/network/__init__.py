"""Ratings on any causal network, on all three of Pearl's rungs. The collider study shares the analysis."""

from typing import Any

from causalrun.analysis.base import Analysis, Measure, deferred
from causalrun.answers import Rating
from causalrun.studies.base import Study
from causalrun.studies.network import hierarchical
from causalrun.studies.network.design import Design
from causalrun.studies.network.options import Options
from causalrun.studies.network.reasoners import REASONERS

MEASURES = {
    "ea": Measure("explaining away (EA)", -1, 1),
    "mv_signed": Measure("the Markov violation (MV)", -1, 1),
    "bacs": Measure("rule-following (BACS)", -1, 1),
    "distance": Measure("the distance from people", 0, 1),
    "spearman": Measure("the rank correlation with people (ρ)", -1, 1),
    "loocv_r2": Measure("the fit of a causal model (LOOCV R²)", high=1),
}
RUNG_MEASURES = {
    "error": Measure("the mean error", 0, 1),
    "do_as_see": Measure("taking doing for seeing", 0, 1),
    "imagine_as_do": Measure("forgetting the facts when imagining", 0, 1),
    "backtracking": Measure("backtracking", 0, 1),
    "error_see": Measure("the mean error in seeing", 0, 1),
    "error_do": Measure("the mean error in doing", 0, 1),
    "error_imagine": Measure("the mean error in imagining", 0, 1),
}


def rating_analysis(report: str, **others: Any) -> Analysis:
    """The analysis of ratings, with the function `report` as `module:name`."""
    return Analysis(
        tables=deferred(f"{__name__}.analysis:analyze"),
        units=deferred(f"{__name__}.units:units"),
        profiles=deferred(f"{__name__}.units:profiles"),
        derived=deferred(f"{__name__}.metrics:derived"),
        report=deferred(report),
        knows_factors=True,
        thread_safe=True,
        **others,
    )


STUDY = Study(
    name="network",
    design=Design,
    options=Options,
    answer=Rating(confidence=True),
    analyses=[
        rating_analysis(
            f"{__name__}.report:build",
            measures=RUNG_MEASURES | MEASURES,
            question=("domain", "polarity", "query"),
        ),
        hierarchical.ANALYSIS,
    ],
    reasoners=REASONERS,
    table=deferred(f"{__name__}.importing:form"),
)
