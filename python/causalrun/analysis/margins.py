"""Corrections to a symmetric 95% interval from `n_units` units, for the measures that it does not suit."""

import polars as pl

from causalrun.analysis.stats import t_critical, t_p_value

UNSEEN = 0.25
"""How far from the rest a unit may lie that a few identical ones give no hint of."""
UPWARD = 1.75
"""How much further an error's interval reaches up than down, on the log scale."""

_N = pl.col("n_units").cast(pl.Float64)


def of_error(value: pl.Expr, high: pl.Expr, upward: float = UPWARD) -> tuple[pl.Expr, pl.Expr]:
    """The ends for a mean error. A few units seldom include the worst ones, so they tend to understate it."""
    half = high - value
    reach = (half / value.clip(1e-9)).clip(upper_bound=1)
    low = pl.when(reach < 1).then(value * (-reach).exp()).otherwise(value - half).clip(0)
    return low, pl.when(half.is_not_null()).then(pl.max_horizontal(value * (upward * reach).exp(), high))


def with_floor(name: str) -> list[pl.Expr]:
    """The ends as if there were half a unit more on either side, so that steady answers leave some doubt."""
    value = pl.col(name)
    squares = (_half(name) / t_critical(_N - 1)) ** 2 * _N * (_N - 1)
    half = t_critical(_N) * ((squares + UNSEEN**2) / (_N * (_N + 1))).sqrt()
    return [(value - half).clip(-1).alias(f"{name}_lo"), (value + half).clip(None, 1).alias(f"{name}_hi")]


def absolute(signed: str, name: str) -> list[pl.Expr]:
    """The size of a signed measure, with an interval that can reach 0."""
    low, high = pl.col(f"{signed}_lo"), pl.col(f"{signed}_hi")
    ends = {
        "": pl.col(signed).abs(),
        "_lo": pl.max_horizontal(low, -high).clip(0),
        "_hi": pl.max_horizontal(-low, high),
    }
    return [column.alias(name + end) for end, column in ends.items()]


def equivalence_p(name: str, margin: float) -> pl.Expr:
    """Two one-sided tests. A small value shows that the measure lies within `margin` of 0."""
    t = (margin - pl.col(name).abs()) / (_half(name) / t_critical(_N - 1)).clip(1e-12)
    tail = t_p_value(t, _N - 1) / 2
    return pl.when(t > 0).then(tail).otherwise(1 - tail)


def _half(name: str) -> pl.Expr:
    """One end may have been cut to the measure's range."""
    return pl.max_horizontal(pl.col(f"{name}_hi") - pl.col(name), pl.col(name) - pl.col(f"{name}_lo"))
