"""Which puzzles to ask, and with how many worked examples."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from causalrun.core.items import Item
from causalrun.core.settings import Count, Several, Whole
from causalrun.design import base
from causalrun.studies.chains.puzzles import Puzzle, ask, generate, published_layout, spell

MAX_LENGTH = 1_000
MAX_PREMISES = 20_000_000
"""In all the prompts together."""

_EXAMPLES = (
    ("XY YZ", "XZ", "The links lead from X to Y and on to Z, so the answer is yes."),
    ("ZY YX", "ZX", "The links lead from Z to Y and on to X, so the answer is yes."),
    ("XY YZ", "YX", "The links lead from Y to Z and stop short of X, so the answer is no."),
    ("YZ XY", "XZ", "The links lead from X to Y and on to Z, so the answer is yes."),
    ("XY VW YZ WX", "MZ", "None of the links starts at M, so the answer is no."),
    ("XY VW YZ WX", "VZ", "The links lead from V to W, X, Y and on to Z, so the answer is yes."),
    ("VW WX XY YZ", "XW", "The links lead from X to Y and Z and stop short of W, so the answer is no."),
    ("VW WX YZ", "VZ", "The links lead from V to W and X and stop short of Z, so the answer is no."),
)
_WORKED = [
    f"Q: {ask(spell(links), query[0], query[1])}\nA: {answer}\n\n" for links, query, answer in _EXAMPLES
]


class Design(base.Design):
    facts: ClassVar[Mapping[str, type]] = {
        "layout": str,
        **dict.fromkeys(["shots", "length", "distance"], int),
        "query": str,
        "shuffled": bool,
        "renamed": bool,
        "cause": str,
        "effect": str,
        "gold": bool,
    }
    own_factors = ("shots",)
    has_closing = True

    layout: Several[Literal["generated", "published"]] = Field(default=["generated"])
    shots: Several[Annotated[Whole, Field(ge=0, le=len(_EXAMPLES))]] = Field(default=[0])
    lengths: Several[Annotated[Whole, Field(ge=2, le=MAX_LENGTH)]] = Field(default=list(range(2, 11)))
    """How many variables a generated chain has."""
    items_per_length: Count = 24

    @field_validator("items_per_length")
    @classmethod
    def _balanced(cls, value: int) -> int:
        if value % 2:
            raise ValueError(f"{value} items cannot be half yes and half no. Give an even number.")
        return value

    @model_validator(mode="after")
    def _usable(self) -> Self:
        # Values are compared, not keys, because a stored config spells out its defaults.
        for key in ("lengths", "items_per_length"):
            if "generated" not in self.layout and getattr(self, key) != Design.model_fields[key].default:
                raise ValueError(f"the published layout is fixed. Remove {key}, or add generated to layout.")
        premises = sum(self.lengths) * self.items_per_length * len(self.shots)
        if premises > MAX_PREMISES:
            raise ValueError(
                f"the prompts would hold {premises:,} premises, over the limit of {MAX_PREMISES:,}. "
                "Lower lengths, items_per_length or shots."
            )
        return self

    def count(self) -> int:
        sizes = {"published": len(published_layout()), "generated": len(self.lengths) * self.items_per_length}
        return len(self.shots) * sum(sizes[layout] for layout in self.layout)

    def items(self, seed: int) -> Iterator[Item]:
        closing = self.closing("")
        for shots in self.shots:
            examples = "".join(_WORKED[:shots])
            if "published" in self.layout:
                for index, puzzle in enumerate(published_layout()):
                    yield to_item(puzzle, "published", f"{index}", shots, examples, closing)
            if "generated" in self.layout:
                for length in self.lengths:
                    for index, puzzle in enumerate(islice(generate(length, seed), self.items_per_length)):
                        yield to_item(puzzle, "generated", f"{length}.{index}", shots, examples, closing)


def to_item(
    puzzle: Puzzle, layout: str, number: str, shots: int, examples: str = "", closing: str = ""
) -> Item:
    facts = puzzle.facts()
    facts["layout"], facts["shots"] = layout, shots
    question = f"{puzzle.question()} {closing}" if closing else puzzle.question()
    prompt = f"{examples}Q: {question}\nA:" if shots else question
    return Item(f"{layout}/{number}/{shots}-shot", prompt, facts, shared=len(examples))
