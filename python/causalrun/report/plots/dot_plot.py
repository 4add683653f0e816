"""Estimates and their intervals, one row per agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib.figure
import polars as pl

from causalrun.report.blocks import Figure
from causalrun.report.plots import layout
from causalrun.report.plots.canvas import DASHED, GRID, INK, MUTED, WASH, WIDTH, Canvas, Pen, pen
from causalrun.report.plots.layout import Scale
from causalrun.report.plots.lettering import shorten, text_width

_GAP = 12


@dataclass(frozen=True)
class _Panel:
    title: str
    points: pl.DataFrame
    reference: float | None
    span: tuple[float, float]


def dots(
    name: str,
    caption: str,
    frame: pl.DataFrame,
    *,
    values: Mapping[str, str],
    label: str = "agent",
    series: str | None = None,
    panels: str | None = None,
    reference: float | Mapping[str, float | None] | None = None,
    reference_label: str = "",
    limits: tuple[float, float] | None = None,
) -> Figure | None:
    """A panel for each of `values` (column: title), or for each level of `panels`, on one scale."""
    frame = frame.filter(pl.any_horizontal(pl.col(*values).cast(pl.Float64).is_finite()))
    if frame.is_empty():
        return None
    frame, caption = layout.cut(
        frame, caption, {label: layout.MOST_ROWS, series: layout.MOST_SERIES, panels: 12}
    )
    drawn = []
    for column, title in values.items():
        points = layout.estimates(frame, column, {"row": label, "series": series, "panel": panels})
        line = reference.get(column) if isinstance(reference, Mapping) else reference
        span = _span(points, line, limits)
        for (level,), part in points.group_by("panel", maintain_order=True):
            heading = title if not panels else str(level) if len(values) == 1 else f"{title}: {level}"
            drawn.append(_Panel(heading, part, line, span))
    pens = {level: pen(index)._replace(dash=None) for index, level in enumerate(layout.levels(frame, series))}
    keys = [(str(level), look) for level, look in pens.items() if series]
    if reference_label and any(panel.reference is not None for panel in drawn):
        keys.append((reference_label, Pen(INK, dash=DASHED)))
    axis = next(iter(values.values())) if panels and len(values) == 1 else ""
    return Figure(name, caption, lambda: _draw(drawn, layout.levels(frame, label), pens, keys, axis))


def _span(
    points: pl.DataFrame, line: float | None, limits: tuple[float, float] | None
) -> tuple[float, float]:
    """One wild interval must not squeeze all the dots together, so it may run off the scale."""
    low, high = layout.span([*points["value"], line], limits)
    reach = max(high - low, 0.5)
    bounds = pl.concat([points["low"], points["high"]]).clip(low - reach, high + reach)
    return layout.span([*points["value"], *bounds, line], limits)


def _draw(
    panels: list[_Panel], rows: list[Any], pens: dict[Any, Pen], keys: list[tuple[str, Pen]], axis: str
) -> matplotlib.figure.Figure:
    left = min(max(map(text_width, rows)), 165) + 10
    columns = layout.columns_for(len(panels), 5)
    width = min((WIDTH - left + _GAP - 6) / columns - _GAP, 260)
    canvas = Canvas(left + columns * (width + _GAP) - _GAP + 6)
    step = max(10.0, 3.2 * len(pens) + 4) if len(rows) > 12 else max(14.0, 4.5 * len(pens) + 6)
    top = canvas.legend(
        keys, left if sum(text_width(key) + 31 for key, _ in keys) < canvas.width - left else 2
    )
    for first in range(0, len(panels), columns):
        band = panels[first : first + columns]
        top += layout.title_height((panel.title for panel in band), width + _GAP - 4)
        heights = {row: top + (index + 0.5) * step for index, row in enumerate(rows)}
        bottom = top + step * len(rows)
        for index, (row, y) in enumerate(heights.items()):
            canvas.text(left - 6, y, shorten(row, left - 10), "right")
            if index % 2 == 0:
                canvas.box(0, y - step / 2, left + len(band) * (width + _GAP) - _GAP, step, WASH)
        for index, panel in enumerate(band):
            start = left + index * (width + _GAP)
            scale = Scale(*panel.span, start, start + width)
            layout.title(canvas, panel.title, start - _GAP / 2 + 2, width + _GAP - 4, top)
            _axis(canvas, scale, top, bottom, panel.reference)
            _points(canvas, panel.points, scale, heights, pens, (step - 4) / len(pens))
        top = bottom + 16
    if axis:
        canvas.text((left + canvas.width) / 2, top + 2, shorten(axis, canvas.width - left), "center")
    return canvas.figure(top + (10 if axis else 0))


def _axis(canvas: Canvas, scale: Scale, top: float, bottom: float, reference: float | None) -> None:
    for x, label in scale.ticks():
        canvas.line([(x, top), (x, bottom)], GRID, 0.4)
        canvas.text(x, bottom + 6, label, "center", size=layout.TICK_TYPE, colour=MUTED)
    canvas.line([(scale.start, bottom), (scale.end, bottom)], MUTED, 0.5)
    if reference is not None:
        canvas.line([(scale(reference), top), (scale(reference), bottom)], INK, 0.7, DASHED)


def _points(
    canvas: Canvas,
    points: pl.DataFrame,
    scale: Scale,
    heights: dict[Any, float],
    pens: dict[Any, Pen],
    dodge: float,
) -> None:
    offsets = {level: (index - (len(pens) - 1) / 2) * dodge for index, level in enumerate(pens)}
    for row, level, _, value, low, high in points.iter_rows():
        y = heights[row] + offsets[level]
        if low is not None and high is not None:
            canvas.line([(scale(low), y), (scale(high), y)], pens[level].colour, 0.8)
        canvas.marks([(scale(value), y)], pens[level], 4 if dodge > 4 else 3.4)
