"""The ratings of Keshmirian et al. (2024), in github.com/MoritzWillig/biasedCausalStrengthJudgments."""

import re
from pathlib import Path

import polars as pl

from causalrun.analysis.base import HUMANS
from causalrun.core.errors import InputError
from causalrun.core.judgments import conform
from causalrun.tables.reading import Table, read_table

MAX_PEOPLE = 1_000_000
MODELS = {"gpt-3.5-turbo": "GPT-3.5", "gpt-4": "GPT-4", "luminous-supreme-control_int100query": "Luminous"}

_CONDITIONS = {"chain": "chain", "cc": "common-cause", "control": "control"}
_UNMATCHED = ("cc_p", "control_p")
"""Conditions that only people had."""
_FILE = re.compile(r"data_(chain|cc|control)_(annealing|top_p_var)_(.+)\.csv")
_PLACE = ("reasonBias", "evaluation", "data_dump_variants")
_PEOPLE = Path("derived", "human_rating_counts.csv")


def read_published(folder: Path, options: object) -> pl.DataFrame | None:
    """From the repository's root, or any folder on the way down to the models' files."""
    files = [
        (path, name)
        for depth in range(len(_PLACE) + 1)
        for path in folder.joinpath(*_PLACE[depth:]).glob("data_*.csv")
        if (name := _FILE.fullmatch(path.name))
    ]
    if not files:
        return None
    models = pl.concat(_models(path, *name.groups()) for path, name in sorted(files))
    parts = [models.sort("family", "top_p", "temperature", "scenario", "condition", maintain_order=True)]
    if (folder / _PEOPLE).is_file():
        parts.append(_people(folder / _PEOPLE).filter(pl.col("scenario").is_in(models["scenario"].implode())))
    if "chain" not in models["condition"] or models["condition"].n_unique() < 2:
        raise InputError(f"{folder}: nothing to compare. Add the files of chain and of cc or control.")
    return conform(
        pl.concat(parts, how="diagonal").with_columns(
            item=pl.format("{}/{}", "scenario", "condition"),
            repeat=pl.int_range(pl.len()).over("agent", "scenario", "condition"),
            status=pl.lit("answered"),
            published=True,
        )
    )


def _models(path: Path, condition: str, sweep: str, scenario: str) -> pl.DataFrame:
    table = read_table(path, ["model_name", "parameter_value", "predicted_value"])
    by_temperature = sweep == "annealing"
    values = table.numbers("parameter_value", within=(0, 2 if by_temperature else 1))
    _require(table, "model_name")
    table.refuse("parameter_value", values.is_null(), "is missing. Fill it in, or remove the row.")
    mark = "@t=" if by_temperature else "@p="
    suffixes = values.replace_strict({value: f"{mark}{value:g}" for value in values.unique()})
    family = table.text("model_name").replace(MODELS)
    return pl.select(
        agent=family + suffixes,
        family=family,
        served_model=table.text("model_name"),
        temperature=values if by_temperature else pl.lit(1.0),
        top_p=pl.lit(None, pl.Float64) if by_temperature else values,
        scenario=pl.lit(scenario),
        condition=pl.lit(_CONDITIONS[condition]),
        judgment=_whole(table, "predicted_value", 100),
    )


def _people(path: Path) -> pl.DataFrame:
    table = read_table(path, ["scenario", "condition", "rating", "count"])
    _require(table, "scenario", "condition")
    conditions, known = table.text("condition").str.to_lowercase(), [*_CONDITIONS, *_UNMATCHED]
    table.refuse("condition", ~conditions.is_in(known), f"is unknown. Use one of {', '.join(known)}.")
    counts = _whole(table, "count", MAX_PEOPLE)
    table.refuse(
        "count", counts.cum_sum() > MAX_PEOPLE, f"passes the limit of {MAX_PEOPLE:,} ratings in all."
    )
    tally = pl.select(
        agent=pl.lit(HUMANS),
        family=pl.lit(HUMANS),
        scenario=table.text("scenario").str.to_lowercase(),
        condition=conditions.replace_strict(_CONDITIONS, default=None),
        judgment=pl.lit(_whole(table, "rating", 100)).repeat_by(counts),
    )
    return tally.explode("judgment").drop_nulls()


def _whole(table: Table, column: str, most: int) -> pl.Series:
    values = table.numbers(column, within=(0, most))
    table.refuse(
        column, (values % 1 != 0).fill_null(True), "is not a whole number. Correct it, or remove the row."
    )
    return values.cast(pl.Int64)


def _require(table: Table, *columns: str) -> None:
    for column in columns:
        table.refuse(column, table.text(column).is_null(), "is missing. Fill it in, or remove the row.")
