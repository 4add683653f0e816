"""An analysis's units, numbered by cell, and the prompts that each cell's replies answered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import xor
from typing import Any, Literal

import polars as pl

from causalrun.analysis import levels
from causalrun.analysis.accuracy import LEAST_READ, READ
from causalrun.analysis.base import HUMANS, Analysis, Context

IS_HUMAN = pl.col("agent") == HUMANS
_ROWS_AT_ONCE = 110_000


def key(name: str) -> str:
    """Users name factors and columns, so a mark keeps those apart from the columns of the computation."""
    return name if name == "agent" else f":{name}"


def keys_of(rows: pl.DataFrame) -> list[str]:
    """The columns that set the cells of units or profiles apart."""
    return [name for name in rows.columns if name not in levels.OWN_COLUMNS]


def _marked(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.rename({name: key(name) for name in keys_of(rows)})


def unmarked(frame: pl.DataFrame) -> pl.DataFrame:
    """A key that has the name of a result becomes `factor_NAME`."""
    names = {name: name[1:] for name in frame.columns if name.startswith(":")}
    return frame.rename({old: f"factor_{new}" if new in frame.columns else new for old, new in names.items()})


def identity(columns: Sequence[str]) -> pl.Expr:
    """One number for each combination of values, which takes far less memory in a join than the texts."""
    return reduce(xor, (pl.col(column).hash(seed) for seed, column in enumerate(columns, 1)))


def in_parts(
    analysis: Analysis, part: Literal["units", "profiles"], judgments: pl.DataFrame, context: Context[Any]
) -> Iterator[pl.DataFrame]:
    """Units or profiles of a few agents at a time, to bound memory. All are measured beside people."""
    sizes = judgments.group_by("agent", maintain_order=True).len().filter(~IS_HUMAN)
    shares = sizes.group_by(pl.col("len").cum_sum() // _ROWS_AT_ONCE, maintain_order=True).agg("agent")[
        "agent"
    ]
    if len(shares) < 2:
        yield _marked(levels.rows_of(analysis, part, judgments, context))
        return
    for number, agents in enumerate(shares):
        some = _where(judgments, pl.col("agent").is_in(agents.implode()) | IS_HUMAN)
        rows = levels.rows_of(analysis, part, some, context)
        yield _marked(rows.filter(~IS_HUMAN) if number else rows)


def _where(judgments: pl.DataFrame, chosen: pl.Expr) -> pl.DataFrame:
    """An agent's rows mostly lie together, and slices of them take no memory."""
    runs = (
        judgments.select(chosen.rle().struct.unnest())
        .with_columns(end=pl.col("len").cum_sum())
        .filter("value")
    )
    if not 0 < len(runs) <= 100:
        return judgments.filter(chosen)
    return pl.concat(judgments.slice(end - size, size) for size, _, end in runs.rows())


def as_unread(judgments: pl.DataFrame, lost: pl.Expr) -> pl.DataFrame:
    """Every analysis knows what to do with an unread reply, which is not so of a missing row."""
    lost &= READ
    return judgments.with_columns(
        pl.when(~lost).then("^judgment$").name.keep(),
        (pl.col("^abstained$") & ~lost).name.keep(),
        status=pl.when(lost).then(pl.lit("unparsed")).otherwise("status"),
    )


def beside_people(
    table: pl.DataFrame, keys: list[str], analysis: Analysis, context: Context[Any]
) -> pl.DataFrame:
    """The agents' cells, with the `id` of people's nearest as `people`. The user's factors must agree."""
    fixed = {key(levels.column_of(name)) for name in (*analysis.apart, *context.codebook.added)}
    theirs = table.filter(IS_HUMAN).select(pl.col(keys).name.prefix("their "), people="id")
    agrees = {name: pl.col(name).eq_missing(pl.col(f"their {name}")) for name in keys}
    return (
        table.filter(~IS_HUMAN)
        .join(theirs, how="cross")
        .filter(True, *(agrees[name] | pl.col(f"their {name}").is_null() for name in fixed & {*keys}))
        .sort("id", -pl.sum_horizontal(*agrees.values()).cast(pl.Int64), "people")
        .unique("id", keep="first", maintain_order=True)
        .select(*table.columns, "people")
    )


def temperature_order(keys: list[str]) -> tuple[pl.Expr, list[str]]:
    """1 for an agent's lowest temperature in a condition, 2 for the next; and the keys of that condition."""
    if (temperature := key("temperature")) not in keys:
        return pl.lit(1), [*keys[1:], "cell"]
    others = [name for name in keys if name != temperature]
    return pl.col(temperature).fill_null(-1).rank("dense").over(others), others[1:]


@dataclass
class Cells:
    analysis: Analysis
    judgments: pl.DataFrame
    context: Context[Any]

    def __post_init__(self) -> None:
        units = self._units(self.judgments)
        self.keys = keys_of(units)
        self.table = units.select(*self.keys, "cell").unique(maintain_order=True).with_row_index("id")
        """A row for each cell: its `id`, its keys and its label."""
        self.values = self._numbered(units)
        """Each `id`, `measure`, `unit`, `story` and `value`."""
        self.apart = [key(name) for name in self.analysis.apart if key(name) in self.keys]

    @cached_property
    def replies(self) -> pl.DataFrame:
        """Each judgment's `row`, its cell's `id`, its `prompt`, which is one at all levels, and `read`."""
        judgments, book = self.judgments, self.context.codebook
        names = {key(levels.column_of(name)): name for name in judgments.columns}
        keys = {column: names[column] for column in self.keys if column in names}
        prompt = [n for n in (*self.analysis.question, *book.sampled, "repeat") if n in judgments.columns]

        cells = self.table.cast({own: judgments.schema[name] for own, name in keys.items()}, strict=False)
        cell, asked = identity(list(keys.values())), identity(prompt)
        if "item" in judgments.columns and "item" not in prompt and not judgments.select(READ.all()).item():
            # Several items may fit one description, and one that was read must not stand in for another.
            asked ^= pl.col("item").rank("dense").over(cell ^ asked).hash()
        return (
            judgments.select(cell=cell, prompt=asked, read=READ)
            .with_row_index("row")
            .join(cells.select("id", cell=identity(list(keys))), "cell", maintain_order="left")
            .drop("cell")
        )

    @cached_property
    def sizes(self) -> pl.DataFrame:
        """Per `id`: its `answers`, and whether they are `enough`. People from elsewhere count by units."""
        counts = self.replies.group_by("id").agg(answers=pl.sum("read"), enough=pl.mean("read") >= LEAST_READ)
        units = self.values.group_by("id").agg(pl.col("unit").n_unique())
        return units.join(counts, "id", how="left").select(
            "id", pl.coalesce("answers", "unit").alias("answers"), pl.col("enough").fill_null(True)
        )

    def values_of(self, rows: pl.Series, lost: pl.Series) -> pl.DataFrame:
        """`values` from some `rows`, with the `lost` ones unread. People stay: measures refer to them."""
        row = pl.int_range(pl.len(), dtype=pl.UInt32)
        part = as_unread(self.judgments, row.is_in(lost.implode())).filter(
            row.is_in(rows.implode()) | IS_HUMAN
        )
        return self._numbered(self._units(part))

    def _units(self, judgments: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(in_parts(self.analysis, "units", judgments, self.context), how="diagonal_relaxed")

    def _numbered(self, units: pl.DataFrame) -> pl.DataFrame:
        on = [*self.keys, "cell"]
        units = pl.concat([self.table.clear().select(on), units], how="diagonal_relaxed")
        story = pl.col("story") if "story" in units.columns else pl.lit(None, pl.String)
        return units.join(self.table, on, nulls_equal=True, maintain_order="left").select(
            "id",
            "measure",
            pl.col("unit").hash(),
            "value",
            story=pl.when(story.is_not_null()).then(story.hash()),
        )
