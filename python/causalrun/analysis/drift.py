"""The test behind `compare`: each measure's paired change, with one error rate for all of them."""

import polars as pl

from causalrun.analysis.stats import mean_test, t_critical

MEASURE = ["agent", "cell", "measure"]
ALL = "all"


def trend(units: pl.DataFrame) -> pl.DataFrame:
    """Each measure in each run, with its own 95% interval."""
    keys = ["run", *MEASURE]
    return mean_test(_with_pooled(units, keys, ["value"]), keys, "value", "value").drop("se", "p")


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
    paired = _with_pooled(paired, keys, ["before", "after", "difference"])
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


def _with_pooled(units: pl.DataFrame, keys: list[str], columns: list[str]) -> pl.DataFrame:
    """Adds the cell "all": a model that changes tends to do so in every cell, and one cell alone is noisy.

    Cells can share a unit, such as a story or a rating, so its values count as one cluster.
    """
    group, values = [key for key in keys if key != "cell"], pl.col(columns)
    spread = units.filter(pl.col("cell").n_unique().over(group) > 1)
    weight = (pl.col("unit").n_unique() / pl.len()).over(group)
    means = {f"mean {name}": pl.col(name).mean().over(group) for name in columns}
    clusters = (
        spread.with_columns((values - values.mean().over(group)) * weight, **means)
        .group_by(*group, "unit", maintain_order=True)
        .agg(pl.col(name).sum() + pl.col(f"mean {name}").first() for name in columns)
    )
    return pl.concat([clusters.with_columns(cell=pl.lit(ALL)), units], how="diagonal")
