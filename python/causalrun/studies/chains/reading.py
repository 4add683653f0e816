"""Reading a reply that has no yes or no in it, from what it claims about the two variables."""

import re
from typing import NamedTuple

from causalrun.answers import YesNo
from causalrun.answers.base import Facts, Values
from causalrun.answers.rule import RETRACTION, ending
from causalrun.studies.verdicts import plain

_NAME = r"([A-Z]\d{0,3})"
_CLAIM = re.compile(
    rf"\b{_NAME} (?:((?:does not|doesn't|cannot) (?:\w+ )?cause)"
    rf"|(?:indirectly )?causes|does (?:indeed |indirectly )?cause) (?={_NAME}\b)"
)
_SENTENCES = re.compile(r"(?<=[.!?]) ")
_UNDECIDED = re.compile(r"no definitive answer|(?:not enough|insufficient) information", re.IGNORECASE)
_UNASSERTED = re.compile(
    r"\?|\b(?:if|whether|unless|suppose|assum\w+|maybe|perhaps|unlikely|impossible|false|doubt\w*|question"
    r"|determine|check|needs?|unclear|neither|yes)\b|(?:not|n't) (?!cause|\w+ cause)|\bno\b",
    re.IGNORECASE,
)
_ROUNDABOUT = re.compile(r"\b(?:indirect|through|via)", re.IGNORECASE)
_CONCLUDES = re.compile(r"^(?:so|answer|in other words)\b|\b(?:therefore|thus|hence|conclu)", re.IGNORECASE)


class Claim(NamedTuple):
    verdict: bool
    hedged: bool
    """It was only called possible."""


def read_claim(text: str, cause: str, effect: str) -> Claim | None:
    """What the first line, and a concluding last sentence, say about the link. They must not disagree."""
    first, *later = plain(text).split("\n")
    if _UNDECIDED.search(first):
        return None
    sentences = _SENTENCES.split(first)
    if later and _CONCLUDES.search(closing := _SENTENCES.split(later[-1])[-1]):
        sentences.append(closing)
    roundabout = _ROUNDABOUT.search(text) is not None
    verdicts = set()
    for sentence in sentences:
        asserted = sentence.rpartition(" then ")[2] if sentence.startswith("If ") else sentence
        if _UNASSERTED.search(asserted):
            continue
        for subject, denial, target in _CLAIM.findall(asserted):
            if (subject, target) == (cause, effect):
                # Denying a direct link, while speaking of another route, may well mean yes.
                verdicts.add(None if roundabout and " directly " in denial else not denial)
    if len(verdicts) != 1 or (verdict := verdicts.pop()) is None:
        return None
    return Claim(verdict, any("possible" in sentence.lower() for sentence in sentences))


_RESTATES = re.compile(r"(?:If|Because) [A-Z]\d* (?:causes|does not)|It is possible that")
_WORD = re.compile(r"\b(?:yes|no)\b", re.IGNORECASE)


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
            after = text[len(text) - len(verdict.rest) :]
            later = _claims(re.split(r"(?<=[.!?]) |\n", after), facts, text)
            return (verdict.value, False) if later <= {verdict.value} else None
        first, *lines = text.split("\n")
        if _WORD.search(text) or RETRACTION.search(text.lower()) or super().abstains(first):
            return None
        sentences = _SENTENCES.split(first)
        # Later lines that start with "If" are suppositions of the model's own.
        rest = [
            part
            for line in dict.fromkeys(lines)
            if not line.startswith("If ")
            for part in _SENTENCES.split(line)
        ]
        if rest and _CONCLUDES.search(rest[-1]):
            sentences.append(rest[-1])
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
        own = text.strip().partition("\nQ:")[0]
        return super().abstains(text) or bool(_RESTATES.match(own) and not _WORD.search(own))


def _claims(sentences: list[str], facts: Facts, text: str) -> set[bool | None]:
    """What the sentences assert about the link. None denies a direct link but speaks of another route."""
    claims = set()
    for sentence in set(sentences):
        asserted = sentence.rpartition(" then ")[2] if sentence.startswith("If ") else sentence
        for subject, denial, target in [] if _UNASSERTED.search(asserted) else _CLAIM.findall(asserted):
            if (subject, target) == (facts["cause"], facts["effect"]):
                claims.add(denial)
    roundabout = any(" directly " in denial for denial in claims) and _ROUNDABOUT.search(text)
    return {None} if roundabout else {not denial for denial in claims}
