"""Switching links: can a model reason about a causal graph that changes? Our own benchmark."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from causalrun.core.items import Fact, Item
from causalrun.core.settings import Settings
from causalrun.studies.base import Context, Frames, Study
from causalrun.studies.switching.design import CHOICES, Design
from causalrun.studies.switching.reading import read_choice
from causalrun.studies.switching.reasoners import REASONERS
from causalrun.studies.verdicts import read_cut_verdict, read_verdict

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report


class Options(Settings):
    """The analysis has no settings."""


class Switching(Study[Design, Options]):
    design = Design
    options = Options
    reasoners = REASONERS
    facts: ClassVar[Mapping[str, type]] = {
        **dict.fromkeys(
            ["style", "content", "system", "question", "links", "pair", "option_a", "option_b"], str
        ),
        "by_graph": bool,
        "gold": bool,
    }
    answers: ClassVar[Mapping[str, type]] = {"judgment": bool}

    def count(self, design: Design) -> int:
        return design.count()

    def items(self, design: Design, seed: int) -> Iterator[Item]:
        from causalrun.studies.switching.wording import items

        return items(design, seed)

    def read(self, text: str, facts: Mapping[str, Fact], options: Options) -> tuple[Fact, ...] | None:
        if facts["question"] in CHOICES:
            verdict = read_choice(text, facts["option_a"], facts["option_b"])
        else:
            verdict = read_verdict(text)
        return None if verdict is None else (verdict,)

    def read_truncated(
        self, text: str, facts: Mapping[str, Fact], options: Options
    ) -> tuple[Fact, ...] | None:
        # Reasoning may yet change its mind, and an opening "A:" may be the start of a list of the options.
        opens_with_answer = facts["style"] == "direct" and facts["question"] not in CHOICES
        verdict = read_cut_verdict(text) if opens_with_answer else None
        return None if verdict is None else (verdict,)

    def analyze(self, judgments: pl.DataFrame, context: Context[Options]) -> Frames:
        from causalrun.studies.switching.analysis import analyze

        return analyze(judgments)

    def report(self, frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
        from causalrun.studies.switching.report import build

        return build(frames)

    def units(self, judgments: pl.DataFrame, context: Context[Options]) -> pl.DataFrame:
        from causalrun.studies.switching.analysis import units

        return units(judgments)


STUDY = Switching()
