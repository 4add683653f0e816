"""Judgments from a user's own table, and from the trial files of Rehder and Waldmann (2017)."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from causalrun.analysis.base import HUMANS
from causalrun.core.errors import InputError
from causalrun.core.judgments import ANSWERED, COLUMNS, STATUSES, conform
from causalrun.studies.collider import layout
from causalrun.studies.collider.columns import ANSWERS, FACTS
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.tasks import LINKS, QUERIES, TASK_NAMES, TASKS, Query
from causalrun.tables.reading import Table, name_keys, read_table

_TYPES: Mapping[type, pl.DataType] = {str: pl.String(), int: pl.Int64(), float: pl.Float64()}
_SCHEMA = {**COLUMNS, **{name: _TYPES[kind] for name, kind in {**FACTS, **ANSWERS}.items()}}


def _same(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


# The letter i and the numeral I happen to name the same task, so the two alphabets can be mixed.
_TASKS = {
    f"{prefix}{spelling}": task.name
    for number, task in enumerate(TASKS, 1)
    for spelling in (task.name.lower(), task.letter, number, f"{number}.0")
    for prefix in ("", "task ")
}
_NOT_GIVEN = ["NA", "N/A", "NaN", "nan", "<NA>", "NULL", "null"]
"""How R, pandas and databases write an empty cell."""
_CHOICES: Mapping[str, Mapping[str, str]] = {
    "status": _same(STATUSES),
    "graph": _same(LINKS),
    "content": _same(("story", "abstract")),
    "load": _same(("plain", "overloaded")),
    "simulated": _same(("true", "false")),
}
_SPELLINGS = {
    "agent": {HUMANS: HUMANS},
    "style": {**layout.STYLES, **_same(layout.STYLES.values())},
    "domain": {**_same(("economy", "sociology", "weather")), "society": "sociology"},
    "polarity": _same(a + b + c for a in "pm" for b in "pm" for c in "pm"),
    "condition": _same(f"{content}-{load}" for content in _CHOICES["content"] for load in _CHOICES["load"]),
}
"""Names that mean something to the analysis, in any letter case. Others are the user's own."""


def complete(judgments: pl.DataFrame) -> pl.DataFrame:
    """Exactly this study's columns, null where a source has none."""
    judgments = conform(judgments)
    return judgments.select(
        (pl.col(name) if name in judgments.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in _SCHEMA.items()
    )


def read_judgments(source: Path | pl.DataFrame, options: Options) -> pl.DataFrame:
    """Anyone's judgments, one a row."""
    if _holds_trials(source):
        return read_trials(source)
    judgments = _read(source, ("agent", "task", "judgment"), options)
    return judgments.with_columns(
        pl.col("condition").fill_null("imported"), pl.col("graph").fill_null("collider")
    )


def read_baseline(path: Path, options: Options) -> pl.DataFrame:
    """People's judgments, as agent `humans`. `graph` is null unless the table says."""
    if _holds_trials(path):
        return read_trials(path)
    rows = _read(path, ("task", "judgment"), options)
    if (rows["agent"] == HUMANS).any():
        rows = rows.filter(agent=HUMANS)
    elif rows["agent"].n_unique() > 1:
        raise InputError(
            f"{path}: several agents, and none is called {HUMANS}. Give people's rows that agent, "
            "and tell people apart in a `participant` column."
        )
    if rows.filter(ANSWERED).is_empty():
        raise InputError(f"{path}: holds no judgment by people. Is this the right file?")
    name = pl.lit(HUMANS)
    return rows.with_columns(pl.col("condition").fill_null("baseline"), agent=name, family=name)


def _read(source: Path | pl.DataFrame, required: tuple[str, ...], options: Options) -> pl.DataFrame:
    table = read_table(source, required, [name for name in _SCHEMA if name not in required])
    blanks = pl.col(pl.String).exclude("agent", "excerpt").replace(_NOT_GIVEN, None)
    table = replace(table, frame=table.frame.with_columns(blanks))
    rows = pl.DataFrame(_column(table, name, options) for name in table.frame.columns)
    for name in ("agent", "task", "condition", "graph", "status"):
        if name in rows.columns and (name in required or rows[name].is_not_null().any()):
            table.refuse(name, rows[name].is_null(), "needs a value in every row. Fill it in.")
    given = rows["judgment"].is_not_null()
    if "status" in rows.columns and not rows["status"].has_nulls():
        table.refuse(
            "status", (rows["status"] == "answered") & ~given, "has no judgment. Change one of them."
        )
        rows = rows.with_columns(judgment=pl.when(ANSWERED).then("judgment"))
    else:
        rows = rows.with_columns(status=pl.when(given).then(pl.lit("answered")).otherwise(pl.lit("unparsed")))
    rows = complete(rows if "agent" in rows.columns else rows.with_columns(agent=pl.lit(HUMANS)))
    if "scale" not in options.model_fields_set:
        _refuse_probabilities(table.name, rows)
    factors = pl.col("condition").str.extract_groups("^(story|abstract)-(plain|overloaded)$").struct
    return rows.with_columns(
        pl.col("judgment") if options.scale == 100 else (pl.col("judgment") * 100).round(12),
        pl.col("content").fill_null(factors[0]),
        pl.col("load").fill_null(factors[1]),
        pl.col("family").fill_null(pl.col("agent")),
        pl.col("simulated").fill_null(False),
        pl.col("repeat").fill_null(0),
        queried=pl.when(~pl.col("task").is_in(["I", "III"])).then("queried"),
    )


def _column(table: Table, name: str, options: Options) -> pl.Series:
    if name == "judgment":
        return table.numbers(name, within=(0, options.scale), unit="%" if options.scale == 100 else "")
    if _SCHEMA[name] == pl.Float64:
        return table.numbers(name, unit="%" if name == "confidence" else "")
    if _SCHEMA[name] == pl.Int64:
        numbers = table.numbers(name, within=(1, 2) if name == "queried" else (0, 1e15))
        table.refuse(name, numbers != numbers.round(), "is not a whole number. Correct it.")
        return numbers.cast(pl.Int64)
    if name == "task":
        return _chosen(table, name, _TASKS, f"{TASK_NAMES[0]} to {TASK_NAMES[-1]}, 1 to 11, or a to k")
    if name in _CHOICES:
        chosen = _chosen(table, name, _CHOICES[name], f"{', '.join(_CHOICES[name])}, or rename the column")
        return chosen == "true" if name == "simulated" else chosen
    return _named(table, name) if name in _SPELLINGS else table.text(name)


def _chosen(table: Table, name: str, choices: Mapping[str, str], advice: str) -> pl.Series:
    text = table.text(name)
    chosen = text.str.to_lowercase().replace_strict(choices, default=None, return_dtype=pl.String)
    table.refuse(name, chosen.is_null() & text.is_not_null(), f"is unknown. Use {advice}.")
    return chosen


def _named(table: Table, name: str) -> pl.Series:
    """Refuses names that differ only in case or spacing, which would split a cell in two unnoticed."""
    text = table.text(name).str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    first: dict[str, str] = {}
    renamed = {}
    spellings = text.drop_nulls().unique(maintain_order=True)
    for spelling, key in zip(spellings, name_keys(spellings), strict=True):
        if key in _SPELLINGS[name]:
            renamed[spelling] = _SPELLINGS[name][key]
        elif first.setdefault(key, spelling) != spelling:
            table.refuse(name, text == spelling, f'is elsewhere written "{first[key]}". Use one spelling.')
    return text.replace(renamed)


def _refuse_probabilities(name: str, rows: pl.DataFrame) -> None:
    judgment = pl.col("judgment")
    doubtful = (judgment.max() <= 1) & (judgment > 0).any()
    fractional = (judgment != judgment.round()).any()
    cells = rows.group_by("agent", "condition", "style", maintain_order=True).agg(doubt=doubtful & fractional)
    whole_table = rows.select(doubtful).item()
    if whole_table or cells["doubt"].any():
        whose = "" if whole_table else f' of agent "{cells.filter("doubt")["agent"][0]}"'
        raise InputError(
            f"{name}: judgments{whose} all lie between 0 and 1, but the scale is 0 to 100. If the whole "
            "table runs from 0 to 1, declare it with `--set scale=1`, or `scale: 1` under `analysis:`. "
            "If they are right as they stand, declare 100."
        )


def _holds_trials(source: Path | pl.DataFrame) -> bool:
    if not isinstance(source, Path) or not source.is_file():
        return False
    with source.open("rb") as file:
        top = file.read(1000).lower()
    return b"attr.polarity" in top and b"aggr.type" in top


def _trial_types(middle: str, outer: str) -> dict[str, Query]:
    """The queries as the `type` column writes them, such as CA|E=1,CB=0."""
    names = (middle, f"{outer}A", f"{outer}B")
    return {
        f"{names[query.target]}|" + ",".join(f"{names[at]}={on}" for at, on in query.observed.items()): query
        for query in QUERIES
    }


def read_trials(source: Path | pl.DataFrame) -> pl.DataFrame:
    """One of Rehder and Waldmann's files. `type` says both the graph and the query."""
    table = read_table(source, ("s", "domain", "attr.polarity", "y", "type"))
    known = pl.DataFrame(
        [
            (spelling, graph, condition, query.task.name, query.queried)
            for graph, condition, letters in (("collider", "rw17", "EC"), ("fork", "rw17-fork", "CE"))
            for spelling, query in _trial_types(*letters).items()
        ],
        ["type", "graph", "condition", "task", "queried"],
        orient="row",
    )
    trials = pl.DataFrame(
        {
            "type": table.text("type").str.to_uppercase(),
            "participant": table.text("s"),
            "domain": _named(table, "domain"),
            "polarity": table.text("attr.polarity").str.to_lowercase(),
            "judgment": table.numbers("y", within=(0, 100)),
        }
    ).join(known, "type", how="left", maintain_order="left")
    table.refuse("type", trials["task"].is_null(), "is no query about a collider or a fork. Correct it.")
    table.refuse("y", trials["judgment"].is_null(), "is missing. Fill it in, or remove the row.")
    shared = {"agent": HUMANS, "status": "answered", "style": "direct", "content": "story", "load": "plain"}
    return complete(trials.with_columns(pl.lit(value).alias(name) for name, value in shared.items()))
