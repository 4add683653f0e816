"""Reading a choice of A or B from a reply. One that gives both, or only mentions one, gives neither."""

import re

from causalrun.answers import Choice, YesNo
from causalrun.answers.base import Facts, Values
from causalrun.core.items import Fact
from causalrun.studies.switching.design import CHOICES
from causalrun.studies.verdicts import plain

# "A" is also an article, so a bare letter counts only before punctuation or one of a few words.
_LETTER = (
    r"(?:(?:plan|option|choice) \(?(?P<named>[ab])\b|[(\['<]?(?P<bare>[ab])"
    r"(?=[^\w '-]|$| [-–—(]| (?:because|since|is|keeps|decides|has)\b|'(?!\w)))"
    r"(?![)\]']?,? ?(?:or|and|nor|/) ?(?:plan |option )?[(\[']?[ab]\b|\)? ?\?)"
)
_IS = r"(?: is:?| would be| must be| ?:| [-–—])?\s"
_FINAL = re.compile(rf"\bfinal answer{_IS}{_LETTER}", re.MULTILINE)
_STATED = re.compile(
    rf"(?<!if the )\b(?:answer|(?:correct|right) (?:plan|option|choice)){_IS}{_LETTER}", re.MULTILINE
)
_LINE = re.compile(rf"^{_LETTER}", re.MULTILINE)
_DOUBT = re.compile(r"\b(?:no|not|never|nothing|neither|both|fails?|wrong|incorrect|irrelevant)\b|n't\b|\?")
_SHORT = 120
"""A longer reply that merely opens with a letter may be going through the options."""


def read_choice(text: str, first: object = None, second: object = None) -> bool | None:
    """True for A and False for B. A short reply may open with the `first` or `second` option's name."""
    if text in ("A", "B"):
        return text == "A"
    text = plain(text).lower()
    letters = _letters(_FINAL, text) or _letters(_STATED, text)
    if not letters and _LINE.match(text):
        opening = text.partition("\n")[0]
        alone = len(opening.strip("().")) == 1
        if alone or _is_plain_claim(text):
            mentioned = {"b"} if not alone and re.search(r"\bb\b", text) else set()
            letters = _letters(_LINE, text) | mentioned
    if letters:
        return letters == {"a"} if len(letters) == 1 else None
    claim = text.rpartition("answer:")[2].strip().removeprefix("the ")
    named = [name for name in (first, second) if isinstance(name, str) and name in claim]
    if len(named) == 1 and claim.startswith(named[0]) and _is_plain_claim(claim):
        return named[0] == first
    return None


def _is_plain_claim(text: str) -> bool:
    return len(text) <= _SHORT and not _DOUBT.search(text)


def _letters(pattern: re.Pattern[str], text: str) -> set[str]:
    return {found["named"] or found["bare"] for found in pattern.finditer(text)}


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
