"""A user's table of ratings, one a row: what its reading has in common on every network."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from causalrun.analysis.base import HUMANS
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError, suggest
from causalrun.core.judgments import ANSWERED, COLUMNS, STATUSES, conform
from causalrun.studies.network.options import RatingOptions
from causalrun.tables.factors import levels, log_unused, read_declared, refuse_hidden, require
from causalrun.tables.table import MISSING, Table

_TYPES: Mapping[type, pl.DataType] = {str: pl.String(), int: pl.Int64(), float: pl.Float64()}
_MOST_NAMED = 5
_OF_A_RUN = ("served_host", "refusal", "clarified", "asked_again", "configured_agent", "source")
"""What a run records beside its judgments. No analysis needs it, and no user declared it."""


def same(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


_CHOICES = {
    "status": STATUSES,
    "content": ("story", "abstract"),
    "load": ("plain", "overloaded"),
    "simulated": ("true", "false"),
}
_SPELLINGS = {
    "agent": same([HUMANS]),
    "style": same(("direct", "cot", "confidence")),
    "domain": {},
    "polarity": {},
    "other_causes": same(("some", "none", "unstated")),
    "condition": same(f"{content}-{load}" for content in _CHOICES["content"] for load in _CHOICES["load"]),
}
"""Names that mean something to the analysis, in any letter case. Others are the user's own."""


@dataclass(frozen=True)
class RatingTable:
    """The form of one study's tables."""

    facts: Mapping[str, type]
    asked: str
    """The column that says what was asked."""
    describe: Callable[[Table, pl.DataFrame], pl.DataFrame]
    """Given the table and its rows as read so far, checks and completes the study's own columns."""
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def schema(self) -> dict[str, pl.DataType]:
        own = {**self.facts, "judgment": float, "confidence": float}
        return {**COLUMNS, **{name: _TYPES[kind] for name, kind in own.items()}}

    def complete(self, judgments: pl.DataFrame, factors: Iterable[str] = ()) -> pl.DataFrame:
        """Exactly the study's columns, null where a source has none, and then the `factors` that it has."""
        judgments, schema = conform(judgments), self.schema
        return judgments.select(
            *(
                (pl.col(name) if name in judgments.columns else pl.lit(None)).cast(kind).alias(name)
                for name, kind in schema.items()
            ),
            *(name for name in factors if name in judgments.columns and name not in schema),
        )

    def judgments(self, source: Path | pl.DataFrame, options: RatingOptions) -> pl.DataFrame:
        """Anyone's judgments."""
        rows = self._read(source, ("agent", self.asked, "judgment"), options, Codebook(), logged=True)
        return rows.with_columns(pl.col("condition").fill_null("imported"))

    def people(self, path: Path, options: RatingOptions, codebook: Codebook, logged: bool) -> pl.DataFrame:
        """People's judgments, as agent `humans`, with any of the factors in `codebook`."""
        rows = self._read(path, (self.asked, "judgment"), options, codebook, logged)
        if (rows["agent"] == HUMANS).any():
            rows = rows.filter(agent=HUMANS)
        elif rows["agent"].n_unique() > 1:
            raise InputError(
                f"{path}: several agents, and none is called {HUMANS}. Give people's rows that agent, "
                "and tell people apart in a `participant` column."
            )
        if rows.filter(ANSWERED).is_empty():
            raise InputError(f"{path}: holds no judgment by people. Is this the right file?")
        for name in set(codebook.added) & set(codebook.factors) & set(rows.columns):
            theirs, ours = rows[name].drop_nulls().cast(pl.String), list(map(str, codebook.factors[name]))
            if len(theirs) and not theirs.is_in(ours).any():
                raise InputError(
                    f'{path}: {name} "{theirs[0]:.60}" is no level of the run. {suggest(theirs[0], ours)}'
                )
        people = pl.lit(HUMANS)
        return rows.with_columns(pl.col("condition").fill_null("baseline"), agent=people, family=people)

    def _read(
        self,
        source: Path | pl.DataFrame,
        required: tuple[str, ...],
        options: RatingOptions,
        book: Codebook,
        logged: bool,
    ) -> pl.DataFrame:
        factors = list(dict.fromkeys([*options.declared, *book.added]))
        ignore = [*options.ignore, *(name for name in _OF_A_RUN if name not in factors)]
        table, undeclared = read_declared(source, required, list(self.schema), factors=factors, ignore=ignore)
        require(table, [name for name in options.declared if name not in book.levels], undeclared)
        blanks = pl.col(pl.String).exclude("agent", "excerpt").replace(list(MISSING), None)
        table = replace(table, frame=table.frame.with_columns(blanks))
        rows = pl.DataFrame(self._column(table, name, options, book) for name in table.frame.columns)
        if "agent" not in rows.columns:
            rows = rows.with_columns(agent=pl.lit(HUMANS))
        for name in ("agent", self.asked, "condition", "graph", "status", *factors):
            if name in rows.columns:
                # People may have met none of a factor's levels, but an agent that met some leaves no gaps.
                given = pl.col(name).is_not_null().any()
                needed = pl.lit(name in required) | (given.over("agent") if name in factors else given)
                missing = rows.select(needed & pl.col(name).is_null()).to_series()
                table.refuse(name, missing, "needs a value in every row. Fill it in.")
        rows = self.describe(table, self.complete(_with_status(table, rows), factors))
        conditions = pl.col("condition").str.extract_groups("^(story|abstract)-(plain|overloaded)$").struct
        rows = rows.with_columns(
            pl.col("content").fill_null(conditions[0]),
            pl.col("load").fill_null(conditions[1]),
            pl.col("family").fill_null(pl.col("agent")),
            pl.col("simulated").fill_null(False),
            pl.col("repeat").fill_null(0),
        )
        identity = ["agent", "temperature", "repeat", *self.facts, *factors]
        refuse_hidden(table.name, undeclared, rows.select(name for name in rows.columns if name in identity))
        if logged:
            log_unused(table.name, undeclared)
        if "scale" not in options.model_fields_set:
            _refuse_probabilities(table.name, rows, [name for name in factors if name in rows.columns])
        return rows if options.scale == 100 else rows.with_columns((pl.col("judgment") * 100).round(12))

    def _column(self, table: Table, name: str, options: RatingOptions, book: Codebook) -> pl.Series:
        kind = self.schema.get(name)
        if name == "judgment":
            return table.numbers(name, within=(0, options.scale), unit="%" if options.scale == 100 else "")
        if kind == pl.Float64:
            return table.numbers(name, unit="%" if name in ("confidence", "truth") else "")
        if kind == pl.Int64:
            numbers = table.numbers(name, within=(1, 2) if name == "queried" else (0, 1e15))
            table.refuse(name, numbers != numbers.round(), "is not a whole number. Correct it.")
            return numbers.cast(pl.Int64)
        if name in _CHOICES:
            found = chosen(table, name, same(_CHOICES[name]))
            return found == "true" if name == "simulated" else found
        if kind is None or name in _SPELLINGS:
            of_run = same(map(str, book.levels.get(name, ())))
            return levels(table, name, {**_SPELLINGS.get(name, {}), **self.spellings.get(name, {}), **of_run})
        return table.text(name)


def chosen(table: Table, name: str, choices: Mapping[str, str], advice: str = "") -> pl.Series:
    """A column of set values, in any letter case."""
    text = table.text(name)
    found = text.str.to_lowercase().replace_strict(choices, default=None, return_dtype=pl.String)
    advice = advice or f"{', '.join(choices)}, or list the column under `ignore`"
    table.refuse(name, found.is_null() & text.is_not_null(), f"is unknown. Use {advice}.")
    return found


def _with_status(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    given = rows["judgment"].is_not_null()
    if "status" not in rows.columns or rows["status"].has_nulls():
        return rows.with_columns(status=pl.when(given).then(pl.lit("answered")).otherwise(pl.lit("unparsed")))
    table.refuse("status", (rows["status"] == "answered") & ~given, "has no judgment. Change one of them.")
    return rows.with_columns(judgment=pl.when(ANSWERED).then("judgment"))


def _refuse_probabilities(name: str, rows: pl.DataFrame, factors: list[str]) -> None:
    judgment = pl.col("judgment")
    doubtful = (judgment.max() <= 1) & (judgment > 0).any()
    fractional = (judgment != judgment.round()).any()
    keys = dict.fromkeys(["agent", "condition", "style", "participant", *factors])
    groups = rows.group_by(*keys, maintain_order=True).agg(_doubt=doubtful & fractional).filter("_doubt")
    whole_table = rows.select(doubtful).item()
    if whole_table or len(groups):
        who = "participant" if groups["participant"].count() else "agent"
        names = [f'"{name:.60}"' for name in groups[who].drop_nulls().unique(maintain_order=True)]
        more = " and others" * (len(names) > _MOST_NAMED)
        whose = "" if whole_table else f" of {who} {', '.join(names[:_MOST_NAMED])}{more}"
        raise InputError(
            f"{name}: judgments{whose} all lie between 0 and 1, but the scale is 0 to 100. If the whole "
            "table runs from 0 to 1, declare it with `--set scale=1`, or `scale: 1` under `analysis:`. "
            "If they are right as they stand, declare 100. Otherwise bring them to one scale."
        )
