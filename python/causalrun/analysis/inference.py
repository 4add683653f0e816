"""The intervals and tests that any analysis gets from its units and profiles."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from causalrun.analysis import contrasts, profiles, sampled, spread
from causalrun.analysis.base import Analysis, Context, Frames
from causalrun.analysis.contrasts.blocks import factors_in
from causalrun.analysis.estimates import inference
from causalrun.analysis.levels import column_of
from causalrun.analysis.stats import holm
from causalrun.analysis.units import Cells, key, unmarked

_CONTRASTS = pl.Schema(
    dict.fromkeys(("factor", "level", "baseline", "measure"), pl.String)
    | dict.fromkeys(("n_pairs", "n_units"), pl.Int64)
    | dict.fromkeys(("difference", "difference_lo", "difference_hi", "se", "p"), pl.Float64)
)


def from_units(analysis: Analysis, judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    """Each cell's `means`, and the frames that compare the cells' measures."""
    if not (analysis.units and (analysis.measures or factors_in(judgments, context.codebook))):
        return {}
    cells = Cells(analysis, judgments, context)
    parts = sampled.by_level(lambda *given: contrasts.sums(Cells(analysis, *given)), judgments, context)
    found = {name: _finished(name, sums, parts, analysis) for name, sums in contrasts.sums(cells).items()}
    frames = {"means": found.pop("means")}
    if analysis.spread:
        found["robustness"] = spread.robustness(cells)
    return frames | {
        name: unmarked(frame.drop("cell", strict=False))
        for name, frame in found.items()
        if frame.height or name == "robustness"
    }


def from_profiles(analysis: Analysis, judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    """Each cell's test of its `domains`, and the frames that compare whole profiles."""
    found = profiles.tests(analysis, judgments, context) if analysis.profiles else {}
    return {name: frame if name == "domains" else unmarked(frame) for name, frame in found.items()}


def into_metrics(
    analysis: Analysis, metrics: pl.DataFrame, found: Frames, context: Context[Any]
) -> pl.DataFrame:
    """Takes `means` and `domains` out of `found`, and gives `metrics` their columns."""
    if "means" in found:
        metrics = _with_new_intervals(metrics, found.pop("means"))
    if "domains" in found:
        metrics = _joined(metrics, found.pop("domains"))
    return analysis.derived(metrics, context) if analysis.derived else metrics


def adjusted(frames: Frames, apart: Sequence[str]) -> Frames:
    """All of an agent's contrasts are one family, and so are all its comparisons with people."""
    frames = {
        "contrasts": pl.DataFrame(schema=dict.fromkeys(["agent", *apart], pl.String) | _CONTRASTS)
    } | frames
    return frames | {
        name: frames[name].with_columns(p_adjusted=holm(pl.col("p")).over("agent"))
        for name in ("contrasts", "versus_people")
        if name in frames
    }


def _finished(name: str, sums: pl.DataFrame, parts: sampled.Parts, analysis: Analysis) -> pl.DataFrame:
    keys = sums.columns[: sums.columns.index("measure") + 1]
    sums, errors = sampled.with_errors(sums, name, keys, "estimate", parts)
    stories = sums["n_stories"].count() > 0
    counts = ["n_pairs"] * (name == "contrasts") + ["n_units"] + ["n_stories"] * stories
    if not name.endswith("means"):
        named = [column for column in sums.select("^baseline_condition$") if column.count()]
        return sums.select(*keys, *counts, **inference("difference", errors, stories=stories)).hstack(named)
    spans = {measure: sampled.limits(measure, analysis.measures) for measure in sums["measure"].unique()}
    low, high = (
        pl.col("measure").replace_strict({one: float(span[end]) for one, span in spans.items()}, default=None)
        for end in (0, 1)
    )
    means = sums.select(*keys, *counts, **inference("mean", errors, stories=stories)).drop("p", "se")
    return means.with_columns(pl.col("^mean_(lo|hi).*$").clip(low, high)) if spans else means


def _with_new_intervals(metrics: pl.DataFrame, means: pl.DataFrame) -> pl.DataFrame:
    """Gives a measure `_lo_new` and `_hi_new` in the rows whose estimate is the mean of the units."""
    shared = _shared_keys(metrics, means)
    if "mean_lo_new" not in means.columns or not shared:
        return metrics
    keys, means = list(shared), means.drop_nulls("mean_lo_new")
    # Where units are cut otherwise than the metrics, as by wording and not by graph, no row is their mean.
    means = means.unique([*keys, "measure"], keep="none", maintain_order=True)
    for (name,), rows in means.group_by("measure", maintain_order=True):
        if f"{name}_hi" not in metrics.columns:
            continue
        theirs = rows.select(*keys, _mean="mean", _lo="mean_lo_new", _hi="mean_hi_new")
        found = (
            metrics.select(**shared, _own=name, _own_lo=f"{name}_lo", _own_hi=f"{name}_hi")
            .with_row_index("_row")
            .join(theirs, keys, nulls_equal=True)
            .filter((pl.col("_own") - pl.col("_mean")).abs() < 1e-4)
            .group_by("_row")
            .agg(lo=pl.min_horizontal("_lo", "_own_lo").min(), hi=pl.max_horizontal("_hi", "_own_hi").max())
        )
        ends = metrics.select(_row=pl.int_range(pl.len(), dtype=pl.UInt32)).join(
            found, "_row", how="left", maintain_order="left"
        )
        place = metrics.columns.index(f"{name}_hi") + 1
        new = [ends[end].alias(f"{name}_{end}_new") for end in ("lo", "hi") if found.height]
        metrics = metrics.select(*metrics.columns[:place], *new, *metrics.columns[place:])
    return metrics


def _joined(metrics: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    shared = _shared_keys(metrics, cells)
    results = cells.select(*shared, "^domain_.*$").unique(list(shared), keep="none")
    found = metrics.select(**shared).join(
        results, list(shared), "left", nulls_equal=True, maintain_order="left"
    )
    return metrics.hstack(found.drop(*shared))


def _shared_keys(metrics: pl.DataFrame, cells: pl.DataFrame) -> dict[str, pl.Expr]:
    """The keys of `cells` that `metrics` has, as expressions on `metrics`."""
    names = {key(name): name for name in metrics.columns}
    names |= {
        key(name.removeprefix("factor_")): name for name in metrics.columns if name.startswith("factor_")
    }
    names |= {key(column_of(name)): name for name in metrics.columns if key(column_of(name)) not in names}
    return {
        own: pl.col(names[own]).cast(kind, strict=False) for own, kind in cells.schema.items() if own in names
    }
