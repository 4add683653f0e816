"""The collider study of Dettki, Wu and Rehder, on the tasks of Rehder and Waldmann (2017)."""

from causalrun.analysis.base import deferred
from causalrun.answers import Rating
from causalrun.studies.base import Study
from causalrun.studies.collider.design import Design
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.reasoners import Biased, Distracted, Normative
from causalrun.studies.network import MEASURES, hierarchical, rating_analysis

STUDY = Study(
    name="collider",
    design=Design,
    options=Options,
    answer=Rating(confidence=True),
    analyses=[
        rating_analysis(
            f"{__name__}.report:build",
            measures=MEASURES,
            question=("domain", "polarity", "task", "queried"),
            apart=("graph",),
            spread=("bacs", "loocv_r2"),
        ),
        hierarchical.ANALYSIS,
    ],
    reasoners={
        "normative": Normative.model_construct(),
        "biased": Biased.model_construct(),
        "distracted": Distracted.model_construct(),
    },
    published=deferred(f"{__name__}.published:read_published"),
    table=deferred(f"{__name__}.importing:form"),
)
