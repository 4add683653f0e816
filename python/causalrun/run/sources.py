"""Judgments from wherever they are: a run folder, a study's published data, or a user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from causalrun.core.errors import InputError
from causalrun.core.judgments import conform
from causalrun.core.settings import Settings, check
from causalrun.run.judge import judge
from causalrun.run.store.ledger import Ledger
from causalrun.run.store.manifest import NAME, Manifest, is_run, read_manifest
from causalrun.run.store.prompts import Prompts
from causalrun.studies import NAMES, find_study
from causalrun.studies.base import Study

TABLE_STUDY = "collider"


@dataclass(frozen=True)
class Source:
    name: str
    study: Study[Any, Any]
    options: Settings
    seed: int
    judgments: pl.DataFrame
    manifest: Manifest | None = None


def load_source(source: Path | pl.DataFrame, settings: Mapping[str, Any] | None = None) -> Source:
    """`settings` are keys of `analysis:`, which override a run's own."""
    settings = settings or {}
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path.")
    if not isinstance(source, Path) or not source.is_dir():
        study = find_study(TABLE_STUDY)
        options = check(study.options, settings, "analysis settings")
        name = source.name if isinstance(source, Path) else "frame"
        return Source(name, study, options, 0, conform(study.imported(source, options)))
    if is_run(source) or any(source.glob(f"*/{NAME}")):
        return _load_run(source, settings)
    for study in map(find_study, NAMES):
        # Settings are judged only by the study whose data this turns out to be.
        options = study.options.model_validate(settings if study.options.accepts(settings) else {})
        if (judgments := study.published(source, options)) is not None:
            options = check(study.options, settings, "analysis settings")
            return Source(source.resolve().name, study, options, 0, conform(judgments))
    raise InputError(
        f"{source}: holds neither a run ({NAME}) nor a study's published data. "
        "Name a run folder, a table, or a clone of the authors' repository."
    )


def open_run(folder: Path, settings: Mapping[str, Any]) -> tuple[Manifest, Study[Any, Any], Settings, Ledger]:
    """Takes no lock, so it is safe while the run is live."""
    manifest = read_manifest(folder)
    study = find_study(manifest.study)
    options = check(study.options, {**manifest.config["analysis"], **settings}, "analysis settings")
    fingerprints = [agent.fingerprint for agent in manifest.agents]
    ledger = Ledger(folder, Prompts(folder / manifest.prompts), manifest.repeats, fingerprints)
    return manifest, study, options, ledger


def combine(sources: Sequence[Source]) -> pl.DataFrame:
    """All judgments in one frame. An agent that would share another source's cell gets its source's name."""
    first, *others = sources
    for source in others:
        if source.study is not first.study:
            raise InputError(
                f"{source.name}: holds another study than {first.name}. Analyse them one by one."
            )
    if not others:
        return first.judgments
    combined = first.judgments.with_columns(source=pl.lit(first.name))
    cell = [name for name in ("agent", "condition", "style") if name in combined.columns]
    for number, source in enumerate(others, 2):
        unique = sum(other.name == source.name for other in sources) == 1
        name = source.name if unique else f"{source.name} {number}"
        cells = source.judgments.select(cell).unique()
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
    return combined


def _load_run(folder: Path, settings: Mapping[str, Any]) -> Source:
    manifest, study, options, ledger = open_run(folder, settings)
    judgments = pl.concat(judge(study, options, manifest, ledger), rechunk=True)
    return Source(folder.resolve().name, study, options, manifest.seed, judgments, manifest)
