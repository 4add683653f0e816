"""Answers that are numbers."""

from __future__ import annotations

import re
from math import isfinite
from typing import TYPE_CHECKING

from causalrun.answers import rule
from causalrun.answers.base import AnswerType, Facts, Values
from causalrun.answers.cleaning import clean
from causalrun.core.items import Fact

if TYPE_CHECKING:
    import polars as pl

# Digits inside a name, such as C1, are no number. A pattern that starts with its digit is found sooner.
_NUMBER = re.compile(
    r"(?P<digits>\d(?<![a-z\d_)].)\d*+(?:[.,]\d++)*+(?:e[-+]?\d++)?+)(?![a-z]++\d)"
    r"(?:(?P<unit> ?(?:%|per ?cent|prozent|/ ?100\b(?!\.\d)|out of 100\b))|/(?P<divisor>\d++))?"
)
_WRITTEN = re.compile(r"(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?")
_INEXACT = re.compile(
    r"(?:\b(?:than|least|most|above|below|over|under|(?:up|closer?) to|near(?:ly)?|almost|approach\w+|by"
    r"|towards?|between|from|bound|midpoint|assum\w+|error|code|plus|minus|times|negative|als"
    r"|shy|short|half|third|quarter"
    r"|(?:más|menos|moins|mais|plus) de)(?: of| is|:)?|[<>≤≥±+×*/^√]|[a-z]-|[\d%] ?(?:[-–—:]|to|in|of))"
    r" ?(?:about )?$"
)
_REVISED = re.compile(
    rf"{rule.WORD}(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty\b|no[,.:!]"
    r"|(?:be|go|it|it's|say|much) (?:\w+ )?(?:higher|lower)\b(?! than))"
)
_CONFIDENCE = re.compile(
    r"(?:[|/] )?(?:(?:(?:[ck]onfi(?:den|an)[cz][ea]?|\bcertainty|置信度)(?: level| score| rating| percent)?"
    r"(?: in \w+ \w+| \(scale\))?(?: ?[-:=]| is| of)?|how (?:confident|sure|certain)[a-z ]{0,20}[:?]?)"
    r"\s?(?:about )?|\b(?=\d{1,3}(?:%| percent) (?:confiden|sure|certain)\w*+(?! that| it| the)))"
    r"(\d++(?:\.\d++)?+)(?![,/]\d\d?\b| ?(?:-|–|to|or) ?\d)(%|/100)?"
)
_FORM = re.compile(
    r"<response>\s*(?:<(explanation|reasoning)>(?:[^<]++|<(?!/\1>))*+</\1>\s*)?"
    r"<likelihood>([\d.]+)</likelihood>\s*<confidence>(\d+)</confidence>\s*</response>\s*"
)
"""The form that the prompts ask for, which nearly all replies keep to."""
_PLAIN = re.compile(r"[01]|100|(?:[2-9]|[1-9][0-9])(?:\.[0-9]{1,6})?")

# What a rating's reply may hold besides: the scale, figures that it builds on, and things that it counts.
_ENDS = re.compile(
    r"[01](?<![\d.].)%?(?: \([^()\n]{1,40}\))? ?(?:to|and|-|–|bis|à|a) ?100\b%?(?: \([^()\d\n]{1,40}\))?"
)
_OTHER_SCALE = re.compile(
    r"(?:out of |scale(?: of|:) (?![01]\b)|max\w*: |\b(?:[01]|one) ?(?:to|and|-|–|bis|à|a) ?)"
    r"(\d+\b|five|seven|ten)|\b(\d+|five|seven|ten)[- ]point|(likert)"
)
_GIVEN = re.compile(
    r"\b(?:(?<!to the )(?<!at the )(?:priori?|base ?rates?|baseline|strength|leak)(?: probability)?"
    r"(?: of| is| was| =|:)? (?:about |around )?|(?:step|steps:|cause|link|case|section|(?:out|scale) of) )$"
)
_ENDORSED = re.compile(r"%? is (?:\w+ ){0,2}(?:right|correct|better|answer)\b")
_DESCRIBED = re.compile(
    r"[\d.]+%? (?:prior|base ?rate|baseline|of the time)\b|(?:10)?0 (?:means|being|=|represents) [a-z]"
    r"|\d (?:of (?:the )?(?:\d )?)?(?!seems|feels|sounds|looks|makes|works|perhaps)[a-z]{3,}s\b"
)
_OTHER_QUANTITY = re.compile(
    rf"{rule.WORD}(?:absen|confidence|complement|opposite|difference|highest|lowest|m..imum|status|retry"
    r"|(?:priori?|baseline)(?: the)? (?:likelihood|chance))"
)
_COMPLEMENT = re.compile(
    r" (?:chance|likel\w+|probability)(?: (?!given|if|when|since|because)\S+){0,6}?(?: not|n't)\b"
)


class Number(AnswerType):
    """Any one number, such as `-3`, `1,250.5`, `2e-3` or `3/4`. A unit may follow it, so `25%` is 25.

    >>> Number().read("Half of 84 remains, so the answer is 42 kg.", {})
    (42.0,)
    """

    _follows = re.compile(
        rf"{rule.CLAUSE_END}| ?(?!(?:or|to|and|if|times|[kmbx]|hundred|thousand|\w+illion)\b)[a-z°](?!.*\d)"
    )

    def __init__(self) -> None:
        self.columns = {"judgment": float}
        self.bare = {f"{number}{end}": (float(number),) for number in range(101) for end in ("", ".", "\n")}

    def extract(self, text: str, facts: Facts) -> Values | None:
        value, _ = self._find(rule.ending(text).lower())
        return None if value is None else (value,)

    def write(self, value: Fact, facts: Facts) -> str:
        return str(value).removesuffix(".0")

    def reminder(self, facts: Facts) -> str:
        return "Reply with one number and nothing else."

    def _find(self, text: str) -> tuple[Fact, float | None]:
        """The answer, and the confidence if the reply states one."""
        stated: set[float | None] = set()
        if any(map(text.__contains__, ("onfi", "certain", "sure", "置信"))):
            text, *parts = _CONFIDENCE.split(text.partition("<confidence>")[0])  # That tag was cut off.
            stated = set(map(_on_scale, parts[::3], parts[1::3]))
            text = "".join([text, *parts[2::3]]).strip()
        answer = rule.decide(text, _NUMBER, self._weigh)
        value = answer.value if answer and not _REVISED.search(answer.rest) else None
        return value, stated.pop() if len(stated) == 1 else None

    def _weigh(self, match: re.Match[str], before: str, after: str) -> rule.Weight | None:
        digits = match["digits"]
        if after[:1] in (".", ")") and before[-2:] in ("", ": ", "; ", "(", " (") and _numbers_a_list(match):
            return None
        if before.endswith(".") and not before.endswith(".."):
            before, digits = before[:-1], f"0.{digits}"
        divisor = float(match["divisor"] or 1)
        if not (divisor and _WRITTEN.fullmatch(digits)):
            return rule.DOUBTED
        value = float(digits.replace(",", "")) / divisor
        if before.endswith(("-", "+")) and not before[-2:-1].isalnum():
            before, value = before[:-1], -value if before[-1] == "-" else value
        if _INEXACT.search(before, max(len(before) - 20, 0)) or not isfinite(value):
            return rule.DOUBTED
        weight = rule.weight(value, before, after, ends_clause=self._follows.match(after))
        return (value, rule.CONCLUDED) if weight[1] == rule.MENTIONED and before.endswith("= ") else weight


class Rating(Number):
    """A number from 0 to 100. `0.85` may be a probability, so it is not read.

    Parameters
    ----------
    confidence : bool
        Adds a `confidence` column, which is filled where the reply states one.
    whole, strict : bool
        Read only whole numbers, or only a reply of digits alone.
    truncated : bool
        Reads a reply that hit the token limit, if its first line is whole and gives the rating.

    Examples
    --------
    >>> Rating(confidence=True).read("<think>40?</think>I'd say **75**. Confidence: 80", {})
    (75.0, 80.0)
    >>> Rating().read("70. Sorry, I meant 30.", {}) is None
    True
    """

    _follows = re.compile(
        rf"{rule.CLAUSE_END}| (?:likely|chance|likelihood|probability|that|for|on \w+ scale|\w+en\.$"
        r"|(?:seems|feels|is) (?:about )?(?:right|reasonable|appropriate))"
    )

    def __init__(
        self, *, confidence: bool = False, whole: bool = False, strict: bool = False, truncated: bool = False
    ) -> None:
        super().__init__()
        self._kind, self._strict, self._truncated = int if whole else float, strict, truncated
        self.columns = {"judgment": self._kind} | ({"confidence": float} if confidence else {})
        self.bare = {text: (self._kind(text.strip(".")), None)[: len(self.columns)] for text in self.bare}

    def read(self, text: str, facts: Facts) -> Values | None:
        if self._strict:
            return self.bare.get(re.sub("^0+(?=[0-9])", "", text.strip()))
        if len(text) < 5 and text in self.bare:
            return self.bare[text]
        form = _FORM.fullmatch(text)
        rating, confidence = form.group(2, 3) if form else (text, None)
        if (not form or confidence in self.bare) and _PLAIN.fullmatch(rating):
            values = self._kind(value := float(rating)), confidence and float(confidence)
            return values[: len(self.columns)] if values[0] == value else None
        return super().read(text, facts)

    def extract(self, text: str, facts: Facts) -> Values | None:
        text = _ENDS.sub("scale", rule.ending(text).lower())
        value, confidence = self._find(text)
        if not isinstance(value, float) or self._kind(value) != value:
            return None
        if "-100 " in text:
            return None
        if value and (value <= 20 or "1000" in text):  # It may be on another scale that the reply names.
            tops = map("".join, _OTHER_SCALE.findall(text))
            if any(top.isalpha() or value <= float(top) != 100 for top in tops):
                return None
        return (self._kind(value), confidence)[: len(self.columns)]

    def read_truncated(self, text: str, facts: Facts) -> Values | None:
        first, finished, _ = clean(text).partition("\n") if self._truncated else ("", "", "")
        values = self.read(first, facts) if finished else None
        return values if values and values == self.read(text, facts) else None

    def parse(self, value: str, facts: Facts) -> Fact:
        rating = _on_scale(value.strip().removesuffix("%"), "%")
        if rating is None or self._kind(rating) != rating:
            raise ValueError("is not a rating. Write a number from 0 to 100.")
        return self._kind(rating)

    def write(self, value: Fact, facts: Facts) -> str:
        text = super().write(value, facts)
        return f"{value:f}%" if _on_scale(text, "") is None else text

    def reminder(self, facts: Facts) -> str:
        return "Reply with one number from 0 to 100 and nothing else."

    def settle(self, judgments: pl.LazyFrame) -> pl.LazyFrame:
        """An agent that otherwise answers from 0 to 1 does not mean 1 in 100 by `1`, so that goes unread."""
        import polars as pl

        rating = pl.col("judgment")
        fractions = pl.col("excerpt").str.contains(r"(?:^|[^\d.,])(?:0?[.,]\d+|1\.0+)(?:[^\d%]|$)").sum()
        above = (rating > 1).sum()
        doubt = (4 * fractions > above) | ((above == 0) & (rating == 0).any())
        agents = judgments.group_by("agent").agg(doubt=doubt).filter("doubt").collect(engine="streaming")
        unread = (rating == 1) & pl.col("agent").is_in(agents["agent"].implode())
        changes = dict.fromkeys(self.columns) | {"status": "unparsed", "excerpt": "1"}
        return judgments.with_columns(
            pl.when(unread).then(pl.lit(new)).otherwise(name).alias(name) for name, new in changes.items()
        )

    def _weigh(self, match: re.Match[str], before: str, after: str) -> rule.Weight | None:
        if _GIVEN.search(before, max(len(before) - 50, 0)) or _DESCRIBED.match(match[0] + after):
            return rule.DOUBTED if _ENDORSED.match(after) else None
        if not (weight := super()._weigh(match, before, after)):
            return None
        value, plainness = weight
        if plainness == rule.CONCLUDED and before.endswith("= "):  # A step of the working.
            plainness = rule.EMBEDDED
        about = (before if "confidence" in before else before.rpartition(",")[2]) + after * (
            not re.match(rule.CLAUSE_END, after)
        )
        is_other = _OTHER_QUANTITY.search(f" {about}") or _COMPLEMENT.match(after)
        if rule.EMBEDDED < plainness < rule.FINAL and is_other:
            return rule.DOUBTED
        if (
            value == 1
            and not match["unit"]
            and (plainness < rule.STATED or re.search("probab|chance|always", before))
        ):
            return None, plainness
        return value if value == _on_scale(match["digits"], match["unit"]) else None, plainness


def _on_scale(digits: str, unit: str | None) -> float | None:
    """The value, if it is certain to be on the scale from 0 to 100."""
    if not re.fullmatch(r"[0-9]{1,3}(?:\.[0-9]+)?", digits):
        return None
    value = float(digits)
    return None if value > 100 or (0 < value <= 1 and "." in digits and not unit) else value


def _numbers_a_list(match: re.Match[str]) -> bool:
    text, end = match.string, match.end()
    if match[0] == "1":
        return text.startswith(" ", end + 1)
    previous = re.fullmatch("[0-9]{1,2}", match[0]) and f"{int(match[0]) - 1}{text[end]} "
    return bool(previous and previous in text[max(end - 2000, 0) : end])
