"""What changed between runs of one study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import polars as pl

from causalrun.analysis import drift, drift_report
from causalrun.analysis.drift import Measured
from causalrun.core.errors import InputError, suggest
from causalrun.core.judgments import flag_simulated, label_simulated, simulated_names
from causalrun.core.plugins import load
from causalrun.report.blocks import Table
from causalrun.report.outputs import replacing_outputs
from causalrun.run.differences import differences, gaps, same_names, unmatched
from causalrun.run.sources import Source, load_source
from causalrun.run.store.manifest import is_run
from causalrun.tables.writing import write_frames

ALPHA = 0.01
"""Well under 5%, because the t test is only approximate so far out in its tails."""


@dataclass(frozen=True)
class Comparison:
    changes: pl.DataFrame
    """A row for each pair of runs, agent, cell and measure."""
    trend: pl.DataFrame
    """Each measure in each run, with its own 95% interval."""
    notes: tuple[str, ...]
    """What differs besides the answers, and what could not be compared."""
    verdict: str
    summary: Table
    report: Path | None

    @property
    def drift(self) -> bool:
        """Whether any measure changed by more than chance explains."""
        return self.changes["drift"].any()


def compare(
    *runs: str | Path,
    out: str | Path | None = None,
    against: Literal["first", "previous"] = "first",
    alpha: float = ALPHA,
    plugins: Iterable[Any] = (),
) -> Comparison:
    """Says what changed between runs of one study, and whether chance explains it. Nothing is sent.

    Parameters
    ----------
    *runs : str or Path
        Two run folders or more, oldest first.
    out : str or Path, optional
        A folder for the tables and the report. Without it, nothing is written.
    against : "first" or "previous"
        The run that each later one is compared with.
    alpha : float
        The chance of any false alarm that the tests allow themselves, all together.
    plugins : list of files or objects
        The plugins that the runs need, if they are not installed.

    Examples
    --------
    >>> import causalrun
    >>> def week(label, strength):
    ...     agent = {"provider": "simulated", "model": "normative", "parameters": {"m": strength}}
    ...     config = {"study": "collider", "conditions": {"load": "plain"}, "agents": [agent]}
    ...     return causalrun.batch(config, out="runs/weekly", sweep=label, analysis=False, quiet=True).folder
    >>> compare(week("first", 0.6), week("second", 0.8)).drift
    True
    """
    folder = None if out is None else Path(out)
    if against not in ("first", "previous"):
        raise InputError(f'against: found "{against}". {suggest(against, ("first", "previous"))}')
    if not 1e-6 <= alpha < 1:
        raise InputError(f"alpha: found {alpha}. Give a probability from 0.000001 to below 1, such as 0.01.")
    if folder and (is_run(folder) or folder.resolve() in (Path(run).resolve() for run in runs)):
        raise InputError(
            f"{folder}: holds a run, whose report this would replace. Name another folder with --out."
        )
    load(plugins if isinstance(plugins, Iterable) and not isinstance(plugins, str) else [plugins])
    sources = same_names(_load([Path(run) for run in runs]))
    paths = dict(zip(sources, map(Path, runs), strict=True))
    first, *later = sources
    pairs = list(pairwise(sources)) if against == "previous" else [(first, name) for name in later]
    # One analysis for all, or a change of settings would pass for a change in the model.
    context = sources[first].context
    context.options.check(codebook=context.codebook)
    measured = {
        name: Measured(
            source.study.analyses, source.judgments, replace(context, codebook=source.context.codebook)
        )
        for name, source in sources.items()
    }
    changes = drift.between(measured, pairs, alpha)
    if changes["p"].is_null().all():
        raise InputError(
            "The runs have no answers in common. Agents are matched by their settings or else by name, and "
            "questions by item: compare runs of the same config."
        )
    values = pl.concat(one.units.with_columns(run=pl.lit(name)) for name, one in measured.items())
    trend = drift.trend(values)
    simulated = pl.concat(simulated_names(source.judgments) for source in sources.values()).unique()
    notes = [note for name, source in sources.items() for note in gaps(name, source)]
    for old, new in pairs:
        found = list(differences(sources[old], sources[new], (paths[old], paths[new])))
        found += unmatched(values, changes, old, new, simulated)
        notes += [f"{old} → {new}: {note}" for note in found]
    shown = (label_simulated(frame, simulated) for frame in (changes, trend))
    report = drift_report.build(*shown, notes=notes, alpha=alpha)
    changes, trend = flag_simulated(changes, simulated), flag_simulated(trend, simulated)
    if folder:
        from causalrun.report.write import write_report

        with replacing_outputs(folder, inputs=list(paths.values()), note=notes.append) as staging:
            write_frames({"changes": changes, "trend": trend}, staging)
            write_report(report, staging)
    assert report.summary
    page = folder / "report.html" if folder else None
    return Comparison(changes, trend, tuple(notes), report.sections[0].lead, report.summary, page)


def _load(paths: Sequence[Path]) -> dict[str, Source]:
    """By the shortest endings of their paths that tell them apart."""
    if len(paths) < 2:
        raise InputError("A comparison needs two runs or more. Name them, oldest first.")
    parts = [path.resolve().parts for path in paths]
    depth = next(
        (n for n in range(1, max(map(len, parts)) + 1) if len({p[-n:] for p in parts}) == len(set(parts))), 1
    )
    sources: dict[str, Source] = {}
    for number, (path, part) in enumerate(zip(paths, parts, strict=True), 1):
        name = Path(*part[-depth:]).as_posix()
        source = sources[f"{name} ({number})" if name in sources else name] = load_source(path)
        if source.study is not next(iter(sources.values())).study:
            raise InputError(f"{path}: holds another study than {paths[0]}. Compare runs of one study.")
    return sources
