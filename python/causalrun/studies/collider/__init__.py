"""The collider study of Dettki, Wu and Rehder, on the tasks of Rehder and Waldmann (2017)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from causalrun.core.errors import InputError
from causalrun.core.items import Fact, Item
from causalrun.studies.base import Context, Frames, Reasoner, Study
from causalrun.studies.collider.columns import ANSWERS, FACTS
from causalrun.studies.collider.design import Design
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.prompts import build_items, count_items
from causalrun.studies.collider.reading import read_reply
from causalrun.studies.collider.reasoners import Biased, Distracted, Normative

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report


class Collider(Study[Design, Options]):
    design = Design
    options = Options
    reasoners: ClassVar[Mapping[str, Reasoner]] = {
        "normative": Normative.model_construct(),
        "biased": Biased.model_construct(),
        "distracted": Distracted.model_construct(),
    }
    facts = FACTS
    answers = ANSWERS

    def count(self, design: Design) -> int:
        return sum(1 for _ in self.items(design, 0)) if design.published else count_items(design)

    def items(self, design: Design, seed: int) -> Iterator[Item]:
        if not design.published:
            return build_items(design, seed)
        from causalrun.studies.collider.replication import published_items

        return iter(published_items(design))

    def read(self, text: str, facts: Mapping[str, Fact], options: Options) -> tuple[Fact, ...] | None:
        return read_reply(text)

    def check(self, options: Options, *, imported: bool = False) -> None:
        if options.scale != 100 and not (imported or options.humans):
            raise InputError("analysis.scale: no table of judgments is given. Remove it.")
        if options.humans is not None:
            from causalrun.studies.collider.people import baseline

            baseline(options.humans, options)

    def analyze(self, judgments: pl.DataFrame, context: Context[Options]) -> Frames:
        from causalrun.studies.collider.measures import measure
        from causalrun.studies.collider.people import people, with_baseline
        from causalrun.studies.collider.statistics import extend

        judgments = with_baseline(judgments, context.options)
        summary = people(judgments)
        return extend(measure(judgments, summary, context), judgments, context, summary)

    def report(self, frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
        from causalrun.studies.collider.people import with_baseline
        from causalrun.studies.collider.report import build

        return build(frames, with_baseline(judgments, context.options), context)

    def units(self, judgments: pl.DataFrame, context: Context[Options]) -> pl.DataFrame:
        from causalrun.studies.collider.measures import units
        from causalrun.studies.collider.people import people, with_baseline

        return units(judgments, context, people(with_baseline(judgments, context.options)))

    def published(self, folder: Path, options: Options) -> pl.DataFrame | None:
        from causalrun.studies.collider.published import read_published

        return read_published(folder)

    def imported(self, source: Path | pl.DataFrame, options: Options) -> pl.DataFrame:
        from causalrun.studies.collider.importing import read_judgments

        return read_judgments(source, options)


STUDY = Collider()
