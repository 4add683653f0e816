"""Graph discovery: which causal graph do a model's answers about pairs of variables add up to?"""

from causalrun.analysis.base import Analysis, Measure
from causalrun.answers import YesNo
from causalrun.studies.base import Study
from causalrun.studies.discovery.design import Design
from causalrun.studies.discovery.reasoners import REASONERS

_MEASURES = {
    "accuracy": Measure("accuracy", 0, 1),
    "f1": Measure("the F1 score of the predicted graph", 0, 1),
    "shd": Measure("the number of wrong edges (SHD)", 0),
}

STUDY = Study(
    name="discovery",
    design=Design,
    answer=YesNo(),
    analyses=[Analysis.in_package(__name__, measures=_MEASURES)],
    reasoners=REASONERS,
)
