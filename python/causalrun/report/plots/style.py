"""How every figure looks. Lengths are in points."""

from typing import Any, TypeAlias

from matplotlib.markers import TICKDOWN

Look: TypeAlias = dict[str, Any]
"""The properties of a matplotlib line."""

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
"""Okabe and Ito's colours for colour-blind readers, with brown for their yellow, which is faint on white."""
INK, MUTED, GREY, FAINT, GRID, WASH = "#1c2128", "#59636e", "#9aa3ad", "#d3d8de", "#dde1e6", "#f4f6f8"
DASHES = ((0, (3, 2)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)))
REFERENCE: Look = {"color": INK, "linestyle": DASHES[0], "linewidth": 0.7}
GRID_LINE: Look = {"color": GRID, "linewidth": 0.4, "zorder": 0.4}
TICK: Look = {"color": MUTED, "linestyle": "", "clip_on": False, "marker": TICKDOWN}
TICK |= {"markersize": 2, "markeredgewidth": 0.5}
BACKGROUND: Look = {"color": FAINT, "linewidth": 0.5, "zorder": 1.8}
"""For series past those that get a colour."""
WIDTH = 490.0
"""The text width of a two-column paper."""
TYPE, SMALL_TYPE = 7.0, 6.0
FONT = "DejaVu Sans"
"""It ships with matplotlib. The fonts that a browser falls back on are narrower, so the text still fits."""

STYLE: dict[str, Any] = {
    "font.sans-serif": [FONT, "Helvetica", "Arial"],
    "font.size": TYPE,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": MUTED,
    "axes.facecolor": "none",
    "axes.linewidth": 0.5,
    **{f"axes.spines.{side}": False for side in ("left", "top", "right")},
    "axes.titley": 1,  # A title that finds its own height measures the whole panel.
    "axes.titlepad": 4,
    "lines.linewidth": 1,
    "lines.markersize": 3.6,
    "lines.markeredgewidth": 0,
    "lines.solid_capstyle": "butt",
    "lines.scale_dashes": False,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.5,
    "legend.handletextpad": 0.5,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "causalrun",
}


def look(index: int) -> Look:
    """A series' colour, and a shape that repeats it for print in grey."""
    marker = "osD^vPX<"[index % len(PALETTE)]
    return {
        "color": PALETTE[index % len(PALETTE)],
        "marker": marker,
        "markersize": 3.1 if marker in "sD" else 3.8,
    }
