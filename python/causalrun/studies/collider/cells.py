"""Judgments grouped into cells and independent units, in the form that the fitting core reads."""

from hashlib import blake2b
from typing import NamedTuple

import polars as pl

from causalrun.analysis.base import HUMANS
from causalrun.core.judgments import ANSWERED
from causalrun.fitting import QUERIES, TASKS

CELL = ["condition", "agent", "style", "temperature", "graph"]
SUMMARY_CONDITION = "rw17"

_LABELS = ["domain", "polarity", "participant"]
_FIRST_QUERY = {task: [query[0] for query in QUERIES].index(task) for task in TASKS}
_TWO_WAYS = ~pl.col("task").is_in(["I", "III"])


class Cells(NamedTuple):
    table: pl.DataFrame
    """A row per cell, numbered in `cell`: its keys, its counts, and what its data allow."""
    rows: pl.DataFrame
    """The answers, as `fitting.cells.Rows` takes them, with each unit's name in `label`."""


def trials(judgments: pl.DataFrame, people: pl.DataFrame | None) -> pl.DataFrame:
    """The columns that measures need. `value` is null where there is no answer, and `reference` is
    people's mean. On a graph for which the judgments have no people, their summary stands in."""
    rows = judgments.select(
        *(pl.col(name).cast(pl.Float64 if name == "temperature" else pl.String) for name in CELL),
        pl.col(*_LABELS, "task").cast(pl.String),
        pl.col("repeat", "queried").cast(pl.Int64),
        value=pl.when(ANSWERED).then(pl.col("judgment") / 100),
        weight=pl.lit(1.0),
        scatter=pl.lit(0.0),
        summary=pl.lit(False),
    )
    if people is None:
        return rows.with_columns(reference=pl.lit(None, pl.Float64))
    people = people.filter(pl.col("n") > 0).cast(
        dict.fromkeys(["graph", "domain", "polarity", "task"], pl.String)
    )
    lacking = set(rows["graph"].unique()) - set(rows.filter(agent=HUMANS)["graph"].unique())
    summary = people.filter(pl.col("graph").is_in(list(lacking))).select(
        "graph",
        "domain",
        "polarity",
        "task",
        condition=pl.lit(SUMMARY_CONDITION),
        agent=pl.lit(HUMANS),
        value=pl.col("mean") / 100,
        weight=pl.col("n").cast(pl.Float64),
        scatter=(pl.col("n") - 1) * (pl.col("sd").fill_null(0) / 100) ** 2,
        summary=pl.lit(True),
    )
    return _with_reference(pl.concat([rows, summary], how="diagonal"), people)


def _with_reference(rows: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    """People's mean for the same story and task, pooled over what either side leaves unnamed."""
    named = [name for name in ("domain", "polarity") if people[name].is_not_null().any()]
    mean = ((pl.col("mean") * pl.col("n")).sum() / pl.col("n").sum()).round(9)
    means = [
        people.with_columns(pl.lit(None, pl.String).alias(name) for name in unnamed)
        .group_by("graph", "task", *named)
        .agg(reference=mean)
        for unnamed in ([], ["domain"], ["polarity"], ["domain", "polarity"])
    ]
    keys = ["graph", "task", *named]
    references = pl.concat(means).unique(keys, keep="last")
    return rows.join(references, on=keys, how="left", nulls_equal=True, maintain_order="left")


def group(trials: pl.DataFrame, keys: list[str], seed: int, *, by_row: bool) -> Cells:
    """Splits `trials` by `keys`. The order of the trials, and what other cells exist, change nothing."""
    table = trials.select(keys).unique(maintain_order=True)
    seeds = [blake2b(repr((seed, key)).encode(), digest_size=8).digest() for key in table.iter_rows()]
    table = table.with_row_index("cell").with_columns(
        seed=pl.Series([int.from_bytes(digest) for digest in seeds], dtype=pl.UInt64)
    )
    story = pl.concat_str("domain", "polarity", separator="/", ignore_nulls=True)
    first_query = pl.col("task").replace_strict(_FIRST_QUERY, return_dtype=pl.UInt32)
    answers = (
        trials.lazy()
        .drop_nulls("value")
        .join(table.lazy(), on=keys, nulls_equal=True)
        .select(
            *("cell", "participant", "repeat", "value", "weight", "scatter", "reference", "summary"),
            story=story,
            task=first_query,
            query=first_query + (_TWO_WAYS & pl.col("queried").eq_missing(2)).cast(pl.UInt32),
            side_known=~_TWO_WAYS | pl.col("queried").is_not_null(),
        )
        .collect()
    )
    table = table.join(_survey(answers, by_row), on="cell", how="left", maintain_order="left")
    rows = _in_units(answers, table)
    units = rows.group_by("cell").agg(n_units=pl.max("unit") + 1)
    table = table.join(units, on="cell", how="left", maintain_order="left").with_columns(
        pl.col("n_answered", "n_tasks", "n_units").fill_null(0).cast(pl.Int64),
        pl.col("summary", "sides_known", "has_reference").fill_null(False),
    )
    return Cells(table.drop("seed"), rows)


def _in_units(answers: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """Sorts the answers and numbers their units. A row with no `label` is a unit by itself."""
    kind, label, unit = pl.lit(table["resampled_by"]).gather("cell"), pl.col("label"), pl.col("unit")
    named = (
        pl.when(kind == name).then(pl.col(name).cast(pl.String))
        for name in ("participant", "story", "repeat")
    )
    order = ["cell", "label", "query", "value", "reference"]
    rows = answers.with_columns(label=pl.coalesce(named)).select(*order, "weight", "scatter").sort(order)
    # Equal answers in one unit always travel together, so they can be one row.
    differs = pl.any_horizontal(
        label.is_null(), *(pl.col(name).ne_missing(pl.col(name).shift()) for name in order)
    )
    rows = rows.group_by(run=differs.cum_sum().set_sorted(), maintain_order=True).agg(
        pl.first(*order), pl.sum("weight", "scatter")
    )
    return (
        rows.drop("run")
        .with_columns(unit=(label.is_null() | label.ne_missing(label.shift())).cum_sum())
        .with_columns(unit - unit.first().over("cell"), seed=pl.lit(table["seed"]).gather("cell"))
    )


def _survey(answers: pl.DataFrame, by_row: bool) -> pl.DataFrame:
    """Per cell: its counts, the unit to resample, and what is known of its answers."""
    stories, summary = pl.col("story").n_unique(), pl.col("summary").any()
    unit = (
        pl.when(~summary & by_row)
        .then(pl.lit("row"))
        .when((pl.col("participant").n_unique() > 1) & pl.col("participant").is_not_null().all())
        .then(pl.lit("participant"))
        .when((pl.col("story") == "").all())
        .then(pl.lit("row"))
        .when((stories == 1) & (pl.col("repeat").n_unique() > 1))
        .then(pl.lit("repeat"))
        .otherwise(pl.lit("story"))
    )
    return answers.group_by("cell").agg(
        n_answered=pl.sum("weight"),
        n_tasks=pl.col("task").n_unique(),
        resampled_by=unit,
        summary=summary,
        sides_known=pl.col("side_known").all(),
        has_reference=pl.col("reference").is_not_null().any(),
    )
