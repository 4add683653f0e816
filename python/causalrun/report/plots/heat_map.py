"""A matrix of values as coloured, labelled cells."""

import math
from typing import Any

import matplotlib.figure
import polars as pl
from matplotlib import colormaps
from matplotlib.colors import to_hex

from causalrun.report.blocks import Figure
from causalrun.report.cells import number
from causalrun.report.plots import layout
from causalrun.report.plots.canvas import INK, MUTED, WIDTH, Canvas
from causalrun.report.plots.layout import TICK_TYPE, Scale
from causalrun.report.plots.lettering import shorten, text_width

_ROW, _GAP, _SHADES = 12, 12, 40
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
    limits: tuple[float, float] | None = None,
) -> Figure | None:
    """`value` is a column and its title. A scale that reaches below zero diverges from zero."""
    frame, caption = layout.cut(frame, caption, {row: layout.MOST_ROWS, column: 40, panels: 12})
    cells = layout.estimates(frame, value[0], {"panel": panels, "row": row, "column": column})
    if cells.is_empty():
        return None
    low, high = limits or (min(0, *cells["value"]), max(1e-9, *cells["value"]))
    low, high = (min(low, -high), max(-low, high)) if low < 0 else (low, high)
    rows, columns = layout.levels(frame, row), layout.levels(frame, column)
    decimals = 0 if high >= 20 or frame.schema[value[0]].is_integer() else 2
    return Figure(
        name, caption, lambda: _draw(cells, rows, columns, value[1], Scale(low, high, 0, 1), decimals)
    )


def _draw(
    cells: pl.DataFrame, rows: list[Any], columns: list[Any], title: str, share: Scale, decimals: int
) -> matplotlib.figure.Figure:
    colours = colormaps["RdBu" if share.low < 0 else "Blues"]
    shades = [colours(index / _SHADES) for index in range(_SHADES + 1)]
    parts = cells.partition_by("panel")
    left = min(max(map(text_width, rows)), 150) + 8
    across = layout.columns_for(len(parts), max(1, int((WIDTH - left) / (max(22 * len(columns), 70) + _GAP))))
    cell = min(((WIDTH - left + _GAP) / across - _GAP) / len(columns), 56)
    width = cell * len(columns)
    canvas = Canvas(max(left + across * (width + _GAP) - _GAP, left + 100 + text_width(title)) + 2)
    widest = min(max(text_width(name, TICK_TYPE) for name in columns), 110)
    slanted = widest > cell - 2
    foot = 0.72 * widest + 12 if slanted else 14
    heading = layout.title_height(layout.levels(cells, "panel"), width)

    for index, shade in enumerate(shades):
        canvas.box(left + 2 * index, 2, 2.2, 6, to_hex(shade))
    for x, label in Scale(share.low, share.high, left, left + 2 * len(shades)).ticks(30):
        canvas.text(x, 13, label, "center", size=TICK_TYPE, colour=MUTED)
    canvas.text(left + 2 * len(shades) + 8, 5, title)

    band = heading + _ROW * len(rows) + foot
    for index, part in enumerate(parts):
        start, top = left + index % across * (width + _GAP), 18 + index // across * band + heading
        xs = {name: start + (place + 0.5) * cell for place, name in enumerate(columns)}
        ys = {name: top + (place + 0.5) * _ROW for place, name in enumerate(rows)}
        layout.title(canvas, part["panel"][0], start, width, top)
        for name, y in ys.items() if index % across == 0 else ():
            canvas.text(left - 4, y, shorten(name, left - 8), "right")
        for name, x in xs.items():
            label, y = shorten(name, min(widest, x / 0.72), TICK_TYPE), top + _ROW * len(rows) + 5
            canvas.text(x, y, label, "right" if slanted else "center", size=TICK_TYPE, angle=45 * slanted)
        for _, row, column, value, *_ in part.iter_rows():
            shade = shades[round(share(value) * _SHADES)]
            canvas.box(
                xs[column] - cell / 2 + 0.4, ys[row] - _ROW / 2 + 0.4, cell - 0.8, _ROW - 0.8, to_hex(shade)
            )
            label = number(value, decimals)
            if cells.height <= _MOST_LABELS and text_width(label, TICK_TYPE) < cell - 1:
                ink = "white" if 0.3 * shade[0] + 0.6 * shade[1] + 0.1 * shade[2] < 0.5 else INK
                canvas.text(xs[column], ys[row], label, "center", size=TICK_TYPE, colour=ink)
    return canvas.figure(18 + math.ceil(len(parts) / across) * band)
