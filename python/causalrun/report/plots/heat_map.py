"""A matrix of values as coloured, labelled cells."""

import matplotlib.figure
import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from causalrun.core.labels import printable
from causalrun.report.blocks import Figure
from causalrun.report.cells import number
from causalrun.report.plots import layout
from causalrun.report.plots.panels import (
    columns_for,
    grid,
    in_points,
    label_axis,
    number_axis,
    panel_width,
    place_axes,
)
from causalrun.report.plots.style import INK, SMALL_TYPE, TYPE, WIDTH, Look
from causalrun.report.plots.text import shorten_all, text_width

_ROW, _GAP = 12, 12
_MOST_LABELS = 800
"""Past this many cells, colour alone shows the values."""


def heat(
    name: str,
    caption: str,
    frame: pl.DataFrame,
    *,
    row: str,
    column: str,
    value: tuple[str, str],
    panels: str | None = None,
    limits: layout.Span | None = None,
) -> Figure | None:
    """`value` is a column and its title. A scale that reaches below zero diverges from zero.

    >>> scores = pl.DataFrame({"agent": "a", "graph": ["fork", "chain"], "f1": [0.5, 1.0]})
    >>> heat("f1", "F1 by graph.", scores, row="agent", column="graph", value=("f1", "F1")).name
    'f1'
    """
    frame, caption = layout.cut(frame, caption, {row: layout.MOST_ROWS, column: 40, panels: 12})
    rows, columns = layout.levels(frame, row), layout.levels(frame, column)
    frame = frame.with_columns(_y=layout.places(frame, row, rows), _x=layout.places(frame, column, columns))
    cells = layout.estimates(frame, value[0], {"panel": panels, "y": "_y", "x": "_x"})
    if cells.is_empty():
        return None
    low, high = limits or (min(0, *cells["value"]), max(1e-9, *cells["value"]))
    low, high = (min(low, -high), max(-low, high)) if low < 0 else (low, high)
    decimals = 0 if high >= 20 or frame.schema[value[0]].is_integer() else 2

    def draw() -> matplotlib.figure.Figure:
        parts, row_names = cells.partition_by("panel"), shorten_all(rows, 150)
        left = max(map(text_width, row_names)) + 8
        across = columns_for(len(parts), int((WIDTH - left) / (max(22 * len(columns), 70) + _GAP)))
        width = max(
            panel_width(across, left, _GAP, min(56 * len(columns), WIDTH)), min(130, WIDTH / across - left)
        )
        names = shorten_all(columns, 110, SMALL_TYPE)
        widest, cell = max(text_width(text, SMALL_TYPE) for text in names), width / len(columns)
        slanted = widest > cell - 2
        foot = 0.72 * widest + 12 if slanted else 14
        if slanted:
            names = shorten_all(columns, min(widest, (left + cell / 2) / 0.72), SMALL_TYPE)
        titles, size = [part["panel"][0] for part in parts], (width, _ROW * len(rows))
        figure, all_axes = grid(titles, across, size, left=left, gap=(_GAP, foot), head=15, foot=foot)
        colours = colormaps["RdBu" if low < 0 else "Blues"].resampled(41)
        for index, (axes, part) in enumerate(zip(all_axes, parts, strict=True)):
            matrix = np.full((len(rows), len(columns)), np.nan)
            matrix[part["y"], part["x"]] = part["value"]
            mesh = axes.pcolormesh(
                matrix, cmap=colours, vmin=low, vmax=high, edgecolors="white", linewidth=0.8
            )
            axes.set(xlim=(0, len(columns)), ylim=(len(rows), 0), frame_on=False)
            turn: Look = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            label_axis(axes, "x", _centred(names), ticked=False, color=INK, **turn)
            if index % across == 0:
                label_axis(axes, "y", _centred(row_names), size=TYPE, color=INK)
            if cells.height <= _MOST_LABELS:
                _write_values(axes, mesh, part, decimals, cell)
        bar = figure.colorbar(mesh, cax=place_axes(figure, left, 2, 80, 6), orientation="horizontal")
        bar.ax.set_frame_on(False)
        bar.ax.collections[-1].set_edgecolor("face")  # Or a viewer shows seams between the shades.
        number_axis(bar.ax, "x", 2, lined=False)
        figure.text(left + 88, 5, printable(value[1]), va="center", transform=in_points(figure))
        return figure

    return Figure(name, caption, draw)


def _centred(names: list[str]) -> dict[float, str]:
    return {place + 0.5: name for place, name in enumerate(names)}


def _write_values(axes: Axes, mesh: QuadMesh, cells: pl.DataFrame, decimals: int, room: float) -> None:
    brightness = mesh.to_rgba(cells["value"].to_numpy()) @ [0.3, 0.6, 0.1, 0]
    for (x, y, value), light in zip(cells.select("x", "y", "value").rows(), brightness > 0.5, strict=True):
        if text_width(label := number(value, decimals), SMALL_TYPE) < room - 1:
            ink = INK if light else "white"
            axes.text(x + 0.5, y + 0.68, label, ha="center", size=SMALL_TYPE, color=ink)
