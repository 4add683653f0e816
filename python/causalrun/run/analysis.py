"""From judgments to the tables and the report in a folder."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from causalrun.analysis.accounting import describe_statuses
from causalrun.core.errors import InputError
from causalrun.core.judgments import flag_simulated, label_simulated, simulated_names
from causalrun.report.blocks import merge
from causalrun.report.outputs import replacing_outputs
from causalrun.run.bundle import unpacked
from causalrun.run.exclusions import with_exclusions
from causalrun.run.methods import describe_runs
from causalrun.run.observer import Observer
from causalrun.run.results import JUDGMENTS, Results
from causalrun.run.run import Run
from causalrun.run.sources import Source, keep_people, load_sources
from causalrun.run.store.manifest import is_run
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
    with ExitStack() as stack:
        opened = [stack.enter_context(unpacked(source)) for source in sources]
        with observer.stage("Reading replies"):
            source = load_sources(opened, settings or {})
        paths = [path for path in sources if isinstance(path, Path)]
        own_folder = paths[0] if source.manifest and paths[0].is_dir() else None
        out = out or own_folder or Path("runs", f"{Path(source.name).stem}-analysis")
        if out == own_folder and not settings:
            keep_people(source, out)
        runs = [Run.open(path) for path in opened if isinstance(path, Path) and is_run(path)]
        inputs = [*paths, *filter(None, [source.context.options.humans])]
        with replacing_outputs(out, source.stamp, inputs=inputs, note=observer.note) as staging:
            own = source.judgments if source.without_baseline is None else source.without_baseline
            own.write_parquet(staging / JUDGMENTS)
            return replace(write_results(source, staging, observer, runs), folder=out)


def write_results(source: Source, folder: Path, observer: Observer, runs: Sequence[Run]) -> Results:
    """Writes the study's tables and its report, whose methods describe the `runs` among the sources."""
    study, options = source.study, source.context.options
    judgments, codebook = options.chosen(source.judgments, source.context.codebook)
    context = replace(source.context, codebook=codebook)
    with observer.stage("Analysing") as progress:
        frames = study.analyze(judgments, replace(context, progress=progress))
        methods = describe_runs(runs, judgments, options.agents)
        judgments = options.renamed(judgments)
        simulated = simulated_names(judgments)
        frames = {name: flag_simulated(options.renamed(frame), simulated) for name, frame in frames.items()}
        frames |= {"exclusions": source.excluded} if len(source.excluded) else {}
        write_frames(frames, folder)

    with observer.stage("Writing the report"):
        from causalrun.report.write import write_report

        shown = {name: label_simulated(frame, simulated) for name, frame in frames.items()}
        context = replace(context, codebook=options.renamed_codebook(codebook))
        report = study.report(shown, label_simulated(judgments, simulated), context)
        # The methods open with what was asked, and the page ends with the table of settings.
        report = merge([replace(methods, sections=()), report, replace(methods, methods=())])
        report = with_exclusions(report, source.excluded)
        write_report(report, folder)
    summary = report.summary
    if summary:
        summary = replace(summary, caption=f"{summary.caption} {describe_statuses(judgments)}")
    return Results(folder, frames, summary, findings=report.findings)
