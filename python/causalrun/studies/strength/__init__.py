"""Chain versus common cause: is a link rated as stronger when it is part of a chain?"""

from typing import Annotated, Literal

from pydantic import Field

from causalrun.analysis import base
from causalrun.analysis.base import Analysis, Measure, deferred
from causalrun.answers import Rating
from causalrun.core.settings import Whole
from causalrun.studies.base import Study
from causalrun.studies.strength.design import Design
from causalrun.studies.strength.reasoners import REASONERS


class Options(base.Options):
    reading: Literal["lenient", "strict"] = "lenient"
    """Whether a rating may come with markup, a label or reasoning."""
    resamples: Annotated[Whole, Field(ge=100, le=20_000)] = 2_000


STUDY = Study(
    name="strength",
    design=Design,
    options=Options,
    answer=lambda codebook, options: Rating(whole=True, strict=options.reading == "strict", truncated=True),
    analyses=[
        Analysis.in_package(
            __name__,
            measures={"effect": Measure("the chain effect", -100, 100)},
            apart=["versus"],
            derived=deferred(f"{__name__}.analysis:derived"),
        )
    ],
    reasoners=REASONERS,
    published=deferred(f"{__name__}.published:read_published"),
)
