"""What a sampled factor adds to an estimate's error: how far the estimate differs between its levels.

The analysis is simply run again on each level, so that it works for any measure of any study.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import polars as pl

from causalrun.analysis.base import Context, Frames, Measure
from causalrun.analysis.estimates import Error, reach, together
from causalrun.analysis.stats import Z_95
from causalrun.fitting.cells import RANGES

MOST_PARTS = 20
"""More levels than this are dealt into as many parts, which costs little precision."""
_SHARES = re.compile(r"[bmpv](\d|_.+)|precision|recall|sparsity")
"""A causal model's chances, such as m1 and b_C, and other shares."""
_NOT_NEEDED = {"resamples": 0, "hierarchical": None}
"""Options that spare work in a study that has them: only the estimates are wanted of each level."""

Parts = dict[str, list[Frames]]
"""For each sampled factor, the results on each of its levels."""


def by_level(
    compute: Callable[[pl.DataFrame, Context[Any]], Frames], judgments: pl.DataFrame, context: Context[Any]
) -> Parts:
    """Rows with no level, such as people's, go with every level."""
    options = context.options
    spared = {key: value for key, value in _NOT_NEEDED.items() if options.accepts({key: value})}
    quick = replace(context, options=options.model_copy(update=spared), progress=None)
    parts = {}
    for name in (name for name in context.codebook.sampled if name in judgments.columns):
        levels = judgments[name].drop_nulls().unique().sort()
        if len(levels) > 1:
            dealt = (levels[start::MOST_PARTS].implode() for start in range(min(len(levels), MOST_PARTS)))
            chosen = (pl.col(name).is_in(some).fill_null(True) for some in dealt)
            parts[name] = [compute(judgments.filter(rows), quick) for rows in chosen]
    return parts


def with_errors(
    frame: pl.DataFrame, table: str, keys: Sequence[str], column: str, parts: Parts
) -> tuple[pl.DataFrame, list[Error]]:
    """Adds the error that each sampled factor gives `column`."""
    value, errors = pl.col(column).cast(pl.Float64).fill_nan(None), []
    for number, results in enumerate(parts.values()):
        found = [one[table] for one in results if table in one and {*keys, column} <= set(one[table].columns)]
        if found:
            source = f"{column} {number}"
            between = Error(value.var() / value.count(), (value.count() - 1.0).clip(1))
            levels = pl.concat((one.select(*keys, column) for one in found), how="vertical_relaxed")
            added = levels.group_by(keys).agg(between.columns(source))
            added = added.cast({key: frame.schema[key] for key in keys})
            frame = frame.join(added, keys, how="left", nulls_equal=True, maintain_order="left")
            errors.append(Error.named(source))
    return frame, errors


def widened(frames: Frames, parts: Parts, measures: Mapping[str, Measure]) -> Frames:
    """Every interval in every table, with the sampled factors' error added at each end."""

    def widen(table: str, frame: pl.DataFrame) -> pl.DataFrame:
        names = [name for name in frame.columns if {f"{name}_lo", f"{name}_hi"} <= set(frame.columns)]
        keys, columns = _keys(frame, names), frame.columns
        for name in names if keys else ():
            frame, errors = with_errors(frame, table, keys, name, parts)
            frame = frame.with_columns(_ends(name, errors, limits(name, measures))).select(columns)
        return frame

    return {table: widen(table, frame) for table, frame in frames.items()} if parts else frames


def limits(name: str, measures: Mapping[str, Measure]) -> tuple[float, float]:
    if found := measures.get(name) or SHARED_MEASURES.get(name):
        return found.low, found.high
    return (0, 1) if _SHARES.fullmatch(name) else RANGES.get(name, (-inf, inf))


SHARED_MEASURES = {
    "accuracy": Measure("accuracy", 0, 1),
    "balanced_accuracy": Measure("balanced accuracy", 0, 1),
    "yes_rate": Measure("the share of yes", 0, 1),
    "changed": Measure("the share of changed answers", 0, 1),
    "brier": Measure("the Brier score", 0, 1),
    "error": Measure("the mean absolute error", 0),
    "mean": Measure("the mean answer"),
}


def _ends(name: str, errors: list[Error], span: tuple[float, float]) -> Iterator[pl.Expr]:
    for end, sign in ((f"{name}_lo", -1), (f"{name}_hi", 1)):
        # The interval's own degrees of freedom are already in its width.
        own = Error(((pl.col(end) - pl.col(name)) / Z_95) ** 2, pl.lit(1e9))
        yield (pl.col(name) + sign * reach(together([own, *errors]))).clip(*span).alias(end)


def _keys(frame: pl.DataFrame, measured: list[str]) -> list[str]:
    """The fewest leading columns that tell the rows apart. None of them is a result."""
    for size, name in enumerate(frame.columns if measured else (), 1):
        if name in measured:
            break
        if frame.n_unique(frame.columns[:size]) == frame.height:
            return frame.columns[:size]
    return []
