"""Judgments over a set of queries, with a model's values as lines and a glyph for each query."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

import matplotlib.figure
import numpy as np
import polars as pl
from matplotlib.axes import Axes

from causalrun.report.blocks import Figure
from causalrun.report.plots import layout
from causalrun.report.plots.diagram import Edge, layered
from causalrun.report.plots.glyphs import Glyphs, Query, key_height
from causalrun.report.plots.panels import (
    draw_estimates,
    grid,
    in_points,
    label_axis,
    multiples,
    multiples_shape,
    number_axis,
    panel_width,
)
from causalrun.report.plots.style import BACKGROUND, GREY, INK, MUTED, SMALL_TYPE, Look, look
from causalrun.report.plots.text import shorten, text_width, wrap

_SPAN = (-0.04, 1.04)
_PEOPLE: Look = {
    "color": INK,
    "marker": "o",
    "markerfacecolor": "white",
    "markeredgewidth": 0.7,
    "markersize": 4,
}
_TRUTH: Look = {"color": GREY, "linewidth": 2, "zorder": 1.9}
_MOST_QUERIES, _MOST_COLOURED = 72, 5


def profiles(
    name: str,
    caption: str,
    frame: pl.DataFrame,
    *,
    queries: Mapping[str, Query],
    variables: Sequence[str] | Mapping[str, tuple[float, float]],
    links: Iterable[tuple[str, str] | Edge],
    query: str = "query",
    value: tuple[str, str] = ("observed", "Judged probability"),
    fitted: str | None = None,
    truth: Mapping[str, float] | None = None,
    groups: Mapping[str, str] | None = None,
    series: str = "agent",
    coloured: Collection[str] | None = None,
    people: str = "people",
) -> Figure | None:
    """Each series' judgments, from 0 to 1, with a glyph of the network under each query.

    Parameters
    ----------
    queries
        By the names in the column `query`: (target, state, seen, set, supposed), where the last three hold
        (variable, state) pairs. If a name is too long to show, the queries are numbered in this order.
    variables, links
        As for `network`. Variables may come with their places, one unit apart and y upwards.
    fitted
        A column with a model's values, which are drawn as lines.
    truth
        The normative answer to each query, which is drawn as a bar behind the marks.
    groups
        A heading for each query. Lines join the neighbours that share one.
    coloured, people
        The series to draw in colour, by default the first five, and in black. The rest are grey lines.

    Examples
    --------
    >>> means = pl.DataFrame({"agent": "a", "query": ["see", "do"], "observed": [0.8, 0.5]})
    >>> queries = {"see": ("A", 1, [("B", 1)], [], []), "do": ("A", 1, [], [("B", 1)], [])}
    >>> profiles("profiles", "", means, queries=queries, variables="AB", links=[("A", "B")]).name
    'profiles'
    """
    names = list(queries)[:_MOST_QUERIES]
    frame = layout.known(frame, value[0]).filter(pl.col(query).cast(pl.String).is_in(names))
    if frame.is_empty():
        return None
    if len(queries) > len(names):
        caption += f" Only the first {len(names)} of {len(queries):,} queries are shown."
    agents = [level for level in layout.levels(frame, series) if level != people]
    chosen = list(agents[:_MOST_COLOURED] if coloured is None else coloured)[: layout.MOST_SERIES]
    others = [agent for agent in agents if agent not in chosen]
    if len(others) > layout.MOST_ROWS:
        caption += f" Only {len(chosen) + layout.MOST_ROWS} of {len(agents):,} are shown (by {series})."
        others = others[: layout.MOST_ROWS]
    points = layout.estimates(frame, value[0], {"series": series, "query": query, "fitted": fitted})
    parts = {level: part for (level,), part in points.partition_by("series", as_dict=True).items()}
    looks = {
        agent: look(index) | {"linestyle": "-" if fitted else ""}
        for index, agent in enumerate(chosen)
        if agent in parts
    }
    looks |= {people: _PEOPLE | {"linestyle": "-" if fitted else ""}} if people in parts else {}
    keys = (
        looks
        | ({f"{len(others)} others": BACKGROUND} if others else {})
        | ({"normative": _TRUTH} if truth else {})
    )

    edges = [Edge(*link) for link in links]
    given = isinstance(variables, Mapping) and {node: complex(x, -y) for node, (x, y) in variables.items()}
    nodes, width = given or layered(list(variables), edges), panel_width(1, most=math.inf)
    room = max(Glyphs(nodes, edges).width + 7, 3.2 * len(looks) + 8)
    bands = _bands(names, groups or {}, width / room)
    slot = min(width / max(max(band.values()) + 1.2 for band in bands), 70)
    labels = {text: wrap(text, slot - 3, SMALL_TYPE, 3) for text in names}
    if any("…" in label for label in labels.values()):
        labels = {text: str(number) for number, text in enumerate(names, 1)}
        caption += " The queries are numbered in their order."
    if any(queries[text][4] for text in names):
        caption += " Of two glyphs, the upper shows what happened and the lower what is supposed."

    def draw() -> matplotlib.figure.Figure:
        glyphs, asked = Glyphs(nodes, edges), [queries[text] for text in names]
        below = 9 + 7.2 * max(label.count("\n") + 1 for label in labels.values())
        foot, height = below + glyphs.height(asked) + 6, 170 if len(bands) == 1 else 100
        size = max(slot * max(max(band.values()) + 1.2 for band in bands), 300), height
        figure, all_axes = grid(
            [" "] * len(bands),
            1,
            size,
            legends=[keys],
            gap=(0, foot + 8),
            head=8 * bool(groups),
            foot=foot + key_height(asked) + 2,
            labels=("", value[1]),
        )
        for axes, band in zip(all_axes, bands, strict=True):
            axes.set(xlim=(-0.6, max(max(band.values()) for band in bands) + 0.6), ylim=_SPAN)
            label_axis(axes, "x", {place: labels[text] for text, place in band.items()})
            number_axis(axes, "y", height / 20)
            to_points = axes.transData + in_points(figure).inverted()
            for text, place in band.items():
                x, y = to_points.transform((place, _SPAN[0]))
                glyphs.add(queries[text], complex(x, y + below))
                if truth and text in truth:
                    axes.plot([place - 0.4, place + 0.4], [truth[text]] * 2, **_TRUTH)
            for heading, members in groupby(band, (groups or {}).get):
                places = [band[text] for text in members]
                title = shorten(heading or "", slot * (len(places) + 0.4))
                axes.text(float(np.mean(places)), _SPAN[1] + 4 / height, title, ha="center", color=MUTED)
            for agent in others:
                _draw_line(axes, dict(parts[agent]["query", "value"].rows()), band, BACKGROUND)
            for index, (level, its) in enumerate(looks.items()):
                shift = 3.2 / slot * (index - (len(looks) - 1) / 2)
                _draw_profile(axes, parts[level], {text: place + shift for text, place in band.items()}, its)
        glyphs.draw(figure, 72 * figure.get_figheight() - key_height(asked) - 2)
        return figure

    return Figure(name, layout.explain_intervals(caption, points), draw)


def profile_panels(
    name: str,
    caption: str,
    frame: pl.DataFrame,
    *,
    groups: Mapping[str, str],
    query: tuple[str, str] = ("query", "Query"),
    value: tuple[str, str] = ("observed", "Judged probability"),
    fitted: str | None = None,
    series: str | None = None,
    panels: str = "agent",
    baseline: Mapping[str, float] | None = None,
    baseline_label: str = "people's means",
) -> Figure | None:
    """A small profile without glyphs for each agent, over a grey `baseline` that has a value for each query.

    `groups` lists the queries in order, each with its group. The rest is as for `profiles`.
    """
    frame = layout.known(frame, value[0]).filter(pl.col(query[0]).cast(pl.String).is_in(list(groups)))
    if frame.is_empty():
        return None
    frame, caption = layout.cut(frame, caption, {panels: layout.MOST_PANELS, series: 4})
    points = layout.estimates(
        frame, value[0], {"panel": panels, "series": series, "query": query[0], "fitted": fitted}
    )
    looks = {level: look(index) for index, level in enumerate(layout.levels(frame, series))}
    places, grey = _spread(groups, groups), {"color": GREY, "linewidth": 0.8}
    keys = (looks if series else {}) | ({baseline_label: grey} if baseline else {})

    def draw() -> matplotlib.figure.Figure:
        parts = points.partition_by("panel")
        titles, (columns, width) = [part["panel"][0] for part in parts], multiples_shape(len(parts))
        figure, all_axes, lowest = multiples(
            titles, [_SPAN] * len(parts), legends=[keys], labels=(query[1], value[1])
        )
        names = list(places)
        if max(text_width(text, SMALL_TYPE) for text in names) > 20:
            names = [str(number) for number in range(1, len(names) + 1)]
        every = math.ceil(11.5 * len(names) / width)
        for axes, part, labelled in zip(all_axes, parts, lowest, strict=True):
            axes.set_xlim(-0.6, max(places.values()) + 0.6)
            if labelled:
                label_axis(axes, "x", dict(list(zip(places.values(), names, strict=True))[::every]))
            _draw_line(axes, baseline or {}, places, grey)
            for (level,), curve in part.group_by("series", maintain_order=True):
                if columns > 3:
                    bare = curve.with_columns(low=None, low_new=None)
                    _draw_profile(axes, bare, places, looks[level] | {"markersize": 2.4})
                else:
                    _draw_profile(axes, curve, places, looks[level])
        return figure

    return Figure(name, caption, draw)


def _spread(names: Iterable[str], groups: Mapping[str, str]) -> dict[str, float]:
    """A place for each query, one unit apart and half a unit more between groups."""
    runs = [
        (index, text) for index, (_, members) in enumerate(groupby(names, groups.get)) for text in members
    ]
    return {text: place + 0.5 * index for place, (index, text) in enumerate(runs)}


def _draw_profile(axes: Axes, points: pl.DataFrame, places: Mapping[str, float], look: Look) -> None:
    """Marks for the estimates in `points`, by `query`, and lines for their column `fitted`."""
    points = points.filter(pl.col("query").cast(pl.String).is_in(list(places)))
    if points["fitted"].dtype.is_numeric():
        _draw_line(
            axes,
            dict(points["query", "fitted"].rows()),
            places,
            {"color": look["color"], "linewidth": look["markersize"] / 3.8},
        )
    draw_estimates(axes, [places[text] for text in points["query"]], points, look, "y")


def _draw_line(axes: Axes, values: Mapping[str, float], places: Mapping[str, float], look: Look) -> None:
    """A line within each group of queries. Between groups its slope would mean nothing."""
    xs, ys = np.array(list(places.values())), np.array([values.get(text) for text in places], float)
    breaks = np.flatnonzero(np.diff(xs) > 1.25) + 1
    xs, ys = np.insert(xs, breaks, np.nan), np.insert(ys, breaks, np.nan)
    # A query that has no neighbour gets a short level line.
    alone = np.isnan(np.r_[np.nan, ys[:-1]]) & np.isnan(np.r_[ys[1:], np.nan])
    ends = xs[:, None] + np.outer(alone, [-0.2, 0.2])
    axes.plot(ends.ravel(), ys.repeat(2), **look)


def _bands(names: list[str], groups: Mapping[str, str], most: float) -> list[dict[str, float]]:
    """The places of the queries in as few rows as leave each its room."""
    for count in range(1, len(names) + 1):
        size = math.ceil(len(names) / count)
        bands = [_spread(names[first : first + size], groups) for first in range(0, len(names), size)]
        if all(max(band.values()) + 1.2 <= most for band in bands):
            break
    return bands
