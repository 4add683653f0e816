"""Reading a reply that has no yes or no in it, from what it claims about the two variables."""

import re
from typing import NamedTuple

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
