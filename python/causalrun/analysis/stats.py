"""Intervals and tests that several studies use. An undefined result is None."""

from collections.abc import Callable
from math import exp, pi, tan

import numpy as np
import polars as pl

from causalrun import _core

Z_95 = 1.959963984540054


def wilson(hits: pl.Expr, trials: pl.Expr, name: str) -> list[pl.Expr]:
    """A share and its 95% Wilson interval, as the columns `name`, `name_lo` and `name_hi`."""
    n = pl.when(trials > 0).then(trials.cast(pl.Float64))
    share = hits / n
    centre = (hits + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * (n * share * (1 - share) + Z_95**2 / 4).sqrt() / (n + Z_95**2)
    low, high = (centre - half).clip(0, share), (centre + half).clip(share, 1)
    return [share.alias(name), low.alias(f"{name}_lo"), high.alias(f"{name}_hi")]


def t_p_value(t: pl.Expr, freedom: pl.Expr | float) -> pl.Expr:
    """The two-sided p-value of Student's t. Infinite `freedom` gives the normal test."""
    return 2 * _rowwise(_core.t_tail, t.abs(), freedom)


def banerjee_p_value(estimate: pl.Expr, variance: pl.Expr, freedom: pl.Expr, pair: pl.Expr) -> pl.Expr:
    """The level at which Banerjee's interval touches zero. The variance `pair` has one degree of freedom."""

    def solve(estimate: float, variance: float, freedom: float, pair: float) -> float:
        low, high = -40.0, 0.0
        for _ in range(32):
            p = exp(middle := (low + high) / 2)
            left = estimate**2 - pair / tan(pi * p / 2) ** 2
            touches = left <= 0 or (variance > 0 and 2 * _core.t_tail((left / variance) ** 0.5, freedom) > p)
            low, high = (middle, high) if touches else (low, middle)
        return exp(high)

    def apply(rows: pl.Series) -> pl.Series:
        found = (None if None in row or not row[-1] else solve(*row) for row in rows.struct.unnest().rows())
        return pl.Series(found, dtype=pl.Float64)

    parts = pl.struct(estimate=estimate, variance=variance, freedom=freedom, pair=pair)
    return parts.map_batches(apply, pl.Float64, is_elementwise=True)


def t_critical(freedom: pl.Expr | float, level: pl.Expr | float = 0.95) -> pl.Expr:
    """How many standard errors a two-sided interval reaches."""
    # Past this the quantile no longer changes, and the search for it goes astray or never ends.
    capped = freedom.clip(upper_bound=1e5) if isinstance(freedom, pl.Expr) else min(freedom, 1e5)
    return _rowwise(_core.t_quantile, (1 + level) / 2, capped)


def chi_squared_p_value(statistic: pl.Expr, freedom: pl.Expr | float) -> pl.Expr:
    return _rowwise(_core.chi_squared_tail, statistic, freedom)


def mean_test(values: pl.DataFrame, keys: list[str], column: str, name: str) -> pl.DataFrame:
    """Per group: the mean of `column` as `name`, its 95% t interval, `se`, `n_units` and `p` against zero."""
    value, mean, error, freedom = pl.col(column), pl.col(name), pl.col("se"), pl.col("n_units") - 1
    groups = values.group_by(keys, maintain_order=True).agg(
        value.mean().alias(name), se=value.std() / value.count().sqrt(), n_units=value.count().cast(pl.Int64)
    )
    half = t_critical(freedom) * error
    # Rounding in a fit must not pass for an effect, however steady it is.
    t = pl.when(mean.abs() > 1e-9).then(mean / error).otherwise(0 * error)
    return groups.with_columns(
        (mean - half).alias(f"{name}_lo"), (mean + half).alias(f"{name}_hi"), p=t_p_value(t, freedom)
    )


def welch_test(name: str, variance: pl.Expr, satterthwaite: pl.Expr) -> list[pl.Expr]:
    """The 95% interval of the column `name`, a weighted sum of independent means, and its `t`, `df` and `p`.

    Each mean has a part, its weight² × variance ÷ count. `variance` sums the parts, and `satterthwaite` sums
    part² ÷ (count − 1). With no variance the interval is a point and there is no test.
    """
    estimate, error = pl.col(name), variance.sqrt()
    freedom = pl.when(variance > 0).then(variance**2 / satterthwaite)
    t = pl.when(variance > 0).then(estimate / error)
    half = t_critical(freedom.fill_null(1)) * error
    bounds = [(estimate - half).alias(f"{name}_lo"), (estimate + half).alias(f"{name}_hi")]
    return [*bounds, t.alias("t"), freedom.alias("df"), t_p_value(t, freedom).alias("p")]


def benjamini_hochberg(p: pl.Expr) -> pl.Expr:
    """P-values adjusted for the false discovery rate. Nulls stay null and do not count."""
    scaled = p * p.count() / p.rank("max")
    running = scaled.sort_by(p, descending=True, nulls_last=True).cum_min()
    return running.gather(p.rank("ordinal", descending=True) - 1).clip(upper_bound=1)


def holm(p: pl.Expr) -> pl.Expr:
    """P-values adjusted for the chance of any false alarm. Nulls stay null and do not count."""
    rank = p.rank("ordinal")
    running = (p * (p.count() + 1 - rank)).sort_by(p, nulls_last=True, maintain_order=True).cum_max()
    return running.gather(rank - 1).clip(upper_bound=1)


def _rowwise(function: Callable[[float, float], float], *arguments: pl.Expr | float) -> pl.Expr:
    def apply(rows: pl.Series) -> pl.Series:
        pairs, index = np.unique(rows.struct.unnest().to_numpy(), axis=0, return_inverse=True)
        results = np.array([function(first, second) for first, second in pairs.tolist()], dtype=float)
        return pl.Series(results[index], nan_to_null=True)

    columns = [
        (value if isinstance(value, pl.Expr) else pl.lit(value)).cast(pl.Float64) for value in arguments
    ]
    return pl.struct(first=columns[0], second=columns[1]).map_batches(apply, pl.Float64, is_elementwise=True)
