"""A measure along a number or over the levels of a factor, in small multiples."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import matplotlib.figure
import polars as pl
from matplotlib.axes import Axes

from causalrun.report.blocks import Figure
from causalrun.report.plots import layout
from causalrun.report.plots.layout import Reference, Span
from causalrun.report.plots.panels import (
    draw_estimates,
    draw_reference,
    label_axis,
    multiples,
    multiples_shape,
    number_axis,
)
from causalrun.report.plots.style import BACKGROUND, DASHES, INK, MUTED, REFERENCE, SMALL_TYPE, Look, look
from causalrun.report.plots.text import shorten_all, text_width, wrap


def lines(
    name: str,
    caption: str,
    frame: pl.DataFrame,
    *,
    x: tuple[str, str],
    y: tuple[str, str],
    series: str | None = None,
    panels: str | None = None,
    reference: Reference = None,
    reference_label: str = "",
    limits: Span | None = None,
    dashed: Collection[str] = (),
    diagonal: str = "",
) -> Figure | None:
    """Curves with bands. `x` and `y` are a column and its title. The `dashed` series are baselines, in grey.

    `diagonal` names the line y = x, and gives square panels with one scale, as a calibration plot needs.

    >>> bins = pl.DataFrame({"said": [0.1, 0.9], "true": [0.2, 0.7]})
    >>> lines("calibration", "", bins, x=("said", "Stated"), y=("true", "True"), diagonal="calibrated").name
    'calibration'
    """
    frame = layout.known(frame, y[0]).drop_nulls(x[0])
    if frame.is_empty():
        return None
    frame, caption = layout.cut(frame, caption, {panels: layout.MOST_PANELS})
    frame, looks, keys, caption = _looks(frame, caption, series, dashed)
    if reference_label and layout.reference_values(reference):
        keys[reference_label] = REFERENCE
    if diagonal:
        keys[diagonal] = REFERENCE
    xs, kind = layout.levels(frame, x[0]), frame[x[0]].dtype
    frame = frame.with_columns(_place=frame[x[0]] if kind.is_numeric() else layout.places(frame, x[0], xs))
    points = layout.estimates(frame, y[0], {"panel": panels, "series": series, "place": "_place"})
    if limits or diagonal:
        span = layout.span(
            [*points["value"], *layout.reference_values(reference), *(xs if diagonal else ())], limits
        )
    else:
        span = layout.span_of(points, reference, None)

    def draw() -> matplotlib.figure.Figure:
        parts = points.partition_by("panel")
        width = multiples_shape(len(parts))[1]
        names, turn, foot = ([], {}, 13.0) if kind.is_numeric() else _level_names(xs, width)
        titles = [part["panel"][0] for part in parts]
        figure, all_axes, lowest = multiples(
            titles, [span] * len(parts), legends=[keys], labels=(x[1], y[1]), foot=foot, square=bool(diagonal)
        )
        for axes, part, labelled in zip(all_axes, parts, lowest, strict=True):
            if names:
                _level_axis(axes, names, turn, labelled=labelled)
            else:
                axes.set_xlim(span if diagonal else layout.span(xs))
                number_axis(
                    axes, "x", width / 20, labelled=labelled, whole=kind.is_integer(), lined=bool(diagonal)
                )
            if diagonal:
                axes.plot(span, span, **REFERENCE)
            draw_reference(axes, reference, "y")
            for (level,), curve in part.sort("place").group_by("series", maintain_order=True):
                _curve(axes, curve, looks[level])
        return figure

    return Figure(name, layout.explain_intervals(caption, points), draw)


def conditions(
    name: str,
    caption: str,
    frame: pl.DataFrame,
    *,
    factor: tuple[str, str],
    values: Mapping[str, str],
    series: str | None = "agent",
    panels: str | None = None,
    reference: Reference | Mapping[str, Reference] = None,
    reference_label: str = "people",
    limits: Span | None = None,
    dashed: Collection[str] = (),
) -> Figure | None:
    """Each of `values` (column: title) over the levels of `factor` (column, title), with whiskers.

    People who met one condition are a `reference` of (value, low, high), by column, which is drawn as a
    band. People who met every level are a series: name it in `dashed`, and its band follows the levels.

    >>> means = pl.DataFrame({"agent": "a", "load": ["plain", "overloaded"], "ea": [0.3, 0.1]})
    >>> conditions("load", "", means, factor=("load", "Load"), values={"ea": "Explaining away"}).name
    'load'
    """
    frame = layout.known(frame, *values).drop_nulls(factor[0])
    if frame.is_empty():
        return None
    frame, caption = layout.cut(
        frame, caption, {factor[0]: 24, panels: max(layout.MOST_PANELS // len(values), 1)}
    )
    frame, looks, keys, caption = _looks(frame, caption, series, dashed)
    levels = layout.levels(frame, factor[0])
    frame = frame.with_columns(_place=layout.places(frame, factor[0], levels))
    drawn = layout.split(
        frame, values, {"panel": panels, "series": series, "place": "_place"}, reference, limits
    )
    if reference_label and any(layout.reference_values(panel.reference) for panel in drawn):
        keys[reference_label] = REFERENCE
    marked = [level for level, its in looks.items() if "marker" in its]

    def draw() -> matplotlib.figure.Figure:
        spans, alone = [panel.span for panel in drawn], len(values) == 1
        width = multiples_shape(len(drawn), shared=len(set(spans)) == 1)[1]
        names, turn, foot = _level_names(levels, width)
        titles = [panel.title if panels or not alone else "" for panel in drawn]
        labels = (factor[1], next(iter(values.values())) if alone else "")
        figure, all_axes, lowest = multiples(titles, spans, legends=[keys], labels=labels, foot=foot)
        dodge = min(5 * len(levels) / width, 0.6 / max(len(marked), 1))
        for axes, panel, labelled in zip(all_axes, drawn, lowest, strict=True):
            _level_axis(axes, names, turn, labelled=labelled)
            draw_reference(axes, panel.reference, "y")
            for (level,), points in panel.points.sort("place").group_by("series", maintain_order=True):
                if level in marked:
                    places = points["place"].to_numpy() + dodge * (
                        marked.index(level) - (len(marked) - 1) / 2
                    )
                    axes.plot(places, points["value"].to_numpy(), color=looks[level]["color"], linewidth=0.6)
                    draw_estimates(axes, places, points, looks[level], "y")
                else:
                    _curve(axes, points, looks[level])
        return figure

    return Figure(name, layout.explain_intervals(caption, *(panel.points for panel in drawn)), draw)


def _looks(
    frame: pl.DataFrame, caption: str, series: str | None, dashed: Collection[str]
) -> tuple[pl.DataFrame, dict[Any, Look], dict[Any, Look], str]:
    """The rows to draw, each series' look, the legend and the caption. Series past the colours are grey."""
    levels = layout.levels(frame, series)
    baselines = [level for level in levels if str(level) in dashed]
    measured = [level for level in levels if level not in baselines]
    looks = {level: look(index) for index, level in enumerate(measured[: layout.MOST_SERIES])}
    looks |= {
        level: {"color": MUTED, "linestyle": DASHES[at % len(DASHES)]} for at, level in enumerate(baselines)
    }
    keys = dict(looks) if series else {}
    if series and (others := measured[layout.MOST_SERIES : layout.MOST_ROWS]):
        looks |= dict.fromkeys(others, BACKGROUND)
        keys[f"{len(others)} others"] = BACKGROUND
        frame = frame.filter(pl.col(series).is_in(list(looks), nulls_equal=True))
        if len(measured) > layout.MOST_ROWS:
            caption += f" Only the first {layout.MOST_ROWS} of {len(measured):,} are shown (by {series})."
    return frame, looks, keys, caption


def _level_names(levels: Sequence[Any], width: float) -> tuple[list[str], Look, float]:
    """Labels for evenly spread levels, how they are turned, and the room that they need below the axis."""
    room = width / len(levels) - 3
    wrapped = [wrap(level, room, SMALL_TYPE, 3) for level in levels]
    if not any("…" in text for text in wrapped):
        return wrapped, {}, 6 + 7.2 * max(text.count("\n") + 1 for text in wrapped)
    every = math.ceil(7 * len(levels) / width)
    names = [
        name if index % every == 0 else "" for index, name in enumerate(shorten_all(levels, 90, SMALL_TYPE))
    ]
    return names, {"rotation": 90}, 8 + max(text_width(name, SMALL_TYPE) for name in names)


def _level_axis(axes: Axes, names: list[str], turn: Look, *, labelled: bool) -> None:
    shown = {place: name for place, name in enumerate(names) if name}
    axes.set_xlim(-0.5, len(names) - 0.5)
    if labelled:
        label_axis(axes, "x", shown, color=INK, **turn)


def _curve(axes: Axes, curve: pl.DataFrame, look: Look) -> None:
    places = curve["place"].to_numpy()
    axes.plot(places, curve["value"].to_numpy(), markevery=math.ceil(len(places) / 24), **look)
    if len(places) == 1:
        draw_estimates(axes, places, curve, {"marker": "o"} | look, "y")
    elif look is not BACKGROUND:
        for ends, opacity in ((("low_new", "high_new"), 0.08), (("low", "high"), 0.16)):
            if curve[ends[0]].count():
                axes.fill_between(
                    places, *curve.select(ends).to_numpy().T, color=look["color"], alpha=opacity, linewidth=0
                )
