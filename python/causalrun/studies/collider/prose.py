"""The answer in a reply without tags: a number counts only where a sentence offers it as the answer.

No pattern can backtrack without bound, so the time is linear in the length.
"""

import re
from enum import IntEnum
from typing import NamedTuple

from causalrun.studies.collider.numerals import ALONE, NUMBER, plain, value_of

# Numbers that are no likelihood, and are taken out first.
_ENDS = r"0(?:%| \([a-z ]{1,40}\))? ?(?:to|and|-|–) ?100(?![0-9])(?:%| \([a-z ]{1,40}\))?"
_SCALE = re.compile(
    rf" ?\b(?:on (?:an?|the|your|this) )?(?:scale (?:from|of|between) {_ENDS}|{_ENDS} scale)"
    rf"|\((?:from )?{_ENDS}\)|\(out of 100\)|^out of 100\b|\b(?:from|between) {_ENDS}"
    r"|(?<![0-9.])(?:where |with )?0 (?:means|is|being|=) [a-z ,]{1,40} 100 (?:means|is|being|=) [a-z ]{1,30}"
)
_OTHER_SCALE = re.compile(r"\bscale (?:from|of) [01] ?(?:to|-|–) ?(?:5|7|10)\b|\b[01][-–](?:5|7|10) scale")
_CONFIDENCE = re.compile(
    rf"[(,;|]? ?\b(?:(?:and|with) )?(?:(?:my|a) )?confidence(?:[ _](?:level|score|rating))?"
    rf"(?: ?[:=]| is| of)?\s?{NUMBER}(?![0-9]|[.,][0-9]| ?(?:-|–|to|or|/) ?[0-9])\)?"
)
_LIST_MARK = re.compile(r"(?:^[01]|(?<=\n)[0-9]{1,2})[.)] ")

_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<!:)(?<! or)(?<! to)(?<! and)\n")
_NUMERAL = re.compile(r"(?<![a-z0-9])\d++(?![a-z]++[0-9])(?:\.\d++)?")
"""Any number that is not part of a name such as C1."""
_STATED = re.compile(rf"(?<![^ (:=]){NUMBER}")

# Words that put a number forward.
_LABEL = re.compile(
    r"(?:[-•*] |(?:so|thus|therefore),? |here(?: is|'s) )?(?:(?:my|the|final|best|overall|estimated) )*+"
    r"(?:likelihood|probability|answer|estimate|rating|judge?ment|response|score)"
    r"(?:[ _](?:estimate|rating|score))?(?: ?[:=]| is:?| would be:?)? ?"
)
_OWN = re.compile(
    r"\bi(?:'d|'ll| would| will)? (?:say|estimate|guess|rate|put|give|go with|answer|think it(?:'s| is))\b"
    r"|\b(?:my|final) (?:[a-z]{1,12} )?(?:answer|estimate|guess|rating)\b"
)
_CHANCE = re.compile(r"\b(?:likelihood|probability|chances?|likely|estimate|answer)\b")
_CONCLUSION = re.compile(r"\b(?:therefore|thus|so|hence|overall|final|conclusion|estimated?|answer)\b")
_LEAD_IN = re.compile(
    r"(?:^|[:=]|\b(?:is|are|be|say|at|as|with|estimate|guess|answer|an?|it|it's)"
    r"|\b(?:likelihood|probability|chance|estimate|rating|score) of) ?$"
)
_FOLLOW_UP = re.compile(
    r"[.!,]?$|(?:,| [-–—](?= [a-z]{2})) (?!or\b|at |maybe|perhaps|plus|give or)| \("
    r"| (?:likely|chance|likelihood|probability|because|since|given|as|based|that|for)\b"
)

# Words that cast doubt on it: anywhere in its sentence, in its own clause, and in what follows.
_SUPPOSED = re.compile(r"\?|\b(?:if|unless|suppose|example|instance|at first|initial|initially|error)\b")
_SOMETHING_ELSE = re.compile(
    r"n't\b|\b(?:not|no|never|cannot|prior|priori|base rates?|baseline|absent|absence|than|least|at most"
    r"|assum[a-z]+|strength|leak|confiden[a-z]+|sure|certainty|code|complement|opposite"
    r"|minimum|maximum|bound)\b"
)
_RETRACTION = re.compile(
    r"\b(?:wait|actually|revis[a-z]+|correction|reflection|second thought|wrong|mistake|or maybe|or perhaps"
    r"|reconsider[a-z]*|adjust[a-z]*|updat[a-z]+)\b"
)


class _Force(IntEnum):
    """How plainly a sentence offers its number as the answer."""

    MENTIONED = 1
    """The likelihood of low rates is 75."""
    OFFERED = 2
    """I'd say 75."""
    ALONE = 3


class _Claim(NamedTuple):
    value: float
    force: _Force


def read_prose(text: str) -> tuple[float, float | None] | None:
    """The likelihood and the confidence in lower-case text."""
    text = "\n".join(" ".join(words) for line in plain(text).splitlines() if (words := line.split()))
    if "100" in text:
        text = _SCALE.sub("", text)
    confidences = set()
    if "confidence" in text:
        confidences = {value_of(match) for match in _CONFIDENCE.finditer(text)}
        text = _CONFIDENCE.sub("", text)
    if _continues_list(text) or _OTHER_SCALE.search(text):
        return None
    text = _LIST_MARK.sub("", text)
    sentences = [
        part for whole in _SENTENCE_END.split(text) if (part := whole.lstrip(":").strip(" ,;\n")).strip(".")
    ]
    judgment = _answer(sentences)
    if judgment is None:
        return None
    return judgment, confidences.pop() if len(confidences) == 1 else None


def _answer(sentences: list[str]) -> float | None:
    """The number that the reply opens or closes with, unless the rest of it disagrees."""
    claims = {index: _claim(text) for index, text in enumerate(sentences) if _NUMERAL.search(text)}
    if not claims:
        return None
    index = max(claims)
    first = min(claims)
    opening = claims[first] if first == 0 or "answer" in sentences[first] else None
    closing = claims[index]
    if closing and closing.force is _Force.ALONE and index == len(sentences) - 1:
        rivals = [claims.get(index - 1), opening if opening and opening.force is _Force.ALONE else None]
    elif closing and _concludes(closing, sentences, index, only=len(claims) == 1):
        rivals = [] if "final" in sentences[index] else list(claims.values())
    elif opening and opening.force >= _Force.OFFERED:
        if any(claim is None and _OWN.search(sentences[at]) for at, claim in claims.items()):
            return None
        index, closing, rivals = first, opening, list(claims.values())
    else:
        return None
    if any(map(_RETRACTION.search, sentences[index + 1 :])):
        return None
    # A rival within rounding is the same answer: 66.7, then 67.
    agreed = all(abs(r.value - closing.value) <= 0.5 for r in rivals if r and r.force >= _Force.OFFERED)
    return closing.value if agreed else None


def _continues_list(text: str) -> bool:
    """Whether the last number only starts the next point of a list."""
    point = re.fullmatch(r"([0-9]{1,2})[.)]", text.rpartition("\n")[2])
    return point is not None and bool(re.search(rf"(?m)^{int(point[1]) - 1}[.)] ", text))


def _concludes(claim: _Claim, sentences: list[str], index: int, *, only: bool) -> bool:
    """Whether the reply's last number is its answer. `only` says that it has no other."""
    if any(sentence.startswith(("however", "but ")) for sentence in sentences[index + 1 :]):
        return False
    if claim.force is _Force.ALONE:
        return only and (index == 0 or not sentences[index].endswith("."))
    if claim.force is _Force.OFFERED:
        # A later sentence that starts with its number is as likely to explain the scale.
        return index == 0 or not sentences[index][0].isdigit()
    if index == len(sentences) - 1:
        return only or bool(_CONCLUSION.search(sentences[index]))
    return only and index == 0


def _claim(sentence: str) -> _Claim | None:
    """The sentence's one number, if it is put forward as a likelihood."""
    lead, _, last_line = sentence.rpartition("\n")
    if (not lead or lead.endswith(":")) and (alone := ALONE.fullmatch(last_line)):
        value = value_of(alone)
        if value is None or _SOMETHING_ELSE.search(lead.rpartition(", ")[2]) or _SUPPOSED.search(lead):
            return None
        return _Claim(value, _Force.OFFERED if _LABEL.fullmatch(lead) else _Force.ALONE)
    sentence = " ".join(sentence.split())
    number = _STATED.search(sentence)
    value = value_of(number)
    if number is None or value is None:
        return None
    before, after = sentence[: number.start()], sentence[number.end() :]
    if _NUMERAL.search(f"{before} {after}") or not _FOLLOW_UP.match(after) or _SUPPOSED.search(sentence):
        return None
    clause = before.rpartition(", ")[2] + re.split(r",|\(| [-–—] | because | since | given | as ", after)[0]
    if _SOMETHING_ELSE.search(clause) or "confiden" in before or _RETRACTION.search(after):
        return None
    if _LABEL.fullmatch(before) or (not before and not after[1:2].isalpha()):
        return _Claim(value, _Force.OFFERED)
    if not _LEAD_IN.search(before[-20:]):
        return None
    if _OWN.search(before):
        return _Claim(value, _Force.OFFERED)
    return _Claim(value, _Force.MENTIONED) if _CHANCE.search(before + clause) else None
