"""Ratings on a table's own scale, brought to 0 to 100. A scale is never guessed."""

import polars as pl

from causalrun.core.errors import InputError
from causalrun.tables.form import Expected
from causalrun.tables.table import Table

LIKERT_TOP = 10
FEWEST_QUESTIONS = 4
"""Low ratings of fewer questions than this are no sign of another scale."""

_MOST_NAMED = 5
_REMEDY = (
    "Give the table's scale with both ends, as in `--set scale=[1,7]` (`--set scale=1` for 0 to 1), under "
    "`analysis:` in a config, or under `tables:` for one table of several. If they are right as they stand, "
    "declare 100. If only a part of the table is on another scale, bring it to one."
)


def ratings(table: Table, scale: tuple[float, float] | None) -> pl.Series:
    zero, hundred = scale or (0, 100)
    within = min(zero, hundred), max(zero, hundred)
    values = table.numbers("judgment", within=within, unit="%" if within == (0, 100) else "")
    return values if (zero, hundred) == (0, 100) else ((values - zero) * 100 / (hundred - zero)).round(12)


def refuse_other_scales(table: Table, rows: pl.DataFrame, expected: Expected) -> None:
    """Raises InputError if the table, or one agent, person, story or cell of it, is not on 0 to 100."""
    form = expected.form
    texts = (name for name, kind in form.facts.items() if kind is str and name != form.asked)
    labels = [
        name for name in dict.fromkeys(["participant", *texts, *expected.factors]) if name in rows.columns
    ]
    asked = [form.asked] if form.asked else ["item", *form.facts]
    value, top = pl.col("judgment"), pl.max("judgment")
    if not rows.select(((value > 0) & (value <= LIKERT_TOP)).any()).item():
        return
    fractional = value != value.round()
    shares = (top <= 1) & fractional.any()
    # Someone who answers only 0 and 5 may mean it.
    varied = value.drop_nulls().n_unique() >= 2 + (value.min() == 0)
    questions = pl.col("_asked").filter(value.is_not_null()).n_unique()
    likert = (top > 1) & (top <= LIKERT_TOP) & varied & (questions >= FEWEST_QUESTIONS)
    labels = [name for name in labels if rows[name].n_unique() > 1]
    rows = rows.select("agent", *labels, value, _asked=rows.select(asked).hash_rows())

    def refuse(whose: str, found: pl.DataFrame) -> None:
        least, most = found.select(pl.min("low"), pl.max("top")).row(0)
        ends = f"{least:g} and {most:g}" if most > 1 else "0 and 1"
        raise InputError(
            f"{table.name}: judgments{whose} all lie between {ends}, but the scale is 0 to 100. {_REMEDY}"
        )

    ends = {"low": value.min(), "top": top}
    if rows.select(((top <= 1) & (top > 0)) | likert).item():
        refuse("", rows.select(**ends))
    cell = [name for name in labels if name != "participant"]
    for keys in dict.fromkeys([(), *((name,) for name in labels), (*cell,), (*labels,)]):
        low = rows.filter(top.over("agent", *keys) <= LIKERT_TOP)
        # One person's few ratings in one cell may all be low.
        doubt = shares | (likert & ("participant" not in keys or len(keys) == 1))
        groups = low.group_by("agent", *keys, maintain_order=True).agg(_doubt=doubt, **ends).filter("_doubt")
        if len(groups):
            named = groups.select(keys or "agent").unique(maintain_order=True)
            names = ", ".join(f'"{"/".join(map(str, row)):.60}"' for row in named.head(_MOST_NAMED).rows())
            refuse(
                f" of {'/'.join(named.columns)} {names}{' and others' * (len(named) > _MOST_NAMED)}", groups
            )
    whole = ~(fractional & (value > 1)).any() & ((value > 1).sum() > LIKERT_TOP)
    stray = rows.select(fractional & (value < 1) & whole.over("agent")).to_series()
    if stray.any():
        stray &= ~table.text("judgment").str.ends_with("%")
        cause = (
            "lies below 1 among whole numbers up to 100. Correct it, or if it is right, `--set scale=100`."
        )
        table.refuse("judgment", stray, cause)
