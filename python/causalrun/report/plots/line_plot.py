"""Curves with bands for their intervals, in small multiples on shared scales."""

import math
from collections.abc import Callable, Collection
from typing import Any

import matplotlib.figure
import polars as pl

from causalrun.report.blocks import Figure
from causalrun.report.plots import layout
from causalrun.report.plots.canvas import DASHED, INK, MUTED, WIDTH, Canvas, Pen, pen, shorten, text_width
from causalrun.report.plots.layout import Scale

_LEFT, _GAP = 38, 10
_DASHES = (DASHED, (1.0, 1.5), (5.0, 1.5, 1.0, 1.5))


def lines(
    name: str,
    caption: str,
    frame: pl.DataFrame,
    *,
    x: tuple[str, str],
    y: tuple[str, str],
    series: str | None = None,
    panels: str | None = None,
    reference: float | None = None,
    reference_label: str = "",
    limits: tuple[float, float] | None = None,
    dashed: Collection[str] = (),
) -> Figure | None:
    """`x` and `y` are a column and its title. The `dashed` series are baselines, in grey."""
    frame = frame.filter(pl.col(y[0]).cast(pl.Float64).is_finite(), pl.col(x[0]).is_not_null())
    if frame.is_empty():
        return None
    frame, caption = layout.cut(frame, caption, {panels: layout.MOST_PANELS})
    is_baseline = (
        pl.col(series).cast(pl.String).is_in(list(dashed)).fill_null(False) if series else pl.lit(False)
    )
    measured, caption = layout.cut(frame.filter(~is_baseline), caption, {series: layout.MOST_SERIES})
    baselines = frame.filter(is_baseline)
    pens = {level: pen(index) for index, level in enumerate(layout.levels(measured, series))}
    for index, level in enumerate(layout.levels(baselines, series) if series else []):
        pens[level] = Pen(MUTED, dash=_DASHES[index % len(_DASHES)])
    keys = [(str(level), look) for level, look in pens.items() if series]
    if reference_label and reference is not None:
        keys.append((reference_label, Pen(INK, dash=DASHED)))
    points = layout.estimates(
        pl.concat([measured, baselines]), y[0], {"panel": panels, "series": series, "x": x[0]}
    )
    span = layout.span(
        [*points["value"], reference, *([] if limits else [*points["low"], *points["high"]])], limits
    )

    def draw() -> matplotlib.figure.Figure:
        parts = points.partition_by("panel")
        columns = layout.columns_for(len(parts), 3 if len(parts) <= 9 else 4 if len(parts) <= 20 else 6)
        width = min((WIDTH - _LEFT - 6 + _GAP) / columns - _GAP, 300)
        canvas = Canvas(_LEFT + columns * (width + _GAP) - _GAP + 6)
        top = canvas.legend(keys, _LEFT)
        heading, height = layout.title_height(layout.levels(points, "panel"), width), min(0.72 * width, 160)
        for index, part in enumerate(parts):
            row, column = divmod(index, columns)
            left, upper = _LEFT + column * (width + _GAP), top + heading + row * (heading + height + 6)
            up = Scale(*span, upper + height, upper)
            across, place, ticks = _x_axis(points["x"], left, width)
            if index + columns < len(parts):
                ticks = [(at, "") for at, _ in ticks]
            layout.title(canvas, part["panel"][0], left, width, upper)
            layout.frame_panel(canvas, across, up, ticks, label_y=column == 0)
            if reference is not None:
                canvas.line([(left, up(reference)), (left + width, up(reference))], INK, 0.7, DASHED)
            for (level,), curve in part.group_by("series", maintain_order=True):
                _curve(canvas, curve, place, up, pens[level])
        canvas.text(6, (top + heading + up.start) / 2, y[1], "center", angle=90)
        canvas.text((_LEFT + canvas.width) / 2, up.start + 19, x[1], "center")
        return canvas.figure(up.start + 27)

    return Figure(name, caption, draw)


def _x_axis(
    values: pl.Series, left: float, width: float
) -> tuple[Scale, Callable[[Any], float], list[tuple[float, str]]]:
    """The scale, where each value goes, and the ticks. Texts are spread evenly, in order of appearance."""
    found = values.unique(maintain_order=True).to_list()
    if values.dtype.is_numeric():
        scale = Scale(*layout.span(found), left, left + width)
        return scale, scale, scale.ticks(20, whole=values.dtype.is_integer())
    scale = Scale(-0.5, len(found) - 0.5, left, left + width)
    places = {value: scale(index) for index, value in enumerate(found)}
    room = width / len(found)
    every = math.ceil(min(max(text_width(value, layout.TICK_TYPE) for value in found) + 2, 16) / room)
    ticks = [(places[value], shorten(value, every * room - 2, layout.TICK_TYPE)) for value in found[::every]]
    return scale, places.__getitem__, ticks


def _curve(canvas: Canvas, curve: pl.DataFrame, place: Callable[[Any], float], up: Scale, look: Pen) -> None:
    rows = sorted(((place(x), *rest) for _, _, x, *rest in curve.iter_rows()), key=lambda row: row[0])
    band = [(x, up(low), up(high)) for x, _, low, high in rows if low is not None and high is not None]
    if len(band) == 1:
        canvas.line([(band[0][0], end) for end in band[0][1:]], look.colour)
    elif band:
        canvas.fill(
            [(x, low) for x, low, _ in band] + [(x, high) for x, _, high in band[::-1]], look.colour, 0.16
        )
    points = [(x, up(value)) for x, value, *_ in rows]
    canvas.line(points, look.colour, 1, look.dash or ())
    canvas.marks(points[:: math.ceil(len(points) / 24)], look, 3.2)
