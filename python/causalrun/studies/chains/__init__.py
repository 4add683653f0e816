"""Causal chains: does a model follow links from one variable to another?"""

from typing import Literal

from causalrun.analysis import base
from causalrun.analysis.base import Analysis, Measure, deferred
from causalrun.studies.base import Study
from causalrun.studies.chains.design import Design
from causalrun.studies.chains.reading import Link
from causalrun.studies.chains.reasoners import REASONERS

_PUZZLE = ("layout", "length", "distance", "query", "shuffled", "renamed", "cause", "effect")


class Options(base.Options):
    reading: Literal["lenient", "strict"] = "lenient"
    """Whether a link that a reply only calls possible counts as its verdict."""


STUDY = Study(
    name="chains",
    design=Design,
    options=Options,
    answer=lambda codebook, options: Link(strict=options.reading == "strict"),
    analyses=[
        Analysis.in_package(__name__, measures={"accuracy": Measure("accuracy", 0, 1)}, question=_PUZZLE)
    ],
    reasoners=REASONERS,
    published=deferred(f"{__name__}.published:read_published"),
)
