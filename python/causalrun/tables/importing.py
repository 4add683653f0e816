"""From a user's table, in whatever shape it comes, to the judgments of any study."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from causalrun.answers import Rating
from causalrun.core.errors import InputError, suggest
from causalrun.core.labels import HUMANS
from causalrun.tables import exports, factors, participants, scales, shapes
from causalrun.tables.cells import judgments_of
from causalrun.tables.form import Expected
from causalrun.tables.formats import key
from causalrun.tables.participants import REASON
from causalrun.tables.surveys import SurveyFolder
from causalrun.tables.table import Table

EXCLUSIONS = pl.Schema({"source": pl.String, "reason": pl.String, "people": pl.UInt32, "answers": pl.UInt32})

_log = logging.getLogger(__name__)


class Imported(NamedTuple):
    judgments: pl.DataFrame
    excluded: pl.DataFrame
    """What was left out, as `EXCLUSIONS`."""


def import_table(source: Any, expected: Expected, survey: SurveyFolder | None, trusted: bool) -> Imported:
    """`source` is a file, a folder of files, a frame or a `Table`. `trusted` takes its scale as declared."""
    settings, table = expected.settings, _opened(source, expected)
    ignored = set(map(key, settings.ignore)) - set(
        map(key, ["judgment", expected.form.asked, *expected.factors])
    )
    hidden = [name for name in table.frame.columns if key(name) in ignored]
    table = participants.identified(
        table, [*expected.columns, *hidden], settings.columns.get("participant", "")
    )
    survey = survey if any(map(shapes.TAG.fullmatch, table.frame.columns)) else None
    table = participants.marked(survey.checked(table) if survey else table, settings.exclude)
    table, undeclared = shapes.long(replace(table, frame=table.frame.drop(hidden, strict=False)), expected)

    by_rule = pl.DataFrame([table.text("participant"), table.frame[REASON]]).drop_nulls(REASON)
    table = table.filter(pl.col(REASON).is_null())
    if table.frame.is_empty():
        reasons = "; ".join(by_rule[REASON].unique(maintain_order=True)) or "none was given"
        raise InputError(f"{table.name}: no answer is left ({reasons}). Check the file and `exclude`.")
    if table.tool == "jsPsych":
        exports.check_screens(table, bool(settings.codes or settings.scale))
    rows = judgments_of(survey.decoded(table) if survey else table, expected)

    telling = (
        "agent",
        "temperature",
        "repeat",
        "participant",
        "item",
        *expected.form.facts,
        *expected.factors,
    )
    identity = rows.select(name for name in rows.columns if name in telling)
    asked = identity.hash_rows()
    if undeclared.width and asked.is_duplicated().any():
        factors.refuse_hidden(table.name, undeclared[table.frame[shapes.PLACE]], identity)
    factors.log_unused(table.name, undeclared)
    reason = participants.by_answers(table, rows, asked, table.frame[shapes.REST], settings.exclude)
    left_out = pl.concat([by_rule, rows.select("participant", reason).drop_nulls(REASON)])
    table, rows = table.filter(reason.is_null()), rows.filter(reason.is_null())

    # Our own sliders have the scale that the models were given.
    if isinstance(expected.answer, Rating) and not (trusted or survey or table.tool == "survey"):
        scales.refuse_other_scales(table, rows, expected)
    if ((rows["agent"] == HUMANS) & rows["participant"].is_null()).any():
        remedy = "Map their column in `columns`."
        _log.warning("%s: names no participants, so each row counts as a person's. %s", table.name, remedy)
    counts = {"people": pl.col("participant").drop_nulls().n_unique(), "answers": pl.len()}
    excluded = left_out.group_by(reason=REASON, maintain_order=True).agg(**counts)
    return Imported(rows, excluded.select(pl.lit(Path(table.name).name).alias("source"), pl.all()))


def _opened(source: Any, expected: Expected) -> Table:
    settings = expected.settings
    if settings.scale and not isinstance(expected.answer, Rating):
        raise InputError("analysis.scale: it is for ratings, and this study asks for none. Remove it.")
    facts = (name for meant in settings.questions.values() if isinstance(meant, dict) for name in meant)
    for name in {*facts} - {*expected.columns}:
        raise InputError(f'analysis.questions: "{name}" is no fact. {suggest(name, expected.columns)}')
    for name in settings.columns:
        if key(name) not in map(key, expected.columns):
            remedy = f"Write OURS: YOURS. {suggest(name, expected.columns)}"
            raise InputError(f'analysis.columns: "{name}" is no column of ours. {remedy}')
    if isinstance(source, Table):
        return source
    return exports.read_export(source, [*expected.columns, *settings.questions], settings.columns)
