"""What changing one factor does to each measure, with everything else held equal."""

from typing import NamedTuple

import polars as pl

from causalrun.analysis.stats import benjamini_hochberg, t_critical, t_p_value

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_CONTRAST = ["factor", "agent", "graph", "level", "baseline"]


class Factor(NamedTuple):
    name: str
    column: str
    baseline: str
    level: str
    held: tuple[str, ...]
    """What two cells must share to be compared, besides the agent, temperature and graph."""


FACTORS = (
    Factor("chain of thought", "style", "direct", "cot", ("condition",)),
    Factor("abstraction", "content", "story", "abstract", ("load", "style")),
    Factor("overload", "load", "plain", "overloaded", ("content", "style")),
)
EFFORT = "reasoning effort"


def matched_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """Every pair of `cells` that differ in one factor alone, as the ids `treated` and `control`."""
    # Of several wordings with the same content and load, the one with most cells stands for them.
    size = pl.len().over("condition")
    commonest = pl.col("condition").sort_by("size", "condition").last().over("content", "load", "graph")
    usual = cells.with_columns(size=size).filter(pl.col("condition").eq_missing(commonest))
    pairs = []
    for factor in FACTORS:
        pool = cells if "condition" in factor.held else usual
        treated, control = (
            pool.filter(pl.col(factor.column) == at) for at in (factor.level, factor.baseline)
        )
        pairs.append(
            _match(treated, control, ["agent", *factor.held], factor.column).with_columns(
                factor=pl.lit(factor.name)
            )
        )
    # An effort is a word or a budget of tokens. The provider's default has no known place, so it comes last.
    effort = pl.col("effort")
    order = effort.replace_strict(
        EFFORTS, range(-len(EFFORTS), 0), default=effort.cast(pl.Int64, strict=False)
    )
    least = effort.sort_by(order, effort, nulls_last=True).first().over("family")
    efforts = cells.with_columns(is_least=effort.eq_missing(least), effort=effort.fill_null("default"))
    by_effort = _match(
        efforts.filter(~pl.col("is_least")),
        efforts.filter("is_least"),
        ["family", "top_p", "condition", "style"],
        "effort",
    )
    return pl.concat([*pairs, by_effort.with_columns(factor=pl.lit(EFFORT))])


def contrasts(pairs: pl.DataFrame, units: pl.DataFrame) -> pl.DataFrame:
    """The mean difference over each contrast's pairs, from `units`: `id`, `measure`, `unit` and `value`.

    Each unit's deviations are summed across cells before they are squared. Where cells share their units,
    that is exactly the paired t test. Where they do not, as with abstract stories, it gives Welch's error.
    """
    keys = [*_CONTRAST, "measure"]
    value, weight, n = pl.col("value"), pl.col("weight"), pl.col("n").cast(pl.Float64)
    units = units.filter(value.is_finite())
    means = units.group_by("id", "measure", maintain_order=True).agg(mean=value.mean(), n=pl.len())
    weights = (
        pairs.join(means.select("measure", treated="id"), on="treated")
        .join(means.select("measure", control="id"), on=["control", "measure"])
        .with_columns(n_pairs=pl.len().over(keys).cast(pl.Int64))
        .unpivot(["treated", "control"], index=[*keys, "n_pairs"], variable_name="side", value_name="id")
        .with_columns(weight=pl.when(side="treated").then(1).otherwise(-1) / pl.col("n_pairs"))
        .join(means, on=["id", "measure"])
        .sort(*keys, "id")
    )
    deviation = weight * (value - pl.col("mean")) / (n * (n - 1)).sqrt()
    errors = (
        weights.join(units, on=["id", "measure"], maintain_order="left_right")
        .group_by(*keys, "unit", maintain_order=True)
        .agg(deviation=deviation.sum())
        .group_by(keys)
        .agg(se=(pl.col("deviation") ** 2).sum().sqrt().fill_nan(None))
    )
    difference, error, freedom = pl.col("difference"), pl.col("se"), pl.col("n_units") - 1
    half = t_critical(freedom) * error
    # Rounding in a fit must not pass for an effect, however steady it is.
    t = pl.when(difference.abs() > 1e-9).then(difference / error).otherwise(0 * error)
    return (
        weights.group_by(keys, maintain_order=True)
        .agg(
            pl.col("n_pairs").first(),
            n_units=pl.col("n").min().cast(pl.Int64),
            difference=(weight * pl.col("mean")).sum(),
        )
        .join(errors, on=keys, nulls_equal=True, maintain_order="left")
        .with_columns(
            difference_lo=difference - half, difference_hi=difference + half, p=t_p_value(t, freedom)
        )
        .with_columns(p_adjusted=benjamini_hochberg(pl.col("p")).over("factor", "graph", "measure"))
        .select("agent", pl.exclude("agent"))
    )


def _match(treated: pl.DataFrame, control: pl.DataFrame, held: list[str], column: str) -> pl.DataFrame:
    on = [*held, "temperature", "graph"]
    return treated.join(control.select(*on, control="id", baseline=column), on=on, nulls_equal=True).select(
        "agent", "graph", "baseline", "control", level=column, treated="id"
    )
