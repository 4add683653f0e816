"""Which cells a contrast sets against each other.

A block is two cells that differ in one factor alone, or four that differ in two.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import polars as pl

from causalrun.analysis.levels import column_of
from causalrun.analysis.units import Cells, key
from causalrun.core.codebook import Codebook

EFFORT = "effort"
CROSS = " × "
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_USUAL = {"content": "story", "load": "plain", "style": "direct", "shots": 0}
"""The baselines of the studies' own factors, in whatever order a config or a table has their levels."""
_LABELS = ("cell", key("condition"))
"""Names that may spell out a factor's level, and then cannot be held equal while it changes."""


class Factor(NamedTuple):
    name: str
    level: str
    baseline: str
    """Like `level`, a column of text among the cells."""
    free: frozenset[str]
    """The columns that change with it."""
    applies: pl.Expr


def factors_in(judgments: pl.DataFrame, book: Codebook) -> list[str]:
    """The factors that vary, the user's first."""
    names = [name for name in dict.fromkeys([*book.added, *book.factors]) if name in book.factors]
    varied = [name for name in names if name in judgments and judgments[name].drop_nulls().n_unique() > 1]
    efforts = judgments.select("family", EFFORT).unique()
    return varied + [EFFORT] * (efforts["family"].n_unique() < efforts.height)


def blocks(cells: Cells) -> pl.DataFrame:
    """A row for each cell of each `block`, with `id`, `side`, `sign`, `condition` and the contrast."""
    table, factors = _described(cells)
    terms = [*((factor,) for factor in factors), *combinations(factors, 2)]
    found = [members for term in terms for members in _members(table, term, cells)]
    if not found:
        return pl.DataFrame()
    return pl.concat(found).with_columns(block=pl.struct("factor", "block").rle_id())


def _described(cells: Cells) -> tuple[pl.DataFrame, list[Factor]]:
    """The cells that have enough answers, with each factor's level and baseline."""
    book, factors = cells.context.codebook, []
    agents = cells.judgments.group_by("agent").agg(
        pl.first("family", EFFORT, "top_p", "temperature").name.prefix("_")
    )
    sizes = cells.sizes.filter("enough").select("id", _answers="answers")
    table = cells.table.join(sizes, "id", maintain_order="left")
    table = table.join(agents, "agent", how="left", maintain_order="left")
    if key("temperature") in cells.keys:
        table = table.with_columns(_temperature=key("temperature"))
    for name in factors_in(cells.judgments, book):
        column, inert = key(column_of(name)), [pl.lit(False)]
        if name == EFFORT:
            level, baseline, free = *_efforts(), {"agent"}
        elif column in cells.keys:
            usual = _USUAL.get(name) if name not in book.added else None
            first = usual if usual in book.factors[name] else book.factors[name][0]
            level, baseline = pl.col(column).cast(pl.String), pl.lit(first).cast(table.schema[column])
            labels = (label for label in _LABELS if label in table.columns)
            free = {column, *(label for label in labels if _tells(table, label, column))}
            inert += [
                pl.all_horizontal(True, *(pl.col(key(own)).eq_missing(at) for own, at in cell.items()))
                for cell in book.inert.get(name, ())
                if set(map(key, cell)) <= set(cells.keys)
            ]
        else:
            continue
        factor = Factor(name, f"_level {name}", f"_base {name}", frozenset(free), ~pl.any_horizontal(inert))
        table = table.with_columns(level.alias(factor.level), baseline.cast(pl.String).alias(factor.baseline))
        factors.append(factor)
    return table, factors


def _efforts() -> tuple[pl.Expr, pl.Expr]:
    """An effort is a word or a budget of tokens. The provider's default has no known place, so it is last."""
    effort, named = pl.col("_effort"), pl.col("_effort").fill_null("default")
    budget = effort.cast(pl.Int64, strict=False)
    order = effort.replace_strict(_EFFORTS, range(-len(_EFFORTS), 0), default=budget)
    return named, named.sort_by(order, effort, nulls_last=True).first().over("_family")


def _tells(table: pl.DataFrame, label: str, column: str) -> bool:
    levels = table.select(_label=label, _level=column).drop_nulls().unique()
    return levels["_label"].n_unique() == levels.height


def _members(table: pl.DataFrame, term: Sequence[Factor], cells: Cells) -> Iterator[pl.DataFrame]:
    free, levels = frozenset().union(*(factor.free for factor in term)), [factor.level for factor in term]
    held = [name for name in (*cells.keys, "cell", "_family", "_top_p", "_temperature") if name not in free]
    # Of several conditions with the same levels, the one with most answers stands for them.
    pool = (
        table.filter(factor.applies for factor in term)
        .sort("_answers", descending=True, maintain_order=True)
        .unique([*held, *levels], keep="first", maintain_order=True)
        .sort("id")
    )
    treated = pool.filter(pl.col(factor.level) != pl.col(factor.baseline) for factor in term)
    corners = []
    for side, at_baseline in enumerate(product((False, True), repeat=len(term))):
        places = {f.level: f.baseline if back else f.level for f, back in zip(term, at_baseline, strict=True)}
        wanted = treated.select(*held, block="id", **places)
        found = wanted.join(pool.select(*held, *levels, "id"), [*held, *levels], nulls_equal=True)
        corners.append(found.select("block", "id", side=side, sign=(-1) ** sum(at_baseline)))
    conditions = table.select("id", condition=pl.coalesce(f"^{key('condition')}$", pl.lit(None, pl.String)))
    members = pl.concat(corners).filter(pl.len().over("block") == len(corners)).sort("block", "side")
    described = treated.select(
        "agent",
        *cells.apart,
        block="id",
        factor=pl.lit(CROSS.join(factor.name for factor in term)),
        level=pl.concat_str(levels, separator=CROSS),
        baseline=pl.concat_str((factor.baseline for factor in term), separator=CROSS),
    )
    if members.height:
        found = described.join(members, "block", maintain_order="left_right")
        yield found.join(conditions, "id", maintain_order="left")
