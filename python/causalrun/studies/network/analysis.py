"""The analysis of ratings on any network: fits and measures, pooled, for each story and for each person."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from causalrun.analysis.base import Context, Frames
from causalrun.core.errors import InputError
from causalrun.studies.network import metrics
from causalrun.studies.network.options import RatingOptions
from causalrun.studies.network.overall import overall
from causalrun.studies.network.tables import tabulate
from causalrun.studies.network.trials import Trials


def analyze(judgments: pl.DataFrame, context: Context[RatingOptions]) -> Frames:
    """`metrics` and `profiles`, and where they apply `overall`, `pairs` and the fits of other `levels`."""
    trials, options = Trials(judgments, context), context.options
    pooled = trials.cells()
    if pooled.is_empty():
        return {"metrics": trials.renamed(pooled.select(trials.keys))}
    splits = {level: trials.cells(level) for level in options.levels if level != "pooled"}
    if trials.preset.any_network and len(splits.get("domain", ())) == len(pooled):
        del splits["domain"]  # Each network has one story, whose fit is the pooled one.
    resamples = {level: options.resamples if level == "domain" else 0 for level in splits}
    steps = sum(len(cells) * (1 + resamples[level]) for level, cells in splits.items())
    progress = _Progress(context.progress, steps + len(pooled) * (1 + options.resamples))

    frames = _frames(trials, pooled, None, options.resamples, progress)
    for level, cells in splits.items():
        if len(cells):
            frames[f"{level}_fits"] = _frames(trials, cells, level, resamples[level], progress)["metrics"]
    for name in frames.keys() & {"metrics", "domain_fits", "participant_fits"}:
        frames[name] = metrics.derived(frames[name], context)
    if trials.preset.any_network:
        keys = [key for key in trials.keys if key not in ("graph", "numbers")]
        frames["overall"] = overall(frames["metrics"], keys)
    return {name: trials.renamed(frame) for name, frame in frames.items()}


@dataclass
class _Progress:
    """Counts steps over several calls to the core."""

    report: Callable[[int, int], None] | None
    total: int
    done: int = 0

    def __call__(self, steps: int) -> None:
        if self.report:
            self.report(self.done + steps, self.total)


def _frames(
    trials: Trials, cells: pl.DataFrame, level: str | None, resamples: int, progress: _Progress
) -> Frames:
    options, parts = trials.options, defaultdict(list)
    parameters: list[str] = []
    for batch in trials.batches(cells, by_row=options.resample == "rows"):
        for name, frame in tabulate(trials, batch, resamples, progress, detailed=not level).items():
            parts[name].append(frame)
        for model in options.models().values():
            with suppress(InputError):
                parameters += batch.asked.circuit(model).parameters
        progress.done += len(batch.cells) * (1 + resamples)
        progress(0)
    frames = {
        name: pl.concat(part, how="diagonal_relaxed").sort("cell", maintain_order=True)
        for name, part in parts.items()
    }
    fits, keys = frames.pop("fits"), [*trials.keys, level] if level else trials.keys
    if not level and trials.preset.any_network:
        fits, keys = fits.rename({"story": "domain"}), [*keys, "domain"]
    named = cells.select("cell", *trials.keys)
    return {"metrics": metrics.finish(fits, keys, parameters, options, resamples > 0)} | {
        name: named.join(frame, "cell", maintain_order="right").drop("cell") for name, frame in frames.items()
    }
