"""The keys of `study: items`: a table, how its rows become prompts, and what kind of answer they take."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from causalrun.answers.base import AnswerType
from causalrun.core import plugins
from causalrun.core.items import Item
from causalrun.core.settings import Location, Several, as_text
from causalrun.design import base

if TYPE_CHECKING:
    from causalrun.studies.items.rows import Rows

MAX_OPTIONS = 26
Word = Annotated[str, Field(min_length=1, max_length=2_000), BeforeValidator(as_text)]


def _known(name: str) -> str:
    plugins.find("answers", name)
    return name


AnswerName = Annotated[
    str, BeforeValidator(lambda given: plugins.name_of("answers", given)), AfterValidator(_known)
]


class Design(base.Design):
    table: Location = Field(alias="items")
    prompt: base.Text
    """`{COLUMN}` stands for a row's cell, and `{options}` for its lettered options."""
    answer: AnswerName
    options: Annotated[Several[Word], Field(min_length=2, max_length=MAX_OPTIONS)] | None = None
    """Of a choice. They may hold `{COLUMN}` too."""
    pattern: Word | None = None
    """The regular expression that finds a text answer."""
    gold: Word | None = None
    id: Word | None = None
    by: Several[Word] | None = None
    unit: Word | None = None
    rotate: bool = False
    """Whether to ask each choice with every option in first place once."""

    def versions(self) -> tuple[str, ...]:
        return ("rotation",) if self.rotate else ()

    def items(self, seed: int) -> Iterator[Item]:
        return self._rows().items()

    def count(self) -> int:
        return self._rows().count()

    def columns(self) -> Mapping[str, type]:
        return self._rows().columns()

    def details(self) -> dict[str, Any]:
        return self._rows().details()

    def cautions(self, seed: int) -> Iterator[str]:
        return self._rows().cautions()

    def _rows(self) -> Rows:
        from causalrun.studies.items.rows import Rows

        return Rows(self)

    @model_validator(mode="after")
    def _suits_answer(self) -> Self:
        problems = []
        for key, owner in (("options", "choice"), ("pattern", "text")):
            if self.answer == owner and getattr(self, key) is None:
                problems.append(f"`answer: {owner}` needs `{key}`. Add it.")
            elif self.answer != owner and getattr(self, key) is not None:
                problems.append(f"`{key}` is for `answer: {owner}`. Remove it, or change `answer`.")
        if self.rotate and self.answer != "choice":
            problems.append("`rotate` is for `answer: choice`. Remove it, or change `answer`.")
        if problems:
            raise ValueError(" ".join(problems))
        return self


def answer_type(settings: Mapping[str, Any]) -> AnswerType:
    """From the name of its `type` and its arguments, as a run's codebook keeps them."""
    arguments = dict(settings)
    found = plugins.find("answers", arguments.pop("type"))
    answer: AnswerType = found if isinstance(found, AnswerType) else found(**arguments)
    return answer
