"""Answers that are one of several options."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase

from causalrun.answers import rule
from causalrun.answers.base import Facts, Values
from causalrun.answers.cleaning import clean, without_thinking
from causalrun.answers.options import Options
from causalrun.core.errors import InputError
from causalrun.core.items import Fact

_MARK = 0xE000
"""Each mention of an option is replaced by one private character, so that its own words cast no doubt."""
_MARKS = re.compile("([\ue000-\ue019])(?:[.:)\\]]? (?:[-–—] )?\\(?\\1)?")
_IN_WORD = "0-9A-Za-z\u00c0-\u052f_"
# "A" and "I" are also words, and a small letter counts only where nothing but a label leads to it.
_LETTER = re.compile(
    rf"(?<![{_IN_WORD}'-])(?:(?i:(?:option|choice|plan|letter) \(?([a-z]))"
    r"|([B-HJ-Z]|[AI](?! (?!is\b|because|since|and\b|or\b)[a-z])"
    rf"|(?:(?<![\w,] )|(?<=is ))(?<!\.)[a-z](?! \w|\.\w)))(?![{_IN_WORD}-]|'\w)"
)
_FOLLOWS = re.compile(rf"{rule.CLAUSE_END}|[:)]| is (?:the )?(?:correct|right|best|answer)\b")
_REJECTED = re.compile(r"\)? (?:\w+ )?(?:\w*n't|not|cannot|fails|wrong|incorrect|has no)\b")


class Choice(Options):
    """One of up to 26 options, given by its letter or its text. The judgment is the text.

    Parameters
    ----------
    options : list of str
        The texts, if every item has the same.
    facts : list of str
        Or the facts that hold each item's texts, in the order shown. An empty one is no option.
    lettered : bool
        Whether the prompt shows letters. A letter that is also some option's text then counts as the letter,
        unless all of `options` are letters.

    Examples
    --------
    >>> Choice(options=["rain", "sprinkler"]).read("B, because it was sunny.", {})
    ('sprinkler',)
    """

    def __init__(
        self, *, options: Sequence[str] = (), facts: Sequence[str] = (), lettered: bool = True
    ) -> None:
        if bool(options) == bool(facts) or not 2 <= len(set(options or facts)) == len(options or facts) <= 26:
            raise InputError(
                "options: a choice needs 2 to 26 different options. List them, or their columns."
            )
        self.columns = {"judgment": str}
        self._texts, self._facts = tuple(map(str, options)), tuple(facts)
        self._lettered = lettered and not (
            options and all(re.fullmatch("[A-Za-z]", text) for text in self._texts)
        )

    def texts(self, facts: Facts) -> tuple[str, ...]:
        """The item's options, in the order shown."""
        return self._texts or tuple(str(facts[name]) for name in self._facts if facts[name] not in (None, ""))

    def options(self, facts: Facts) -> tuple[str, ...]:
        texts = self.texts(facts)
        return tuple(ascii_uppercase[: len(texts)]) if self._lettered else texts

    def spellings(self, facts: Facts) -> dict[str, str]:
        labels = dict(zip(map(str.lower, self.texts(facts)), self.options(facts), strict=True))
        # An option may be several tokens, so a start that no other option has stands for it.
        starts = Counter(text[:end] for text in labels for end in range(1, len(text) + 1))
        if self._lettered:
            return {text: labels[text] for text in labels if starts[text] == 1} | super().spellings(facts)
        if any(starts[text] > 1 for text in labels):
            return {}
        own = ((text[:end], labels[text]) for text in labels for end in range(1, len(text) + 1))
        return {start: label for start, label in own if starts[start] == 1}

    def read(self, text: str, facts: Facts) -> Values | None:
        texts, word = self.texts(facts), without_thinking(text).strip()
        for names in (self.options(facts), texts):
            if word in names:
                return (texts[names.index(word)],)
        return super().read(text, facts)

    def extract(self, text: str, facts: Facts) -> Values | None:
        texts, rejected = self.texts(facts), set()

        def weigh(match: re.Match[str], before: str, after: str) -> rule.Weight | None:
            option = texts[ord(match[1]) - _MARK]
            if _REJECTED.match(after) or before.endswith(("not ", "rather than ")):
                rejected.add(option)
                return None
            return rule.weight(option, before, after, ends_clause=_FOLLOWS.match(after))

        answer = rule.decide(self._marked(rule.ending(text), texts).lower(), _MARKS, weigh)
        return (answer.value,) if answer and answer.value not in rejected else None

    def parse(self, value: str, facts: Facts) -> Fact:
        texts, word = self.texts(facts), value.strip()
        for names in (self.options(facts), texts):
            same = [at for at, name in enumerate(names) if name.strip().lower() == word.lower()]
            if word in names or len(same) == 1:
                return texts[names.index(word) if word in names else same[0]]
        raise ValueError(f"is not one of the options. Write one of: {', '.join(texts)}.")

    def write(self, value: Fact, facts: Facts) -> str:
        return self.options(facts)[self.texts(facts).index(str(value))]

    def _marked(self, text: str, texts: tuple[str, ...]) -> str:
        names = list(map(_name, texts))
        letters = list(ascii_uppercase[: len(texts) * self._lettered].lower())

        def mark(match: re.Match[str]) -> str:
            name = match[match.lastindex or 0].lower()
            among = letters if name in letters else names
            return "/".join(chr(_MARK + at) for at, each in enumerate(among) if each == name) or match[0]

        text, lower = _MARKS.sub("", text), text.lower()
        present = [name for name in names if name and name in lower and not re.fullmatch("[a-z]", name)]
        if words := "|".join(map(re.escape, sorted(present, key=len, reverse=True))):
            whole = rf"(?<![{_IN_WORD}-])(?<!\d[.,/])(?:the )?({words})(?![{_IN_WORD}+#-]|[.,/]\d|'\w)"
            text = re.sub(whole, mark, text, flags=re.IGNORECASE)
        for letter, name in zip(letters, names, strict=False):
            if name in letters:  # In "A. B", where option A is the text B, only the first is a letter.
                text = re.sub(rf"(?i)\b({letter})[.:)] {name}\b", r"\1", text)
        return _LETTER.sub(mark, text)


@lru_cache(maxsize=4096)
def _name(option: str) -> str:
    """An option as a clean reply would give it."""
    return re.sub(r"^(?:the|an?) (?=[a-z]{2})", "", clean(option).lower().rstrip("."))
