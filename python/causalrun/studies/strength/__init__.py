"""Chain versus common cause: is a link rated as stronger when it is part of a chain?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from causalrun.core.items import Fact, Item
from causalrun.core.settings import Number, Settings, Whole
from causalrun.studies.base import Context, Frames, Reasoner, Study
from causalrun.studies.strength.design import Design
from causalrun.studies.strength.reading import read_cut_rating, read_rating

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report


class Options(Settings):
    reading: Literal["lenient", "strict"] = "lenient"
    """Whether a rating may come with markup, a label or reasoning."""
    resamples: Annotated[Whole, Field(ge=100, le=20_000)] = 2_000


class Rater(Reasoner):
    rating: Annotated[Number, Field(ge=1, le=100)] = 60
    bias: Annotated[Number, Field(ge=-100, le=100)] = 0
    """Added in the chain condition."""
    noise: Annotated[Number, Field(ge=0, le=100)] = 12
    """The standard deviation at temperature 1. It scales with the temperature."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        mean = self.rating + self.bias * (item.facts["condition"] == "chain")
        rating = random.gauss(mean, self.noise * (1 if temperature is None else temperature))
        return str(round(min(max(rating, 1), 100)))


class Strength(Study[Design, Options]):
    design = Design
    options = Options
    reasoners: ClassVar[Mapping[str, Reasoner]] = {"unbiased": Rater(), "chain-biased": Rater(bias=8)}
    facts: ClassVar[Mapping[str, type]] = {"scenario": str, "condition": str}
    answers: ClassVar[Mapping[str, type]] = {"judgment": int}

    def count(self, design: Design) -> int:
        return len(design.scenarios) * len(design.conditions)

    def items(self, design: Design, seed: int) -> Iterator[Item]:
        return design.items()

    def read(self, text: str, facts: Mapping[str, Fact], options: Options) -> tuple[Fact, ...] | None:
        return (
            None if (rating := read_rating(text, strict=options.reading == "strict")) is None else (rating,)
        )

    def read_truncated(
        self, text: str, facts: Mapping[str, Fact], options: Options
    ) -> tuple[Fact, ...] | None:
        return None if options.reading == "strict" or (rating := read_cut_rating(text)) is None else (rating,)

    def analyze(self, judgments: pl.DataFrame, context: Context[Options]) -> Frames:
        from causalrun.studies.strength.analysis import analyze

        return analyze(judgments, context.options.resamples, context.seed)

    def report(self, frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
        from causalrun.studies.strength.report import build

        return build(frames, context.options.resamples, published="published" in judgments.columns)

    def units(self, judgments: pl.DataFrame, context: Context[Options]) -> pl.DataFrame:
        from causalrun.studies.strength.analysis import units

        return units(judgments)

    def published(self, folder: Path, options: Options) -> pl.DataFrame | None:
        from causalrun.studies.strength.published import read_published

        return read_published(folder)


STUDY = Strength()
