"""Accuracy with fixed links and with switching ones, and the drop between them."""

from typing import Any

import polars as pl

from causalrun.analysis.accuracy import CORRECT, NOTE, SHARE_READ, TALLIES, mean_units, score, well_read
from causalrun.analysis.base import Context, Frames
from causalrun.analysis.stats import Z_95

CELL = ["agent", "content", "style"]
LINKS = ("fixed", "switching")


def analyze(judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    return {
        "metrics": _measure(judgments, CELL),
        "questions": _measure(judgments, [*CELL, "question"]),
        "systems": _measure(judgments, [*CELL, "system"]),
    }


def units(judgments: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    drops = _pairs(judgments, CELL).select(
        *CELL, measure=pl.lit("drop"), unit="pair", value=pl.col("fixed") - pl.col("switching")
    )
    accuracies = (
        mean_units(judgments.filter(links=links), CELL[1:], {f"accuracy_{links}": CORRECT}, "pair")
        for links in LINKS
    )
    return pl.concat([*accuracies, drops]).with_columns(
        cell=pl.concat_str("content", "style", separator=", "), story=pl.col("unit").str.extract("^([^/]+)")
    )


def _measure(judgments: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    found = judgments.group_by(keys, maintain_order=True).agg(
        **{name: counted.sum().cast(pl.Int64) for name, counted in TALLIES.items()}
    )
    for links in LINKS:
        ends = {f"accuracy_{links}{end}": f"accuracy{end}" for end in ("", "_lo", "_hi", "_worst", "_best")}
        scores = score(judgments.filter(links=links), keys).select(*keys, **ends)
        found = found.join(scores, keys, "left", maintain_order="left")
    found = found.join(_drops(_pairs(judgments, keys), keys), keys, "left", maintain_order="left")
    return found.select(pl.exclude(*TALLIES), SHARE_READ, *TALLIES, NOTE)


def _pairs(judgments: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The share of right replies to each control and its twin, where both were read."""
    shares = {links: CORRECT.filter(pl.col("links") == links).mean() for links in LINKS}
    read = well_read(judgments, [*keys, "links"])
    return read.group_by(*keys, "pair", maintain_order=True).agg(**shares).drop_nulls(LINKS)


def _drops(pairs: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Agresti and Min's interval adds half a pair of each kind, so it never shrinks to a point."""
    difference, n = pl.col("fixed") - pl.col("switching"), pl.len() + 2
    centre = difference.sum() / n
    half = Z_95 * ((((difference**2).sum() + 1) / n - centre**2) / n).sqrt()
    return pairs.group_by(keys).agg(
        drop=difference.mean(),
        drop_lo=(centre - half).clip(-1),
        drop_hi=(centre + half).clip(upper_bound=1),
        n_pairs=pl.len().cast(pl.Int64),
    )
