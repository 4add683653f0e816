"""Curves with bands for their intervals, in small multiples on shared scales."""

import math
from collections.abc import Collection
from functools import partial
from typing import Any

import matplotlib.figure
import polars as pl

from causalrun.report.blocks import Figure
from causalrun.report.plots import layout
from causalrun.report.plots.canvas import DASHED, INK, MUTED, Canvas, Pen, pen
from causalrun.report.plots.grid import Grid
from causalrun.report.plots.layout import Scale, Ticks
from causalrun.report.plots.lettering import shorten, text_width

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

    xs = layout.levels(points, "x")
    if points["x"].dtype.is_numeric():
        x_span = layout.span(xs)
        ticks = partial(Scale.ticks, spacing=20, whole=points["x"].dtype.is_integer())
    else:
        x_span, ticks = (-0.5, len(xs) - 0.5), partial(_text_ticks, texts=xs)
        points = points.with_columns(x=pl.col("x").replace_strict(xs, range(len(xs)), return_dtype=pl.Int64))

    def draw() -> matplotlib.figure.Figure:
        grid = Grid(layout.levels(points, "panel"), keys)
        for index, part in enumerate(points.partition_by("panel")):
            across, up = grid.panel(index, x_span, span, ticks)
            if reference is not None:
                grid.canvas.line(
                    [(across.start, up(reference)), (across.end, up(reference))], INK, 0.7, DASHED
                )
            for (level,), curve in part.group_by("series", maintain_order=True):
                _curve(grid.canvas, curve.sort("x"), across, up, pens[level])
        return grid.figure(x[1], y[1])

    return Figure(name, caption, draw)


def _text_ticks(scale: Scale, texts: list[Any]) -> Ticks:
    """Labels for evenly spread texts, skipping some where they would touch."""
    room = (scale.end - scale.start) / len(texts)
    every = math.ceil(min(max(text_width(text, layout.TICK_TYPE) for text in texts) + 2, 16) / room)
    return [
        (scale(index), shorten(texts[index], every * room - 2, layout.TICK_TYPE))
        for index in range(0, len(texts), every)
    ]


def _curve(canvas: Canvas, curve: pl.DataFrame, across: Scale, up: Scale, look: Pen) -> None:
    rows = [(across(x), *rest) for _, _, x, *rest in curve.iter_rows()]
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
