"""Scales, grids and the cutting of long lists, which all plots need."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import polars as pl
from matplotlib.ticker import MaxNLocator

from causalrun.report.plots.canvas import GRID, MUTED, Canvas
from causalrun.report.plots.lettering import TYPE, wrap

Ticks: TypeAlias = list[tuple[float, str]]
"""Places on the sheet and their labels."""

TICK_TYPE = 6.0
MOST_ROWS, MOST_SERIES, MOST_PANELS = 60, 8, 40


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto the sheet from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        """Where a value goes. One beyond the scale stops at its edge."""
        share = min(max((value - self.low) / (self.high - self.low), 0), 1)
        return self.start + share * (self.end - self.start)

    def ticks(self, spacing: float = 24, *, whole: bool = False) -> Ticks:
        """Round values, at least `spacing` points apart, as places and labels."""
        bins = max(2, min(6, int(abs(self.end - self.start) / spacing)))
        values = MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10], integer=whole).tick_values(self.low, self.high)
        slack = 1e-9 * (self.high - self.low)
        return [
            (self(value), f"{round(value, 10):z,g}".replace("-", "−"))
            for value in values
            if self.low - slack <= value <= self.high + slack
        ]


def span(values: Iterable[float | None], limits: tuple[float, float] | None = None) -> tuple[float, float]:
    """A range that holds `limits` and every value, with a little room at each end."""
    known = [value for value in [*values, *(limits or ())] if value is not None and math.isfinite(value)]
    low, high = min(known, default=0), max(known, default=1)
    room = 0.04 * (high - low) if high - low > 1e-6 else max(0.1, 0.1 * abs(high))
    return low - room, high + room


def frame_panel(canvas: Canvas, across: Scale, up: Scale, x_ticks: Ticks, *, label_y: bool) -> None:
    """Level grid lines, a base line and the tick labels of one panel."""
    for y, label in up.ticks(16):
        canvas.line([(across.start, y), (across.end, y)], GRID, 0.4)
        if label_y:
            canvas.text(across.start - 3, y, label, "right", size=TICK_TYPE, colour=MUTED)
    canvas.line([(across.start, up.start), (across.end, up.start)], MUTED, 0.5)
    for x, label in x_ticks:
        canvas.line([(x, up.start), (x, up.start + 2)], MUTED, 0.5)
        if label:
            canvas.text(x, up.start + 7, label, "center", size=TICK_TYPE, colour=MUTED)


def title(canvas: Canvas, text: object, left: float, width: float, bottom: float, size: float = TYPE) -> None:
    """A panel's title in one or two lines, which end just above `bottom`."""
    for index, line in enumerate(reversed(wrap(text, width, size))):
        canvas.text(left + width / 2, bottom - size * (0.9 + 1.2 * index), line, "center", size=size)


def title_height(texts: Iterable[object], width: float, size: float = TYPE) -> float:
    return 5 + 1.2 * size * max((len(wrap(text, width, size)) for text in texts), default=0)


def columns_for(count: int, most: int) -> int:
    """Columns for a grid of panels whose last row is as full as it can be."""
    return math.ceil(count / math.ceil(count / most))


def levels(frame: pl.DataFrame, column: str | None) -> list[Any]:
    """A column's values in order of appearance, or an Enum's own. No column gives one nameless level."""
    if not column:
        return [""]
    found = frame[column].unique(maintain_order=True)
    return (found.sort() if found.dtype == pl.Enum else found).to_list()


def cut(frame: pl.DataFrame, caption: str, most: Mapping[str | None, int]) -> tuple[pl.DataFrame, str]:
    """Keeps the first levels of each column, and adds to the caption what was left out."""
    for column, limit in most.items():
        if column and len(found := levels(frame, column)) > limit:
            frame = frame.filter(pl.col(column).is_in(found[:limit], nulls_equal=True))
            caption += f" Only the first {limit} of {len(found):,} are shown (by {column.replace('_', ' ')})."
    return frame, caption


def estimates(frame: pl.DataFrame, column: str, keys: Mapping[str, str | None]) -> pl.DataFrame:
    """The rows where `column` is known, as the renamed `keys` and then `value`, `low` and `high`."""
    bounds = {
        name: (pl.col(column + end) if column + end in frame.columns else pl.lit(None, pl.Float64)).fill_nan(
            None
        )
        for name, end in (("low", "_lo"), ("high", "_hi"))
    }
    named = {name: pl.col(source) if source else pl.lit("") for name, source in keys.items()}
    value = pl.col(column).cast(pl.Float64)
    return frame.filter(value.is_finite()).select(**named, value=value, **bounds)
