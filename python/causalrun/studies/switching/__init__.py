"""Switching links: can a model reason about a causal graph that changes? Our own benchmark."""

from causalrun.analysis.base import Analysis
from causalrun.studies.base import Study
from causalrun.studies.switching.design import Design
from causalrun.studies.switching.reading import Verdict
from causalrun.studies.switching.reasoners import REASONERS

STUDY = Study(
    name="switching",
    design=Design,
    answer=Verdict(),
    analyses=[Analysis.in_package(__name__)],
    reasoners=REASONERS,
)
