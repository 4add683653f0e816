"""A cover story: variables, the causal links between them, and the words for them."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import cycle
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from causalrun.core.errors import suggest
from causalrun.core.settings import Probability, Settings, Several
from causalrun.design.stories.wording import SENTENCES, Template
from causalrun.networks import Network
from causalrun.networks.shapes import SHAPES, Shape, shape_of

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Alphabet = Literal["letters-digits", "digits-symbols", "all"]
_AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
Combine = Annotated[Literal["any", "all"], _AnyCase]

_STANDARD_POLARITIES = ("ppp", "pmm", "mmp", "mpm")


def _polarity(text: str) -> str:
    if not re.fullmatch("[pm]+", text.lower()):
        raise ValueError(f'found "{text}". Give a letter for each variable, p or m, such as "pmm".')
    return text.lower()


def _sentence(key: str) -> str:
    if key not in SENTENCES:
        raise ValueError(f"unknown key. {suggest(key, SENTENCES)}")
    return key


Polarity = Annotated[Word, AfterValidator(_polarity)]


class Variable(Settings):
    description: Text | None = None
    poles: Several[Word]
    """The word for being present: under p, and optionally under m."""
    absent: Word = "normal"
    plural: bool = False
    base_rate: Probability | None = None
    """How often it is present when none of its causes in the story is."""
    combine: Combine | None = None
    """Whether any one of its generating causes is enough, or all are needed. The story's by default."""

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
    kind: Annotated[Literal["generates", "causes", "prevents"], _AnyCase] = "generates"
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
    graph: Shape | None = None
    """If given, the links must agree with it."""
    introduction: Text
    case: Word
    """What one observation is of, such as "economy"."""
    cases: Word
    variables: dict[Word, Variable]
    links: list[Link]
    combine: Combine = "any"
    """For every variable that has several generating causes."""
    polarities: Several[Polarity] | None = None
    """A letter for each variable, in the order of `variables`."""
    wording: dict[Annotated[str, AfterValidator(_sentence)], Template | None] = Field(default_factory=dict)
    alphabet: Alphabet = "letters-digits"
    """What the names of its abstract twin are drawn from."""

    @cached_property
    def network(self) -> Network:
        together = [
            name
            for name, variable in self.variables.items()
            if variable.combine == "all"
            or (not variable.combine and self.combine == "all" and len(self.generators(name)) > 1)
        ]
        links = [(link.cause, link.effect, link.kind == "prevents") for link in self.links]
        return Network(links, variables=self.variables, combine_all=together)

    @cached_property
    def shape(self) -> tuple[Shape, tuple[str, ...]] | None:
        """Which of the `SHAPES` it has, if any, and its variables by their numbers there."""
        return shape_of(self.network, list(self.variables))

    def generators(self, name: str) -> list[str]:
        return [link.cause for link in self.links if link.effect == name and link.kind != "prevents"]

    def numbers(self, *, closed: bool = False) -> dict[str, float]:
        """The numbers that it states, under the parameter names of `noisy-or-free`.

        If it is `closed`, nothing but its links generates their effects.
        """
        stated: dict[str, float | None] = {}
        for name, variable in self.variables.items():
            role = "b" if self.network.parents(name) else "p"
            stated[f"{role}_{name}"] = 0.0 if closed and self.generators(name) else variable.base_rate
        for link in self.links:
            stated[f"{'v' if link.kind == 'prevents' else 'm'}_{link.cause}_{link.effect}"] = link.strength
        return {name: value for name, value in stated.items() if value is not None}

    @property
    def variants(self) -> list[str]:
        """The polarities listed, or else the usual four as far as the variables have second poles."""
        two_poles = [len(variable.poles) == 2 for variable in self.variables.values()]
        usual = (
            "".join(letter if possible else "p" for letter, possible in zip(cycle(letters), two_poles))
            for letters in _STANDARD_POLARITIES
        )
        return self.polarities or list(dict.fromkeys(usual))

    def poles(self, polarity: str) -> dict[str, str]:
        """Each variable's word for being present."""
        pairs = zip(self.variables.items(), polarity, strict=True)
        return {name: variable.poles["pm".index(letter)] for (name, variable), letter in pairs}

    @model_validator(mode="after")
    def _check(self) -> Self:
        # Each stage relies on the one before.
        for stage in (self._unknown_names, self._misfits, self._unused_words):
            if problems := list(stage()):
                raise ValueError(" ".join(problems))
        return self

    def _unknown_names(self) -> Iterator[str]:
        for index, link in enumerate(self.links):
            for name in (link.cause, link.effect):
                if name not in self.variables:
                    yield f'links[{index}]: no variable is "{name}". {suggest(name, self.variables)}'
        for polarity in self.variants:
            if len(polarity) != len(self.variables):
                yield f"polarity {polarity} needs {len(self.variables)} letters, one for each variable."
            for (name, variable), letter in zip(self.variables.items(), polarity, strict=False):
                if letter == "m" and len(variable.poles) == 1:
                    yield f'polarity {polarity} needs a second pole for "{name}". Add one.'

    def _misfits(self) -> Iterator[str]:
        if not self.network.links:
            yield "it has no links. Add one."
        if self.combine == "all" and not self.network.combine_all:
            yield "`combine: all` applies to no variable, since none has two generating causes. Remove it."
        if self.graph and self.graph != (self.shape and self.shape[0]):
            arrows = " and ".join(f"{'BAC'[cause]} -> {'BAC'[to]}" for cause, to in SHAPES[self.graph])
            yield f"the links do not form a {self.graph}, which is {arrows}. Correct them, or remove `graph`."

    def _unused_words(self) -> Iterator[str]:
        """Whatever would reach no prompt, and mechanisms that some prompts would lack."""
        variants = [self.poles(polarity) for polarity in self.variants]
        for name in self.variables:
            for pole in set(self.variables[name].poles) - {poles[name] for poles in variants}:
                yield f'no polarity uses the pole "{pole}" of "{name}". Remove it, or add a polarity.'
        for index, link in enumerate(self.links):
            needed = list(dict.fromkeys((poles[link.cause], poles[link.effect]) for poles in variants))
            yield from (f"links[{index}] {problem}" for problem in _mechanism_problems(link, needed))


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
