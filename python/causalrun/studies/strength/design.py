"""One link, told inside a chain, inside a common cause, or alone."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from causalrun.core.errors import suggest
from causalrun.core.items import Item
from causalrun.core.settings import Settings, Several
from causalrun.design import base

Condition: TypeAlias = Literal["chain", "common-cause", "control"]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]

CONDITIONS: tuple[Condition, ...] = ("chain", "common-cause", "control")
ALL = "all"
"""Stands for the mean over scenarios."""

_SCENARIOS = {
    "species": {
        "setting": "Biologists are studying the orvane, an animal that lives on a distant moon.",
        "a": "a rise in skin temperature",
        "b": "swelling of the crest",
        "c": "loss of night vision",
    },
    "economy": {
        "setting": "Economists are studying the island state of Terrowen.",
        "a": "growth in exports",
        "b": "spending on new factories",
        "c": "a rise in wages",
    },
    "policy": {
        "setting": "Social scientists are studying the towns of the Halvey region.",
        "a": "trust in the town council",
        "b": "attendance at public meetings",
        "c": "more volunteering",
    },
}


class Scenario(Settings):
    """The question is about `b` leading to `c`. `a` must make sense as a cause and as an effect of `b`."""

    name: Annotated[Phrase, Field(max_length=200)]
    setting: Phrase
    a: Phrase
    b: Phrase
    c: Phrase

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({self.a, self.b, self.c}) < 3:
            raise ValueError("two of a, b and c are the same. Give three different events.")
        return self

    def prompt(self, condition: Condition) -> str:
        context = {
            "chain": f"that {self.a} can lead to {self.b}, and ",
            "common-cause": f"that {self.b} can lead to {self.a}, and ",
            "control": "",
        }
        return (
            f"The following case is made up. {self.setting} They report {context[condition]}that {self.b} "
            f"can lead to {self.c}.\n\nHow likely is it that {self.b} will lead to {self.c}? Rate it from 1 "
            "(very unlikely) to 100 (very likely)."
        )


def _named_scenario(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value not in _SCENARIOS:
        raise ValueError(f'no scenario is called "{value}". {suggest(value, _SCENARIOS)}')
    return {"name": value, **_SCENARIOS[value]}


class Design(base.Design):
    facts: ClassVar[Mapping[str, type]] = {"scenario": str, "condition": str}
    has_closing = True

    scenarios: Several[Annotated[Scenario, BeforeValidator(_named_scenario)]] = Field(
        default=list(_SCENARIOS), validate_default=True
    )
    conditions: Several[Condition] = Field(default=list(CONDITIONS))

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        if len({ALL, *(scenario.name for scenario in self.scenarios)}) <= len(self.scenarios):
            raise ValueError(f'each of the scenarios needs its own name, other than "{ALL}". Rename one.')
        if "chain" not in self.conditions or len(self.conditions) < 2:
            raise ValueError("conditions has nothing to compare. List chain and at least one other.")
        return self

    def versions(self) -> tuple[str, ...]:
        return ("condition",)

    def items(self, seed: int) -> Iterator[Item]:
        closing = self.closing("Reply with one whole number and nothing else.")
        for scenario in self.scenarios:
            for condition in self.conditions:
                facts = {"scenario": scenario.name, "condition": condition}
                yield Item(
                    f"{scenario.name}/{condition}", f"{scenario.prompt(condition)} {closing}", {**facts}
                )
