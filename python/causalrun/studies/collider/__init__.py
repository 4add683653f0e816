"""The collider study of Dettki, Wu and Rehder, on the tasks of Rehder and Waldmann (2017)."""

from causalrun.analysis.base import Analysis, deferred
from causalrun.studies._old import Rating
from causalrun.studies.base import Study
from causalrun.studies.collider.design import Design
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.reasoners import Biased, Distracted, Normative

STUDY = Study(
    name="collider",
    design=Design,
    options=Options,
    answer=lambda codebook, options: Rating(confidence=True),
    analyses=[Analysis.in_package(__name__)],
    reasoners={
        "normative": Normative.model_construct(),
        "biased": Biased.model_construct(),
        "distracted": Distracted.model_construct(),
    },
    published=deferred(f"{__name__}.published:read_published"),
    imported=deferred(f"{__name__}.importing:read_judgments"),
)
