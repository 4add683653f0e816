"""Each agent's conditions in the plane of BACS and LOOCV R². A tight cluster is a robust agent."""

from typing import Any

import matplotlib.figure
import polars as pl

from causalrun.report.blocks import Figure
from causalrun.report.cells import number
from causalrun.report.plots import layout
from causalrun.report.plots.canvas import GRID, INK, MUTED, PALETTE, Pen
from causalrun.report.plots.grid import Grid
from causalrun.studies.collider.report.view import STYLE_ORDER, View
from causalrun.studies.collider.statistics import placed

_SHAPES = "o^DvPX"
_PEOPLE = Pen(INK, "*", None)


def clusters(view: View, ranked: pl.DataFrame) -> Figure | None:
    """`ranked` holds the agents' rows of `robustness`, in the order of their panels."""
    caption = (
        "Each agent's conditions, joined to their centre: colour is the condition and shape the style. The "
        "tighter the cluster, the more robust the agent. A LOOCV R² below zero is drawn at zero."
    )
    ranked, caption = layout.cut(ranked, caption, {"agent": layout.MOST_PANELS})
    cells = placed(view.cells).join(ranked, on="agent", how="semi", maintain_order="left")
    if cells.is_empty():
        return None
    is_main = pl.col("condition").eq_missing(view.main["condition"])
    cells, caption = layout.cut(cells.sort(~is_main, "condition"), caption, {"condition": len(PALETTE)})
    cells, caption = layout.cut(
        cells.sort(STYLE_ORDER, maintain_order=True), caption, {"style": len(_SHAPES)}
    )
    colours = dict(zip(layout.levels(cells.sort(~is_main, "condition"), "condition"), PALETTE, strict=False))
    markers = dict(zip(layout.levels(cells, "style"), _SHAPES, strict=False))
    people = view.people_cell.select("bacs", pl.col("loocv_r2").clip(0)).drop_nulls().rows()
    bacs_span = layout.span([*cells["bacs"], *(bacs for bacs, _ in people)], (0, 1))
    fit_span = layout.span([*cells["loocv_r2"].clip(0), *(fit for _, fit in people)], (0.5, 1))
    by_agent: dict[str, list[dict[str, Any]]] = {}
    for cell in cells.select("agent", "condition", "style", "bacs", pl.col("loocv_r2").clip(0)).to_dicts():
        by_agent.setdefault(cell["agent"], []).append(cell)

    def draw() -> matplotlib.figure.Figure:
        grid = Grid(
            ranked["agent"].to_list(),
            [(name, Pen(colour, "s", None)) for name, colour in colours.items() if name],
            [(name, Pen(MUTED, marker, None)) for name, marker in markers.items() if name]
            + [("people", _PEOPLE)] * len(people),
        )
        for index, agent in enumerate(ranked.iter_rows(named=True)):
            across, up = grid.panel(index, bacs_span, fit_span)
            for x, _ in across.ticks():
                grid.canvas.line([(x, up.start), (x, up.end)], GRID, 0.4)
            grid.canvas.text(
                across.end - 1,
                up.start - 8,
                f"spread {number(agent['spread'])}",
                "right",
                size=6,
                colour=MUTED,
            )
            grid.canvas.marks([(across(bacs), up(fit)) for bacs, fit in people], _PEOPLE, 7)
            centre = across(agent["mean_bacs"]), up(agent["mean_loocv_r2"])
            for cell in by_agent.get(agent["agent"], []):
                point = across(cell["bacs"]), up(cell["loocv_r2"])
                look = Pen(colours[cell["condition"]], markers[cell["style"]])
                grid.canvas.line([centre, point], "#b4bcc4", 0.5)
                grid.canvas.marks([point], look, 3.8 if grid.is_dense else 5)
        return grid.figure("BACS", "LOOCV R²")

    return Figure(f"robustness{view.suffix}", caption, draw)
