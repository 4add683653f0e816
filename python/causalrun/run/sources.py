"""Judgments from wherever they are: a run folder, a study's published data, or a user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from causalrun.analysis.base import Context, Options, TableOptions
from causalrun.core import plugins
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.core.items import Fact
from causalrun.core.judgments import conform
from causalrun.core.settings import check
from causalrun.run.run import Run
from causalrun.run.store.manifest import NAME, Manifest, is_run
from causalrun.studies import BUILT_IN
from causalrun.studies.base import Study

_SETTINGS = "analysis settings"


@dataclass(frozen=True)
class Source:
    """Judgments, with all that their analysis needs."""

    name: str
    study: Study
    context: Context[Options]
    judgments: pl.DataFrame
    manifest: Manifest | None = None
    stamp: str = ""
    """For a run, what its judgments were derived from."""


def source_of(run: Run, judgments: pl.DataFrame) -> Source:
    context = Context(run.options, run.manifest.seed, codebook=run.codebook)
    return Source(run.folder.resolve().name, run.study, context, judgments, run.manifest, run.stamp)


def load_source(source: Path | pl.DataFrame, settings: Mapping[str, Any] | None = None) -> Source:
    """`settings` are keys of `analysis:`, which override a run's own, and `study` for a table."""
    settings = dict(settings or {})
    named = settings.pop("study", None)
    chosen: Study | None = named and plugins.find("studies", plugins.name_of("studies", named))
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path.")
    if not isinstance(source, Path) or not source.is_dir():
        return _load_table(source, chosen or _table_study(settings), settings)
    if is_run(source) or any(source.glob(f"*/{NAME}")):
        run = Run.open(source, settings)
        found = source_of(run, run.judgments())
        if chosen and chosen is not found.study:
            raise InputError(f"{source}: holds a run of the {found.study.name} study. Leave `study` out.")
        return found
    for study in [chosen] if chosen else (plugins.find("studies", name) for name in BUILT_IN):
        # Settings are judged only by the study whose data this turns out to be.
        options = study.options.model_validate(settings if study.options.accepts(settings) else {})
        if study.published and (judgments := study.published(source, options)) is not None:
            return _described(
                source.resolve().name, study, check(study.options, settings, _SETTINGS), judgments
            )
    raise InputError(
        f"{source}: holds neither a run ({NAME}) nor a study's published data. "
        "Name a run folder, a table, or a clone of the authors' repository."
    )


def load_sources(sources: Sequence[Path | pl.DataFrame], settings: Mapping[str, Any]) -> Source:
    """All as one, with the settings and seed of the first. A table takes the study of the runs beside it."""
    folders = {
        index: load_source(source, settings)
        for index, source in enumerate(sources)
        if isinstance(source, Path) and source.is_dir()
    }
    if first := next(iter(folders.values()), None):
        settings = _beside(first) | dict(settings)
    loaded = [folders.get(index) or load_source(source, settings) for index, source in enumerate(sources)]
    combined = _combine(loaded)
    combined.context.options.check(imported=len(folders) < len(sources), codebook=combined.context.codebook)
    return combined


def _beside(source: Source) -> dict[str, Any]:
    """The settings with which a table is read beside a run."""
    return {"study": source.study} if source.study.imported else {}


def _combine(sources: Sequence[Source]) -> Source:
    """An agent that would share another source's cell gets its source's name."""
    first, *others = sources
    for source in others:
        if source.study is not first.study:
            raise InputError(
                f"{source.name}: holds another study than {first.name}. Analyse them one by one."
            )
    if not others:
        return first
    codebook = Codebook.joined([source.context.codebook for source in sources])
    combined = first.judgments.with_columns(source=pl.lit(first.name))
    for number, source in enumerate(others, 2):
        unique = sum(other.name == source.name for other in sources) == 1
        name = source.name if unique else f"{source.name} {number}"
        keys = ("agent", "condition", *codebook.factors)
        cell = [key for key in keys if key in combined.columns and key in source.judgments.columns]
        cells = source.judgments.select(cell).unique().cast({key: combined.schema[key] for key in cell})
        taken = cells.join(combined.select(cell).unique(), cell, "semi", nulls_equal=True)["agent"]
        clashes = pl.col("agent").is_in(taken.implode())
        renamed = source.judgments.with_columns(
            *(
                pl.when(clashes).then(pl.col(column) + f" [{name}]").otherwise(column).alias(column)
                for column in ("agent", "family")
            ),
            source=pl.lit(name),
        )
        combined = pl.concat([combined, renamed], how="diagonal_relaxed")
    return Source(first.name, first.study, replace(first.context, codebook=codebook), combined)


def _table_study(settings: Mapping[str, Any]) -> Study:
    """The first study that reads tables and knows all the settings: `network` tells the network study."""
    studies = (plugins.find("studies", name) for name in BUILT_IN)
    fitting = (study for study in studies if study.imported and settings.keys() <= study.options.known_keys())
    study: Study = next(fitting, None) or plugins.find("studies", next(iter(BUILT_IN)))
    return study


def _load_table(source: Path | pl.DataFrame, study: Study, settings: Mapping[str, Any]) -> Source:
    if not study.imported:
        raise InputError(f"The {study.name} study reads no table of judgments. Name a run folder instead.")
    options = check(study.options, settings, _SETTINGS)
    name = source.name if isinstance(source, Path) else "frame"
    return _described(name, study, options, study.imported(source, options))


def _described(name: str, study: Study, options: Options, judgments: pl.DataFrame) -> Source:
    """Judgments from outside have no codebook, so their factors' levels are those that occur, in order."""
    table = options if isinstance(options, TableOptions) else TableOptions()
    own = study.design.own_factors

    def levels(names: Sequence[str]) -> dict[str, list[Fact]]:
        found = (name for name in names if name in judgments.columns and judgments[name].count())
        return {name: judgments[name].drop_nulls().unique(maintain_order=True).to_list() for name in found}

    factors = levels([*own, *(name for name in table.factors if name not in table.sampled)])
    sampled = levels(table.sampled)
    added = [name for name in factors | sampled if name not in own]
    codebook = Codebook(factors=factors, sampled=sampled, added=added)
    return Source(name, study, Context(options, codebook=codebook), conform(judgments))
