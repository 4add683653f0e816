"""The keys under `survey:`, which give a config's items to people."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator
from yarl import URL

from causalrun.core.settings import Count, Number, Settings, Several, as_text, listed

MAX_QUESTIONS = 1_000
MAX_CHECKS = 20

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
Word = Annotated[Text, BeforeValidator(as_text)]


def _link(text: str) -> str:
    if (link := URL(text)).scheme not in ("http", "https") or not link.host or "${" in text:
        raise ValueError("it is no link. Paste the whole address, from https:// on.")
    return text


def _parameter(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f'"{name:.60}" cannot be a parameter. Use letters, digits and underscores.')
    return name


class Check(Settings):
    """An attention check: a question that anyone who reads it gets right."""

    question: Text
    answer: Several[Word]
    """Any of these passes."""
    options: Annotated[Several[Word], Field(min_length=2, max_length=26)] | None = None
    """Buttons, in place of the way in which the study's own questions are answered."""
    tolerance: Annotated[Number, Field(ge=0)] = 0
    """How far a slider may be from the answer."""


class SurveySettings(Settings):
    consent: Text
    title: Annotated[Text, Field(max_length=200)] = "Survey"
    introduction: Text | None = None
    debrief: Text = "Thank you. Your answers have been saved."
    questions: Annotated[Count, Field(le=MAX_QUESTIONS)] = 60
    """The most that one person is asked, besides the checks."""
    within: Several[str] | None = None
    """The factors or columns of which each person meets every level."""
    between: Several[str] | None = None
    """Those of which each person meets one level, as of every factor that `within` does not list."""
    only: dict[str, Several[Annotated[str, BeforeValidator(as_text)]]] = Field(default_factory=dict)
    """For a factor or column, the values whose items people get."""
    reword: dict[Text, Annotated[str, BeforeValidator(as_text)]] = Field(default_factory=dict)
    """Texts of the prompts, each with what people read in its place."""
    checks: Annotated[list[Check], Field(max_length=MAX_CHECKS), BeforeValidator(listed)] = Field(
        default_factory=list
    )
    parameters: Several[Annotated[str, AfterValidator(_parameter)]] = Field(
        default=["PROLIFIC_PID", "STUDY_ID", "SESSION_ID"]
    )
    """Of the link that people follow. The first tells who they are."""
    completion: Annotated[Text, AfterValidator(_link)] | None = None

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        for name in set(self.within or ()) & set(self.between or ()):
            raise ValueError(f'"{name}" is listed under both `within` and `between`. Remove one.')
        return self
