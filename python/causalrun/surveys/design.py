"""A config as a survey: its questions in lists, and its attention checks."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from causalrun.config.plan import Plan
from causalrun.config.survey import Check, SurveySettings
from causalrun.core.codebook import TURN
from causalrun.core.errors import InputError, suggest
from causalrun.core.items import Fact
from causalrun.surveys.controls import Control, control_of
from causalrun.surveys.lists import QuestionList, deal
from causalrun.surveys.wording import Question, worded

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SurveyDesign:
    plan: Plan
    settings: SurveySettings
    lists: dict[int, QuestionList]
    """By number, from 1."""
    checks: list[Question]

    def ordered(self, number: int, turn: int) -> list[Question]:
        """What the person is asked who is the `turn`-th, from 0, to get a list."""
        random = Random(f"{self.plan.run.seed}/{number}/{turn}")
        return self.lists[number].ordered(number + turn, self.checks, random)

    def questions(self) -> Iterator[tuple[int, Question]]:
        """Each, with the number of its list."""
        return ((number, one) for number, held in self.lists.items() for part in held.parts for one in part)


def design_of(plan: Plan) -> SurveyDesign:
    settings, columns = plan.survey, plan.codebook.columns
    assert settings
    within, between = settings.within or [], settings.between or []
    if problems := [
        f'survey.{key}: "{name}" is no factor or column of the items. {suggest(name, columns)}'
        for key, names in (("within", within), ("between", between), ("only", settings.only))
        for name in names
        if name not in columns
    ]:
        raise InputError(*problems)
    questions = worded(plan, settings)
    for name in between:
        if len({question.facts.get(name) for question in questions}) < 2:
            raise InputError(f"survey.between: people get only one level of {name}. Remove it.")
    if plan.run.follow_up:
        log.warning("People get the first question of each conversation, and no `follow_up`.")
    apart = (*between, *plan.codebook.levels, *plan.design.versions())
    between = [name for name in apart if name not in (*within, TURN)]
    lists = deal(questions, between, within, settings.questions, plan.run.seed)
    checks = [_check(plan, at, check, questions[0]) for at, check in enumerate(settings.checks)]
    return SurveyDesign(plan, settings, dict(enumerate(lists, 1)), checks)


def _check(plan: Plan, index: int, check: Check, like: Question) -> Question:
    """Without options of its own, a check is answered like the study's questions, so as not to stand out."""
    control, place = like.control, f"survey.checks[{index}]"
    if check.options:
        control = Control("buttons", {option: option for option in check.options})
    elif (own := control_of(plan.reader, like.facts, check.question)).ends != ("", ""):
        control = own
    if check.tolerance and control.kind != "slider":
        raise InputError(f"{place}.tolerance: it is for a slider. Remove it.")
    labels = {label.casefold(): label for label in control.buttons}
    try:
        right = [
            control.judgment(labels.get(one.casefold(), one), plan.reader, like.facts) for one in check.answer
        ]
    except ValueError as error:
        remedy = f"Write one of {', '.join(control.buttons)}, or list `options`." if labels else error
        raise InputError(f"{place}.answer: nobody could give it. {remedy}") from None

    def passes(judgment: Fact) -> bool:
        if isinstance(judgment, str):
            return judgment.casefold() in (str(one).casefold() for one in right)
        return any(abs(float(judgment or 0) - float(one or 0)) <= check.tolerance for one in right)

    return Question(f"check_{index + 1}", "", check.question, control, like.facts, passes)
