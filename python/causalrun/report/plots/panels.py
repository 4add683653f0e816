"""Titled panels under a legend, and the marks that several plots put in them.

A figure is made to measure, in points from its top left corner, so that its type has one size with 3 agents
and with 100. Matplotlib's layout engines fit the panels to the figure instead, and double the time.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, Transform, offset_copy

from causalrun.core.labels import printable
from causalrun.report.plots.layout import Reference, Span, reference_values
from causalrun.report.plots.style import GRID_LINE, MUTED, REFERENCE, SMALL_TYPE, TICK, TYPE, WIDTH, Look
from causalrun.report.plots.text import shorten, shorten_all, text_width, wrap

Along: TypeAlias = Literal["x", "y"]

LEFT = 36
"""Room for the numbers and the title of a vertical axis."""
_UNJOINED: Look = {"linestyle": ""}
_MARGIN, _KEY_HEIGHT = 7, 10.7


def columns_for(count: int, most: int) -> int:
    """Columns for a grid of panels whose last row is as full as it can be."""
    return math.ceil(count / math.ceil(count / max(most, 1)))


def panel_width(columns: int, left: float = LEFT, gap: float = 9, most: float = 280) -> float:
    return min((WIDTH - left - _MARGIN + gap) / columns - gap, most)


def in_points(figure: Figure) -> Transform:
    """From points, right of and below the top left corner, to the figure."""
    return Affine2D().scale(1 / 72, -1 / 72).translate(0, figure.get_figheight()) + figure.dpi_scale_trans


def place_axes(figure: Figure, x: float, y: float, width: float, height: float) -> Axes:
    """Axes with neither axis drawn, whose top left corner is at `x` and `y`."""
    across, down = figure.get_size_inches() * 72
    axes = figure.add_axes(
        (x / across, 1 - (y + height) / down, width / across, height / down), autoscale_on=False
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(visible=False, major_locator=NullLocator())
    return axes


def sheet(
    width: float, height: float, legends: Sequence[Mapping[Any, Look]], left: float
) -> tuple[Figure, float]:
    """A figure with `legends` above an empty space of this size, and where that space starts."""
    arranged = [_arrange(keys, max(width, 300) - 4) for keys in legends if keys]
    heights = [_KEY_HEIGHT * math.ceil(len(keys) / columns) for keys, columns, _ in arranged]
    width, top = max([width, *(wide + 4 for _, _, wide in arranged)]), 3 + sum(heights)
    figure = Figure(figsize=(width / 72, (top + height) / 72))
    for index, (keys, columns, wide) in enumerate(arranged):
        # A legend fills its columns first, and these should read along the rows.
        ordered = [key for first in range(columns) for key in keys[first::columns]]
        figure.legend(
            [Line2D([], [], **look) for _, look in ordered],
            [name for name, _ in ordered],
            ncols=columns,
            loc="upper left",
            bbox_to_anchor=(min(left, width - wide - 2), 3 + sum(heights[:index])),
            bbox_transform=in_points(figure),
        )
    return figure, top


def grid(
    titles: Sequence[object],
    columns: int,
    size: tuple[float, float],
    *,
    legends: Sequence[Mapping[Any, Look]] = (),
    left: float = LEFT,
    gap: tuple[float, float] = (9, 5),
    head: float = 0,
    foot: float = 13,
    labels: tuple[str, str] = ("", ""),
) -> tuple[Figure, list[Axes]]:
    """Axes of one `size`, with `gap` between them, `head` above the first row and `foot` below the last."""
    (width, height), rows = size, math.ceil(len(titles) / columns)
    type_size = SMALL_TYPE if width < 110 and len(titles) > 9 else TYPE
    room = width + gap[0] - 4
    headings = [wrap(title, room, type_size) for title in shorten_all(titles, 1.7 * room, type_size)]
    heading = 5 + 1.2 * type_size * max(len(text.splitlines()) for text in headings)
    right = left + columns * (width + gap[0]) - gap[0]
    body = rows * (heading + height + gap[1]) - gap[1]
    figure, top = sheet(right + _MARGIN, head + body + foot + 13 * bool(labels[0]), legends, left)
    points, top = in_points(figure), top + head
    panels = []
    for index, title in enumerate(headings):
        row, column = divmod(index, columns)
        x, y = left + column * (width + gap[0]), top + row * (heading + height + gap[1]) + heading
        panels.append(place_axes(figure, x, y, width, height))
        panels[-1].set_title(title, size=type_size)
    centred: Look = {"transform": points, "ha": "center", "va": "center"}
    figure.text((left + right) / 2, top + body + foot + 6, shorten(labels[0], right), **centred)
    figure.text(6, top + (heading + body) / 2, printable(labels[1]), rotation=90, **centred)
    return figure, panels


def _arrange(keys: Mapping[Any, Look], room: float) -> tuple[list[tuple[str, Look]], int, float]:
    """A legend's keys, the most columns in which they fit, and its width."""
    names = shorten_all(keys, 200)
    for across in range(len(names), 0, -1):
        if (width := sum(max(map(text_width, names[at::across])) + 28 for at in range(across)) - 10) <= room:
            break
    return list(zip(names, keys.values(), strict=True)), across, width


def multiples(
    titles: Sequence[object],
    y_spans: Sequence[Span],
    *,
    legends: Sequence[Mapping[Any, Look]],
    labels: tuple[str, str],
    foot: float = 13,
    square: bool = False,
) -> tuple[Figure, list[Axes], list[bool]]:
    """Small panels with level grid lines, and which of them lie on the bottom edge."""
    shared = len(set(y_spans)) == 1
    columns, width = multiples_shape(len(titles), shared=shared)
    width = min(width, 190) if square else width
    height = width if square else min(width * (0.56 if columns > 3 else 0.72), 160)
    gap = (9 if shared else 26, 5)
    figure, panels = grid(
        titles, columns, (width, height), legends=legends, labels=labels, gap=gap, foot=foot
    )
    for index, (axes, span) in enumerate(zip(panels, y_spans, strict=True)):
        axes.set_ylim(span)
        number_axis(axes, "y", height / 16, labelled=not shared or index % columns == 0)
    return figure, panels, [index + columns >= len(titles) for index in range(len(titles))]


def multiples_shape(count: int, *, shared: bool = True) -> tuple[int, float]:
    """The number of columns and the width of a panel."""
    columns = columns_for(count, 3 if count <= 9 else 4 if count <= 32 else 5)
    return columns, panel_width(columns, gap=9 if shared else 26)


def number_axis(
    axes: Axes, along: Along, most: float, *, labelled: bool = True, whole: bool = False, lined: bool = True
) -> None:
    """Labels at round numbers, in at most `most` steps, with grid lines if `lined`."""
    low, high = axes.get_xlim() if along == "x" else axes.get_ylim()
    locator = MaxNLocator(max(2, min(6, int(most))), steps=[1, 2, 2.5, 5, 10], integer=whole)
    values = [value for value in np.round(locator.tick_values(low, high), 10) if low <= value <= high]
    if lined:
        _beside(axes, along, np.repeat(values, 3), np.tile([0, 1, math.nan], len(values)), GRID_LINE)
    if labelled:
        label_axis(axes, along, {value: f"{value:z,g}".replace("-", "−") for value in values})


def label_axis(
    axes: Axes, along: Along, names: Mapping[Any, str], *, ticked: bool = True, pad: float = 2.5, **look: Any
) -> None:
    """Writes each name at its place on the bottom or left edge. Only the bottom edge has tick marks.

    Matplotlib's own ticks are five artists each, and would take a third of the time that a report takes.
    """
    figure = axes.get_figure(root=True)
    own: Look = {"size": SMALL_TYPE, "color": MUTED, "clip_on": False}
    if along == "x":
        if ticked:
            _beside(axes, along, list(names), [0] * len(names), TICK)
        edge = offset_copy(
            axes.get_xaxis_transform(), figure, 0, -pad - ticked * TICK["markersize"], "points"
        )
        own |= {"ha": "center", "va": "top"}
    else:
        edge = offset_copy(axes.get_yaxis_transform(), figure, -pad, 0, "points")
        own |= {"ha": "right", "va": "center_baseline"}
    for place, name in names.items():
        x, y = (place, 0) if along == "x" else (0, place)
        axes.add_artist(Text(x, y, name, transform=edge, **own | look))


def _beside(axes: Axes, along: Along, places: Any, shares: Any, look: Look) -> None:
    """A line through `places` on one axis, and `shares` of the panel on the other."""
    if along == "x":
        axes.add_artist(Line2D(places, shares, transform=axes.get_xaxis_transform(), **look))
    else:
        axes.add_artist(Line2D(shares, places, transform=axes.get_yaxis_transform(), **look))


def draw_reference(axes: Axes, reference: Reference, along: Along) -> None:
    """A dashed line at a value of the axis `along`, in a band if it has an interval."""
    line, band = (axes.axvline, axes.axvspan) if along == "x" else (axes.axhline, axes.axhspan)
    if values := reference_values(reference):
        line(values[0], zorder=1.9, **REFERENCE)
    if values[1:]:
        band(values[1], values[2], color=MUTED, alpha=0.16, linewidth=0)


def draw_estimates(axes: Axes, places: Any, points: pl.DataFrame, look: Look, along: Along) -> None:
    """Marks with whiskers, whose values run along the axis `along`."""
    order = 1 if along == "y" else -1
    for ends, opacity in ((("low_new", "high_new"), 0.4), (("low", "high"), 1)):
        if points[ends[0]].count():
            # One broken line is much quicker to draw than a line for each interval.
            whiskers = points.select(*ends, gap=math.nan).to_numpy().clip(-1e9, 1e9).ravel()
            width = 1.3 if opacity == 1 and points["low_new"].count() else 0.8
            axes.plot(
                *(np.repeat(places, 3), whiskers)[::order],
                color=look["color"],
                linewidth=width,
                alpha=opacity,
            )
    axes.plot(*(places, points["value"].to_numpy())[::order], zorder=3, **look | _UNJOINED)
