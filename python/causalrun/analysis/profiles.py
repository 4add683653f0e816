"""Whether answers differ between stories, or between agents, on all tasks at once.

A unit's answers to the tasks are its profile. Two reasoners can give the same answers overall and yet to
different tasks, and a unit's answers are not independent, so the tests move whole profiles.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from causalrun.analysis.base import Analysis, Context, Frames
from causalrun.analysis.permutations import Profiles, between_groups, sign_flips
from causalrun.analysis.ranks import kruskal_wallis, mann_whitney
from causalrun.analysis.stats import benjamini_hochberg
from causalrun.analysis.units import IS_HUMAN, beside_people, identity, in_parts, keys_of, temperature_order

_P = pl.col("p")
_CELLS_AT_ONCE = 400
_WHOLE = 0.75


class Named(NamedTuple):
    """Profiles, with a number for the name of each row. The names are sorted."""

    names: NDArray[np.uint64]
    rows: Profiles


def tests(analysis: Analysis, judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    """`domains`, which has a row for each cell, `domain_pairs` and `agent_pairs`."""
    cells, compact = zip(*map(_compact, in_parts(analysis, "profiles", judgments, context)), strict=True)
    table, answers = pl.concat(cells, how="diagonal_relaxed"), pl.concat(compact)
    keys = keys_of(table.drop("id"))
    order, condition = temperature_order(keys)
    table = table.with_columns(order=order).with_columns(peers=identity([*condition, "order"]))
    named = table.select("id", *keys)
    some = [_domains(part, context) for part in _few_at_once(answers.drop_nulls("story"), table["id"])]
    domains, pairs = (pl.concat(parts) for parts in zip(*some, strict=True))
    domains = table.join(domains, "id", maintain_order="left").select(
        *keys,
        domain_h="h",
        domain_p="p",
        domain_p_adjusted=benjamini_hochberg(_P).over("peers", IS_HUMAN),
    )
    people = beside_people(table, [*keys[1:], "cell"], analysis, context).unique("peers", keep="first")
    members = pl.concat(
        [people.select("peers", id="people"), table.filter(~IS_HUMAN).sort("agent").select("peers", "id")]
    )
    simulated = judgments.filter(pl.col("agent").is_first_distinct(), "simulated")["agent"].implode()
    others = table.select(
        other_id="id", other_agent="agent", other_simulated=pl.col("agent").is_in(simulated)
    )
    batch = (pl.int_range(pl.len()) // _CELLS_AT_ONCE).alias("batch")
    batches = (
        members.sort("peers", maintain_order=True)
        .with_columns(batch)
        .with_columns(pl.min("batch").over("peers"))
    )
    found = (
        _agent_pairs(part.drop("batch"), answers, context)
        for part in batches.partition_by("batch") or [batches]
    )
    agents = others.join(pl.concat(found), "other_id", maintain_order="right")
    return {
        "domains": domains,
        "domain_pairs": named.join(pairs, "id", maintain_order="left_right").drop("id"),
        "agent_pairs": named.join(agents, "id", maintain_order="left_right").drop("id", "other_id", "peers"),
    }


def profiles_by(answers: pl.DataFrame, keys: list[str], row: str) -> dict[tuple[Any, ...], Named]:
    """The mean answers in each group of `keys`, with a row for each value of the column `row`."""
    means = (
        answers.group_by(*keys, "task", name=pl.col(row).hash())
        .agg(pl.mean("value"))
        .with_columns(pl.col("task").rank("dense") - 1)
        .sort(*keys, "name")
    )
    place = (means.select(pl.struct(*keys, "name").rle_id())).to_series().to_numpy()
    heads = means.filter(pl.struct(*keys, "name").is_first_distinct())
    task = means["task"].to_numpy()
    rows, names = np.full((heads.height, task.max(initial=0) + 1), np.nan), heads["name"].to_numpy()
    rows[place, task] = means["value"].to_numpy()
    spans = heads.with_row_index().group_by(keys).agg(start=pl.min("index"), end=pl.max("index") + 1)
    return {tuple(key): Named(names[start:end], rows[start:end]) for *key, start, end in spans.iter_rows()}


def differences(one: Named, other: Named) -> Profiles:
    """Of the rows that both have."""
    if np.array_equal(one.names, other.names):
        return one.rows - other.rows
    _, mine, theirs = np.intersect1d(one.names, other.names, assume_unique=True, return_indices=True)
    return one.rows[mine] - other.rows[theirs]


def _compact(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cells, and the answers with a number in place of each name but the story's."""
    keys = [*keys_of(rows), "cell"]
    rows = rows.with_columns(
        *(pl.coalesce(f"^{name}$", pl.lit(None, pl.String)).alias(name) for name in ("story", "variant")),
        id=identity(keys),
    )
    names = pl.col("unit", "task", "variant")
    answers = rows.select("id", "story", "value", pl.when(names.is_not_null()).then(names.hash()))
    return rows.filter(pl.col("id").is_first_distinct()).select(*keys, "id"), answers


def _few_at_once(answers: pl.DataFrame, cells: pl.Series) -> Iterator[pl.DataFrame]:
    for start in range(0, max(len(cells), 1), _CELLS_AT_ONCE):
        yield answers.filter(pl.col("id").is_in(cells.slice(start, _CELLS_AT_ONCE).implode()))


def _domains(answers: pl.DataFrame, context: Context[Any]) -> tuple[pl.DataFrame, pl.DataFrame]:
    cells = kruskal_wallis(answers, ["id"], "story")
    pairs = mann_whitney(answers.select("id", "story", "value").sort("story"), ["id"], "story")
    if not context.as_published:
        found, stories = profiles_by(answers, ["id", "story"], "unit"), _stories(answers)
        every = ([found[cell, story] for story in stories[cell]] for cell in cells["id"])
        two = (
            [found[cell, story] for story in both]
            for cell, *both in pairs["id", "story", "other_story"].rows()
        )
        cells, pairs = (
            cells.with_columns(p=_differ(every, context)),
            pairs.with_columns(p=_differ(two, context)),
        )
    pairs = pairs.rename({"story": "domain", "other_story": "other_domain"})
    return cells, pairs.with_columns(p_adjusted=benjamini_hochberg(_P).over("id"))


def _stories(answers: pl.DataFrame) -> dict[int, list[str]]:
    return dict(answers.group_by("id").agg(pl.col("story").unique().sort()).rows())


def _agent_pairs(members: pl.DataFrame, answers: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    """Agents that met the same story versions are paired on those, which also pairs them with people."""
    answers = answers.filter(pl.col("id").is_in(members["id"].implode()))
    everyone = members.join(answers.select("id", "value"), "id", maintain_order="left")
    pairs = mann_whitney(everyone, ["peers"], "id")
    if pairs.height and not context.as_published:
        # A task that lost some of its prompts has kept the easy ones.
        size = pl.len().over("id", "unit", "task")
        answers = answers.with_columns(size=size).with_columns(
            pl.when(pl.col("size") >= _WHOLE * pl.median("size").over("id", "task")).then("value")
        )
        units = profiles_by(answers, ["id"], "unit")
        variants = profiles_by(answers.drop_nulls("variant"), ["id"], "variant")

        def sides(*cells: int) -> list[Named]:
            told = [variants[cell,] for cell in cells if (cell,) in variants]
            paired = len(told) == 2 and len(_shared(told)) > 3
            return told if paired else [units[cell,] for cell in cells]

        tested = (
            _differ((sides(*cells) for cells in part["id", "other_id"].rows()), context)
            for part in pairs.iter_slices(5000)
        )
        pairs = pairs.with_columns(p=pl.concat(tested))
    return pairs.with_columns(p_adjusted=benjamini_hochberg(_P).over("peers"))


def _differ(problems: Iterator[list[Named]], context: Context[Any]) -> pl.Series:
    """A p-value for each list of groups: by signs where they share their units, and else by permutation."""
    flips, shuffles, count = {}, {}, 0
    for count, groups in enumerate(problems, 1):
        shared, sizes = _shared(groups), [len(group.names) for group in groups]
        if len(shared) > 1 and 2 * len(shared) >= min(sizes):
            flips[count - 1] = differences(*groups) if len(groups) == 2 else _within(groups, shared)
        elif max(sizes) > 1:
            shuffles[count - 1] = [group.rows for group in groups]
    p = np.full(count, np.nan)
    p[list(flips)] = sign_flips(list(flips.values()), context.seed)
    p[list(shuffles)] = between_groups(list(shuffles.values()), context.seed)
    return pl.Series(p, nan_to_null=True)


def _shared(groups: list[Named]) -> NDArray[np.uint64]:
    names = groups[0].names
    for group in groups[1:]:
        if not np.array_equal(names, group.names):
            names = np.intersect1d(names, group.names, assume_unique=True)
    return names


def _within(groups: list[Named], shared: NDArray[np.uint64]) -> Profiles:
    """Each unit's profiles in all groups side by side, less its own mean profile."""
    stacked = np.stack([group.rows[np.isin(group.names, shared)] for group in groups], axis=1)
    centred: Profiles = stacked - stacked.mean(1, keepdims=True)
    return centred.reshape(len(shared), -1)
