"""Small directed graphs. Places are complex numbers here, which makes turning and scaling one product."""

import cmath
import math
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import matplotlib.figure

from causalrun.report.blocks import Figure
from causalrun.report.plots import layout
from causalrun.report.plots.canvas import DASHED, INK, MUTED, PALETTE, WASH, WIDTH, Canvas, Pen, Point
from causalrun.report.plots.lettering import text_width, wrap

_MOST_GRAPHS = 24
_TYPE = 6.0
_DASHES = ((), DASHED, (1.0, 1.5), (5.0, 1.5, 1.0, 1.5))


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""
    kind: str = ""


class Graph(NamedTuple):
    nodes: Sequence[str] | Mapping[str, Point]
    """Names, which are laid on a ring, or names with their places in any unit, y upwards."""
    edges: Sequence[Edge]


class _Node(NamedTuple):
    centre: complex
    half_width: float
    half_height: float

    def holds(self, point: complex) -> bool:
        offset = point - self.centre
        return (
            abs(offset.real / (self.half_width + 1.5)) ** 4 + abs(offset.imag / (self.half_height + 1.5)) ** 4
            < 1
        )


def graphs(
    name: str, caption: str, panels: Mapping[str, Graph], *, kinds: Sequence[str] = ()
) -> Figure | None:
    """A panel for each titled graph. Each of `kinds` gets a colour, a dash and a key."""
    shown = dict(islice(((title, graph) for title, graph in panels.items() if graph.nodes), _MOST_GRAPHS))
    if not shown:
        return None
    if len(panels) > _MOST_GRAPHS:
        caption += f" Only the first {_MOST_GRAPHS} of {len(panels):,} graphs are shown."
    pens = {
        kind: Pen(PALETTE[index % len(PALETTE)], dash=_DASHES[index % len(_DASHES)])
        for index, kind in enumerate(kinds)
    }

    def draw() -> matplotlib.figure.Figure:
        most_nodes = max(len(graph.nodes) for graph in shown.values())
        columns = layout.columns_for(len(shown), 3 if most_nodes <= 5 else 2 if most_nodes <= 12 else 1)
        width = min(WIDTH / columns, max(260, 24 * most_nodes))
        height = 90 if most_nodes <= 2 else 0.8 * width
        canvas = Canvas(columns * width)
        top = canvas.legend(list(pens.items()))
        band = height + (heading := layout.title_height(shown, width - 8))
        for index, (title, graph) in enumerate(shown.items()):
            left, upper = index % columns * width, top + index // columns * band + heading
            layout.title(canvas, title, left + 4, width - 8, upper)
            if index % columns:
                canvas.line([(left, upper), (left, upper + height - 6)], MUTED, 0.25)
            _graph(canvas, graph, complex(left + width / 2, upper + height / 2), width, height, pens)
        return canvas.figure(top + math.ceil(len(shown) / columns) * band)

    return Figure(name, caption, draw)


def arrow(canvas: Canvas, path: Sequence[complex], look: Pen, head: float = 4.5, width: float = 0.8) -> None:
    """A line through `path` whose head ends on the last point."""
    tip = path[-1]
    shaft = [point for point in path if abs(point - tip) > head] or [path[0]]
    back = cmath.rect(head, cmath.phase(shaft[-1] - tip))
    canvas.line(_points([*shaft, tip + 0.8 * back]), look.colour, width, look.dash or ())
    canvas.fill(_points([tip, tip + back * (1 + 0.4j), tip + back * (1 - 0.4j)]), look.colour)


def _graph(
    canvas: Canvas, graph: Graph, middle: complex, width: float, height: float, pens: dict[str, Pen]
) -> None:
    labels = {node: wrap(node, 0.28 * width, _TYPE, 3) or [""] for node in graph.nodes}
    halves = {
        node: (max(7, max(text_width(line, _TYPE) for line in lines) / 2 + 4), 3.6 * len(lines) + 3.4)
        for node, lines in labels.items()
    }
    pairs = {(edge.source, edge.target) for edge in graph.edges}
    loops = any(source == target for source, target in pairs)
    reach_x = width / 2 - max(half for half, _ in halves.values()) - 10
    reach_y = height / 2 - max(half for _, half in halves.values()) - (26 if loops else 8)
    nodes = {
        node: _Node(middle + complex(x * reach_x, -y * reach_y), *halves[node])
        for node, (x, y) in _places(graph).items()
    }
    for name, node in nodes.items():
        outline = [node.centre + complex(node.half_width * x, node.half_height * y) for x, y in _ROUNDED]
        canvas.fill(_points(outline), WASH)
        canvas.line(_points(outline), MUTED, 0.6)
        for index, line in enumerate(labels[name]):
            y = node.centre.imag + 7.2 * (index - (len(labels[name]) - 1) / 2)
            canvas.text(node.centre.real, y, line, "center", size=_TYPE)
    for edge in graph.edges:
        source, target, look = nodes[edge.source], nodes[edge.target], pens.get(edge.kind, Pen(INK))
        if source is target:
            side = 1j if source.centre.imag > middle.imag + 1 else -1j
            centre = source.centre + side * (source.half_height + 5)
            path = [centre - 8 * side * cmath.exp(1j * math.tau * step / 48) for step in range(49)]
            label_at = centre + 13 * side
        else:
            path, label_at = _route(
                source, target, list(nodes.values()), (edge.target, edge.source) in pairs, edge.label
            )
        if len(path := [point for point in path if not source.holds(point) and not target.holds(point)]) > 1:
            arrow(canvas, [*path[:-1:2], path[-1]], look)
        if edge.label:
            canvas.text(label_at.real, label_at.imag, edge.label, "center", size=_TYPE, colour=look.colour)


def _route(
    source: _Node, target: _Node, nodes: list[_Node], two_way: bool, label: str
) -> tuple[list[complex], complex]:
    """The least bent arc that misses the other nodes and the edge coming back, and its label's place."""
    chord = target.centre - source.centre
    others = [node for node in nodes if node is not source and node is not target]
    arcs = (
        [source.centre + chord * (t - 4j * bend * t * (1 - t)) for t in (step / 80 for step in range(81))]
        for bend in ((0.08, 0.16, 0.28) if two_way else (0, 0.12, -0.12, 0.25, -0.25))
    )
    first = next(arcs)
    path = next(
        (
            arc
            for arc in (first, *arcs)
            if not any(node.holds(point) for node in others for point in arc[::4])
        ),
        first,
    )
    outward = cmath.rect(1, cmath.phase(-1j * chord))
    # Off the middle, where the diagonals of a ring cross.
    anchor = path[40 if len(nodes) < 4 else 32]
    return path, anchor + outward * (
        3 + abs(outward.real) * text_width(label, _TYPE) / 2 + abs(outward.imag) * 3
    )


def _places(graph: Graph) -> dict[str, Point]:
    """Each node's place, stretched to fill the square from −1 to 1."""
    if isinstance(graph.nodes, Mapping):
        places = dict(graph.nodes)
    else:
        count = len(graph.nodes)
        angles = (math.pi / 2 + math.tau * (0.5 - index) / count for index in range(count))
        places = {
            node: (math.cos(angle), math.sin(angle)) for node, angle in zip(graph.nodes, angles, strict=True)
        }

    def stretch(values: Sequence[float]) -> list[float]:
        low, high = min(values), max(values)
        return [(2 * value - low - high) / (high - low) if high - low > 1e-9 else 0 for value in values]

    xs, ys = zip(*places.values(), strict=True)
    return dict(zip(places, zip(stretch(xs), stretch(ys), strict=True), strict=True))


def _points(path: Sequence[complex]) -> list[Point]:
    return [(point.real, point.imag) for point in path]


_ROUNDED = [
    (math.copysign(abs(turn.real) ** 0.5, turn.real), math.copysign(abs(turn.imag) ** 0.5, turn.imag))
    for turn in (cmath.exp(1j * math.tau * step / 48) for step in range(49))
]
"""The outline of x⁴ + y⁴ = 1, a box with round corners."""
