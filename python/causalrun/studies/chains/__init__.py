"""Causal chains: does a model follow links from one variable to another?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from causalrun.core.items import Fact, Item
from causalrun.core.settings import Settings
from causalrun.studies.base import Context, Frames, Study
from causalrun.studies.chains.design import Design
from causalrun.studies.chains.reading import read_claim
from causalrun.studies.chains.reasoners import REASONERS
from causalrun.studies.verdicts import read_cut_verdict, stated_verdicts

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report


class Options(Settings):
    reading: Literal["lenient", "strict"] = "lenient"
    """Whether a link that a reply only calls possible counts as its verdict."""


class Chains(Study[Design, Options]):
    design = Design
    options = Options
    reasoners = REASONERS
    facts: ClassVar[Mapping[str, type]] = {
        "layout": str,
        "shots": int,
        "length": int,
        "distance": int,
        "query": str,
        "shuffled": bool,
        "renamed": bool,
        "cause": str,
        "effect": str,
        "gold": bool,
    }
    answers: ClassVar[Mapping[str, type]] = {"judgment": bool, "hedged": bool}

    def count(self, design: Design) -> int:
        return design.count()

    def items(self, design: Design, seed: int) -> Iterator[Item]:
        return design.items(seed)

    def read(self, text: str, facts: Mapping[str, Fact], options: Options) -> tuple[Fact, ...] | None:
        verdicts = stated_verdicts(text)
        if verdicts:
            return (verdicts.pop(), False) if len(verdicts) == 1 else None
        claim = read_claim(text, str(facts["cause"]), str(facts["effect"]))
        return None if claim and claim.hedged and options.reading == "strict" else claim

    def read_truncated(
        self, text: str, facts: Mapping[str, Fact], options: Options
    ) -> tuple[Fact, ...] | None:
        verdict = read_cut_verdict(text)
        return None if verdict is None else (verdict, False)

    def analyze(self, judgments: pl.DataFrame, context: Context[Options]) -> Frames:
        from causalrun.studies.chains.analysis import analyze

        return analyze(judgments)

    def report(self, frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
        from causalrun.studies.chains.report import build

        return build(frames, context.options.reading)

    def units(self, judgments: pl.DataFrame, context: Context[Options]) -> pl.DataFrame:
        from causalrun.studies.chains.analysis import units

        return units(judgments)

    def published(self, folder: Path, options: Options) -> pl.DataFrame | None:
        import polars as pl

        from causalrun.core.judgments import conform, excerpt
        from causalrun.studies.chains.published import find_files, replies

        rows = []
        for path in find_files(folder):
            for agent, item, text in replies(path):
                values = self.read(text, item.facts, options)
                status, unread = ("answered", None) if values else ("unparsed", excerpt(text))
                row = {"agent": agent, "item": item.id, "status": status, "excerpt": unread, **item.facts}
                rows.append(row | dict(zip(self.answers, values or (), strict=False)))
        schema = dict.fromkeys(["agent", "item", "status", "excerpt"], str) | {**self.facts, **self.answers}
        return conform(pl.DataFrame(rows, schema)) if rows else None


STUDY = Chains()
