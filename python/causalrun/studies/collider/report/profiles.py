"""Judgments over the 11 tasks, with the fitted curves and a glyph that shows what each task asks."""

import numpy as np
import polars as pl

from causalrun.report import plots
from causalrun.report.blocks import Figure
from causalrun.studies.collider.tasks import LINKS, MIDDLE, TASKS, Graph, Query
from causalrun.studies.network.report.view import View

_MOST_COLOURED, _MOST_FAINT = 5, 100
_TITLES = {
    "collider": ("Predicting the effect", "Effect unknown", "Effect present", "Effect absent"),
    "fork": ("Inferring the cause", "Cause unknown", "Cause present", "Cause absent"),
    "chain": ("Inferring the middle", "Middle unknown", "Middle present", "Middle absent"),
}


def overview(view: View) -> Figure | None:
    """All agents in one large panel. Of many, those with the best, middle and worst fit are coloured."""
    ranked = view.headline.sort("loocv_r2", descending=True, nulls_last=True, maintain_order=True)
    sample = ranked[np.linspace(0, ranked.height - 1, min(ranked.height, _MOST_FAINT)).round().astype(int)]
    rows = _rows(view, sample)
    if rows.is_empty():
        return None
    caption = (
        "Mean judgment on each task (marks, with 95% intervals) and the fitted model (lines). The glyph "
        f"under a task shows what is known and what is asked.{view.scope()}"
    )
    coloured = rows["agent"].unique(maintain_order=True).to_list()
    if len(coloured) > _MOST_COLOURED:
        fitted = sample.drop_nulls("loocv_r2")["agent"].to_list() or coloured
        coloured = list(dict.fromkeys([fitted[0], fitted[len(fitted) // 2], fitted[-1]]))
        caption += " The agents with the highest, middle and lowest LOOCV R² are in colour."
        caption += " Grey lines are the others' means."
    if ranked.height > _MOST_FAINT:
        caption += f" Only {_MOST_FAINT} of {ranked.height:,} agents are shown, evenly spread by fit."
    queries = {task.name: Query(task, 1) for task in TASKS}
    return plots.profiles(
        f"profiles{view.suffix}",
        caption,
        pl.concat([rows, _rows(view, view.people_cell).with_columns(agent=pl.lit("people"))]),
        queries={
            name: (
                str(query.target),
                1,
                [(str(node), state) for node, state in query.observed.items()],
                (),
                (),
            )
            for name, query in queries.items()
        },
        variables={
            "1": (0, 0),
            "2": (1.07, 0),
            str(MIDDLE): (0.535, -0.9 if _graph(view) == "collider" else 0.9),
        },
        links=[(str(cause), str(effect)) for cause, effect in LINKS[_graph(view)]],
        query="task",
        fitted="predicted",
        groups=_groups(view),
        coloured=coloured,
    )


def by_agent(view: View) -> Figure | None:
    """A small panel for each agent, in every condition shown, over people's means."""
    settings = view.shown["setting"].unique(maintain_order=True)
    return plots.profile_panels(
        f"profiles_by_agent{view.suffix}",
        "Each agent's mean judgments (marks) and fitted model (lines) on tasks I to XI, best fitted agents "
        f"first.{view.scope(view.shown)}",
        _rows(view, view.ranked("loocv_r2")).with_columns(pl.col("setting").cast(pl.Enum(settings))),
        groups=_groups(view),
        query=("task", "Task"),
        fitted="predicted",
        series="setting" if len(settings) > 1 else None,
        baseline=dict(_rows(view, view.people_cell)["task", "observed"].rows()),
    )


def _graph(view: View) -> Graph:
    graph: Graph = view.rows["graph"][0]
    return graph


def _rows(view: View, cells: pl.DataFrame) -> pl.DataFrame:
    return view.rows_of("profiles", cells).filter("selected", pl.col("observed").is_not_null())


def _groups(view: View) -> dict[str, str]:
    kinds = list(dict.fromkeys((task.asked, task.e) for task in TASKS))
    return {task.name: _TITLES[_graph(view)][kinds.index((task.asked, task.e))] for task in TASKS}
