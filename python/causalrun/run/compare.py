"""What changed between runs of one study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

import polars as pl

from causalrun.analysis import drift, drift_report
from causalrun.analysis.base import HUMANS, Context, Options
from causalrun.core.errors import InputError, suggest
from causalrun.core.judgments import ANSWERED, flag_simulated, label_simulated, simulated_names
from causalrun.core.labels import shown_name
from causalrun.report.blocks import Table
from causalrun.run.sources import Source, load_source
from causalrun.run.store.manifest import is_run
from causalrun.tables.writing import write_frames

ALPHA = 0.01
"""Well under 5%, because the t test is only approximate so far out in its tails."""

_MISSING = pl.col("status").is_in(["failed", "pending"])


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
) -> Comparison:
    """Compares each later run with the first, or with the one before. Writes tables and a report to `out`.

    `alpha` is the chance of any false alarm that the tests allow themselves, all together.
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
    sources = _load([Path(run) for run in runs])
    first, *later = sources
    pairs = list(pairwise(sources)) if against == "previous" else [(first, name) for name in later]
    # One analysis for all, or a change of settings would pass for a change in the model.
    context = sources[first].context
    context.options.check()
    values = pl.concat(
        units(source, context).with_columns(run=pl.lit(name)) for name, source in sources.items()
    )
    changes = drift.changes(values, pl.DataFrame(pairs, ["baseline", "run"], orient="row"), alpha)
    if changes["p"].is_null().all():
        raise InputError(
            "The runs have no answers in common. Agents are matched by name and questions by item: "
            "compare finished runs of the same config."
        )
    trend = drift.trend(values)
    simulated = pl.concat(simulated_names(source.judgments) for source in sources.values()).unique()
    notes = [note for name, source in sources.items() for note in _gaps(name, source)]
    for old, new in pairs:
        found = [*_differences(sources[old], sources[new]), *_unmatched(values, changes, old, new, simulated)]
        notes += [f"{old} → {new}: {note}" for note in found]
    shown = (label_simulated(frame, simulated) for frame in (changes, trend))
    report = drift_report.build(*shown, notes=notes, alpha=alpha)
    changes, trend = flag_simulated(changes, simulated), flag_simulated(trend, simulated)
    if folder:
        from causalrun.report.write import write_report

        write_frames({"changes": changes, "trend": trend}, folder)
        write_report(report, folder)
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


def units(source: Source, context: Context[Options]) -> pl.DataFrame:
    """The study's measures, and the share of replies that gave an answer, which any study can lose."""
    columns = [*drift.MEASURE, "unit", "value"]
    answered = (
        source.judgments.filter(~_MISSING)
        .drop_nulls("item")
        .group_by("agent", unit="item", maintain_order=True)
        .agg(cell=pl.lit(drift.ALL), measure=pl.lit("answered"), value=ANSWERED.mean())
    )
    frames = (source.study.units(source.judgments, context), answered)
    values = pl.concat((frame.select(columns) for frame in frames), how="vertical_relaxed")
    return values.filter(pl.col("value").is_finite(), pl.col("agent") != HUMANS)


def _gaps(name: str, source: Source) -> Iterator[str]:
    if missing := source.judgments.select(_MISSING.sum()).item():
        yield f"{name}: {missing:,} of {source.judgments.height:,} calls are failed or pending, and left out."


def _differences(old: Source, new: Source) -> Iterator[str]:
    """What changed on the asking side, or behind the same model name."""
    served = [
        dict(
            source.judgments.group_by("agent").agg(pl.col("served_model").drop_nulls().unique().sort()).rows()
        )
        for source in (old, new)
    ]
    simulated = set(simulated_names(new.judgments))
    settings = [_settings(old), _settings(new)]
    for agent in sorted(served[0].keys() & served[1].keys()):
        name = shown_name(agent, simulated=agent in simulated)
        before, after = (", ".join(side[agent]) for side in served)
        if before and after and before != after:
            yield f"the served model of {name} changed from {before} to {after}."
        was, now = (side.get(agent) for side in settings)
        if was and now and (keys := sorted(key for key in was | now if was.get(key) != now.get(key))):
            changed = (f"{key} from {was.get(key, 'unset')} to {now.get(key, 'unset')}" for key in keys)
            yield f"the settings of {name} changed: {'; '.join(changed)}."
    if old.manifest and new.manifest and old.manifest.prompts != new.manifest.prompts:
        yield "the prompts changed, so a change may be due to the questions."
    if old.context.options != new.context.options:
        yield "the analysis settings differ. Each run is read by its own, and measured by the first run's."


def _settings(source: Source) -> dict[str, dict[str, object]]:
    def flat(settings: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
        for key, value in settings.items():
            if prefix + key == "sweep":  # A simulated agent's noise follows the sweep's label.
                continue
            yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    if not (manifest := source.manifest):
        return {}
    return {agent.name: dict(flat(manifest.identities[agent.fingerprint])) for agent in manifest.agents}


def _unmatched(
    values: pl.DataFrame, changes: pl.DataFrame, old: str, new: str, simulated: pl.Series
) -> Iterator[str]:
    """The agents and cells that have a measure in either run, but no test."""
    tested = label_simulated(changes.filter(baseline=old, run=new).drop_nulls("p"), simulated)
    both = label_simulated(values.filter(pl.col("run").is_in([old, new])), simulated)
    for (agent,), left in both.join(tested, drift.MEASURE, "anti", maintain_order="left").group_by(
        "agent", maintain_order=True
    ):
        runs = both.filter(agent=agent)["run"].unique()
        if len(runs) == 1:
            yield f"{agent} has replies only in {runs[0]}, and is not compared."
        else:
            cells = left.group_by("cell", maintain_order=True).agg(
                pl.col("measure").unique(maintain_order=True)
            )
            named = [f"{cell} ({', '.join(measures)})" for cell, measures in cells.head(3).rows()]
            more = f" and {cells.height - 3} more cells" if cells.height > 3 else ""
            yield f"too few shared units to compare {agent} in {'; '.join(named)}{more}."
