"""Ratings grouped into cells and independent units, in the form that `fitting.cells` reads.

A trial is one row with a `value` from 0 to 1 (null without an answer), the `query` that was asked, and the
`variant` of the story, the `participant` and the `repeat`, any of which may be null. It stands for `weight`
ratings with the sum of squared deviations `scatter`, which are 1 and 0 unless it is a `summary`.
"""

from collections.abc import Iterator, Sequence
from hashlib import blake2b

import polars as pl

CHUNK = 30_000
"""About how many trials are worked on at once, which bounds the memory that the work takes."""


def listed(trials: pl.DataFrame, keys: Sequence[str], seeded_by: Sequence[str], seed: int) -> pl.DataFrame:
    """A row for each cell, with its keys, the `places` of its trials, and a `seed` of its own."""
    # One number for each row's keys takes far less memory than their texts.
    rows = trials.select(keys).hash_rows().to_frame("hash").with_row_index("places")
    places = rows.group_by("hash", maintain_order=True).agg("places")["places"]
    cells = trials.select(keys)[places.list.first()].with_columns(places)
    texts = (repr((seed, key)).encode() for key in cells.select(seeded_by).iter_rows())
    seeds = [int.from_bytes(blake2b(text, digest_size=8).digest()) for text in texts]
    return cells.with_columns(seed=pl.Series(seeds, dtype=pl.UInt64))


def chunks(cells: pl.DataFrame, trials: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Some whole cells at a time, and their trials with the number of their `cell`."""
    for _, some in cells.group_by(pl.col("places").list.len().cum_sum() // CHUNK, maintain_order=True):
        places = some.select("cell", "places").explode("places")
        yield some.drop("places"), trials[places["places"]].with_columns(places["cell"])


def survey(answers: pl.DataFrame, sampled: Sequence[str], *, by_row: bool) -> pl.DataFrame:
    """Per cell: `n_answered`, `n_prompts`, which counts repeats once, and the unit, as `resampled_by`."""
    people, variants, asked = pl.col("participant"), pl.col("variant"), pl.struct("query", *sampled).hash()
    # Repeats that never differ show nothing of how answers vary. Nor do the levels of a sampled factor.
    varied = (asked ^ pl.col("value").hash()).n_unique() > asked.n_unique()
    cells = answers.group_by("cell").agg(
        n_answered=pl.sum("weight").cast(pl.Int64),
        resampled_by=pl.when(~pl.col("summary").any() & by_row)
        .then(pl.lit("row"))
        .when((people.n_unique() > 1) & people.is_not_null().all())
        .then(pl.lit("participant"))
        .when(variants.n_unique() > 1)
        .then(pl.lit("story"))
        .when(~varied)
        .then(pl.lit("query"))
        .when(pl.col("repeat").n_unique() > 1)
        .then(pl.lit("repeat"))
        .otherwise(pl.lit("row")),
    )
    prompt = ["cell", "participant", "variant", "query"]
    rounds = answers.group_by(*prompt, "repeat").agg(pl.sum("weight")).group_by(prompt).agg(pl.max("weight"))
    return cells.join(rounds.group_by("cell").agg(n_prompts=pl.sum("weight").cast(pl.Int64)), "cell")


def labelled(answers: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """Adds the name of each answer's unit as `label`, which is null for a unit of one row."""
    kind = pl.col("cell").replace_strict(cells["cell"], cells["resampled_by"], return_dtype=pl.String)
    variant = pl.col("variant")
    within = {
        name: pl.concat_str(variant, name, separator="/", ignore_nulls=True) for name in ("query", "repeat")
    }
    names = {"participant": pl.col("participant"), "story": variant.fill_null(""), **within}
    kinds = set(cells["resampled_by"])
    label = [pl.when(pl.col("kind") == name).then(column) for name, column in names.items() if name in kinds]
    return answers.with_columns(kind=kind).with_columns(label=pl.coalesce(*label, pl.lit(None, pl.String)))


def in_units(answers: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """Sorts labelled answers, whose `query` is now a number, and numbers the units of each cell.

    The order in which the answers come, and what other cells exist, change nothing.
    """
    label, unit = pl.col("label"), pl.col("unit")
    order = ["cell", "label", "query", "value", "reference"]
    # Equal answers in one unit always travel together, so they can be one row.
    differs = pl.any_horizontal(
        label.is_null(), *(pl.col(name).ne_missing(pl.col(name).shift()) for name in order)
    )
    return (
        answers.select(*order, "weight", "scatter")
        .sort(order)
        .group_by(run=differs.cum_sum().set_sorted(), maintain_order=True)
        .agg(pl.first(*order), pl.sum("weight", "scatter"))
        .drop("run")
        .with_columns(unit=(label.is_null() | label.ne_missing(label.shift())).cum_sum())
        .with_columns(
            unit - unit.first().over("cell"),
            seed=pl.col("cell").replace_strict(cells["cell"], cells["seed"], return_dtype=pl.UInt64),
        )
    )
