"""Directed graphs with named nodes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import matplotlib.figure

from causalrun.core.labels import printable
from causalrun.report.blocks import Figure
from causalrun.report.plots.diagram import Box, Edge, Sketch, centred, layered, ring, route
from causalrun.report.plots.panels import columns_for, in_points, sheet
from causalrun.report.plots.style import DASHES, INK, MUTED, PALETTE, SMALL_TYPE, TYPE, WASH, WIDTH, Look
from causalrun.report.plots.text import text_width, wrap

_MOST_GRAPHS = 24
_NODE = {
    "boxstyle": "round,pad=0.5,rounding_size=0.8",
    "facecolor": WASH,
    "edgecolor": MUTED,
    "linewidth": 0.6,
}


class Graph(NamedTuple):
    nodes: Sequence[str] | Mapping[str, tuple[float, float]]
    """Names, which are laid on a ring, or names with their places in any unit, y upwards."""
    edges: Sequence[Edge]


def graphs(
    name: str, caption: str, panels: Mapping[str, Graph], *, kinds: Sequence[str] = ()
) -> Figure | None:
    """A panel for each titled graph, which may have cycles. Each of `kinds` gets a colour, a dash and a key.

    >>> graphs("moves", "Transitions.", {"calm": Graph(["a", "b"], [Edge("a", "b", "0.4")])}).name
    'moves'
    """
    shown = dict(islice(((title, graph) for title, graph in panels.items() if graph.nodes), _MOST_GRAPHS))
    if not shown:
        return None
    if len(panels) > _MOST_GRAPHS:
        caption += f" Only the first {_MOST_GRAPHS} of {len(panels):,} graphs are shown."
    looks: dict[str, Look] = {
        kind: {"color": PALETTE[index % len(PALETTE)], "linestyle": ("-", *DASHES)[index % 4]}
        for index, kind in enumerate(kinds)
    }

    def draw() -> matplotlib.figure.Figure:
        most_nodes = max(len(graph.nodes) for graph in shown.values())
        columns = columns_for(len(shown), 3 if most_nodes <= 5 else 2 if most_nodes <= 12 else 1)
        width = min(WIDTH / columns, max(260, 24 * most_nodes))
        height, titles = 90 if most_nodes <= 2 else 0.8 * width, [wrap(title, width - 8) for title in shown]
        heading = 5 + 1.2 * TYPE * max(len(title.splitlines()) for title in titles)
        figure, top = sheet(columns * width, math.ceil(len(shown) / columns) * (heading + height), [looks], 2)
        sketch = Sketch()
        for index, (title, (nodes, edges)) in enumerate(zip(titles, shown.values(), strict=True)):
            corner = complex(index % columns * width, top + index // columns * (heading + height) + heading)
            figure.text(
                corner.real + width / 2, corner.imag - 4, title, ha="center", transform=in_points(figure)
            )
            if index % columns:
                sketch.line([corner, corner + 1j * (height - 6)], MUTED, 0.25)
            places = (
                {node: complex(x, -y) for node, (x, y) in nodes.items()}
                if isinstance(nodes, Mapping)
                else ring(nodes)
            )
            labels = {node: wrap(node, 0.28 * width, SMALL_TYPE, 3) for node in nodes}
            boxes = _fit(places, labels, corner, complex(width, height), SMALL_TYPE, edges)
            _draw_graph(figure, sketch, boxes, labels, edges, looks, SMALL_TYPE)
        sketch.draw(figure)
        return figure

    return Figure(name, caption, draw)


def network(
    name: str, caption: str, variables: Sequence[str], links: Iterable[tuple[str, str] | Edge]
) -> Figure | None:
    """A causal network in layers, laid out as in the glyphs of `profiles`.

    A link is (cause, effect), or an `Edge` if it has a label or prevents its effect.

    >>> links = [("rain", "mould"), Edge("sun", "mould", "0.8", prevents=True)]
    >>> network("network", "The network.", ["rain", "sun", "mould"], links).caption
    'The network. A link that ends in a bar prevents its effect.'
    """
    if not variables:
        return None
    edges = [Edge(*link) for link in links]
    if any(edge.prevents for edge in edges):
        caption += " A link that ends in a bar prevents its effect."

    def draw() -> matplotlib.figure.Figure:
        places, extent = centred(layered(variables, edges))
        columns, rows = extent.real + 1, extent.imag + 1
        # Links that run sideways need more room between the names, and links that skip a layer room to bend.
        sideways = any(places[edge.source].imag >= places[edge.target].imag for edge in edges)
        labels = {
            node: wrap(node, min(WIDTH / columns - (40 if sideways else 20), 110), TYPE, 4)
            for node in variables
        }
        widest = max(_box(0, label, TYPE).half_width for label in labels.values()) * 2
        tallest = max(_box(0, label, TYPE).half_height for label in labels.values()) * 2
        size = complex(
            min(WIDTH, columns * (widest + (110 if sideways else 36))),
            rows * (tallest + (8 if sideways else 28)),
        )
        margin = min(WIDTH - size.real, 0.5 * size.imag) / 2
        figure, top = sheet(size.real + 2 * margin, size.imag, [], 0)
        sketch, boxes = Sketch(), _fit(places, labels, complex(margin, top), size, TYPE, edges)
        _draw_graph(figure, sketch, boxes, labels, edges, {}, TYPE)
        sketch.draw(figure)
        return figure

    return Figure(name, caption, draw)


def _box(centre: complex, label: str, size: float) -> Box:
    lines = label.split("\n")
    return Box(
        centre,
        max(text_width(line, size) for line in lines) / 2 + size / 2 + 2.5,
        size * (0.6 * len(lines) + 0.4) + 2,
    )


def _fit(
    places: Mapping[str, complex],
    labels: Mapping[str, str],
    corner: complex,
    size: complex,
    type_size: float,
    edges: Sequence[Edge],
) -> dict[str, Box]:
    """The nodes, spread to fill a panel."""
    boxes = {node: _box(0, label, type_size) for node, label in labels.items()}
    places, extent = centred(places)
    loops = any(edge.source == edge.target for edge in edges)
    width = size.real - 2 * max(box.half_width for box in boxes.values()) - 12
    height = size.imag - 2 * max(box.half_height for box in boxes.values()) - (50 if loops else 10)
    across, down = width / max(extent.real, 1e-6), height / max(extent.imag, 1e-6)
    return {
        node: boxes[node]._replace(centre=corner + size / 2 + complex(place.real * across, place.imag * down))
        for node, place in places.items()
    }


def _draw_graph(
    figure: matplotlib.figure.Figure,
    sketch: Sketch,
    boxes: Mapping[str, Box],
    labels: Mapping[str, str],
    edges: Sequence[Edge],
    looks: Mapping[str, Look],
    size: float,
) -> None:
    middle: Look = {"ha": "center", "va": "center", "transform": in_points(figure)}
    for node, box in boxes.items():
        figure.text(box.centre.real, box.centre.imag, labels[node], size=size, bbox=_NODE, **middle)
    pairs = {edge[:2] for edge in edges}
    for edge in edges:
        path = route(
            edge,
            boxes,
            two_way=(edge.target, edge.source) in pairs,
            within=(1, 72 * figure.get_figwidth() - 1),
        )
        look = looks.get(edge.kind, {"color": INK, "linestyle": "-"})
        sketch.arrow(path, look["color"], look["linestyle"], bar=edge.prevents)
        if edge.label and len(path) > 2:
            # Off the middle, where the diagonals of a ring cross.
            at = len(path) // 2 if len(boxes) < 4 or edge.source == edge.target else len(path) * 2 // 5
            outward = -1j * (heading := path[at + 1] - path[at - 1]) / abs(heading)
            place = path[at] + outward * (
                3 + abs(outward.real) * text_width(edge.label, SMALL_TYPE) / 2 + abs(outward.imag) * 3
            )
            figure.text(
                place.real, place.imag, printable(edge.label), size=SMALL_TYPE, color=look["color"], **middle
            )
