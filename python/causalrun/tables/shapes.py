"""A table with a column for each question, or a row for each screen, as one with a row for each answer."""

import re
from dataclasses import replace
from difflib import get_close_matches

import polars as pl

from causalrun.core.errors import InputError, suggest
from causalrun.core.labels import HUMANS
from causalrun.core.tags import export_tag
from causalrun.tables import exports
from causalrun.tables.form import Expected
from causalrun.tables.formats import key
from causalrun.tables.participants import FEWEST_ALIKE
from causalrun.tables.table import Table

Questions = dict[str, dict[str, str]]
"""By a column's title, its `item` or some of its facts."""

TAG = re.compile("q_[a-z0-9_]*_[0-9a-f]{12}(_1)?")
PLACE, REST = "_place", "_rest"
"""An answer's row among the undeclared columns, and a hash of whatever else its row holds."""

_OF_A_RUN = ("clarified", "asked_again", "configured_agent", "source", "option_mass")
"""What a run records beside its judgments. No analysis of a table needs it, and no user declared it."""


def long(table: Table, expected: Expected) -> tuple[Table, pl.DataFrame]:
    """A row for each answer, and apart from it the columns that nobody declared."""
    columns, known, rules = table.frame.columns, expected.columns, expected.settings.exclude
    spare = [name for name in columns if name not in known and not name.startswith("_")]
    wide = (
        _questions(table, spare, expected) if expected.settings.questions or "judgment" not in columns else {}
    )
    naming = [name for name in columns if name in ("item", *expected.asked)]
    if table.tool in ("jsPsych", "PsychoJS", "survey") and naming and not wide:
        table = exports.trials(table, naming)
    # A note beside the table is no row of it.
    filled = (cells.is_not_null() for cells in table.frame if cells.name in known or cells.name in wide)
    table = table.filter(pl.any_horizontal(False, *filled))

    rest = [table.frame[name] for name in spare if name in table.frame.columns and name not in wide]
    used = set(map(key, [*rules.checks, *rules.where, *rules.unless, *_OF_A_RUN]))
    undeclared = pl.DataFrame(
        [
            cells
            for cells in rest
            if cells.count()
            and key(cells.name) not in used
            and not (table.tool and exports.OF_THE_TOOL.fullmatch(key(cells.name)))
        ]
    )
    _refuse_missing(table, undeclared, wide, expected)
    hashed = pl.DataFrame([table.text("seconds"), *(cells for cells in rest if cells.dtype != pl.Object)])
    frame = table.frame.drop(cells.name for cells in rest if cells.name != "trial_type")
    table = replace(table, frame=frame.with_row_index(PLACE).with_columns(hashed.hash_rows().alias(REST)))
    return _lengthened(table, wide) if wide else table, undeclared


def _questions(table: Table, spare: list[str], expected: Expected) -> Questions:
    """The columns whose titles name a question, and those that the user's `questions` describes."""
    form, found = expected.form, {}
    ids = {} if expected.items is None else {item: item for item in expected.items["item"]}
    if any(map(TAG.fullmatch, spare)):
        ids |= {export_tag(item): item for item in ids}
    for title in () if {"item", form.asked} & {*table.frame.columns} else spare:
        # Qualtrics numbers the bars of a slider, even if there is only one.
        for name in (title, *[re.sub("_(1|TEXT)$", "", title)] * (table.tool == "Qualtrics")):
            if name in ids or form.is_question(name):
                found[title] = {"item": ids[name]} if name in ids else {str(form.asked): name}
                break
        if title not in found and TAG.fullmatch(title):
            raise InputError(
                f'{table.name}: the column "{title}" is no item that is known here. Name the folder of the '
                "survey that it comes from beside it, or put the file into that folder."
            )
    if "0" in spare and "0" not in found and "1" in found and not expected.settings.questions:
        raise InputError(f"{table.name}: the columns count from 0. Say what each asks under `questions`.")
    for name, meant in expected.settings.questions.items():
        if isinstance(meant, str):
            meant = {form.asked if form.asked and meant not in ids else "item": meant}
        found[exports.column_of(table, name, "questions")] = meant
    return found


def _refuse_missing(table: Table, undeclared: pl.DataFrame, wide: Questions, expected: Expected) -> None:
    name, spare = table.name, {key(title): title for title in undeclared.columns}
    found = {*table.frame.columns, *(fact for facts in wide.values() for fact in ("judgment", *facts))}
    for column in expected.columns:
        if column not in found and (near := get_close_matches(key(column), spare, n=1, cutoff=0.88)):
            raise InputError(
                f'{name}: no column "{column}", but there is "{spare[near[0]]}". '
                f'Rename it to "{column}", or list it under `ignore` if it is not meant.'
            )
    for title in spare.values():
        if "agent" not in found and key(title) in ("model", "llm", "model_name"):
            raise InputError(f'{name}: is "{title}" the agent? {_mapping("agent", title)}, or `ignore` it.')
        if re.fullmatch(r"check_\d+(_1)?", title) and any(map(TAG.fullmatch, wide)):
            raise InputError(f"{name}: only its survey knows who passed {title}. Put it into that folder.")
    needed = {*expected.asked} - found
    if needed and {"item", *expected.asked} & found and expected.items is not None:
        needed = set()
    if missing := sorted(needed | ({"judgment"} - found)):
        hint = "To read items by their ids, name a run, a survey or a config beside the table."
        if "query" in spare:
            hint = 'A `query` column needs its network, as in `--set network="A -> C"`, or `study=network`.'
        titles = ", ".join(title for title in table.frame.columns if not title.startswith("_"))
        raise InputError(
            *(f'{name}: no column "{column}". {_mapping(column, "YOURS")}.' for column in missing),
            f"Columns found: {titles:.300}. If each is a question, say which under `questions`. {hint}",
        )
    for factor in {*expected.settings.declared} - {*expected.codebook.levels}:
        if factor in table.frame.columns and not table.given(factor).count():
            raise InputError(
                f'{name}: the column "{factor}", which is declared as a factor, is blank. Fill it in.'
            )
        if factor in found:
            continue
        remedy = suggest(factor, spare.values()) if spare else "Add it."
        raise InputError(f'{name}: no column "{factor}", which is declared as a factor. {remedy}')


def _mapping(ours: str, theirs: str) -> str:
    return f'Name it with `--set "columns={{{ours}: {theirs}}}"`'


def _lengthened(table: Table, questions: Questions) -> Table:
    """A blank cell is a question that the person was not asked."""
    for name in {"participant", "agent"} & {*table.frame.columns}:
        sums = table.text(name).str.contains("(?i)^(totals?|sum|mean|average|median|sd):?$")
        table.refuse(name, sums, "looks like a summary of the other rows. Remove it.")
    answers = pl.DataFrame([table.given(title).alias(str(at)) for at, title in enumerate(questions)])
    rest = table.frame.drop(questions)
    if "participant" not in rest.columns and (table.text("agent").str.to_lowercase() == HUMANS).all():
        # Equal rows are one person's, pasted twice, unless they could be equal by chance.
        person, row = pl.col(PLACE), answers.hash_rows()
        if row.is_duplicated().any():
            varied = answers.select(pl.concat_list(pl.all()).list.drop_nulls().list.n_unique()).to_series()
            person = pl.when(varied >= FEWEST_ALIKE).then(person.min().over(row)).otherwise(person)
        rest = rest.with_columns(participant=(person + 1).cast(pl.String).str.zfill(len(str(len(rest)))))
    cells = pl.concat(
        cells.to_frame("judgment").with_row_index(PLACE).drop_nulls().with_columns(_column=at)
        for at, cells in enumerate(answers)
    ).sort(PLACE, maintain_order=True)
    facts = pl.from_dicts([*questions.values()], infer_schema_length=None)[cells["_column"]]
    frame = rest[cells[PLACE]].with_columns(cells["judgment"])
    own = replace(table, frame=frame)
    frame = frame.with_columns(column.fill_null(own.text(column.name)) for column in facts)
    places = pl.Series([f", column {title:.60}" for title in questions]).gather(cells["_column"])
    return replace(table, frame=frame, rows=table.rows.gather(cells[PLACE]).cast(pl.String) + places)
