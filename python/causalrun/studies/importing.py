"""Any study's judgments from tables and surveys, read against the runs, surveys and configs beside them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import polars as pl

from causalrun.analysis.base import HUMANS, Options
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError, suggest
from causalrun.core.items import Fact
from causalrun.core.judgments import ANSWERED
from causalrun.studies.base import Study
from causalrun.tables.form import Expected, Form
from causalrun.tables.importing import EXCLUSIONS, Imported, import_table
from causalrun.tables.settings import PEOPLE, PEOPLE_EXCLUDED
from causalrun.tables.surveys import SurveyFolder, is_survey


@dataclass(frozen=True)
class Materials:
    """What is known of the questions that a table answers."""

    codebook: Codebook = field(default_factory=Codebook)
    items: Sequence[Callable[[], pl.DataFrame]] = ()
    survey: SurveyFolder | None = None

    @classmethod
    def of_items(
        cls, codebook: Codebook, items: Callable[[], Iterable[tuple[str, Mapping[str, Fact]]]]
    ) -> Self:
        def frame() -> pl.DataFrame:
            facts = codebook.facts
            rows = [(item, *map(found.get, facts)) for item, found in items()]
            return pl.DataFrame(rows, {"item": str, **facts}, orient="row")

        return cls(codebook, [frame])

    @classmethod
    def of_survey(cls, folder: Path) -> Self:
        survey = SurveyFolder(folder)
        return cls(survey.codebook, [lambda: survey.items.select("item", *survey.codebook.columns)], survey)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        survey = next((part.survey for part in parts if part.survey), None)
        items = [frame for part in parts for frame in part.items]
        return cls(Codebook.joined([part.codebook for part in parts]), items, survey)

    def frame(self) -> pl.DataFrame | None:
        if not self.items:
            return None
        items = pl.concat((frame() for frame in self.items), how="diagonal_relaxed")
        return items.unique("item", keep="first", maintain_order=True)


def read_judgments(
    study: Study,
    source: Any,
    options: Options,
    materials: Materials | None = None,
    *,
    alone: bool = True,
    others: pl.DataFrame | None = None,
) -> Imported:
    """From a table, a folder of tables or a survey's folder.

    `alone` says that `scale` speaks of this table only. `others` are the judgments whose baseline it is.
    """
    materials, tables = materials or Materials(), [source]
    if is_survey(source):
        materials = Materials.of_survey(source)
        assert materials.survey
        if (name := materials.survey.manifest["study"]) != study.name:
            raise InputError(f"{source}: a survey of the {name} study, not of {study.name}. Name another.")
        if not (tables := materials.survey.tables()):
            raise InputError(
                f"{source}: nobody has answered yet. Serve it, or put a Qualtrics export into it."
            )
    book, settings = materials.codebook, options.for_table(source)
    form: Form = study.table(options, book) if study.table else Form(book.facts or study.design.facts)
    if not (form.facts or materials.items):
        raise InputError(
            f"A table of the {study.name} study needs its questions. Name a run or a config beside it."
        )
    if isinstance(source, Path) and (own := form.own_files(source)) is not None:
        if keys := {"columns", "questions", "codes", "exclude"} & settings.model_fields_set:
            raise InputError(f"{source}: published trials are read as they are. Remove `{min(keys)}`.")
        return Imported(own, EXCLUSIONS.to_frame())
    trusted = bool(settings.scale) and (
        alone or settings.scale == (0, 1) or bool(options.own_keys(source).scale)
    )
    expected = Expected(form, study.reader(book, options), settings, book, materials.frame)
    parts = (import_table(table, expected, materials.survey, trusted) for table in tables)
    judgments, excluded = (pl.concat(part, how="diagonal_relaxed") for part in zip(*parts, strict=True))
    defaults = (pl.col(name).fill_null(pl.lit(value)) for name, value in form.defaults(others).items())
    return Imported(judgments.with_columns(defaults), excluded)


def read_people(
    study: Study, judgments: pl.DataFrame, options: Options, materials: Materials, *, alone: bool = True
) -> Imported:
    """The rows that `humans` names, as the baseline of `judgments`."""
    path, book = options.humans, materials.codebook
    if path and path.name == PEOPLE and path.with_name(PEOPLE_EXCLUDED).exists():
        return Imported(
            *(pl.read_parquet(path.with_name(name), glob=False) for name in (PEOPLE, PEOPLE_EXCLUDED))
        )
    rows, excluded = read_judgments(study, path, options, materials, alone=alone, others=judgments)
    if (rows["agent"] == HUMANS).any():
        rows = rows.filter(agent=HUMANS)
    elif rows["agent"].n_unique() > 1:
        raise InputError(
            f"{path}: several agents, and none is called {HUMANS}. Give people's rows that agent, "
            "and tell people apart in a `participant` column."
        )
    if rows.filter(ANSWERED).is_empty():
        raise InputError(f"{path}: holds no judgment by people. Is this the right file?")
    for name in set(book.added) & set(book.factors) & set(rows.columns):
        theirs, ours = rows[name].drop_nulls().cast(pl.String), list(map(str, book.factors[name]))
        if len(theirs) and not theirs.is_in(ours).any():
            raise InputError(
                f'{path}: {name} "{theirs[0]:.60}" is no level of the run. {suggest(theirs[0], ours)}'
            )
    return Imported(rows.with_columns(agent=pl.lit(HUMANS), family=pl.lit(HUMANS)), excluded)


def with_people(judgments: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    """People who were there before keep their own rows."""
    others = judgments.with_columns(
        pl.col("^(agent|family)$").replace(HUMANS, f"{HUMANS} (not the baseline)")
    )
    return pl.concat([others, people], how="diagonal_relaxed")
