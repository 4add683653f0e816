"""Where a graph's nodes go and how its arrows run, for drawings large and small.

Places are complex numbers, with the imaginary part downwards, which makes turning and scaling one product.
Matplotlib's own arrows take several milliseconds each, and a figure may have hundreds.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from causalrun.report.plots.panels import in_points
from causalrun.report.plots.style import INK

_ALONG = np.linspace(0, 1, 81)


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""
    kind: str = ""
    prevents: bool = False
    """Ends in a bar instead of an arrowhead."""


class Box(NamedTuple):
    """The room that a node takes: its centre, and half its width and height."""

    centre: complex
    half_width: float
    half_height: float

    def holds(self, points: np.ndarray, scale: float = 1) -> np.ndarray:
        offsets = (points - self.centre) / scale
        inside: np.ndarray = (offsets.real / self.half_width) ** 4 + (
            offsets.imag / self.half_height
        ) ** 4 < 1
        return inside


def ring(nodes: Sequence[str]) -> dict[str, complex]:
    return {
        node: cmath.exp(1j * (math.tau * (at - 0.5) / len(nodes) - math.pi / 2))
        for at, node in enumerate(nodes)
    }


def layered(nodes: Sequence[str], edges: Iterable[Edge]) -> dict[str, complex]:
    """Places one unit apart, with causes above their effects, or left of them if a layer is too wide."""
    links = [(edge.source, edge.target) for edge in edges]
    parents = {node: [cause for cause, effect in links if effect == node] for node in nodes}
    children = {node: [effect for cause, effect in links if cause == node] for node in nodes}
    depth: dict[str, int] = {}
    for node in TopologicalSorter(parents).static_order():
        depth[node] = 1 + max((depth[parent] for parent in parents[node]), default=-1)
    for node in nodes:
        if children[node] and not parents[node]:
            depth[node] = min(depth[child] for child in children[node]) - 1
    layers = [[node for node in nodes if depth[node] == level] for level in sorted(set(depth.values()))]
    across = {node: at - (len(layer) - 1) / 2 for layer in layers for at, node in enumerate(layer)}
    # Sugiyama's sweeps: each node moves towards its neighbours, so that few links cross.
    for neighbours, order in [(parents, layers), (children, layers[::-1])] * 2 + [(parents, layers)]:
        for layer in order:
            layer.sort(key=lambda node: fmean(across[other] for other in neighbours[node] or [node]))
            across |= {node: at - (len(layer) - 1) / 2 for at, node in enumerate(layer)}
    if max(map(len, layers)) > max(5, len(layers)):
        return {node: complex(depth[node], across[node]) for node in nodes}
    return {node: complex(across[node], depth[node]) for node in nodes}


def centred(places: Mapping[str, complex]) -> tuple[dict[str, complex], complex]:
    """The places around zero, and their width and height."""
    points = np.array(list(places.values()), complex)
    extent = complex(np.ptp(points.real), np.ptp(points.imag))
    middle = complex(points.real.min(), points.imag.min()) + extent / 2
    return {node: place - middle for node, place in places.items()}, extent


def route(
    edge: Edge,
    boxes: Mapping[str, Box],
    *,
    two_way: bool = False,
    within: tuple[float, float] = (-math.inf, math.inf),
) -> np.ndarray:
    """From one node's rim to the other's, along the least bent arc that misses the rest and the way back."""
    source, target = boxes[edge.source], boxes[edge.target]
    others = [box for node, box in boxes.items() if node not in edge[:2]]
    if source is target:
        side = 1j if source.centre.imag > fmean(box.centre.imag for box in boxes.values()) + 1 else -1j
        arc = source.centre + side * (source.half_height + 4 - 8 * np.exp(1j * math.tau * _ALONG))
    else:
        bends = (
            [0.08, 0.16, 0.28]
            if two_way
            else [0, 0.06, -0.06, 0.12, -0.12, 0.2, -0.2, 0.3, -0.3, 0.45, -0.45]
        )
        arcs = source.centre + (target.centre - source.centre) * (
            _ALONG - 4j * np.outer(bends, _ALONG * (1 - _ALONG))
        )
        hits = sum(box.holds(arcs) + 0.1 * box.holds(arcs, 1.2) for box in others)
        arc = arcs[(hits + 10 * ((arcs.real < within[0]) | (arcs.real > within[1]))).sum(1).argmin()]
    outside: np.ndarray = arc[~source.holds(arc) & ~target.holds(arc)]
    return outside


class Sketch:
    """Collects lines and arrows, so that like ones are drawn in one call."""

    def __init__(self) -> None:
        self._lines: defaultdict[tuple[str, float, Any], list[complex]] = defaultdict(list)
        self._heads: defaultdict[str, list[complex]] = defaultdict(list)

    def line(self, points: Iterable[complex], colour: str = INK, width: float = 0.8, dash: Any = "-") -> None:
        self._lines[colour, width, dash] += [*points, complex(math.nan, math.nan)]

    def arrow(
        self, path: np.ndarray, colour: str, dash: Any = "-", *, bar: bool = False, head: float = 4.5
    ) -> None:
        """A line along `path` that ends in an arrowhead, or in a bar across it."""
        if len(path) < 2:
            return
        tip, width = path[-1], 0.2 + head / 7.5
        shaft = path[np.abs(path - tip) > head] if abs(path[0] - tip) > head else path[:1]
        back = cmath.rect(head, cmath.phase(shaft[-1] - tip))
        self.line(
            [*shaft[:: max(len(shaft) // 16, 1)], tip + (0.4 if bar else 0.8) * back], colour, width, dash
        )
        if bar:
            self.line([tip + back * (0.4 + 0.75j), tip + back * (0.4 - 0.75j)], colour, 1.8 * width)
        else:
            self._heads[colour] += [tip, tip + back * (1 + 0.4j), tip + back * (1 - 0.4j), tip]

    def draw(self, figure: Figure) -> None:
        points = in_points(figure)
        for (colour, width, dash), line in self._lines.items():
            figure.add_artist(
                Line2D(np.real(line), np.imag(line), lw=width, ls=dash, c=colour, transform=points)
            )
        for colour, corners in self._heads.items():
            heads = Path.make_compound_path_from_polys(
                np.c_[np.real(corners), np.imag(corners)].reshape(-1, 4, 2)
            )
            figure.add_artist(PathPatch(heads, color=colour, linewidth=0, transform=points))
