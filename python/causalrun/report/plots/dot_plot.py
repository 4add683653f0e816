"""Estimates and their intervals, one row per agent."""

from collections.abc import Mapping

import matplotlib.figure
import polars as pl
from matplotlib.collections import PolyCollection
from matplotlib.transforms import blended_transform_factory

from causalrun.report.blocks import Figure
from causalrun.report.plots import layout
from causalrun.report.plots.layout import Reference, Span
from causalrun.report.plots.panels import (
    columns_for,
    draw_estimates,
    draw_reference,
    grid,
    label_axis,
    number_axis,
    panel_width,
)
from causalrun.report.plots.style import INK, REFERENCE, TYPE, WASH, look
from causalrun.report.plots.text import shorten_all, text_width

_GAP = 12


def dots(
    name: str,
    caption: str,
    frame: pl.DataFrame,
    *,
    values: Mapping[str, str],
    label: str = "agent",
    series: str | None = None,
    panels: str | None = None,
    reference: Reference | Mapping[str, Reference] = None,
    reference_label: str = "",
    limits: Span | None = None,
) -> Figure | None:
    """A row for each level of `label`, and a panel for each of `values` (column: title) and of `panels`.

    `reference` is a value or (value, low, high), for all columns or by column.

    >>> scores = pl.DataFrame({"agent": ["a", "b"], "ea": [0.1, 0.3]})
    >>> dots("ea", "Explaining away.", scores, values={"ea": "EA"}, reference=(0.2, 0.15, 0.25)).name
    'ea'
    """
    frame = layout.known(frame, *values)
    if frame.is_empty():
        return None
    frame, caption = layout.cut(
        frame, caption, {label: layout.MOST_ROWS, series: layout.MOST_SERIES, panels: 12}
    )
    rows, levels = layout.levels(frame, label), layout.levels(frame, series)
    frame = frame.with_columns(_place=layout.places(frame, label, rows))
    drawn = layout.split(
        frame, values, {"place": "_place", "series": series, "panel": panels}, reference, limits
    )
    looks = {level: look(index) | {"linestyle": ""} for index, level in enumerate(levels)}
    keys = dict(looks) if series else {}
    if reference_label and any(layout.reference_values(panel.reference) for panel in drawn):
        keys[reference_label] = REFERENCE
    axis = next(iter(values.values())) if panels and len(values) == 1 else ""

    def draw() -> matplotlib.figure.Figure:
        names = shorten_all(rows, 165)
        left, columns = max(map(text_width, names)) + 10, columns_for(len(drawn), 5)
        step = max(10, 3.2 * len(levels) + 4) if len(rows) > 12 else max(14, 4.5 * len(levels) + 6)
        size = panel_width(columns, left, _GAP, 260), step * len(rows)
        titles = [panel.title for panel in drawn]
        figure, all_axes = grid(
            titles, columns, size, legends=[keys], left=left, gap=(_GAP, 16), labels=(axis, "")
        )
        for index, (axes, panel) in enumerate(zip(all_axes, drawn, strict=True)):
            axes.set(xlim=panel.span, ylim=(len(rows) - 0.5, -0.5))
            number_axis(axes, "x", size[0] / 24)
            if index % columns == 0:
                label_axis(axes, "y", dict(enumerate(names)), pad=6, size=TYPE, color=INK)
                stripes = [
                    [(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(0, len(rows), 2)
                ]
                across = blended_transform_factory(figure.transFigure, axes.transData)
                figure.add_artist(
                    PolyCollection(stripes, color=WASH, linewidth=0, transform=across, zorder=-1)
                )
            draw_reference(axes, panel.reference, "x")
            for (level,), points in panel.points.group_by("series", maintain_order=True):
                shift = (levels.index(level) - (len(levels) - 1) / 2) * (1 - 4 / step) / len(levels)
                draw_estimates(axes, points["place"].to_numpy() + shift, points, looks[level], "x")
        return figure

    return Figure(name, layout.explain_intervals(caption, *(panel.points for panel in drawn)), draw)
