"""From a reply to a judgment: thinking and markup are removed, then an answer type reads the rest."""

from causalrun.answers.base import AnswerType
from causalrun.answers.choice import Choice
from causalrun.answers.numbers import Number, Rating
from causalrun.answers.text import Text
from causalrun.answers.yes_no import YesNo

__all__ = ["AnswerType", "Choice", "Number", "Rating", "Text", "YesNo"]

BUILT_IN = {
    "rating": "causalrun.answers:Rating",
    "number": "causalrun.answers:Number",
    "yes-no": "causalrun.answers:YesNo",
    "choice": "causalrun.answers:Choice",
    "text": "causalrun.answers:Text",
}
