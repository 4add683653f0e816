"""A table as headings and strings, so that the page, LaTeX and the terminal all print the same."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from causalrun.core.labels import printable
from causalrun.report.blocks import Table

MOST_ROWS = 500
MISSING = "–"
_P_VALUE = re.compile(r"(^|_)[pq](_adjusted)?$")


class Cell(NamedTuple):
    text: str
    interval: str = ""
    key: float | None = None
    """What a numeric column sorts by."""

    def __str__(self) -> str:
        return f"{self.text} {self.interval}" if self.interval else self.text


class Cells(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[Cell]]
    numeric: list[bool]
    """Which columns hold numbers."""


def format_table(table: Table, most: int = MOST_ROWS) -> Cells:
    """The first `most` rows. The caption says so if there are more."""
    frame, caption = table.frame.head(most), table.caption
    if table.frame.height > most:
        caption += f" The first {most:,} of {table.frame.height:,} rows are shown."
    with_interval = [name for name in frame.columns if {f"{name}_lo", f"{name}_hi"} <= set(frame.columns)]
    bounds = {name + end for name in with_interval for end in ("_lo", "_hi")}
    names = [name for name in frame.columns if name not in bounds]
    columns = [_column(frame, name, name in with_interval) for name in names]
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


def _column(frame: pl.DataFrame, name: str, has_interval: bool) -> list[Cell]:
    values = frame[name]
    if not values.dtype.is_numeric():
        return [Cell(_word(value)) for value in values]
    show = _formatter(values, has_interval)
    intervals = [""] * len(values)
    if has_interval:
        intervals = [
            "" if low is None or high is None else f"[{show(low)}, {show(high)}]"
            for low, high in frame.select(f"{name}_lo", f"{name}_hi").fill_nan(None).iter_rows()
        ]
    return [
        Cell(MISSING) if value is None else Cell(show(value), interval, value)
        for value, interval in zip(values.cast(pl.Float64).fill_nan(None), intervals, strict=True)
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
