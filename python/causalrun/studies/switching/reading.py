"""Reading a yes or a no, or a choice of A or B, whichever an item asks for."""

from causalrun.answers import Choice, YesNo
from causalrun.answers.base import Facts, Values
from causalrun.core.items import Fact
from causalrun.studies.switching.design import CHOICES

_CHOICE = Choice(facts=["a", "b"])


class Verdict(YesNo):
    """True for yes or option A, and False for no or option B, whichever the item asks for."""

    def read(self, text: str, facts: Facts) -> Values | None:
        if facts["question"] not in CHOICES:
            return super().read(text, facts)
        first, second = (str(facts[f"option_{letter}"] or f"plan {letter}") for letter in "ab")
        chosen = _CHOICE.read(text, {"a": first, "b": second})
        return chosen and (chosen[0] == first,)

    def read_truncated(self, text: str, facts: Facts) -> Values | None:
        # Reasoning may yet change its mind, and an opening "A:" may be the start of a list of the options.
        opens_with_answer = facts["style"] == "direct" and facts["question"] not in CHOICES
        return super().read_truncated(text, facts) if opens_with_answer else None

    def options(self, facts: Facts) -> tuple[str, ...]:
        return ("A", "B") if facts["question"] in CHOICES else super().options(facts)

    def spellings(self, facts: Facts) -> dict[str, str]:
        return {"a": "A", "b": "B"} if facts["question"] in CHOICES else super().spellings(facts)

    def write(self, value: Fact, facts: Facts) -> str:
        return self.options(facts)[not value].title()
