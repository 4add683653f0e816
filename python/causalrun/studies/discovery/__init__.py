"""Graph discovery: which causal graph do a model's answers about pairs of variables add up to?"""

from causalrun.analysis.base import Analysis
from causalrun.answers import YesNo
from causalrun.studies.base import Study
from causalrun.studies.discovery.design import Design
from causalrun.studies.discovery.reasoners import REASONERS

STUDY = Study(
    name="discovery",
    design=Design,
    answer=YesNo(),
    analyses=[Analysis.in_package(__name__)],
    reasoners=REASONERS,
)
