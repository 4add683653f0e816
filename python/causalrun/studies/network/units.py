"""Ratings by independent unit, from which contrasts, comparisons and wider intervals are computed."""

import polars as pl

from causalrun.analysis.base import Context
from causalrun.analysis.levels import OWN_COLUMNS
from causalrun.studies.network import MEASURES
from causalrun.studies.network.estimates import Estimator
from causalrun.studies.network.options import RatingOptions
from causalrun.studies.network.trials import LONE_STORY, Trials

_TEXTS = dict.fromkeys(["agent", "cell", "unit"], pl.String)


def units(judgments: pl.DataFrame, context: Context[RatingOptions]) -> pl.DataFrame:
    """The headline measures as jackknife pseudo-values."""
    trials, measure = Trials(judgments, context), pl.col("measure")
    parts = [pl.DataFrame(schema=_TEXTS | {"measure": pl.String, "value": pl.Float64})]
    for batch in trials.batches(trials.cells()):
        if len(batch.answers):
            if batch.answers["label"].has_nulls():
                # Answers that belong to no named unit are paired in the order in which they came.
                nth = pl.format("{}/{}", "query", pl.int_range(pl.len()).over("cell", "query"))
                batch = batch._replace(answers=batch.answers.with_columns(pl.col("label").fill_null(nth)))
            # A summary's rows are means, whose ranks say nothing of single answers.
            wanted = {*MEASURES, *trials.preset.measures} - (
                {"spearman"} if batch.cells["summary"].any() else set()
            )
            values = (
                Estimator(trials, batch, 0).pseudo_values().filter(measure.is_in(wanted)).drop_nulls("value")
            )
            stories = batch.answers.group_by("cell", "label").agg(story=LONE_STORY)
            values = values.join(stories, ["cell", "label"], maintain_order="left").rename({"label": "unit"})
            parts.append(_named(trials, batch.cells, values, context))
    return pl.concat(parts, how="diagonal_relaxed")


def profiles(judgments: pl.DataFrame, context: Context[RatingOptions]) -> pl.DataFrame:
    """The answers of the cells that get a score. Repeats within a unit count once, by their mean."""
    trials = Trials(judgments, context)
    parts = [pl.DataFrame(schema=_TEXTS | {"task": pl.String, "value": pl.Float64})]
    for cells, answers in trials.chunks(trials.cells(), beside_people=False):
        # An answer that belongs to no named unit is a unit by itself.
        alone = pl.format("{}, answer {}", "cell", pl.int_range(pl.len()))
        rows = answers.filter(~pl.col("summary")).with_columns(
            unit=pl.coalesce("label", alone), story="domain"
        )
        if not context.as_published:
            prompt = ["cell", "unit", "story", "variant", "task", "query", *trials.sampled]
            rows = rows.group_by(prompt, maintain_order=True).agg(pl.mean("value"))
        rows = rows.select("cell", "variant", "task", "value", "story", "unit")
        parts.append(_named(trials, cells, rows, context))
    return pl.concat(parts, how="diagonal_relaxed")


def _named(
    trials: Trials, cells: pl.DataFrame, rows: pl.DataFrame, context: Context[RatingOptions]
) -> pl.DataFrame:
    """Puts each cell's keys, and a label that spells them out, in place of its number."""
    condition = pl.col("condition")
    levels = (
        # Any other condition's name stands for its content and load.
        pl.when((condition == "imported") | (name not in ("content", "load"))).then(
            pl.format("{} {}", pl.lit(name), key)
        )
        for key, name in trials.names.items()
        if key != name and (key in trials.added or len(context.codebook.factors[name]) > 1)
    )
    network = (
        pl.col("graph").replace(trials.preset.default_graph, None)
        if trials.preset.default_graph
        else pl.coalesce("story", "graph")
    )
    parts = [condition, pl.col("style"), pl.format("temperature {}", "temperature"), network, *levels]
    label = pl.concat_str(parts, separator=", ", ignore_nulls=True)
    # The published conditions end in the version of their prompts, which a contrast must hold equal.
    version = {} if "_version" in trials.keys else {"version": condition.str.extract(r"-(v\d+)$")}
    named = cells.select("cell", *trials.keys, **version, label=label)
    joined = named.join(rows, "cell", maintain_order="right").drop("cell").rename({"label": "cell"})
    if not context.as_published:
        # The published overloaded stories each come under two names, one for each source of padding.
        joined = joined.with_columns(pl.col("story").str.replace("_ovl_[a-z]+=.*$", ""))
    return trials.renamed(joined, taken=OWN_COLUMNS)
