"""The plots that studies share. Each takes a frame and returns a block, or None if it has nothing to show.

Columns `NAME_lo` and `NAME_hi` are drawn as the interval of `NAME`. Rows, series and panels keep the
frame's order. Past a readable number they are cut, and the caption says so.
"""

from causalrun.report.plots.canvas import PALETTE, Canvas
from causalrun.report.plots.dot_plot import dots
from causalrun.report.plots.graph_plot import Edge, Graph, graphs
from causalrun.report.plots.heat_map import heat
from causalrun.report.plots.line_plot import lines

__all__ = ["PALETTE", "Canvas", "Edge", "Graph", "dots", "graphs", "heat", "lines"]
