"""From the text of a reply to its likelihood and confidence. A reply in any doubt gives nothing."""

import re
from typing import NamedTuple

from causalrun.studies.collider.numerals import ALONE, plain, value_of


class Reading(NamedTuple):
    judgment: float
    confidence: float | None = None


_BARE = {f"{number}{end}": Reading(float(number)) for number in range(101) for end in ("", "\n")}
_DIGIT = re.compile(r"\d")
_THOUGHT_END = re.compile(r"</think(?:ing)?>")
_TAGS = {
    name: re.compile(rf"<{name} ?>([^<]*+)(</[a-z_]{{1,20}} ?>|<confidence>)?")
    for name in ("likelihood", "confidence", "answer", "response")
}
_UNFINISHED = re.compile(r"<(?:response|likeli|explanation|reasoning|think|answer|confidence)")


def read_reply(text: str) -> Reading | None:
    """The likelihood from 0 to 100, with the confidence if one is stated."""
    if len(text) < 5 and (bare := _BARE.get(text)):
        return bare
    if len(text) < 8 and (value := value_of(ALONE.fullmatch(text))) is not None:
        return Reading(value)
    text = text.lower()
    if "</think" in text:
        text = _THOUGHT_END.split(text)[-1]
        if "<think" in text:
            return None
    if "<likelihood" in text:
        tag = "likelihood"
    elif _UNFINISHED.search(text):
        tag = "answer" if "<answer" in text else "response"
    else:
        # Late, as most runs never need its many patterns compiled.
        from causalrun.studies.collider.prose import read_prose

        found = read_prose(text)
        return Reading(*found) if found else None
    judgment = _tagged(text, tag)
    return None if judgment is None else Reading(judgment, _tagged(text, "confidence"))


def _tagged(text: str, name: str) -> float | None:
    """The number that all such tags agree on. Earlier ones with no digit only quote the format."""
    found = _TAGS[name].findall(text)
    if not found:
        return None
    *earlier, last = found
    if not last[1] or (name == "response" and last[1] != "</response>"):
        return None
    value = _number_in(last[0])
    for content, _ in earlier:
        if _DIGIT.search(content) and _number_in(content) != value:
            return None
    return value


def _number_in(content: str) -> float | None:
    if bare := _BARE.get(content):
        return bare.judgment
    return value_of(ALONE.fullmatch(content) or ALONE.fullmatch(" ".join(plain(content).split())))
