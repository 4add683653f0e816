"""Reading a yes or a no, or else what a reply claims about the two variables."""

import re

from causalrun.answers import YesNo
from causalrun.answers.base import Facts, Values
from causalrun.answers.cleaning import own_answer
from causalrun.answers.rule import RETRACTION, ending

_NAME = r"([A-Z]\d{0,3})"
_CLAIM = re.compile(
    rf"\b{_NAME} (?:((?:does not|doesn't|cannot) (?:\w+ )?cause)"
    r"|(?:indirectly )?causes|(?:really )?does (?:indeed |indirectly )?(?:cause|lead to)|is a cause of)"
    rf" (?={_NAME}\b( directly)?)"
)
_SENTENCES = re.compile(r"(?<=[.!?]) |\n")
_UNASSERTED = re.compile(
    r"(?i)\?|\b(?:if|whether|unless|suppose|assum\w+|maybe|perhaps|unlikely|impossible|false|doubt\w*|question"
    r"|determine|check|needs?|unclear|neither|might think|at first|no)\b|(?:not|n't) (?!cause|\w+ cause)"
)
_CONCLUDES = re.compile(r"(?i)^(?:so|answer|in other words)\b|\b(?:therefore|thus|hence|conclu)")
_RESTATES = re.compile(r"(?:If|Because) [A-Z]\d* (?:causes|does not)|It is possible that")
_RELATED = re.compile(r",? (?:they are|they're|it is|it's) (not )?(?:independent|unrelated)")
_WORD = re.compile(r"(?i)\b(?:yes|no\b(?! \w))")


class Link(YesNo):
    """Yes or no, or else a claim about `cause` and `effect`. `strict` skips one only called possible."""

    def __init__(self, *, strict: bool = False) -> None:
        super().__init__()
        self._strict = strict
        self.columns = {"judgment": bool, "hedged": bool}
        self.bare = {text: (*values, False) for text, values in self.bare.items()}

    def extract(self, text: str, facts: Facts) -> Values | None:
        text = ending(text)
        if verdict := self.verdict(text):
            later = _claims(_SENTENCES.split(text[len(text) - len(verdict.rest) :]), facts, text)
            later |= {bool(related[1])} if (related := _RELATED.match(verdict.rest)) else set()
            return (verdict.value, False) if later <= {verdict.value} else None
        first, *lines = text.split("\n")
        if _WORD.search(text) or RETRACTION.search(f" {text.lower()}") or super().abstains(first):
            return None
        # Later lines that start with "If" are suppositions of the model's own.
        rest = [part for line in lines if not line.startswith("If ") for part in _SENTENCES.split(line)]
        sentences = [*_SENTENCES.split(first), *filter(_CONCLUDES.search, rest[-1:])]
        claims = _claims(sentences, facts, text)
        hedged = any("possible" in sentence.lower() for sentence in sentences)
        if (
            claims not in ({True}, {False})
            or _claims(rest, facts, text) - claims
            or (hedged and self._strict)
        ):
            return None
        return claims.pop(), hedged

    def abstains(self, text: str) -> bool:
        """As in the source study, a reply that only goes over premises or possibilities abstains too."""
        own = own_answer(text.strip())
        return super().abstains(text) or bool(_RESTATES.match(own) and not _WORD.search(own))


def _claims(sentences: list[str], facts: Facts, text: str) -> set[bool | None]:
    """What the sentences assert about the link. None denies a direct link but speaks of another route."""
    claims = set()
    for sentence in sentences:
        asserted = sentence.rpartition(" then ")[2] if sentence.startswith("If ") else sentence
        for subject, denial, target, directly in _CLAIM.findall(asserted):
            if (subject, target) == (facts["cause"], facts["effect"]) and not _UNASSERTED.search(asserted):
                partial = denial and (directly or "directly" in denial)
                claims.add(None if partial and re.search("indirect|through|via", text) else not denial)
    return claims
