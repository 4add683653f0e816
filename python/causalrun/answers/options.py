"""What the answer types with a few possible answers share."""

from __future__ import annotations

import re
from itertools import accumulate
from math import exp
from typing import TYPE_CHECKING

from causalrun.answers.base import AnswerType, Facts
from causalrun.answers.cleaning import clean, without_thinking
from causalrun.answers.rule import WORD

if TYPE_CHECKING:
    import polars as pl

    from causalrun.core.calls import TokenChoice

ABSTENTION = re.compile(
    rf"{WORD}(?:no (?:definit\w+|clear|way to|idea|information)|(?:not|t) (?:sure|know)|it depends|unclear"
    r"|(?:not (?:\w+ )?enough|insufficient) (?:information|data|evidence)|undetermined|(?:unknown|maybe)\W*$"
    r"|(?:cannot|can't|won't|(?:unable|(?:im|not )possible) to) (?:be )?"
    r"(?:say|tell|know|determin|answer|decid))"
)
_AROUND_TOKEN = " \n\t*_`\"'()[]{}.,:!>▁Ġ"


class Options(AnswerType):
    """A question with a few possible answers, which a reply may decline in words."""

    def abstains(self, text: str) -> bool:
        """Whether an unread reply says that it cannot tell."""
        return ABSTENTION.search(f" {clean(text).lower()}") is not None

    def settle(self, judgments: pl.LazyFrame) -> pl.LazyFrame:
        """Adds the column `abstained`."""
        import polars as pl

        unread = pl.when(pl.col("status") == "unparsed").then("excerpt")
        return judgments.with_columns(
            abstained=unread.map_elements(self.abstains, pl.Boolean).fill_null(False)
        )

    def reminder(self, facts: Facts) -> str:
        *others, last = self.options(facts)
        return f"Reply with {', '.join(others)} or {last} and nothing else."

    def spellings(self, facts: Facts) -> dict[str, str]:
        """The option that each token stands for, in lower case."""
        return {option.lower(): option for option in self.options(facts)}

    def probabilities(
        self, logprobs: list[TokenChoice], facts: Facts
    ) -> tuple[dict[str, float], float] | None:
        spellings = self.spellings(facts)
        place = self._place([token for token, _ in logprobs], spellings, facts)
        shares = dict.fromkeys(self.options(facts), 0.0)
        for token, logprob in [] if place is None else logprobs[place][1]:
            if option := spellings.get(token.strip(_AROUND_TOKEN).lower()):
                shares[option] += exp(logprob)
        mass = sum(shares.values())
        return ({option: share / mass for option, share in shares.items()}, min(mass, 1)) if mass else None

    def _place(self, tokens: list[str], spellings: dict[str, str], facts: Facts) -> int | None:
        """The first token that decides the reading. In an unread reply, the first word after the thinking."""
        text = "".join(tokens)
        start = len(text) - len(without_thinking(text).lstrip())
        words = [token.strip(_AROUND_TOKEN).lower() for token in tokens]
        places = [at for at, end in enumerate(accumulate(map(len, tokens))) if end > start and words[at]]
        if not (values := self.read(text, facts)):
            return next((at for at in places if not words[at].startswith("<|")), None)
        for at in [at for at in places if words[at] in spellings][-20:]:
            for other in [option for option in self.options(facts) if option != spellings[words[at]]][:1]:
                swapped = tokens[at].lower().replace(words[at], other)
                if self.read("".join([*tokens[:at], swapped, *tokens[at + 1 :]]), facts) != values:
                    return at
        return None
