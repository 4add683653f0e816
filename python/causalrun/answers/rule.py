"""The rule: an answer is accepted only when nothing else in the reply competes with it.

An answer type finds the candidates, and the words around each one say how plainly it is offered. The last
candidate is the answer, unless a different one before it is as plain, or what follows takes it back.
"""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from causalrun.core.items import Fact

MAX_LENGTH = 20_000
"""Of a longer reply, only this many characters at the end are weighed."""

Weight: TypeAlias = tuple[Fact, int]
"""A candidate's value and how plainly it is offered. A range or a denial competes, but has no value."""
EMBEDDED = 0  # 75 people
MENTIONED = 1  # It is 75.
CONCLUDED = 2  # So it is 75.
STATED = 3  # I'd say 75.
ALONE = 4  # 75, or Rating: 75
ANSWER = 5  # Answer: 75
FINAL = 6  # Final answer: 75, or in a box, a tag or a field of JSON
DOUBTED: Weight = (None, EMBEDDED)

WORD = "[^a-z]"
"""Stands before a word. A search that starts with it is several times quicker than one with a boundary."""
_NAMES = "answer|verdict|conclusion|rating|score|estimate|judge?ment|response|result|output|choice"
LABEL = re.compile(
    r"(?:(?:my|the|final|best|overall|estimated|revised|correct) )*"
    rf"(?:{_NAMES}|likelihood|probability)(?: (?:rating|score|estimate|value|percent))?"
)
RETRACTION = re.compile(
    rf"{WORD}(?:wait|hold on|actually|hm+|sorry|oops|correct(?:ion|ed)|mistaken?|misread|revis[ei]\w+|edit"
    r"|reconsider\w*|on (?:second|reflection|closer)|(?:scratch|ignore) (?:that|this|my)|i meant?|nein"
    r"|take (?:that|it) back|changed? my (?:mind|answer)"
    r"|never ?mind|disregard|kidding|not really|or (?:not|maybe|perhaps|rather)"
    r"|let me (?:re|double|check|think|correct)\w*|final answer(?=:)|(?<=\.\. )not"
    r"|(?:that|this|i|it|answer)(?:'s|'m| is| was| am) (?:wrong|incorrect|too|not (?:right|correct|it)))\b"
)
CLAUSE_END = (
    r"[)\]']{0,2}(?:$|[.!;](?!\d)|,(?!\d| ?(?:or|maybe|perhaps|possibly|at|plus|give or)\b| if [^,]*$)"
    r"| [-–—] (?!\d)| ?[—(]| (?:because|since|given|as|based|is my)\b| ?(?!以)[^\x00-\u2300\ue000-\uf8ff])"
)
_CONTRAST = re.compile(rf"{WORD}(but|however|although|yet|unless|otherwise|then again|on the other hand)\b")
_CAVEAT = re.compile(r"(?:however|but|although)\b.*\b(?:may|might|note|keep in mind)\b")
_SUPPOSED = re.compile(
    rf"{WORD}(?:if|unless|whether|suppos\w+|example|at first|first (?:thought|guess|glance|instinct)|draft"
    r"|initial\w*|tempt\w+|naive\w*|(?:reply|answer) with|anything but|sometimes|in some|partly"
    r"|you (?:said|wrote|suggest\w*)|(?:previous|earlier) answer was|previously said"
    r"|(?:thought|thinking)(?=:)"
    r"|(?:might|may|could|some|many|people|others)(?: would)? (?:think|say|expect|guess|answer|be))\b"
)
_DENIED = re.compile(
    rf"{WORD}(?:(?<=n')t|not|no(?! doubt| worries| problem)|never|cannot|neither|nor|than|least|hardly|wrong"
    r"|(?<!no )doubt|(?:unlikely|false) that|far from|incorrect|except|exclude|rules? out|eliminate"
    r"|disagree|reject|withdraw|retract|nicht|pas|niet|não|non(?!-)|不是)\b"
)
_EARLIER_CLAUSES = re.compile(
    r"(?:because|since) .*(?= the answer is$)|.*(?:[,;] |\b(?:so|but|thus|hence)\b)"
)
_MANNER = re.compile(
    r"(?:^[-•] )?(?:(?:about|around|approximately|roughly|probably|(?:most )?likely|clearly|definitely"
    r"|indirectly|~|≈),? ?)?[(\[']{0,2}$"
)
_LABELLED = re.compile(rf"\W*(?:a|{LABEL.pattern})(?: [(\[][^()]*[)\]])? ?[-–—:=]")
_OFFERED = re.compile(
    rf"\b(?:(?:{_NAMES}|(?:correct|right|best) \w+)(?: to \w+ question)?(?: is| would be| must be| ?:| [-–—])"
    r"|i(?:'d|'ll| would| will)? (?:say|estimate|guess|rate|put|give|go with|choose|pick|answer|think)"
    r"(?:\b.*\b(?:as|at|be|is|it|it's|this|an?|of))?):?$"
)
_MAY_OFFER = re.compile(rf"{WORD}(?:(?<=:)|i\b|{_NAMES}|correct|right|best)")
_CONCLUDING = re.compile(r"\b(?:so|therefore|thus|hence|overall|in (?:short|summary|conclusion))\b")
_LINKED = re.compile(r"(?:^|[,:=]|\b(?:is|be|it's|at|so|therefore|thus|hence))$")
_SENTENCE_END = re.compile(r"(?:[^\n.!?]++|[.!?](?![ \n]|$))*+[.!?]?")
_HEADING = re.compile(r"[^\W\d]{4}[^\d.!,;]{0,50}")
_BREAK = re.compile(r"[.!?] |[^:]\n")


class Answer(NamedTuple):
    value: Fact
    rest: str
    """What the reply goes on to say."""


def ending(text: str) -> str:
    """The part of a reply that is weighed. A sentence that has lost its start counts as a supposition."""
    return text if len(text) <= MAX_LENGTH else f"if {text[-MAX_LENGTH:]}"


def weight(value: Fact, before: str, after: str, *, ends_clause: object) -> Weight:
    """How plainly the words `before` and `after` a candidate in its sentence offer it."""
    manner = _MANNER.search(before, max(len(before) - 20, 0))
    lead = before[: manner and manner.start()].rstrip()
    ahead, final, rest = lead.rpartition("final answer")
    clause = ahead[-5:] + rest if final else lead[len(_matched(_EARLIER_CLAUSES, lead)) :]
    if after.endswith("?") or _SUPPOSED.search(f" {lead}") or _DENIED.search(f" {clause}"):
        return DOUBTED
    if not ends_clause or lead.endswith((" or", " and", "/")):
        return value, EMBEDDED
    if final and _LINKED.search(rest):
        return value, FINAL
    if not lead or _LABELLED.fullmatch(lead):
        return value, ANSWER if "answer" in lead else ALONE
    if _OFFERED.search(lead):
        return value, STATED
    is_name = lead.isascii() and before[:-1].isalpha() and not LABEL.fullmatch(lead)  # Question 12, vitamin C
    if before.count("(") > before.count(")") or (is_name and not _LINKED.search(lead)):
        return value, EMBEDDED
    return value, CONCLUDED if _LINKED.search(lead[-12:]) and _CONCLUDING.search(lead) else MENTIONED


def decide(
    text: str,
    pattern: re.Pattern[str],
    weigh: Callable[[re.Match[str], str, str], Weight | None],
    *,
    any_contrast: bool = False,
) -> Answer | None:
    """The one answer among the matches of `pattern` in clean, lower-case text.

    `weigh` gets each match with what stands before and after it in its sentence, and returns None for one
    that is about something else. With `any_contrast`, a "but" competes even inside a later sentence.
    """
    answer, plainest, end = None, EMBEDDED, 0
    for match in reversed(list(pattern.finditer(text))):
        before, after = _sentence(text, *match.span())
        if plainest >= STATED and len(before) > 20 and not _MAY_OFFER.search(f" {before}"):
            continue  # Too deep in its sentence to compete, so not worth weighing.
        if not (weighed := weigh(match, before, after)):
            continue
        value, plainness = weighed
        if before.endswith("? ") and match.end() < len(text) - 1:
            plainness = EMBEDDED  # The answer to a question that the reply asks itself is only a step.
        if answer is None:
            answer = value
        if answer is None or (value != answer and plainness >= plainest - (plainest <= CONCLUDED)):
            return None
        if value == answer and plainness > plainest:
            end = match.end() if plainest < CONCLUDED else end
            plainest = plainness
    # A mere mention counts only in the sentence that opens or closes the reply.
    buried = plainest == MENTIONED and _BREAK.search(text, 0, end) and _BREAK.search(text, end)
    if not plainest or buried or taken_back(text[end:], any_contrast=any_contrast):
        return None
    return Answer(answer, text[end:])


def taken_back(rest: str, *, any_contrast: bool = False) -> bool:
    """Whether what follows an answer retracts or opposes it. A later sentence may add a caveat."""
    for contrast in _CONTRAST.finditer(rest):
        before, after = _sentence(rest, *contrast.span(1))
        is_caveat = _CAVEAT.match(before + contrast[1] + after)
        if len(before) == contrast.start(1) or ((any_contrast or not before) and not is_caveat):
            return True
    return RETRACTION.search(rest) is not None


def _sentence(text: str, start: int, end: int) -> tuple[str, str]:
    """What stands before and after a span in its sentence. A heading belongs to the line below it."""
    before = text[max(start - 300, 0) : start]
    ends = before.rfind(". "), before.rfind("! "), before.rfind("? ", 0, -1), before.rfind("\n", 0, -1)
    if (mark := max(ends)) >= 0:
        before = before[mark + 1 :].lstrip(" ")
    if before.endswith("\n"):
        line = before[:-1]
        runs_on = line.endswith((" or", " and", " to", " is", ":", "?"))
        before = f"{line} " if runs_on else f"{line}: " if _HEADING.fullmatch(line) else ""
    return before, _matched(_SENTENCE_END, text[end : end + 300])


def _matched(pattern: re.Pattern[str], text: str) -> str:
    return match[0] if (match := pattern.match(text)) else ""
