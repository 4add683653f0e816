"""How a person answers a question: with a slider, buttons or a field."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from causalrun.answers import AnswerType, Choice, Number, Rating
from causalrun.answers.base import Facts
from causalrun.core.items import Fact

MAX_ANSWER = 2_000
"""Characters."""

_SCALE = re.compile(
    r"(?:scale (?:of|from)|with (?:\w+ ){1,3}(?:number|rating) from|(?:[Rr]ate|[Aa]nswer) (?:\w+ )?from"
    r"|from(?= \d+ \()) (\d+)(?: \(([^()\n]{1,60})\))? to (\d+)(?: \(([^()\n]{1,60})\))?"
)
# A comma is refused, since 1,250 is another number in Berlin than in Boston.
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)")


@dataclass(frozen=True)
class Control:
    kind: Literal["slider", "buttons", "number", "text"]
    buttons: Mapping[str, Fact] = field(default_factory=dict)
    """Each label, with its judgment."""
    low: int = 0
    high: int = 100
    ends: tuple[str, str] = ("", "")
    """What the slider's ends mean."""

    def judgment(self, given: str, reader: AnswerType, facts: Facts) -> Fact:
        """Raises ValueError, with words for the participant, if this is no answer."""
        if self.kind == "buttons":
            if given not in self.buttons:
                raise ValueError("Please choose one of the options.")
            return self.buttons[given]
        if self.kind == "slider":
            if given not in map(str, range(self.low, self.high + 1)):
                raise ValueError(f"Please choose a whole number from {self.low} to {self.high}.")
            return reader.parse(given, facts)
        if self.kind == "number":
            if not _NUMBER.fullmatch(given := given.strip().replace("−", "-")):
                raise ValueError("Please write one number, such as 1250 or -0.5, with no comma.")
            return float(given)
        if not given.strip() or len(given) > MAX_ANSWER:
            raise ValueError(f"Please write an answer of at most {MAX_ANSWER:,} characters.")
        try:
            return reader.parse(given, facts)
        except ValueError:
            raise ValueError("Please write the answer alone, in the form that is asked for.") from None


def control_of(reader: AnswerType, facts: Facts, question: str) -> Control:
    if options := reader.options(facts):
        judgments = [(reader.read(option, facts) or (option,))[0] for option in options]
        if isinstance(reader, Choice):
            pairs = zip(options, reader.texts(facts), strict=True)
            labels = [text if text == letter else f"{letter}: {text}" for letter, text in pairs]
        else:
            labels = [{"yes": "Yes", "no": "No"}.get(option, option) for option in options]
        return Control("buttons", dict(zip(labels, judgments, strict=True)))
    if not isinstance(reader, Rating):
        return Control("number" if isinstance(reader, Number) else "text")
    # The slider has the scale that models are given last. One ahead of the question belongs to the story.
    scales = _SCALE.findall(question, question.rfind(". ", 0, question.rfind("?") + 1) + 1)
    if not scales or not int(scales[-1][0]) + 2 <= int(scales[-1][2]) <= 100:
        return Control("slider")
    ends = next(scale[1::2] for scale in scales if scale[::2] == scales[-1][::2])
    return Control("slider", low=int(scales[-1][0]), high=int(scales[-1][2]), ends=ends)
