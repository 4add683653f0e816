"""From judgments to metrics and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from causalrun.analysis.accounting import accounting
from causalrun.core.errors import InputError
from causalrun.core.files import replacing
from causalrun.core.judgments import flag_simulated, label_simulated, simulated_names
from causalrun.core.settings import Settings
from causalrun.report.blocks import Table
from causalrun.run.observer import Observer
from causalrun.run.results import JUDGMENTS, Results
from causalrun.run.sources import combine, load_source
from causalrun.studies.base import Context, Frames, Study
from causalrun.tables.writing import write_frames


def analyze(
    sources: Sequence[Path | pl.DataFrame],
    observer: Observer,
    *,
    out: Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Results:
    """The first source's analysis settings and seed hold for all."""
    if not sources:
        raise InputError("Nothing to analyse. Name a run folder, a table or a study's published data.")
    with observer.stage("Reading replies"):
        loaded = [load_source(source, settings) for source in sources]
        first, judgments = loaded[0], combine(loaded)
    tables = (not isinstance(source, Path) or source.is_file() for source in sources)
    first.study.check(first.options, imported=any(tables))
    if out is None:
        alone = len(sources) == 1 and first.manifest
        out = (
            sources[0]
            if alone and isinstance(sources[0], Path)
            else Path("runs", f"{Path(first.name).stem}-analysis")
        )
    for source in sources:
        if isinstance(source, Path) and source.resolve() == (out / JUDGMENTS).resolve():
            raise InputError(f"{source}: the analysis would overwrite it. Name another folder with --out.")
    out.mkdir(parents=True, exist_ok=True)
    with replacing(out / JUDGMENTS) as draft:
        judgments.write_parquet(draft)
    return Results(out, *analyze_judgments(first.study, judgments, first.options, first.seed, out, observer))


def analyze_judgments(
    study: Study[Any, Any],
    judgments: pl.DataFrame,
    options: Settings,
    seed: int,
    folder: Path,
    observer: Observer,
) -> tuple[Frames, Table]:
    """Writes the tables and the report, and returns the tables and the summary."""
    with observer.stage("Analysing") as progress:
        frames = study.analyze(judgments, Context(options, seed, progress))
        simulated = simulated_names(judgments)
        frames = {name: flag_simulated(frame, simulated) for name, frame in frames.items()}
        write_frames(frames, folder)

    with observer.stage("Writing the report"):
        from causalrun.report.write import write_report

        shown = {name: label_simulated(frame, simulated) for name, frame in frames.items()}
        judgments = label_simulated(judgments, simulated)
        report = study.report(shown, judgments, Context(options, seed))
        account = accounting(judgments)
        write_report(replace(report, sections=[*report.sections, account]), folder)
    return frames, replace(report.summary, caption=f"{report.summary.caption} {account.lead}")
