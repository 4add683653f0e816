"""Switching links: can a model reason about a causal graph that changes? Our own benchmark."""

from causalrun.analysis.base import Analysis, Measure
from causalrun.studies.base import Study
from causalrun.studies.switching.design import Design
from causalrun.studies.switching.reading import Verdict
from causalrun.studies.switching.reasoners import REASONERS

_MEASURES = {
    "drop": Measure("the drop in accuracy when links can switch", -1, 1),
    "accuracy_fixed": Measure("accuracy with fixed links", 0, 1),
    "accuracy_switching": Measure("accuracy with switching links", 0, 1),
}

STUDY = Study(
    name="switching",
    design=Design,
    answer=Verdict(),
    analyses=[Analysis.in_package(__name__, measures=_MEASURES, question=["pair", "links"])],
    reasoners=REASONERS,
)
