"""Reading a yes or a no from a reply. A reply that gives both, or only mentions one, gives neither."""

import re
from random import Random

from causalrun.core.items import Item
from causalrun.core.settings import Probability
from causalrun.studies.base import Reasoner

_BARE = {
    spell(word) + end: word == "yes"
    for word in ("yes", "no")
    for spell in (str.lower, str.title, str.upper)
    for end in ("", ".")
}
_DECORATION = re.compile(
    r'[`#"“”$}\r]|[*_](?![0-9])|(?<![0-9])[*_]|\\(?:text|textbf|mathbf|mathrm)\{|\\[()\[\]]'
)
_LABEL = re.compile(r"\\boxed\{|<answer>")
_NEXT_QUESTION = "\nQ:"

# Before most words, "no" is a determiner ("no definitive answer"), so only these may follow it.
_CLAUSE = "it|they|there|the|that|this|i|we|not|because|since|as|and|but|based|given|in|according|[a-z]"
_WORD = re.compile(
    rf"\b(?:yes\b(?! if\b| when\b)|no\b(?!-\w)(?! (?!(?:{_CLAUSE})\b)\w))"
    r"(?!'? ?\?)(?!'?,? ?(?:or|and|nor|/|\|) ?(?:\w+ )?'?(?:yes|no)\b(?! \w))"
)
_MANNER = (
    r"(?:(?:indirectly|generally|probably|likely|most likely|clearly|definitely|in general|well),? )?['(\[]?"
)
_STATES = r"(?: to (?:the|this|your) question)?(?: is:?| would be| must be| ?:| [-–—])\s"
_LEAD = re.compile(
    r"(?:(?P<mentioned>(?:\b(?:if|whether|unless|when)|(?:not|n't) \w+(?: that)?) the (?:\w+ )?answer is )"
    rf"|(?P<final>\bfinal (?:answer|verdict)(?:{_STATES}|\n))"
    rf"|(?P<stated>\b(?:answer|verdict|conclusion)(?:{_STATES}|:|\n)|\b(?:so|therefore|thus|hence)[,:]?\s"
    r"|\bin (?:short|summary|conclusion)[,:]\s|[.!] |[^?]\n)"
    rf"|(?P<asked>\?\s)){_MANNER}\Z"
)
_OPENING = re.compile(rf"(?:a:\s)?\W{{0,3}}{_MANNER}")
_REACH = 70
"""How far before a yes or no its lead may start. The bound keeps reading linear."""


def plain(text: str) -> str:
    """A reply without its thinking, markup and blank lines, or the further questions that it made up."""
    text = text.rpartition("</think>")[2].partition("<think>")[0].strip().partition(_NEXT_QUESTION)[0]
    text = _LABEL.sub(" Final answer: ", _DECORATION.sub("", text)).replace("’", "'")
    return "\n".join(" ".join(words) for line in text.split("\n") if (words := line.split()))


def read_verdict(text: str) -> bool | None:
    """True for yes and False for no, if the reply states one and not the other."""
    verdicts = stated_verdicts(text)
    return verdicts.pop() if len(verdicts) == 1 else None


def stated_verdicts(text: str) -> set[bool]:
    """The verdicts that a reply gives as its answer. A "final answer" overrides the rest."""
    if text in _BARE:
        return {_BARE[text]}
    text = plain(text).lower()
    final: set[bool] = set()
    stated: set[bool] = set()
    for word in _WORD.finditer(text):
        start, verdict = word.start(), word[0] == "yes"
        if _OPENING.fullmatch(text, 0, start):
            stated.add(verdict)
        elif lead := _LEAD.search(text, max(0, start - _REACH), start):
            if lead.lastgroup == "final":
                final.add(verdict)
            # The answer to a question that the reply asks itself is a step, unless nothing follows.
            elif lead.lastgroup == "stated" or (lead.lastgroup == "asked" and len(text) - word.end() <= 1):
                stated.add(verdict)
    return final or stated


def read_cut_verdict(text: str) -> bool | None:
    """The verdict of a reply that hit the token limit: one that it opened with, or had finished giving."""
    if _NEXT_QUESTION in text.strip():
        return read_verdict(text)
    opening = re.match(r"(yes|no)[,.!;:\n]", plain(text), re.IGNORECASE)
    verdict = read_verdict(text)
    return verdict if opening and verdict == (opening[1].lower() == "yes") else None


def say(verdict: object) -> str:
    return "Yes." if verdict else "No."


class Guesser(Reasoner):
    """Ignores the question."""

    yes_rate: Probability = 0.5

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        return say(random.random() < self.yes_rate)
