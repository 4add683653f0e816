"""A cover story: three variables, two causal links and the words for them."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from causalrun.core.errors import suggest
from causalrun.core.settings import Probability, Settings, Several
from causalrun.studies.collider.tasks import LINKS, Graph
from causalrun.studies.collider.wording import Wording

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Alphabet = Literal["letters-digits", "digits-symbols", "all"]

_STANDARD_POLARITIES = ("ppp", "pmm", "mmp", "mpm")


def _polarity(text: str) -> str:
    if not re.fullmatch("[pm]{3}", text.lower()):
        raise ValueError(f'found "{text}". Give three letters, each p or m, such as "pmm".')
    return text.lower()


Polarity = Annotated[Word, AfterValidator(_polarity)]


class Variable(Settings):
    description: Text | None = None
    poles: Several[Word]
    """The word for being present: under p, and optionally under m."""
    absent: Word = "normal"
    plural: bool = False
    base_rate: Probability | None = None
    """How often it is present when none of its causes in the story is."""

    @model_validator(mode="after")
    def _distinct_states(self) -> Self:
        if len(self.poles) > 2:
            raise ValueError(f"{len(self.poles)} poles. Give one or two.")
        if self.absent in self.poles:
            raise ValueError(f'"{self.absent}" is both a pole and the absent state. Set `absent` to another.')
        return self


class Link(Settings):
    cause: Word
    effect: Word
    mechanism: Text | None = None
    mechanisms: dict[Word, Text] = Field(default_factory=dict)
    """By the poles of cause and effect, as in `low -> high`."""
    strength: Probability | None = None

    def explanation(self, poles: tuple[str, str]) -> str | None:
        by_poles = {_poles_in(key): text for key, text in self.mechanisms.items()}
        return by_poles.get(poles, self.mechanism)


def _poles_in(key: str) -> tuple[str, ...]:
    return tuple(pole.strip() for pole in re.split("->|→", key))


class Story(Settings):
    name: Word
    """The judgments' `domain`."""
    graph: Graph = "collider"
    introduction: Text
    case: Word
    """What one observation is of, such as "economy"."""
    cases: Word
    variables: dict[Word, Variable]
    links: list[Link]
    polarities: Several[Polarity] | None = None
    """A letter for each variable, in the order of `variables`."""
    wording: Wording = Field(default_factory=Wording)
    alphabet: Alphabet = "letters-digits"
    """What the names of its abstract twin are drawn from."""

    @cached_property
    def numbered(self) -> tuple[str, str, str]:
        """The variables' names by number: the middle, then outer 1 and 2."""
        arrows = {(link.cause, link.effect) for link in self.links}
        for middle in self.variables:
            first, second = (name for name in self.variables if name != middle)
            for names in ((middle, first, second), (middle, second, first)):
                if arrows == {(names[cause], names[effect]) for cause, effect in LINKS[self.graph]}:
                    return names
        names = ("B", "A", "C")
        shape = " and ".join(f"{names[cause]} -> {names[effect]}" for cause, effect in LINKS[self.graph])
        raise ValueError(
            f"the links do not form a {self.graph}, which is {shape}. "
            "Correct them, or set `graph` to collider, fork or chain."
        )

    @property
    def variants(self) -> list[str]:
        """The polarities listed, or else the usual four as far as the variables have second poles."""
        two_poles = [len(variable.poles) == 2 for variable in self.variables.values()]
        usual = (
            "".join(letter if possible else "p" for letter, possible in zip(letters, two_poles, strict=True))
            for letters in _STANDARD_POLARITIES
        )
        return self.polarities or list(dict.fromkeys(usual))

    def poles(self, polarity: str) -> dict[str, str]:
        """Each variable's word for being present."""
        pairs = zip(self.variables.items(), polarity, strict=True)
        return {name: variable.poles["pm".index(letter)] for (name, variable), letter in pairs}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.variables) != 3 or len(self.links) != 2:
            found = f"{len(self.variables)} variables and {len(self.links)} links"
            raise ValueError(f"found {found}. A story has 3 variables and 2 links.")
        # Each stage relies on the one before.
        for stage in (self._unknown_names, self._unused_words):
            if problems := list(stage()):
                raise ValueError(" ".join(problems))
        return self

    def _unknown_names(self) -> Iterator[str]:
        for index, link in enumerate(self.links):
            for name in (link.cause, link.effect):
                if name not in self.variables:
                    yield f'links[{index}]: no variable is "{name}". {suggest(name, self.variables)}'
        for polarity in self.variants:
            for (name, variable), letter in zip(self.variables.items(), polarity, strict=True):
                if letter == "m" and len(variable.poles) == 1:
                    yield f'polarity {polarity} needs a second pole for "{name}". Add one.'

    def _unused_words(self) -> Iterator[str]:
        """Whatever would reach no prompt, and mechanisms that some prompts would lack."""
        variants = [self.poles(polarity) for polarity in self.variants]
        for name in self.numbered:
            for pole in set(self.variables[name].poles) - {poles[name] for poles in variants}:
                yield f'no polarity uses the pole "{pole}" of "{name}". Remove it, or add a polarity.'
        for index, link in enumerate(self.links):
            needed = list(dict.fromkeys((poles[link.cause], poles[link.effect]) for poles in variants))
            yield from (f"links[{index}] {problem}" for problem in _mechanism_problems(link, needed))
        effects = {link.effect for link in self.links}
        stated = {name for name, variable in self.variables.items() if variable.base_rate is not None}
        used = {
            "base_rate": bool(stated - effects),
            "leak": bool(stated & effects),
            "strength": any(link.strength is not None for link in self.links),
        }
        for key, is_used in used.items():
            if getattr(self.wording, key) and not is_used:
                yield f"wording.{key} reaches no prompt. State such a number, or remove it."


def _mechanism_problems(link: Link, needed: list[tuple[str, str]]) -> Iterator[str]:
    keys = ", ".join(f'"{cause} -> {effect}"' for cause, effect in needed)
    if link.mechanism and link.mechanisms:
        yield "has both `mechanism` and `mechanisms`. Keep one."
    elif link.mechanism and len(needed) > 1:
        yield f"has one mechanism for several polarities. Give `mechanisms` for {keys}."
    elif link.mechanisms:
        given = [_poles_in(key) for key in link.mechanisms]
        for index, (key, poles) in enumerate(zip(link.mechanisms, given, strict=True)):
            if poles not in needed or poles in given[:index]:
                yield f'has a mechanism for "{key}", which would reach no prompt. Give one each for {keys}.'
        for cause, effect in needed:
            if (cause, effect) not in given:
                yield f'has no mechanism for "{cause} -> {effect}". Add it, or list fewer `polarities`.'
