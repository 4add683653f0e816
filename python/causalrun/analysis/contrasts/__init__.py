"""What a factor does to each measure with all else held equal, and how agents differ from people."""

import polars as pl

from causalrun.analysis.base import Context as Context
from causalrun.analysis.base import Frames
from causalrun.analysis.contrasts.blocks import CROSS, blocks
from causalrun.analysis.contrasts.matching import matched
from causalrun.analysis.estimates import weighted_sums
from causalrun.analysis.levels import column_of as column_of
from causalrun.analysis.units import IS_HUMAN, Cells, beside_people


def sums(cells: Cells) -> Frames:
    """Estimates with their units' errors. In each frame, the columns up to `measure` tell the rows apart."""
    own = cells.table.with_columns(block="id", side=0, sign=1, answers=1)
    means = _averages(own, cells.values, [*cells.keys, "cell"])
    frames = {"means": means, "versus_people": _versus_people(cells)}
    if (members := blocks(cells)).height:
        members, values = matched(members, cells)
        keys = ["agent", *cells.apart, "factor", "level", "baseline"]
        frames["contrasts"] = _averages(members, values, keys).join(
            _baselines(members, keys), keys, nulls_equal=True, maintain_order="left"
        )
        frames["level_means"] = _level_means(members, values, keys, cells)
    return frames


def _baselines(members: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The conditions behind each baseline, since a level such as "plain" can have several wordings."""
    names = pl.col("condition").filter(pl.col("side") == pl.max("side")).drop_nulls().unique().sort()
    return members.group_by(keys).agg(baseline_condition=names.str.join(", ").replace("", None))


def _averages(members: pl.DataFrame, values: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    return _estimated(terms_of(members, values, keys), values, [*keys, "measure"])


def terms_of(members: pl.DataFrame, values: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Each block that has a measure on all sides, weighted by the answers on its smallest side."""
    measured = values.group_by("id", "measure", maintain_order=True).agg(_several=pl.len() > 1)
    block, whole, several = ["block", "measure"], [*keys, "measure"], pl.col("_several")
    size = pl.col("_size")
    return (
        members.with_columns(_sides=pl.len().over("block"), _size=pl.min("answers").over("block"))
        .join(measured, "id", maintain_order="left_right")
        .filter(pl.len().over(block) == pl.col("_sides"))
        .with_columns(several.all().over(block))
        # One block with a single unit would cost all the others their interval.
        .filter(several | ~several.any().over(whole))
        .with_columns(
            weight=pl.col("sign") * size / size.sum().over(*whole, "side"),
            n_pairs=pl.len().over(*whole, "side"),
        )
    )


def _estimated(terms: pl.DataFrame, values: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    terms = terms.with_row_index("sum").with_columns(pl.min("sum").over(keys))
    named = terms.select(*keys, pl.col("n_pairs").cast(pl.Int64), "sum").unique("sum", maintain_order=True)
    return named.join(weighted_sums(terms, values), "sum", maintain_order="left").drop("sum")


def _level_means(members: pl.DataFrame, values: pl.DataFrame, keys: list[str], cells: Cells) -> pl.DataFrame:
    """The two sides of each main effect. People who met one level only have their mean, with no level."""
    terms = terms_of(members.filter(~pl.col("factor").str.contains(CROSS)), values, keys)
    who, at_baseline = [*keys[:-2], "measure"], pl.col("side") == 1
    fullest = pl.col("level").sort_by("n_pairs", maintain_order=True).last().over(who)
    sides = (
        terms.filter(~at_baseline | (pl.col("level") == fullest))
        .with_columns(pl.col("weight").abs(), level=pl.when(at_baseline).then("baseline").otherwise("level"))
        .sort(~at_baseline, maintain_order=True)
    )
    alone = pl.len().over("agent", *cells.apart) == 1
    people = (
        cells.table.filter(IS_HUMAN, alone)
        .join(cells.values.select("id", "measure").unique(maintain_order=True), "id", maintain_order="right")
        .select("agent", *cells.apart, "id", "measure", side=0, weight=1.0, n_pairs=1)
    )
    return _estimated(pl.concat([sides, people], how="diagonal_relaxed"), values, [*keys[:-1], "measure"])


def _versus_people(cells: Cells) -> pl.DataFrame:
    """Each agent's cell less people's nearest, which has the same graph and levels of the user's factors."""
    table = cells.table.join(cells.sizes.filter("enough").select("id"), "id", "semi", maintain_order="left")
    pairs = beside_people(table, [*cells.keys[1:], "cell"], cells.analysis, cells.context)
    sides = (
        pairs.with_columns(block="id", side=side, sign=1 - 2 * side, answers=1, id=column)
        for side, column in enumerate(("id", "people"))
    )
    return _averages(pl.concat(sides), cells.values, [*cells.keys, "cell"])
