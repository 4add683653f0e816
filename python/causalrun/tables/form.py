"""What a study's judgments look like in a user's table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from causalrun.answers import AnswerType
from causalrun.core.codebook import TURN, Codebook
from causalrun.core.judgments import COLUMNS, conform
from causalrun.tables.settings import TableSettings
from causalrun.tables.table import Table

TYPES: Mapping[type, pl.DataType] = {
    str: pl.String(),
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
}


def same(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


@dataclass(frozen=True)
class Form:
    """A study needs one of its own only if its questions have other names than their facts."""

    facts: Mapping[str, type]
    asked: str | None = None
    """The one column that says what was asked. Without it, all the facts do."""
    is_question: Callable[[str], bool] = lambda title: False
    """Whether the title of a column is a value of `asked`."""
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column, names that mean something to the analysis, in any letter case. Others are the user's own."""
    describe: Callable[[Table, pl.DataFrame], pl.DataFrame] = lambda table, rows: rows
    """Given the table and its rows as read so far, checks and completes the study's own columns."""
    defaults: Callable[[pl.DataFrame | None], Mapping[str, str | None]] = lambda others: {}
    """Values for the columns that a table leaves out, given the judgments whose baseline it is, if any."""
    own_files: Callable[[Path], pl.DataFrame | None] = lambda path: None
    """Judgments from a file or a folder in a format that is particular to the study, or None."""

    def schema(self, answer: Mapping[str, type]) -> dict[str, pl.DataType]:
        own = {**self.facts, "participant": str, **answer}
        return {**COLUMNS, **{name: TYPES[kind] for name, kind in own.items()}}


@dataclass(frozen=True)
class Expected:
    """All that is known of a table before it is opened."""

    form: Form
    answer: AnswerType
    settings: TableSettings
    codebook: Codebook
    find_items: Callable[[], pl.DataFrame | None]
    """The id and the facts of each item of the runs, surveys and configs that the table goes with."""

    @cached_property
    def factors(self) -> list[str]:
        return list(dict.fromkeys([*self.settings.declared, *self.codebook.added]))

    @cached_property
    def asked(self) -> list[str]:
        """The columns that say what was asked, where no item's id does."""
        own = [name for name in self.form.facts if name not in self.factors]
        return [self.form.asked] if self.form.asked else own or ["item"]

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        return self.form.schema(self.answer.columns) | (
            {TURN: pl.Int64()} if TURN in self.codebook.added else {}
        )

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.schema, *self.factors, "seconds"]))

    @cached_property
    def items(self) -> pl.DataFrame | None:
        """Each comes once more without the user's levels, for a table that gives none or gives them apart."""
        items = self.find_items()
        if items is None or not (names := sorted(set(self.codebook.added) & set(items.columns))):
            return items
        suffix = pl.concat_str((f"/{name}=" + pl.col(name) for name in names), ignore_nulls=True)
        plain = shared(items.with_columns(pl.col("item").str.strip_suffix(suffix)).drop(names), ["item"])
        return pl.concat([items, plain], how="diagonal").unique("item", keep="first", maintain_order=True)


def complete(
    rows: pl.DataFrame, schema: Mapping[str, pl.DataType], factors: Iterable[str] = ()
) -> pl.DataFrame:
    """Exactly the columns of `schema`, null where a source has none, and then the `factors` that it has."""
    rows = conform(rows)
    return rows.select(
        *(
            (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind).alias(name)
            for name, kind in schema.items()
        ),
        *(name for name in factors if name in rows.columns and name not in schema),
    )


def shared(items: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """For each combination of values in `on`, the facts that all its items have in common."""
    others = (pl.col(name) for name in items.columns if name not in on)
    common = (pl.when(column.n_unique() == 1).then(column.first()) for column in others)
    return items.group_by(on, maintain_order=True).agg(common)
