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
    r"(?:scale (?:of|from)|number from|[Rr]ate (?:\w+ )?from|from(?= \d+ \()) (\d+)(?: \(([^()\n]{1,60})\))? to (\d+)"
    r"(?: \(([^()\n]{1,60})\))?"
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
    # The slider has the scale that the question names, since that is the one which models are given.
    for low, least, high, most in _SCALE.findall(question)[-1:]:
        if int(low) + 2 <= int(high) <= 100:
            return Control("slider", low=int(low), high=int(high), ends=(least, most))
    return Control("slider")
