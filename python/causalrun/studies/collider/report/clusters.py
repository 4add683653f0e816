"""Each agent's conditions in the plane of BACS and LOOCV R². A tight cluster is a robust agent."""

import matplotlib.figure
import polars as pl

from causalrun.report.blocks import Figure
from causalrun.report.cells import number
from causalrun.report.plots import layout
from causalrun.report.plots.panels import multiples, multiples_shape, number_axis
from causalrun.report.plots.style import GREY, INK, MUTED, PALETTE, SMALL_TYPE, Look
from causalrun.studies.network.report.view import View

_SHAPES = "o^DvPX"
_PEOPLE: Look = {"color": INK, "marker": "*", "markersize": 7, "linestyle": ""}


def clusters(view: View, ranked: pl.DataFrame) -> Figure | None:
    """`ranked` holds the agents' rows of `robustness`, in the order of their panels."""
    caption = (
        "Each agent's conditions, joined to their centre: colour is the condition and shape the style. The "
        "tighter the cluster, the more robust the agent. A LOOCV R² below zero is drawn at zero."
    )
    ranked, caption = layout.cut(ranked, caption, {"agent": layout.MOST_PANELS})
    answers = pl.col("n_answered")
    # A cell that lost most of its answers is no part of the spread.
    cells = view.agents.drop_nulls(["bacs", "loocv_r2"]).filter(2 * answers >= answers.median().over("agent"))
    cells = cells.join(ranked, on="agent", how="semi", maintain_order="left")
    if cells.is_empty():
        return None
    condition = pl.col("setting").str.split(", ").list.set_difference(pl.concat_list("style")).list.join(", ")
    cells = cells.with_columns(condition=condition.replace("unnamed", ""))
    cells, caption = layout.cut(cells, caption, {"condition": len(PALETTE)})
    cells, caption = layout.cut(cells, caption, {"style": len(_SHAPES)})
    colours = dict(zip(layout.levels(cells, "condition"), PALETTE, strict=False))
    markers = dict(zip(layout.levels(cells, "style"), _SHAPES, strict=False))
    people = view.people_cell.select("bacs", pl.col("loocv_r2").clip(0)).drop_nulls().rows()
    bacs_span = layout.span([*cells["bacs"], *(bacs for bacs, _ in people)], (0, 1))
    fit_span = layout.span([*cells["loocv_r2"].clip(0), *(fit for _, fit in people)], (0.5, 1))
    legends = [
        {name: _mark(colour, "s") for name, colour in colours.items() if name},
        {name: _mark(MUTED, marker) for name, marker in markers.items() if name}
        | ({"people": _PEOPLE} if people else {}),
    ]

    def draw() -> matplotlib.figure.Figure:
        columns, width = multiples_shape(ranked.height)
        figure, panels, lowest = multiples(
            ranked["agent"].to_list(),
            [fit_span] * ranked.height,
            legends=legends,
            labels=("BACS", "LOOCV R²"),
        )
        for axes, agent, labelled in zip(panels, ranked.iter_rows(named=True), lowest, strict=True):
            axes.set_xlim(bacs_span)
            number_axis(axes, "x", width / 24, labelled=labelled)
            spread = f"spread {number(agent['spread'])}"
            axes.text(0.99, 0.06, spread, ha="right", size=SMALL_TYPE, color=MUTED, transform=axes.transAxes)
            own = cells.filter(agent=agent["agent"]).select(
                "bacs", pl.col("loocv_r2").clip(0), "condition", "style"
            )
            centre = agent["mean_bacs"], agent["mean_loocv_r2"]
            spokes = [point for row in own.rows() for point in (centre, row[:2])]
            axes.plot(*zip(*spokes, strict=True), color=GREY, linewidth=0.4)
            axes.plot(*zip(*people, strict=True), **_PEOPLE)
            for (style,), part in own.group_by("style", maintain_order=True):
                shades, area = [colours[name] for name in part["condition"]], 13 if columns > 3 else 25
                axes.scatter(
                    part["bacs"], part["loocv_r2"], area, shades, marker=markers[style], lw=0, zorder=3
                )
        return figure

    return Figure(f"robustness{view.suffix}", caption, draw)


def _mark(colour: str, marker: str) -> Look:
    return {"color": colour, "marker": marker, "linestyle": ""}
