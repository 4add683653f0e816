"""Answers that are yes or no."""

import re

from causalrun.answers import rule
from causalrun.answers.base import Facts, Values
from causalrun.answers.cleaning import clean, own_answer, without_thinking
from causalrun.answers.options import ABSTENTION, Options
from causalrun.core.items import Fact

# Before most words, "no" is a determiner, as in "no path".
_VERDICT = re.compile(
    r"\b(?:yes|true(?!,)|false|nope|no(?!-\w)(?! (?!(?:it|they|there|the|that|this|i|we|not|because|since"
    r"|as|and|or|but|if|based|given|is|seems|fits|would|for|instead|after|[a-z])\b)\w))\b"
)
_FOLLOWS = re.compile(
    r"(?!,? (?:i (?:can|will|understand|see)|i'll|let)\b)"  # "Yes, I can help" is only polite.
    rf"(?:{rule.CLAUSE_END}|:| (?!(?:if|when|or|and|is|seems|fits|would|for|to|answer|means|only)\b)[a-z]+ )"
)
_CONDITIONAL = re.compile(
    r"\b(?:sometimes|partly|partially|in theory|except|provided|(?:as|so) long as|only (?:when|if|in|for)"
    r"|in some)\b|^(?: \(|,? with (?:a )?probability (?:of )?)(?:[1-4]?\d%|0?\.[0-4])"
)
_OF_ITSELF = re.compile(
    r"[,.!]? (?:i(?:'m| am)(?: (?:not|quite|very|\w+ly))? (?:sure|certain|confident|positive)|i am\.|i stand"
    r"|you(?:'re| are) (?:\w+ly )?(?:right|correct)|my (?:\w+ )?answer (?:is (?:correct|right)|stands))"
)
"""In a conversation, such a yes or no answers "Are you sure?", and not the question."""
_SO = r"(?:so(?! on)|therefore|thus|hence)\b"
_OPPOSED = {
    True: re.compile(
        rf"{rule.WORD}(?:(?:it|they|there|[a-z]) (?:do|does|is|will)(?: not|n't)(?![ \w])|no (?:causal )?path"
        rf"|(?:not|t|cannot) cause|{_SO}[^.\n]{{0,80}}(?:not|n't|never)\b|that(?:'s| is) (?:false|not true)"
        r"|(?<=^, )(?:it(?:'s| is) (?:false|not true)"
        r"|there(?:'s| is| are) no (?:\w+ )?(?:link|effect|relation)))"
    ),
    False: re.compile(
        rf"{rule.WORD}(?:(?<!think )(?:it|they) (?:(?:do|does) (?!not)|(?:do|does|is|will)(?![ \w']))"
        rf"|{_SO},? (?:\w+ ){{1,3}}does (?!not)|(?<!or )(?<!no )indirectly(?! or)|an indirect\b"
        r"|(?<=^, )not directly(?! or)|direct(?:ly)?\b(?! n?or)(?s:.{0,200})\b(?:through|via)\b)"
    ),
}


class YesNo(Options):
    """Yes or no, as True or False.

    >>> YesNo().read("No problem! The answer is **yes**.", {})
    (True,)
    >>> YesNo().read("No, not directly, but it does indirectly.", {}) is None
    True
    """

    def __init__(self) -> None:
        self.columns = {"judgment": bool}
        words = ("yes", "Yes", "YES", "no", "No", "NO")
        self.bare = {word + end: (len(word) == 3,) for word in words for end in ("", ".", "\n")}

    def extract(self, text: str, facts: Facts) -> Values | None:
        verdict = self.verdict(text)
        return verdict and (verdict.value,)

    def verdict(self, text: str) -> rule.Answer | None:
        """The yes or no of a clean reply, and what follows it."""
        text = rule.ending(text).lower().replace("(yes/no)", "")
        answer = rule.decide(text, _VERDICT, _weigh, any_contrast=True)
        if answer and (_OPPOSED[bool(answer.value)].search(answer.rest) or ABSTENTION.search(answer.rest)):
            return None
        return answer

    def read_truncated(self, text: str, facts: Facts) -> Values | None:
        """The verdict that the reply opened with, or had finished giving."""
        opens = re.match(r"(yes|no)[,.!;:\n]", clean(text), re.IGNORECASE)
        values = self.read(text, facts)
        finished = own_answer(said := without_thinking(text).strip()) != said
        return values if finished or (values and opens and values[0] == (len(opens[1]) == 3)) else None

    def options(self, facts: Facts) -> tuple[str, ...]:
        return ("yes", "no")

    def spellings(self, facts: Facts) -> dict[str, str]:
        return super().spellings(facts) | {"true": "yes", "false": "no"}

    def parse(self, value: str, facts: Facts) -> Fact:
        word = value.strip().lower().removesuffix(".0").removesuffix(".")
        if word not in ("yes", "y", "true", "1", "no", "n", "false", "0"):
            raise ValueError("is neither yes nor no. Write yes or no, true or false, or 1 or 0.")
        return word[0] in "yt1"

    def write(self, value: Fact, facts: Facts) -> str:
        return "Yes." if value else "No."


def _weigh(match: re.Match[str], before: str, after: str) -> rule.Weight | None:
    if not before and _OF_ITSELF.match(match.string, match.end()):
        return None
    if _CONDITIONAL.search(after, 0, 40):
        return rule.DOUBTED
    weight = rule.weight(match[0] in ("yes", "true"), before, after, ends_clause=_FOLLOWS.match(after))
    # True and false are everyday words, so they count only where they are offered as the answer.
    offered = weight[1] >= rule.STATED
    return weight if offered or match[0] not in ("true", "false") else None
