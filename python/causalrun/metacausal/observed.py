"""LMCD from observed trajectories: a table with a row for each rollout and step."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from causalrun.core.errors import InputError
from causalrun.metacausal.dynamics import Dynamics, check_size
from causalrun.metacausal.equations import LAG
from causalrun.metacausal.model import Model
from causalrun.metacausal.sampled import name_states
from causalrun.metacausal.states import distinct
from causalrun.tables.reading import Table, name_keys, read_table

MAX_STRATEGIES = 100
MAX_CELLS = 5_000_000
"""Strategies times states squared: the rows of `transitions`."""

_ROLLOUT = ("rollout", "trajectory", "episode", "run", "id")
_TIME = ("t", "step", "time")


def lmcd_observed(source: Any, by: Model | str | Sequence[str] = "state") -> Dynamics:
    """The transitions between consecutive steps in a file, or in a polars or pandas frame.

    States are named `by` one column or several, or identified by a model from its variables' columns.

    Parameters
    ----------
    source : path or frame
        A row for each step, with the column `t`, and `rollout` if there are several.
    by : str, list of str or Model

    Examples
    --------
    >>> lmcd_observed(pl.DataFrame({"t": [0, 1, 2], "state": ["well", "well", "ill"]})).counts.tolist()
    [[1, 1], [0, 0]]
    """
    found = lmcd_by_strategy(source, by)
    if len(found) > 1:
        raise InputError(f"The table holds {len(found)} strategies. Use lmcd_by_strategy, or filter it.")
    return next(iter(found.values()))


def lmcd_by_strategy(source: Any, by: Model | str | Sequence[str] = "state") -> dict[str, Dynamics]:
    """`lmcd_observed` for each value in the column `strategy`, all over the same states.

    Examples
    --------
    >>> table = pl.DataFrame({"strategy": ["a", "a", "b", "b"], "t": [0, 1, 0, 1], "state": "well"})
    >>> list(lmcd_by_strategy(table))
    ['a', 'b']
    """
    if isinstance(by, Model):
        reads = {name.removesuffix(LAG) for rule in by.typers.values() for name in rule.reads}
        columns = [name for name in (*by.variables, *by.noise) if name in reads]
    else:
        columns = [by] if isinstance(by, str) else list(by)
    keys = [name for name in ("strategy", *_ROLLOUT, *_TIME) if name not in columns]
    lags = [name + LAG for name in columns] if isinstance(by, Model) else []
    table = read_table(Path(source) if isinstance(source, str) else source, columns, [*keys, *lags])
    steps = _steps(table, [name for name in keys if name in table.frame.columns])
    states = (
        _identified(table, steps, by, columns)
        if isinstance(by, Model)
        else _named(table, columns)[steps["row"]]
    )
    moves = steps.with_columns(source=states.shift(), target=states).filter("follows").drop_nulls()
    if moves.is_empty():
        raise InputError(f"{table.name}: no rollout has a state at two consecutive steps. Add more steps.")
    names = pl.concat([moves["source"].unique(), moves["target"].unique()]).unique().sort().cast(pl.String)
    check_size(len(names))
    strategies = steps["strategy"].unique().sort().to_list()
    if len(strategies) > MAX_STRATEGIES or len(strategies) * len(names) ** 2 > MAX_CELLS:
        raise InputError(
            f"{table.name}: {len(strategies):,} strategies of {len(names):,} states are over the limit of "
            f"{MAX_STRATEGIES} strategies or {MAX_CELLS:,} matrix entries. Split the table, or group states."
        )
    moves = moves.with_columns(pl.col("source", "target").cast(pl.Enum(names)))
    found = {}
    for strategy in strategies:
        own = moves.filter(pl.col("strategy") == strategy).select("rollout", "source", "target")
        if own.is_empty():
            raise InputError(
                f'{table.name}: the strategy "{strategy}" has no state at two consecutive steps. '
                "Add steps, or remove its rows."
            )
        source_at, target_at = (
            own[end].to_physical().cast(pl.Int32).to_numpy() for end in ("source", "target")
        )
        counts = np.bincount(source_at * len(names) + target_at, minlength=len(names) ** 2)
        found[strategy] = Dynamics(tuple(names), counts.reshape(len(names), -1), own)
    return found


def _steps(table: Table, keys: list[str]) -> pl.DataFrame:
    """In order of time: each `row`, its `strategy`, `rollout` and `t`, and whether it `follows` the last."""
    time = next((name for name in keys if name in _TIME), None)
    if time is None:
        raise InputError(f'{table.name}: no column "t", "step" or "time". Add one that numbers the steps.')
    rollout = next((name for name in keys if name in _ROLLOUT), None)
    times = table.numbers(time)
    table.refuse(time, times.is_null(), "is missing. Give the number of the step.")
    for name in ("strategy", rollout):
        if name in keys:
            table.refuse(name, _known(table, name).is_null(), "is missing. Fill it in on every row.")
    strategy = _categories(table.text("strategy").fill_null("observed"))
    ids = table.frame[rollout] if rollout else pl.lit(0)
    steps = table.frame.select(t=times, strategy=strategy, rollout=ids).with_row_index("row")
    steps = steps.with_columns(pl.col(pl.String).str.normalize("NFKC"))
    same = (pl.col("strategy") == pl.col("strategy").shift()) & (
        pl.col("rollout") == pl.col("rollout").shift()
    )
    # Most tables come rollout by rollout, and checking that is much cheaper than sorting.
    starts = steps.filter(~same.fill_null(False)).select("strategy", "rollout")
    if starts.is_duplicated().any() or steps.select((same & (pl.col("t").diff() < 0)).any()).item():
        steps = steps.sort("strategy", "rollout", "t", maintain_order=True)
    steps = steps.with_columns(
        gap=pl.when(same).then(pl.col("t").diff()), rollout=(~same.fill_null(False)).cum_sum()
    )

    def refuse(wrong: pl.Expr, cause: str) -> None:
        if len(rows := steps.filter(wrong)["row"]):
            table.refuse(
                time, pl.int_range(len(times), eager=True).is_in(rows.cast(pl.Int64).implode()), cause
            )

    refuse(
        pl.col("gap") == 0, 'comes twice in one rollout. Tell them apart in a column "rollout" or "strategy".'
    )
    length = pl.col("gap") / pl.col("gap").min()
    refuse(
        (length - length.round()).abs() > 1e-3,
        f"is not a whole number of steps (of {steps['gap'].min()!s}) after the last. Number them evenly.",
    )
    return steps.select("row", "strategy", "rollout", "t", follows=(length < 1.5).fill_null(False))


def _known(table: Table, column: str) -> pl.Series:
    """A column with null for what R or a spreadsheet writes in an empty cell. "None" can be a state."""
    cells = table.frame[column]
    return cells if cells.dtype.is_integer() else table.given(column)


def _named(table: Table, columns: list[str]) -> pl.Series:
    """Each row's state as its columns name it. A blank or NA is a step that was not observed."""
    cells = pl.DataFrame(_known(table, name) for name in columns)
    parts = [
        pl.lit(f"{name}=" if len(columns) > 1 else "") + pl.nth(index).cast(pl.String)
        for index, name in enumerate(columns)
    ]
    return _categories(cells.select(pl.concat_str(parts, separator=", ")).to_series())


def _categories(texts: pl.Series) -> pl.Series:
    """In the order of first appearance, and spelled as then, however else they are typed."""
    spellings = texts.drop_nulls().unique(maintain_order=True)
    spaced = spellings.str.replace_all(r"\s+", " ")
    first = (
        pl.DataFrame({"text": spaced, "key": name_keys(spellings)})
        .select(pl.col("text").first().over("key"))
        .to_series()
    )
    return texts.replace_strict(
        spellings, first, default=None, return_dtype=pl.Enum(first.unique(maintain_order=True))
    )


def _identified(table: Table, steps: pl.DataFrame, model: Model, columns: list[str]) -> pl.Series:
    """Each step's state under the model's rules. It is unknown where a value that they read is missing."""
    frame = steps.select("t", "follows", rollout=pl.col("rollout") - 1)

    def values(name: str) -> pl.Series:
        cells = table.frame[name]
        return (cells.cast(pl.Float64) if cells.dtype == pl.Boolean else table.numbers(name))[steps["row"]]

    for name in columns:
        now = values(name)
        # A column with the value of the step before, as in a simulation, serves the first step too.
        given = [values(name + LAG)] if name + LAG in table.frame.columns else []
        before = pl.coalesce(*given, pl.when("follows").then(now.shift()))
        frame = frame.with_columns(now.alias(name), before.alias(name + LAG))
    reads = sorted({"t", *(name for rule in model.typers.values() for name in rule.reads)})
    known = frame.select(reads).with_row_index(" position").drop_nulls()
    arrays = {name: known[name].to_numpy() for name in reads}
    rows, index = distinct(model.edge_types(arrays, known.height), known.height)
    names = name_states(model, None, map(tuple, rows))
    kind = pl.Enum(list(dict.fromkeys(names.values())))
    states = pl.Series([names[tuple(row)] for row in rows], dtype=kind)
    return states.gather(
        pl.repeat(None, steps.height, dtype=pl.Int64, eager=True).scatter(known[:, 0], index)
    )
