"""Weighted sums of cells' means, with their intervals and tests.

A cell's mean, a difference between two levels and an interaction are all such sums. Their error has a part
from the units, and one from each sampled factor.
"""

from collections.abc import Sequence
from math import pi, tan
from typing import NamedTuple

import polars as pl

from causalrun.analysis.stats import banerjee_p_value, t_critical, t_p_value

LEVEL = 0.05
ROUNDING = 1e-6
"""A difference below this is the rounding of a fit, however steady it is."""

_T_OF_A_PAIR = 1 / tan(pi * LEVEL / 2)
_ROWS_AT_ONCE = 100_000
_VALUE, _WEIGHT = pl.col("value"), pl.col("weight")


class Error(NamedTuple):
    """One source of error."""

    variance: pl.Expr
    freedom: pl.Expr

    @classmethod
    def named(cls, source: str) -> "Error":
        return cls(pl.col(f"_variance {source}"), pl.col(f"_freedom {source}"))

    def columns(self, source: str) -> list[pl.Expr]:
        return [self.variance.alias(f"_variance {source}"), self.freedom.alias(f"_freedom {source}")]


UNITS, STORIES = Error.named("units"), Error.named("stories")


def weighted_sums(terms: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    """A row for each `sum`: its `estimate`, `n_units` and the errors `UNITS` and `STORIES`.

    `terms` has the `sum`, the `side` within it, the signed `weight`, and the `id` and `measure` of a cell.
    `values` has each `id`, `measure`, `unit`, `story` and `value`.

    A unit's deviations are added over the cells before they are squared. Where the cells share their units,
    that gives the paired t test. Where they do not, as with different participants, it gives Welch's error.
    """
    sizes = (
        terms.join(values.group_by("id", "measure").len(), ["id", "measure"])
        .group_by("sum")
        .agg(pl.sum("len"))
    )
    batches = sizes.sort("sum").select("sum", batch=pl.col("len").cum_sum() // _ROWS_AT_ONCE)
    parts = terms.join(batches, "sum", maintain_order="left").partition_by("batch") or [terms]
    return pl.concat(_sums(part, values) for part in parts)


def _sums(terms: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    rows = (
        terms.select("sum", "side", "weight", "id", "measure")
        .with_row_index("term")
        .join(values, ["id", "measure"], maintain_order="left_right")
        .drop("id", "measure")
        .with_columns(_WEIGHT / pl.len().over("term"))
    )
    found = rows.group_by("sum").agg(estimate=(_WEIGHT * _VALUE).sum())
    found = found.join(_error(rows.with_columns(group="term"), "unit", "units"), "sum")
    # Cells that are one story each show how stories differ only when they are taken together.
    several = (pl.col("story").n_unique().over("term") > 1).all().over("sum")
    told = rows.filter(pl.col("story").is_not_null().all().over("sum")).with_columns(
        group=pl.when(several).then("term").otherwise(pl.min("term").over("sum", "side"))
    )
    return found.join(_error(told, "story", "stories"), "sum", how="left")


def _error(rows: pl.DataFrame, cluster: str, source: str) -> pl.DataFrame:
    """The variance from leaving out one `cluster` at a time within each `group`."""
    total, size = _WEIGHT.sum().over("group"), pl.len().over("group")
    mean, kept = pl.sum("part").over("group") / total, pl.when(size > 1).then((size - 1) / size)
    clusters = (
        rows.group_by("sum", "side", "group", cluster, maintain_order=True)
        .agg(_WEIGHT.sum(), part=(_WEIGHT * _VALUE).sum())
        .with_columns(moved=(pl.col("part") - _WEIGHT * mean) * total / (total - _WEIGHT) * kept.sqrt())
        .with_columns(kept=kept)
    )
    variances = (
        clusters.group_by("sum", cluster, maintain_order=True)
        .agg(pl.sum("moved"))
        .group_by("sum")
        .agg(variance=(pl.col("moved") ** 2).sum())
    )
    # A few heavy clusters leave fewer degrees of freedom than their number suggests.
    freedom = (_WEIGHT**2).sum() ** 2 / (_WEIGHT**4).sum() * pl.mean("kept")
    sides = (
        clusters.group_by("sum", "side", cluster, maintain_order=True)
        .agg(_WEIGHT.sum(), pl.col("kept").fill_null(0).min())
        .group_by("sum", "side")
        .agg(freedom=freedom.round(6).clip(1), known=pl.min("kept") > 0, n=pl.len().cast(pl.Int64))
        .group_by("sum")
        .agg(pl.min("freedom", "n"), pl.col("known").all())
    )
    error = Error(pl.when("known").then("variance"), pl.col("freedom"))
    return variances.join(sides, "sum").select("sum", *error.columns(source), **{f"n_{source}": "n"})


def together(errors: Sequence[Error]) -> Error:
    """Independent errors as one, by Satterthwaite's rule. For crossed units this is Clark's (1973) min F′."""
    first, *others = errors
    variance = first.variance + sum(error.variance.fill_null(0) for error in others)
    spread = pl.sum_horizontal(error.variance**2 / error.freedom for error in errors)
    freedom = pl.when(spread > 0).then((variance**2 / spread).round(3)).otherwise(first.freedom)
    return Error(variance, freedom)


def reach(error: Error) -> pl.Expr:
    """Half the width of the 95% interval."""
    return t_critical(error.freedom) * error.variance.sqrt()


def inference(name: str, sampled: Sequence[Error], *, stories: bool) -> dict[str, pl.Expr]:
    """For a frame of `weighted_sums`: the estimate as `name`, its intervals, `se`, and `p` against zero.

    The interval for new materials gives each source of error its own t (Banerjee, 1961), which holds even
    for two or three levels.
    """
    estimate, error = pl.col("estimate"), together([UNITS, *sampled])
    steady, moved = error.variance.sqrt() < ROUNDING / 100, estimate.abs() > ROUNDING
    tested, reached = t_p_value(estimate / error.variance.sqrt(), error.freedom), reach(error)
    if sampled:
        # Satterthwaite's rule fails for two levels, whose variance often comes out tiny by chance.
        pair = pl.sum_horizontal(pl.when(e.freedom < 2).then(e.variance).otherwise(0.0) for e in sampled)
        rest = together(
            [UNITS, *(e._replace(variance=pl.when(e.freedom >= 2).then(e.variance)) for e in sampled)]
        )
        tested = pl.when(pair > 0).then(banerjee_p_value(estimate, *rest, pair)).otherwise(tested)
        apart = (reach(rest) ** 2 + _T_OF_A_PAIR**2 * pair).sqrt()
        reached = pl.when(pair > 0).then(apart).otherwise(reached)
    # Equal differences give t no error to go by. By chance, n of them share a sign once in 2^(n - 1) times.
    by_sign = 0.5 ** (pl.col("n_units") - 1)
    p = (
        pl.when(error.variance.is_null())
        .then(None)
        .when(~moved)
        .then(1.0)
        .when(steady)
        .then(by_sign)
        .otherwise(tested)
    )
    half = pl.when(~(steady & moved) | (by_sign < LEVEL)).then(reached)
    columns = {name: estimate, f"{name}_lo": estimate - half, f"{name}_hi": estimate + half}
    if stories or sampled:
        widest = reach(STORIES if stories else UNITS) ** 2 + sum(reach(e).fill_null(0) ** 2 for e in sampled)
        new = pl.when(widest.sqrt() > half).then(widest.sqrt()).when(widest.is_not_null()).then(half)
        columns |= {f"{name}_lo_new": estimate - new, f"{name}_hi_new": estimate + new}
    return columns | {"se": error.variance.sqrt(), "p": p}
