"""The cells of a long table as a study's columns: typed, completed from its items, and read as answers."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from causalrun.answers import AnswerType, Number, Rating
from causalrun.core.codebook import TURN
from causalrun.core.judgments import ANSWERED, STATUSES
from causalrun.core.labels import HUMANS
from causalrun.tables import scales
from causalrun.tables.factors import levels
from causalrun.tables.form import TYPES, Expected, complete, same, shared
from causalrun.tables.surveys import MEANT
from causalrun.tables.table import MISSING, Table, name_keys

_TRUTHS = dict.fromkeys(("true", "yes", "1"), "true") | dict.fromkeys(("false", "no", "0"), "false")


def judgments_of(table: Table, expected: Expected) -> pl.DataFrame:
    form, schema, factors = expected.form, expected.schema, expected.factors
    blanks = pl.col(pl.String).exclude("agent", "excerpt", "judgment").replace(list(MISSING), None)
    table = replace(table, frame=table.frame.with_columns(blanks))
    given = [name for name in table.frame.columns if name in (*schema, *factors) and name != "judgment"]
    rows = pl.DataFrame([_typed(table, name, expected) for name in given])
    rows = rows if "agent" in given else rows.with_columns(agent=pl.lit(HUMANS))

    whole = {*expected.asked} <= {*given}
    on = (
        expected.asked
        if whole
        else ["item"]
        if "item" in given
        else [n for n in expected.asked if n in given]
    )
    for name in {"agent", "participant", "condition", "graph", "status", *on, *factors} & {*given}:
        # People may have met none of a factor's levels, but an agent that met some leaves no gaps.
        some = pl.col(name).is_not_null().any()
        needed = some.over("agent") if name in ("participant", *factors) else some
        if name in ("agent", "item", form.asked):
            needed = pl.lit(True)
        elif name in on and "item" in given:
            continue
        missing = rows.select(needed & pl.col(name).is_null()).to_series()
        table.refuse(name, missing, "needs a value in every row. Fill it in.")
    if ("item" in given or not whole) and (items := expected.items) is not None:
        if not whole:
            rows = _with_facts(table, rows, items if on == ["item"] else shared(items, on), on)
        elif rows["item"].is_in(items["item"].implode()).all():
            rows = _with_facts(table, rows, items, ["item"], form.asked)
    if TURN in schema and TURN not in given:
        rows = rows.with_columns(pl.lit(0).alias(TURN))

    rows = rows.with_columns(_answers(table, rows, expected))
    return form.describe(table, complete(_with_status(table, rows), schema, factors)).with_columns(
        pl.col("family").fill_null(pl.col("agent")),
        pl.col("simulated").fill_null(False),
        pl.col("repeat").fill_null(0),
    )


def chosen(table: Table, name: str, choices: Mapping[str, str], advice: str = "") -> pl.Series:
    """A column of set values, in any letter case."""
    text = table.text(name)
    found = text.str.to_lowercase().replace_strict(choices, default=None, return_dtype=pl.String)
    advice = advice or f"{', '.join(choices)}, or list the column under `ignore`"
    table.refuse(name, found.is_null() & text.is_not_null(), f"is unknown. Use {advice}.")
    return found


def _typed(table: Table, name: str, expected: Expected) -> pl.Series:
    kind, form, of_run = expected.schema.get(name), expected.form, expected.codebook.levels
    if kind == pl.Float64:
        return table.numbers(name, unit="%" if name in ("confidence", "truth") else "")
    if kind == pl.Int64:
        numbers = table.numbers(name, within=(-1e15, 1e15))
        table.refuse(name, numbers != numbers.round(), "is not a whole number. Correct it.")
        return numbers.cast(pl.Int64)
    if kind == pl.Boolean:
        return chosen(table, name, _TRUTHS) == "true"
    if name == "status":
        return chosen(table, name, same(STATUSES))
    spellings = {"agent": same([HUMANS]), **form.spellings}
    if name in (*spellings, *expected.factors, *of_run):
        return levels(table, name, {**spellings.get(name, {}), **same(map(str, of_run.get(name, ())))})
    if name in form.facts and not form.asked:
        items = expected.items
        return levels(table, name, {} if items is None else same(items[name].drop_nulls().unique()))
    return table.text(name)


def _with_facts(
    table: Table, rows: pl.DataFrame, items: pl.DataFrame, on: list[str], asked: str | None = None
) -> pl.DataFrame:
    """The table's own facts must agree with its items', but for `asked`, which has many spellings."""
    keys = rows.select(on).cast({name: items.schema[name] for name in on})
    found = keys.join(items.with_columns(_found=True), on, "left", nulls_equal=True, maintain_order="left")
    others = f" together with its {', '.join(on[1:])}" if on[1:] else ""
    cause = f'matches no item{others}. Write it as the design does, such as "{items[on[0]][0]!s:.80}".'
    table.refuse(on[0], found["_found"].is_null(), cause)
    facts = found.drop(*on, "_found")
    for name in set(facts.columns) & set(rows.columns):
        ours, theirs = facts[name].cast(pl.String), rows[name].cast(pl.String)
        if (ours != theirs).any() and name != asked:
            cause = "is not its item's. Correct it, or list the column under `ignore`."
            table.refuse(name, name_keys(ours) != name_keys(theirs), cause)
        facts = facts.with_columns(facts[name].fill_null(rows[name].cast(facts[name].dtype)))
    return rows.with_columns(facts)


def _answers(table: Table, rows: pl.DataFrame, expected: Expected) -> pl.Series:
    answer, codes = expected.answer, expected.settings.codes
    if codes:
        cells, written = table.text("judgment"), name_keys(pl.Series(list(codes)))
        meant = name_keys(cells).replace_strict(written, list(codes.values()), default=cells)
        table = replace(table, frame=table.frame.with_columns(judgment=meant))
    if isinstance(answer, Rating):
        values = scales.ratings(table, expected.settings.scale)
        if expected.schema["judgment"] != pl.Int64:
            return values
        if not expected.settings.scale:
            table.refuse("judgment", values != values.round(), "is not whole. Give the table's `scale`.")
        return values.round()
    if isinstance(answer, Number):
        return table.numbers("judgment")
    facts = rows.select(name for name in rows.columns if name in expected.form.facts)
    if expected.schema["judgment"] != pl.String:
        return _parsed(table, facts, answer)
    # What a run or a survey has judged is not read again: the option "B" may have had the letter A.
    judged = table.text("judgment" if table.tool == "survey" or "served_model" in rows.columns else MEANT)
    rest = table.frame.with_columns(table.text("judgment").set(judged.is_not_null(), None))
    return _parsed(replace(table, frame=rest), facts, answer).fill_null(judged)


def _parsed(table: Table, facts: pl.DataFrame, answer: AnswerType) -> pl.Series:
    """Each cell as the answer type reads it, given the facts of its row."""
    rows = facts.with_columns(judgment=table.given("judgment"))
    keys, read = rows.hash_rows(), {}
    first = keys.is_first_distinct() & rows["judgment"].is_not_null()
    for at, row in zip(keys.filter(first), rows.filter(first).iter_rows(named=True), strict=True):
        try:
            read[at] = answer.parse(row["judgment"], row)
        except ValueError as error:
            table.refuse("judgment", keys == at, f"{error} Say what codes mean under `codes`.")
    found = (
        pl.Series(list(read), dtype=keys.dtype),
        pl.Series(list(read.values()), dtype=TYPES[answer.columns["judgment"]]),
    )
    return keys.replace_strict(*found, default=None).alias("judgment")


def _with_status(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    given = rows["judgment"].is_not_null()
    if "status" not in rows.columns or rows["status"].has_nulls():
        return rows.with_columns(status=pl.when(given).then(pl.lit("answered")).otherwise(pl.lit("unparsed")))
    table.refuse("status", (rows["status"] == "answered") & ~given, "has no judgment. Change one of them.")
    return rows.with_columns(judgment=pl.when(ANSWERED).then("judgment"))
