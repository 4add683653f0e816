"""A sheet measured in points from its top left corner, which becomes a matplotlib figure.

Plots lay themselves out on it in one pass. Matplotlib's axes, ticks and layout engines would take most of
a whole run's time, and a figure made to measure keeps its type one size with 3 agents and with 40.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from causalrun.core.labels import printable
from causalrun.report.plots.lettering import FONT, TYPE, Label, Lettering, shorten, text_width

Point: TypeAlias = tuple[float, float]
Dash: TypeAlias = tuple[float, ...]

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
"""Okabe and Ito's colours for colour-blind readers, with brown for their yellow, which is faint on white."""
MARKERS = "osD^vPX<"
INK, MUTED, GRID, WASH = "#1c2128", "#59636e", "#dde1e6", "#f4f6f8"
WIDTH = 490.0
"""The text width of a two-column paper."""
DASHED: Dash = (3.0, 2.0)

STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": [FONT, "Helvetica", "Arial"],
    "font.size": TYPE,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "causalrun",
    "savefig.bbox": "standard",
    "savefig.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


class Pen(NamedTuple):
    """How one series looks. Shape repeats what colour says, for print in grey."""

    colour: str = INK
    marker: str = ""
    dash: Dash | None = ()
    """Empty for a solid line, None for no line."""
    hollow: bool = False


def pen(index: int) -> Pen:
    return Pen(PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)])


class Canvas:
    """Bottom to top: fills, lines from thin to thick, markers, text. Like marks are drawn in one call."""

    def __init__(self, width: float = WIDTH) -> None:
        self.width = width
        self._fills: defaultdict[tuple[str, float], list[Sequence[Point]]] = defaultdict(list)
        self._lines: defaultdict[tuple[str, float, Dash], list[Sequence[Point]]] = defaultdict(list)
        self._marks: defaultdict[tuple[Pen, float], list[Point]] = defaultdict(list)
        self._labels: list[Label] = []

    def fill(self, outline: Sequence[Point], colour: str, opacity: float = 1) -> None:
        self._fills[colour, opacity].append([*outline, outline[0]])

    def box(self, left: float, top: float, width: float, height: float, colour: str) -> None:
        right, bottom = left + width, top + height
        self.fill([(left, top), (right, top), (right, bottom), (left, bottom)], colour)

    def line(self, points: Sequence[Point], colour: str = INK, width: float = 0.8, dash: Dash = ()) -> None:
        if len(points) > 1:
            self._lines[colour, width, dash].append(points)

    def marks(self, points: Iterable[Point], look: Pen, size: float = 3.6) -> None:
        if look.marker:
            self._marks[look, size * (0.85 if look.marker in "sD" else 1)].extend(points)

    def text(
        self,
        x: float,
        y: float,
        text: object,
        align: Literal["left", "center", "right"] = "left",
        *,
        size: float = TYPE,
        colour: str = INK,
        angle: float = 0,
    ) -> None:
        """One line of text, whose middle is at the height `y`."""
        x, y = (x + 0.35 * size, y) if angle == 90 else (x, y + 0.35 * size)
        if text := printable(text):
            self._labels.append(Label(x, y, text, align, size, colour, angle))

    def legend(self, entries: Sequence[tuple[str, Pen]], left: float = 2, top: float = 0) -> float:
        """Rows of keys, which have a band of the sheet to themselves. Returns where the band ends."""
        x, y = left, top + 7
        for name, look in entries:
            label = shorten(name, 200)
            key = 6 if look.dash is None else 15
            if x > left and x + key + 4 + text_width(label) > self.width:
                x, y = left, y + 11
            if look.dash is not None:
                self.line([(x, y), (x + key, y)], look.colour, 1, look.dash)
            self.marks([(x + key / 2, y)], look)
            self.text(x + key + 4, y, label)
            x += key + 16 + text_width(label)
        return y + 9 if entries else top

    def figure(self, height: float) -> Figure:
        figure = Figure(figsize=(self.width / 72, height / 72))
        artists: list[Artist] = [
            PathPatch(_path(outlines), facecolor=colour, alpha=opacity, linewidth=0)
            for (colour, opacity), outlines in self._fills.items()
        ]
        artists += [
            PathPatch(
                _path(lines),
                fill=False,
                edgecolor=colour,
                linewidth=width,
                linestyle=(0, [length / width for length in dash]) if dash else "-",
                joinstyle="round",
            )
            for (colour, width, dash), lines in sorted(self._lines.items(), key=lambda item: item[0][1])
        ]
        artists += [
            Line2D(
                [x for x, _ in points],
                [y for _, y in points],
                linestyle="",
                marker=look.marker,
                markersize=size,
                color=look.colour,
                markerfacecolor="white" if look.hollow else look.colour,
                markeredgewidth=0.7 if look.hollow else 0,
            )
            for (look, size), points in self._marks.items()
        ]
        sheet = Affine2D().scale(1 / 72, -1 / 72).translate(0, height / 72) + figure.dpi_scale_trans
        for artist in [*artists, Lettering(self._labels)]:
            artist.set_transform(sheet)
            figure.add_artist(artist)
        return figure


def _path(lines: list[Sequence[Point]]) -> Path:
    codes = [code for line in lines for code in [Path.MOVETO, *[Path.LINETO] * (len(line) - 1)]]
    return Path([point for line in lines for point in line], codes)
