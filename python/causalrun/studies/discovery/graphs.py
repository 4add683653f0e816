"""The graphs to ask about: six classic ones, or a user's own."""

import re
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from causalrun.core.errors import suggest
from causalrun.core.settings import Settings, Several

MAX_VARIABLES = 200

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


def _split_edge(edge: object) -> object:
    ends = re.split(r"-+>|→", edge[:1000]) if isinstance(edge, str) else edge
    if not isinstance(ends, list | tuple) or len(ends) != 2 or "<" in str(ends[0])[-1:]:
        raise ValueError(f"{edge!r:.60} is not one edge. Write it as: cause -> effect")
    return ends


class Graph(Settings):
    name: Name
    edges: list[Annotated[tuple[Name, Name], BeforeValidator(_split_edge)]]
    variables: list[Name] = Field(default_factory=list)
    """All the variables. Needed only if some have no edge."""
    plural: list[Name] = Field(default_factory=list)
    """The variables and synonyms that take a plural verb."""
    synonyms: dict[Name, Several[Name]] = Field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return self.variables or list(dict.fromkeys(name for edge in self.edges for name in edge))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 2 <= len(self.names) <= MAX_VARIABLES:
            raise ValueError(f"has {len(self.names)} variables. Give 2 to {MAX_VARIABLES}.")
        words = [*self.names, *(word for words in self.synonyms.values() for word in words)]
        spellings: dict[str, str] = {}
        for word in words:
            if (key := word.casefold()) in spellings:
                raise ValueError(
                    f'"{spellings[key]}" and "{word}" are the same name. Use it once, spelt one way.'
                )
            spellings[key] = word
        _require([*(name for edge in self.edges for name in edge), *self.synonyms], self.names)
        _require(self.plural, words)
        order = TopologicalSorter[str]()
        for cause, effect in self.edges:
            order.add(effect, cause)
        try:
            order.prepare()
        except CycleError as error:
            raise ValueError(
                f"has the cycle {' -> '.join(error.args[1])}. Remove one of its edges."
            ) from None
        return self


def _require(used: list[str], known: list[str]) -> None:
    if unknown := sorted(set(used) - set(known)):
        raise ValueError(f'"{unknown[0]}" is not one of its variables. {suggest(unknown[0], known)}')


CLASSIC: dict[str, dict[str, Any]] = {
    "altitude": {"edges": ["altitude -> temperature"]},
    "health": {
        "edges": ["age -> nutrition", "age -> health", "nutrition -> health", "health -> mobility"],
        "synonyms": {
            "age": ["years lived"],
            "nutrition": ["diet", "eating habits"],
            "health": ["bodily condition", "wellness"],
            "mobility": ["ease of movement", "the ability to get around"],
        },
        "plural": ["years lived", "eating habits"],
    },
    "driving": {"edges": ["driving style -> remaining fuel", "car type -> remaining fuel"]},
    "recovery": {
        "edges": ["treatment -> recovery speed", "preconditions -> recovery speed"],
        "plural": ["preconditions"],
    },
    "cancer": {
        "edges": [
            "pollution -> cancer",
            "smoking -> cancer",
            "cancer -> x-ray findings",
            "cancer -> dyspnoea",
        ],
        "plural": ["x-ray findings"],
    },
    "earthquake": {
        "edges": [
            "a burglary -> an alarm",
            "an earthquake -> an alarm",
            "an alarm -> a call from John",
            "an alarm -> a call from Mary",
        ]
    },
}


def named_graph(value: object) -> object:
    """A classic graph's settings, given its name."""
    if not isinstance(value, str):
        return value
    if value not in CLASSIC:
        raise ValueError(
            f'no graph is called "{value}". {suggest(value, CLASSIC)} Or give its name and edges.'
        )
    return {"name": value, **CLASSIC[value]}
