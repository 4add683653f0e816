"""The plots that studies share. Each returns a block, or None if it has nothing to show.

Columns `NAME_lo` and `NAME_hi` are drawn as the interval of `NAME`, and `NAME_lo_new` and `NAME_hi_new` as a
paler one around it. Rows, series and panels keep the frame's order. Past a readable number they are cut,
and the caption says so.
"""

from causalrun.report.plots.diagram import Edge
from causalrun.report.plots.dot_plot import dots
from causalrun.report.plots.graph_plot import Graph, graphs, network
from causalrun.report.plots.heat_map import heat
from causalrun.report.plots.line_plot import conditions, lines
from causalrun.report.plots.profile_plot import profile_panels, profiles

__all__ = [
    "Edge",
    "Graph",
    "conditions",
    "dots",
    "graphs",
    "heat",
    "lines",
    "network",
    "profile_panels",
    "profiles",
]
