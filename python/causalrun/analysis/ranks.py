"""The source paper's rank tests, which take every answer as independent. Both correct for ties."""

import numpy as np
import polars as pl

from causalrun.analysis.stats import chi_squared_p_value, t_p_value

MOST_PAIRS = 10_000
"""Comparisons in one family: all pairs of up to 100 groups, and past that only those with the first few."""


def kruskal_wallis(rows: pl.DataFrame, family: list[str], group: str) -> pl.DataFrame:
    """Per family: `h` and `p` for a difference in `value` between its groups."""
    rank, n = pl.col("rank"), pl.col("n")
    groups = (
        rows.select(*family, group, rank=pl.col("value").rank().over(family))
        .group_by(*family, group)
        .agg(n=pl.len().cast(pl.Float64), mean=rank.mean(), within=((rank - rank.mean()) ** 2).sum())
    )
    # H is the share of the ranks' variance that lies between groups, which allows for ties by itself.
    between = (n * (pl.col("mean") - (n.sum() + 1) / 2) ** 2).sum()
    h = (n.sum() - 1) * between / (between + pl.col("within").sum())
    tests = (
        groups.group_by(family).agg(h=h.fill_nan(None), freedom=pl.len() - 1).filter(pl.col("freedom") > 0)
    )
    return tests.select(*family, "h", p=chi_squared_p_value(pl.col("h"), pl.col("freedom")))


def mann_whitney(rows: pl.DataFrame, family: list[str], group: str) -> pl.DataFrame:
    """Each group against each other that comes before it in `rows`, by the normal approximation.

    `rank_biserial` runs from −1 to 1, and is positive where the group's judgments are the higher.
    """
    groups = (
        rows.group_by(*family, group, maintain_order=True)
        .agg(n=pl.len().cast(pl.Int64))
        .with_row_index("member")
        .with_columns(
            family_key=pl.col("member").min().over(family), place=pl.int_range(pl.len()).over(family)
        )
    )
    counts = (
        rows.group_by(*family, group, "value")
        .agg(count=pl.len())
        .join(groups, on=[*family, group], nulls_equal=True)
        .sort("family_key", "value", "member")
    )
    pairs = _rank_sums(groups, counts)
    others = groups.select(
        "family_key", pl.col(group).name.prefix("other_"), other_place="place", n_other="n"
    )
    n, m, u = pl.col("n").cast(pl.Float64), pl.col("n_other").cast(pl.Float64), pl.col("u")
    variance = n * m / 12 * (n + m + 1 - pl.col("ties") / ((n + m) * (n + m - 1)))
    z = pl.when(variance > 1e-9 * n * m).then(((u - n * m / 2).abs() - 0.5).clip(0) / variance.sqrt())
    return (
        pairs.join(groups, on="member")
        .join(others, on=["family_key", "other_place"])
        .sort("family_key", "other_place", "place")
        .with_columns(rank_biserial=2 * u / (n * m) - 1, p=t_p_value(z, float("inf")))
        .select(*family, group, f"other_{group}", "n", "n_other", "u", "rank_biserial", "p")
    )


def _rank_sums(groups: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    """U and the tie term of each pair. One pass takes every group against its family's group at one place."""
    places = groups["place"].to_numpy()
    opponents = groups.select((MOST_PAIRS // pl.len().over("family_key")).clip(1)).to_series().to_numpy()
    opponents = np.minimum(places, opponents)
    # A level is one value within one family.
    levels = counts.with_columns(level=pl.struct("family_key", "value").rle_id())
    level, first_level = levels.select("level", first=pl.min("level").over("family_key")).to_numpy().T
    owner, count = counts["member"].to_numpy(), counts["count"].to_numpy().astype(float)
    owner_place = places[owner]
    own_ties = np.bincount(owner, count**3 - count, len(places))
    family = groups["family_key"].to_numpy()
    passes = [
        pl.DataFrame(
            schema={"member": pl.UInt32, "other_place": pl.Int64, "u": pl.Float64, "ties": pl.Float64}
        )
    ]
    for place in range(opponents.max(initial=0)):
        theirs = np.bincount(level, count * (owner_place == place))
        before = np.cumsum(theirs) - theirs
        tied, below = theirs[level], before[level] - before[first_level]
        u = np.bincount(owner, count * (below + tied / 2))
        shared_ties = np.bincount(owner, 3 * count * tied * (count + tied))
        their_ties = np.bincount(family, own_ties * (places == place))[family]
        ids = np.flatnonzero(opponents > place)
        ties = own_ties + shared_ties + their_ties
        passes.append(
            pl.DataFrame({"member": ids, "other_place": place, "u": u[ids], "ties": ties[ids]}).cast(
                passes[0].schema
            )
        )
    return pl.concat(passes)
