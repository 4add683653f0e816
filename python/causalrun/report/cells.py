"""A table as headings and strings, so that the page, LaTeX and the terminal all print the same."""

import math
import re
from collections.abc import Callable
from itertools import dropwhile
from typing import Any, NamedTuple

import polars as pl
import polars.selectors as cs

from causalrun.core.labels import printable
from causalrun.report.blocks import Table

MOST_ROWS = 500
MISSING = "–"
_ENDS = (("_lo", "_hi"), ("_lo_new", "_hi_new"))
_P_VALUE = re.compile(r"(^|_)[pq](_adjusted)?$")


class Cell(NamedTuple):
    text: str
    interval: str = ""
    key: float | None = None
    """What a numeric column sorts by."""
    wider: str = ""
    """The interval for new materials."""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.text, self.interval, self.wider]))


class Cells(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[Cell]]
    numeric: list[bool]
    """Which columns hold numbers."""


def format_table(table: Table, most: int = MOST_ROWS) -> Cells:
    """The first `most` rows, without empty rows and columns. The caption tells of rows that are left out."""
    whole, caption = table.frame.with_columns(cs.float().fill_nan(None)), table.caption
    bounds = {bound for name in whole.columns for ends in _ENDS for bound in _bounds(whole, name, ends)}
    names = [name for name in whole.columns if name not in bounds]
    frame = _filled_rows(whole, names)
    if empty := whole.height - frame.height:
        caption += f" Rows without values are left out ({empty:,} of {whole.height:,})."
    if frame.height > most:
        caption += f" The first {most:,} of {frame.height:,} rows are shown."
    frame = frame.head(most)
    names = [name for name in names if frame[name].count()] or names
    columns = [_column(frame, name) for name in names]
    if any(cell.wider for column in columns for cell in column):
        caption += " Intervals in square brackets hold for these materials, and in round ones for new ones."
    return Cells(
        printable(caption),
        [
            printable(table.headings.get(name, name[:1].upper() + name[1:].replace("_", " ")))
            for name in names
        ],
        [list(row) for row in zip(*columns, strict=True)],
        [frame.schema[name].is_numeric() for name in names],
    )


def number(value: float | None, decimals: int = 2) -> str:
    if value is None or math.isnan(value):
        return MISSING
    style = f"z,.{decimals}f" if abs(value) < 1e12 else ".2e"
    return format(value, style).replace("-", "−").replace("inf", "∞")


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, 3)


def _bounds(frame: pl.DataFrame, name: str, ends: tuple[str, str]) -> list[str]:
    bounds = [name + end for end in ends]
    return bounds if all(bound in frame for bound in bounds) else []


def _filled_rows(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Leading text only labels a row, so a row is empty if it has nothing from the first number on."""
    if not names:
        return frame
    values = list(dropwhile(lambda name: not frame[name].dtype.is_numeric(), names))
    # One missing number is a gap in a list, and its label may be what the table is there to show.
    filled = frame.filter(pl.any_horizontal(cs.by_name(values if len(values) > 1 else names).is_not_null()))
    return filled if filled.height else frame


def _column(frame: pl.DataFrame, name: str) -> list[Cell]:
    values = frame[name]
    if not values.dtype.is_numeric():
        return [Cell(_word(value)) for value in values]
    narrow, wide = (_bounds(frame, name, ends) for ends in _ENDS)
    show = _formatter(values, bool(narrow or wide))

    def intervals(bounds: list[str], form: str) -> list[str]:
        rows = zip(*(frame[bound] for bound in bounds), strict=True) if bounds else [(None,)] * len(values)
        return ["" if None in row else form.format(*map(show, row)) for row in rows]

    return [
        Cell(MISSING) if value is None else Cell(show(value), interval, value, wider)
        for value, interval, wider in zip(
            values.cast(pl.Float64), intervals(narrow, "[{}, {}]"), intervals(wide, "({}, {})"), strict=True
        )
    ]


def _word(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return MISSING if value is None else printable(value)


def _formatter(values: pl.Series, has_interval: bool) -> Callable[[float], str]:
    """One number of decimals for a whole column, chosen by its size, so that the digits line up."""
    # A `p` with an interval is a parameter, such as a prior.
    if values.dtype.is_float() and not has_interval and _P_VALUE.search(values.name):
        return p_value
    size = max((abs(value) for value in values.drop_nulls() if math.isfinite(value)), default=0)
    if values.dtype.is_integer() or size >= 1000:
        decimals = 0
    elif 1e-6 < size < 0.05:
        decimals = 3 if size >= 0.01 else 4
    else:
        decimals = 1 if size >= 20 else 2
    return lambda value: number(value, decimals)
