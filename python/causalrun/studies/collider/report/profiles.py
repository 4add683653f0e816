"""Judgments over the 11 tasks, with the fitted curves and a glyph that shows what each task asks."""

from itertools import groupby
from typing import Any

import matplotlib.figure
import numpy as np
import polars as pl

from causalrun.report.blocks import Figure
from causalrun.report.plots import layout
from causalrun.report.plots.canvas import INK, MUTED, WIDTH, Canvas, Pen, pen
from causalrun.report.plots.graph_plot import arrow
from causalrun.report.plots.grid import LEFT, Grid
from causalrun.report.plots.layout import Scale, Ticks
from causalrun.studies.collider.report.view import View, highest_first
from causalrun.studies.collider.tasks import LINKS, MIDDLE, TASKS, Graph, Task

_MOST_COLOURED, _MOST_FAINT = 5, 100
_FAINT, _GREY = "#d3d8de", "#9aa3ad"
_PEOPLE = Pen(INK, "o", hollow=True)
_GROUPS = [list(tasks) for _, tasks in groupby(TASKS, lambda task: (task.asked, task.e))]
_PLACES = {
    task.name: TASKS.index(task) + 0.5 * index for index, tasks in enumerate(_GROUPS) for task in tasks
}
_X_SPAN, _Y_SPAN = (-0.6, max(_PLACES.values()) + 0.6), (-0.04, 1.04)
_TITLES = {
    "collider": ("Predicting the effect", "Effect unknown", "Effect present", "Effect absent"),
    "fork": ("Inferring the cause", "Cause unknown", "Cause present", "Cause absent"),
    "chain": ("Inferring the middle", "Middle unknown", "Middle present", "Middle absent"),
}
_STATES = {1: "present", 0: "absent", None: "unknown", "?": "asked about"}
_NODES = {
    "collider": {1: -9 - 7j, 2: 9 - 7j, MIDDLE: 8j},
    "fork": {1: -9 + 8j, 2: 9 + 8j, MIDDLE: -7j},
    "chain": {1: -9 + 8j, 2: 9 + 8j, MIDDLE: -7j},
}


def overview(view: View) -> Figure | None:
    """All agents in one large panel. Of many, those with the best, middle and worst fit are coloured."""
    ranked = view.headline.pipe(highest_first, "loocv_r2")
    sample = ranked[np.linspace(0, ranked.height - 1, min(ranked.height, _MOST_FAINT)).round().astype(int)]
    profiles = _profiles(view, sample)
    if not profiles:
        return None
    caption = (
        "Mean judgment on each task (marks, with 95% intervals) and the fitted model (lines). The glyph "
        f"under a task shows what is known and what is asked.{view.scope(style=True)}"
    )
    coloured = list(profiles)
    if len(profiles) > _MOST_COLOURED:
        fitted = sample.drop_nulls("loocv_r2")["agent"].to_list() or coloured
        coloured = list(dict.fromkeys([fitted[0], fitted[len(fitted) // 2], fitted[-1]]))
        caption += " The agents with the highest, middle and lowest LOOCV R² are in colour."
        caption += " Grey lines are the others' means."
    if ranked.height > _MOST_FAINT:
        caption += f" Only {_MOST_FAINT} of {ranked.height:,} agents are shown, evenly spread by fit."
    drawn = [(agent, profiles.pop(agent), pen(index)) for index, agent in enumerate(coloured)]
    drawn += [("people", rows, _PEOPLE) for rows in _profiles(view, view.people_cell).values()]

    def draw() -> matplotlib.figure.Figure:
        canvas = Canvas()
        keys = [(name, look) for name, _, look in drawn]
        keys += [(f"{len(profiles)} others", Pen(_FAINT))] if profiles else []
        top = canvas.legend(keys, LEFT) + 14
        across, up = Scale(*_X_SPAN, LEFT, WIDTH - 2), Scale(*_Y_SPAN, top + 170, top)
        layout.frame_panel(
            canvas, across, up, [(across(x), name) for name, x in _PLACES.items()], label_y=True
        )
        canvas.text(6, top + 85, "Judged probability", "center", angle=90)
        for tasks, title in zip(_GROUPS, _TITLES[view.graph], strict=True):
            canvas.text(
                across((_PLACES[tasks[0].name] + _PLACES[tasks[-1].name]) / 2),
                top - 6,
                title,
                "center",
                colour=MUTED,
            )
        for rows in profiles.values():
            _curve(canvas, rows, "observed", across, up, _FAINT, 0.5)
        for index, (_, rows, look) in enumerate(drawn):
            shift = 3.2 * (index - (len(drawn) - 1) / 2)
            shifted = Scale(across.low, across.high, across.start + shift, across.end + shift)
            _profile(canvas, rows, shifted, up, look, 4.2)
        for task in TASKS:
            _glyph(canvas, task, view.graph, complex(across(_PLACES[task.name]), up.start + 27))
        for index, (state, meaning) in enumerate(_STATES.items()):
            x = WIDTH / 2 - 90 + 62 * index
            _node(canvas, x, up.start + 52, state)
            canvas.text(x + 8, up.start + 52, meaning, colour=MUTED)
        return canvas.figure(up.start + 59)

    return Figure(f"profiles{view.suffix}", caption, draw)


def by_agent(view: View) -> Figure | None:
    """A small panel for each agent, with every style, over people's means."""
    ranked = view.shown.filter(pl.col("n_answered") > 0).pipe(highest_first, "loocv_r2")
    caption = (
        "Each agent's mean judgments (marks) and fitted model (lines) on tasks I to XI, best fitted agents "
        f"first.{view.scope()}"
    )
    ranked, caption = layout.cut(ranked, caption, {"agent": layout.MOST_PANELS, "style": 4})
    agents = layout.levels(ranked, "agent")
    if not agents:
        return None
    pens = {style: pen(index) for index, style in enumerate(view.styles)}
    profiles = {style: _profiles(view, ranked.filter(pl.col("style").eq_missing(style))) for style in pens}
    people = _profiles(view, view.people_cell)

    def draw() -> matplotlib.figure.Figure:
        keys = [(style or "agent", look) for style, look in pens.items() if profiles[style]]
        grid = Grid(agents, keys + [("people's means", Pen(_GREY))] * len(people))
        named = [tasks[0] for tasks in _GROUPS] if grid.is_dense else TASKS

        def ticks(across: Scale) -> Ticks:
            return [(across(_PLACES[task.name]), task.name if task in named else "") for task in TASKS]

        for index, agent in enumerate(agents):
            across, up = grid.panel(index, _X_SPAN, _Y_SPAN, ticks)
            for rows in people.values():
                _curve(grid.canvas, rows, "observed", across, up, _GREY, 0.8)
            for style, look in pens.items():
                _profile(
                    grid.canvas,
                    profiles[style].get(agent, {}),
                    across,
                    up,
                    look,
                    2.4 if grid.is_dense else 3.4,
                )
        return grid.figure("Task", "Judged probability")

    return Figure(f"profiles_by_agent{view.suffix}", caption, draw)


_Rows = dict[str, dict[str, Any]]
"""One cell's rows of `profiles`, by task."""


def _profiles(view: View, cells: pl.DataFrame) -> dict[str, _Rows]:
    profiles: dict[str, _Rows] = {}
    for row in (
        view.rows_of("profiles", cells).filter("selected", pl.col("observed").is_not_null()).to_dicts()
    ):
        profiles.setdefault(row["agent"], {})[row["task"]] = row
    return profiles


def _profile(canvas: Canvas, rows: _Rows, across: Scale, up: Scale, look: Pen, size: float) -> None:
    _curve(canvas, rows, "predicted", across, up, look.colour, size / 4)
    for task, row in rows.items():
        x = across(_PLACES[task])
        if size > 3 and row["observed_lo"] is not None and row["observed_hi"] is not None:
            canvas.line([(x, up(row["observed_lo"])), (x, up(row["observed_hi"]))], look.colour, 0.6)
        canvas.marks([(x, up(row["observed"]))], look, size)


def _curve(
    canvas: Canvas, rows: _Rows, column: str, across: Scale, up: Scale, colour: str, width: float
) -> None:
    """A line within each group of tasks. Between groups its slope would mean nothing."""
    for tasks in _GROUPS:
        values = [(task.name, rows.get(task.name, {}).get(column)) for task in tasks]
        canvas.line(
            [(across(_PLACES[name]), up(value)) for name, value in values if value is not None], colour, width
        )


def _glyph(canvas: Canvas, task: Task, graph: Graph, centre: complex) -> None:
    nodes = {variable: centre + offset for variable, offset in _NODES[graph].items()}
    for cause, effect in LINKS[graph]:
        step = (nodes[effect] - nodes[cause]) / abs(nodes[effect] - nodes[cause])
        arrow(canvas, [nodes[cause] + 4.6 * step, nodes[effect] - 4.8 * step], Pen(MUTED), head=3, width=0.6)
    states = {MIDDLE: task.e, 1: task.ci, 2: task.cj, MIDDLE if task.asked == "E" else 1: "?"}
    for variable, place in nodes.items():
        _node(canvas, place.real, place.imag, states[variable])


def _node(canvas: Canvas, x: float, y: float, state: object) -> None:
    canvas.marks(
        [(x, y)], Pen(_GREY if state is None else INK, "o", hollow=state != 1), 8.6 if state == 1 else 8
    )
    if state == 0:
        canvas.text(x, y - 0.3, "×", "center", size=8)
    elif state == "?":
        canvas.text(x, y, "?", "center", size=6.5)
