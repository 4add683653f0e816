"""A user's own table of questions."""

from causalrun.analysis.base import ACCURACY, Analysis, ScoreOptions, deferred
from causalrun.answers.base import AnswerType
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.studies.base import Study
from causalrun.studies.items.design import Design, answer_type
from causalrun.studies.items.reasoners import REASONERS


def _answer(codebook: Codebook, options: ScoreOptions) -> AnswerType:
    if options.tolerance is not None and codebook.columns.get("gold") not in ("int", "float"):
        raise InputError("analysis.tolerance: it is for numbers that have a `gold` column. Remove it.")
    return answer_type(codebook.details["answer"])


STUDY = Study(
    name="items",
    design=Design,
    options=ScoreOptions,
    answer=_answer,
    analyses=[
        ACCURACY,
        Analysis(
            tables=deferred(f"{__name__}.positions:analyze"), report=deferred(f"{__name__}.positions:build")
        ),
    ],
    reasoners=REASONERS,
)
