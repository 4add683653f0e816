"""The test behind `compare`: each measure's paired change, with one error rate for all of them."""

import polars as pl

from causalrun.stats import mean_test, t_critical

MEASURE = ["agent", "cell", "measure"]
ALL = "all"


def pooled(units: pl.DataFrame) -> pl.DataFrame:
    """Adds the cell "all". A model that changes does so in every cell, and one cell alone is noisy."""
    spread = units.filter(pl.col("cell").n_unique().over("agent", "measure") > 1)
    together = spread.with_columns(cell=pl.lit(ALL), unit=pl.concat_str("cell", "unit", separator=": "))
    return pl.concat([together, units])


def changes(units: pl.DataFrame, pairs: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """A row for each measure and pair of a `baseline` and a `run`, from the units that both have.

    Bonferroni's correction, because the measures are dependent and it gives intervals that agree with
    the verdicts: all hold together with probability 1 - alpha. The few pooled tests share one half of
    alpha, and the many cells the other.
    """
    keys = ["baseline", "run", *MEASURE]
    paired = (
        pairs.join(units.rename({"value": "after"}), on="run", maintain_order="left_right")
        .join(
            units.rename({"run": "baseline", "value": "before"}),
            on=["baseline", *MEASURE, "unit"],
            maintain_order="left",
        )
        .with_columns(difference=pl.col("after") - pl.col("before"))
    )
    means = paired.group_by(keys, maintain_order=True).agg(pl.col("before", "after").mean())
    tests = means.join(mean_test(paired, keys, "difference", "change"), on=keys, maintain_order="left")
    change, error, n = pl.col("change"), pl.col("se"), pl.col("n_units")
    # Equal differences give t no error to go by. If nothing changed, two draws differ by a given amount at
    # most a quarter of the time, so n units agree on some amount with probability at most 4 ** (1 - n).
    steady, moved = error <= 1e-9, change.abs() > 1e-9
    p = pl.when(n < 2).then(None).when(~moved).then(1.0).when(steady).then(0.25 ** (n - 1)).otherwise("p")
    family = pl.col("cell") == ALL
    count = ((n > 1).sum().over(family) * family.filter(n > 1).n_unique()).clip(1)
    adjusted = (p * count).clip(upper_bound=1)
    drift = (adjusted < alpha).fill_null(False)
    half = pl.when(~(steady & moved) | drift).then(t_critical(n - 1, 1 - alpha / count) * error)
    return tests.select(
        *keys,
        "before",
        "after",
        "change",
        change_lo=change - half,
        change_hi=change + half,
        n_units=n,
        p=p,
        adjusted_p=adjusted,
        drift=drift,
    )
