"""Answers that are any text."""

import re

from causalrun.answers import rule
from causalrun.answers.base import AnswerType, Facts, Values
from causalrun.answers.cleaning import clean, without_thinking
from causalrun.core.errors import InputError
from causalrun.core.items import Fact


class Text(AnswerType):
    r"""Whatever a regular expression finds. All its matches must agree.

    Parameters
    ----------
    pattern : str
        Its first group is the judgment, or the whole match if it has no group.

    Examples
    --------
    >>> Text(pattern=r"City: (\w+)").read("<think>City: Rome?</think>**City:** Paris", {})
    ('Paris',)
    """

    def __init__(self, *, pattern: str) -> None:
        self.columns = {"judgment": str}
        try:
            self._pattern = re.compile(pattern)
        except re.error as error:
            raise InputError(f"pattern: {error}. Correct the regular expression.") from None

    def read(self, text: str, facts: Facts) -> Values | None:
        cleaned = clean(text)  # A pattern may also ask for markup.
        return self.extract(cleaned if self._pattern.search(cleaned) else without_thinking(text), facts)

    def extract(self, text: str, facts: Facts) -> Values | None:
        ends = {
            (match[bool(match.re.groups)] or "").strip(): match.end()
            for match in self._pattern.finditer(text)
        }
        ends.pop("", None)
        if len(ends) != 1:
            return None
        ((value, end),) = ends.items()
        return None if rule.taken_back(rule.ending(text[end:]).lower()) else (value,)

    def parse(self, value: str, facts: Facts) -> Fact:
        return value.strip()
