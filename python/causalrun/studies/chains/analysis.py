"""Accuracy overall, by chain length, and by what makes a question hard."""

from math import inf
from typing import Any

import polars as pl

from causalrun.analysis.accuracy import CORRECT, mean_units, score, well_read
from causalrun.analysis.base import Context, Frames
from causalrun.analysis.stats import benjamini_hochberg, t_p_value
from causalrun.core.judgments import ANSWERED

CELL = ["agent", "layout", "shots"]

_WHOLE = pl.col("distance") == pl.col("length") - 1
_FACTORS = {
    "query": pl.col("query"),
    "span": pl.when(_WHOLE).then(pl.lit("whole chain")).otherwise(pl.lit("sub-chain")),
    # A single premise has no order, and its easy items would flatter the unshuffled ones.
    "order": pl.when("shuffled").then(pl.lit("shuffled")).when(pl.col("length") > 2).then(pl.lit("in order")),
    "names": pl.when("renamed").then(pl.lit("renamed")).otherwise(pl.lit("alphabetical")),
}
_GROUP = (
    pl.when(pl.col("shuffled") | pl.col("renamed") | (pl.col("query") == "backward"))
    .then(pl.lit("randomized"))
    .when(_WHOLE)
    .then(pl.lit("chain"))
    .otherwise(pl.lit("subchain"))
)
"""The authors' three groups of their 20 questions."""


def analyze(judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    def in_order(frame: pl.DataFrame, *keys: str) -> pl.DataFrame:
        return frame.sort(pl.col("agent").cast(agents), *CELL[1:], *keys, maintain_order=True)

    agents = pl.Enum(judgments["agent"].unique(maintain_order=True))
    hedges = judgments.group_by(CELL).agg(n_hedged=(ANSWERED & pl.col("hedged")).sum().cast(pl.Int64))
    factors = (
        score(judgments.with_columns(factor=pl.lit(name), level=level), [*CELL, "factor", "level"]).sort(
            "level"
        )
        for name, level in _FACTORS.items()
    )
    frames = {
        "metrics": in_order(score(judgments, CELL).join(hedges, CELL)),
        "lengths": in_order(score(judgments, [*CELL, "length"]), "length"),
        "queries": in_order(_queries(judgments), "query"),
        "factors": in_order(pl.concat(factors).drop_nulls("level")),
    }
    if (published := judgments.filter(layout="published")).height:
        frames["groups"] = in_order(_groups(published))
    return frames


def _queries(judgments: pl.DataFrame) -> pl.DataFrame:
    """Each kind of query against the others at the same distance, by the Cochran–Mantel–Haenszel test.

    A broken link needs a distance of two or more, so plain accuracies would mistake distance for difficulty.
    """
    right, stratum = pl.col("right"), [*CELL, "distance"]
    items = well_read(judgments, CELL).group_by(*stratum, "query", "item").agg(right=CORRECT.mean())
    weight = pl.len() * (1 - pl.len() / pl.first("size"))
    strata = (
        items.with_columns(
            size=pl.len().over(stratum), usual=right.mean().over(stratum), spread=right.var().over(stratum)
        )
        .group_by(*stratum, "query")
        .agg(excess=(right - pl.col("usual")).sum(), weight=weight, variance=weight * pl.first("spread"))
    )
    sums = (
        strata.group_by(*CELL, "query")
        .agg(pl.sum("excess", "weight", "variance"))
        .filter(pl.col("weight") > 0)
    )
    z = pl.when(pl.col("variance") > 1e-12).then(pl.col("excess") / pl.col("variance").sqrt())
    tests = sums.select(*CELL, "query", difference=pl.col("excess") / pl.col("weight"), p=t_p_value(z, inf))
    return tests.with_columns(p_adjusted=benjamini_hochberg(pl.col("p")).over("agent"))


def _groups(published: pl.DataFrame) -> pl.DataFrame:
    """Replies right and replies given in each group, and the chain lengths that were never missed."""
    counts = score(published.with_columns(group=_GROUP), [*CELL, "group"])
    solved = (
        published.filter(_GROUP == "chain")
        .filter(CORRECT.all().over(*CELL, "length"))
        .group_by(CELL)
        .agg(lengths_right=pl.col("length").unique().sort().cast(pl.String).str.join(", "))
    )
    wide = counts.group_by(CELL).agg(
        pl.col(count).filter(pl.col("group") == group).sum().alias(f"{group}_{name}")
        for group in ("chain", "subchain", "randomized")
        for name, count in (("correct", "n_correct"), ("replies", "n_replies"))
    )
    return wide.join(solved, CELL, how="left")


def units(judgments: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    # A puzzle is the same unit with any number of worked examples.
    puzzles = judgments.with_columns(pl.col("item").str.replace("/[0-9]+-shot$", ""))
    values = mean_units(puzzles, CELL[1:], {"accuracy": CORRECT})
    return values.with_columns(cell=pl.format("{}, {}-shot", "layout", "shots"))
