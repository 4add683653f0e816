"""What every answer type offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from causalrun.answers.cleaning import clean
from causalrun.core.items import Fact

if TYPE_CHECKING:
    import polars as pl

    from causalrun.core.calls import TokenChoice

Facts: TypeAlias = Mapping[str, Fact]
Values: TypeAlias = tuple[Fact, ...]


class AnswerType(ABC):
    """How replies are read. A new type needs only `columns` and `extract`.

    Every method takes `facts`, the item's columns, since the possible answers may differ between items.

    >>> class Length(AnswerType):
    ...     columns = {"judgment": int}
    ...
    ...     def extract(self, text, facts):
    ...         return (len(text.split()),)
    >>> Length().read("<think>Keep it short.</think>**Two words**", {})
    (2,)
    """

    columns: Mapping[str, type]
    """What `read` fills, `judgment` first."""
    bare: Mapping[str, Values] = {}
    """Common replies, which are looked up instead of read."""

    @abstractmethod
    def extract(self, text: str, facts: Facts) -> Values | None:
        """The values for `columns` in a reply that has lost its thinking and markup, or None in any doubt."""

    def read(self, text: str, facts: Facts) -> Values | None:
        """The values for `columns` in a complete reply, or None in any doubt."""
        if len(text) < 5 and text in self.bare:
            return self.bare[text]
        text = clean(text)
        return self.bare.get(text[:5]) or self.extract(text, facts) if text else None

    def read_truncated(self, text: str, facts: Facts) -> Values | None:
        """The same for a reply that hit the token limit, only where the answer stands ahead of the cut."""
        return None

    def options(self, facts: Facts) -> tuple[str, ...]:
        """The replies that the item asks for, if they are few."""
        return ()

    def parse(self, value: str, facts: Facts) -> Fact:
        """A gold value or a table's cell as a judgment. Raises ValueError, with the remedy, if it is none."""
        if values := self.read(value, facts):
            return values[0]
        raise ValueError("is not an answer. Write it as a reply would give it.")

    def write(self, value: Fact, facts: Facts) -> str:
        """A reply that gives this judgment, for simulated agents."""
        return str(value)

    def reminder(self, facts: Facts) -> str:
        """The message that asks once more for the answer alone. It is part of a reply's identity."""
        return "Reply with your answer and nothing else."

    def probabilities(
        self, logprobs: list[TokenChoice], facts: Facts
    ) -> tuple[dict[str, float], float] | None:
        """Each option's probability where the answer stands, and the share that they held together."""
        return None

    def settle(self, judgments: pl.LazyFrame) -> pl.LazyFrame:
        """Applies the rules that need all of an agent's replies."""
        return judgments
