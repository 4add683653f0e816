"""Simulated agents, which answer from an item's facts and need no key or network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from random import Random
from typing import Any, Self

from pydantic import SerializeAsAny

from causalrun.answers.base import AnswerType
from causalrun.core.codebook import Codebook
from causalrun.core.items import Item
from causalrun.core.settings import Probability, Settings


class Reasoner(Settings, ABC):
    """A simulated agent. Its fields are the `parameters` that a config can set.

    Examples
    --------
    >>> class Stubborn(Reasoner):
    ...     rating: int = 50
    ...     def answer(self, item, random, temperature):
    ...         return str(self.rating)
    >>> Stubborn(rating=80).answer(Item("any", "How likely is it?", {}), Random(0), None)
    '80'
    """

    @cached_property
    def reader(self) -> AnswerType:
        """The answer type of the study being run, whose `write` gives a reply for any judgment."""
        raise RuntimeError("a reasoner gets its answer type from `using`")

    def using(self, reader: AnswerType) -> Self:
        vars(self)["reader"] = reader
        return self

    def check(self, codebook: Codebook) -> None:
        """Raises InputError, before anything is sent, if it cannot answer this design."""

    @abstractmethod
    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        """The text of a reply, which then goes through the same reader as a model's."""


class Conditional(Reasoner):
    """Another reasoner, with some parameters changed at some levels of a factor: a known effect."""

    usual: SerializeAsAny[Reasoner]
    when: dict[str, dict[str, dict[str, Any]]]
    """Checked parameters, by factor and level."""

    @cached_property
    def _variants(self) -> dict[tuple[str, ...], Reasoner]:
        return {}

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        levels = tuple(level_name(item.facts.get(factor)) for factor in self.when)
        if levels not in self._variants:
            changes: dict[str, Any] = {}
            for by_level, level in zip(self.when.values(), levels, strict=True):
                changes |= by_level.get(level, {})
            self._variants[levels] = varied(self.usual, changes).using(self.reader)
        return self._variants[levels].answer(item, random, temperature)


class Guesser(Reasoner):
    """Ignores the question."""

    yes_rate: Probability = 0.5

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        return say(random.random() < self.yes_rate)


def varied(reasoner: Reasoner, changes: Mapping[str, Any]) -> Reasoner:
    return reasoner.model_validate(reasoner.model_dump(exclude_unset=True) | dict(changes))


def level_name(level: object) -> str:
    """A level as it is written in YAML."""
    return str(level).lower() if isinstance(level, bool) else str(level)


def say(verdict: object) -> str:
    return "Yes." if verdict else "No."
