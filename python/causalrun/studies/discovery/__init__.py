"""Graph discovery: which causal graph do a model's answers about pairs of variables add up to?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from causalrun.core.items import Fact, Item
from causalrun.core.settings import Settings
from causalrun.studies.base import Context, Frames, Study
from causalrun.studies.discovery.design import Design
from causalrun.studies.discovery.reasoners import REASONERS
from causalrun.studies.verdicts import read_cut_verdict, read_verdict

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report


class Options(Settings):
    """The analysis has no choices."""


class Discovery(Study[Design, Options]):
    design = Design
    options = Options
    reasoners = REASONERS
    facts: ClassVar[Mapping[str, type]] = {
        "graph": str,
        "wording": str,
        "cause": str,
        "effect": str,
        "gold": bool,
        "adjacent": bool,
        "renamed": str,
        "synonym": str,
    }
    answers: ClassVar[Mapping[str, type]] = {"judgment": bool}

    def count(self, design: Design) -> int:
        return design.count()

    def items(self, design: Design, seed: int) -> Iterator[Item]:
        return design.items()

    def read(self, text: str, facts: Mapping[str, Fact], options: Options) -> tuple[Fact, ...] | None:
        return None if (verdict := read_verdict(text)) is None else (verdict,)

    def read_truncated(
        self, text: str, facts: Mapping[str, Fact], options: Options
    ) -> tuple[Fact, ...] | None:
        return None if (verdict := read_cut_verdict(text)) is None else (verdict,)

    def analyze(self, judgments: pl.DataFrame, context: Context[Options]) -> Frames:
        from causalrun.studies.discovery.analysis import analyze

        return analyze(judgments)

    def report(self, frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
        from causalrun.studies.discovery.report import build

        return build(frames)

    def units(self, judgments: pl.DataFrame, context: Context[Options]) -> pl.DataFrame:
        from causalrun.studies.discovery.analysis import units

        return units(judgments)


STUDY = Discovery()
