"""A query as a small picture of its network, in which each node shows what is known, set or asked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from causalrun.report.plots.diagram import Box, Edge, Sketch, centred, route
from causalrun.report.plots.panels import in_points
from causalrun.report.plots.style import FAINT, GREY, INK, MUTED, SMALL_TYPE
from causalrun.report.plots.text import text_width

States: TypeAlias = Sequence[tuple[str, int]]
Query: TypeAlias = tuple[str, int, States, States, States]
"""The variable asked about and its state, then the (variable, state) pairs seen, set and supposed."""
_Node: TypeAlias = tuple[str, int | str | None]
"""A marker, and a state or a sign."""

_MEANINGS: dict[_Node, str] = {
    ("o", 1): "present",
    ("o", 0): "absent",
    ("o", None): "unknown",
    ("o", "?"): "asked about",
    ("o", "¬?"): "asked if absent",
    ("s", 1): "made present",
    ("s", 0): "made absent",
    ("D", 1): "supposed present",
    ("D", 0): "supposed absent",
}
_WORLD_GAP, _KEY_HEIGHT = 8, 12


class Glyphs:
    """The glyphs of one network. A counterfactual has two: what happened, and below it what is supposed."""

    def __init__(self, places: Mapping[str, complex], edges: Sequence[Edge]) -> None:
        self._size = 8.0 if len(places) <= 5 else 6.0
        places, extent = centred(places)
        step = 2.1 * self._size
        self._boxes = {node: Box(step * place, *[self._size / 2 + 0.3] * 2) for node, place in places.items()}
        self._paths = [(edge, route(edge, self._boxes)) for edge in edges]
        reach = max((np.abs(path.real).max(initial=0) for _, path in self._paths), default=0)
        self.width = max(step * extent.real + self._size, 2 * reach)
        self._height = step * extent.imag + self._size
        self._sketch = Sketch()
        self._nodes: defaultdict[_Node, list[complex]] = defaultdict(list)

    def height(self, queries: Iterable[Query]) -> float:
        return 2 * self._height + _WORLD_GAP if any(query[4] for query in queries) else self._height

    def add(self, query: Query, top: complex) -> None:
        """A glyph whose upper edge has its middle at `top`."""
        target, state, seen, done, supposed = query
        made: dict[str, _Node] = {node: ("s", value) for node, value in done}
        facts: dict[str, _Node] = {node: ("o", value) for node, value in seen}
        asked: dict[str, _Node] = {target: ("o", "?" if state else "¬?")}
        centre = top + 0.5j * self._height
        self._world(facts | made | ({} if supposed else asked), centre)
        if supposed:
            rule = top + 1j * (self._height + _WORLD_GAP / 2)
            self._sketch.line([rule - self.width / 2, rule + self.width / 2], FAINT, 0.5)
            imagined: dict[str, _Node] = {node: ("D", value) for node, value in supposed}
            self._world(made | imagined | asked, centre + 1j * (self._height + _WORLD_GAP))

    def draw(self, figure: Figure, key_top: float) -> None:
        """Draws all the glyphs, and a key of up to two lines to the nodes that they use."""
        used = [node for node in _MEANINGS if node in self._nodes]
        for row, nodes in enumerate(
            filter(None, [[n for n in used if (n[0] == "o") == seen] for seen in (True, False)])
        ):
            widths = [text_width(_MEANINGS[node]) + 26 for node in nodes]
            starts = 36 * figure.get_figwidth() + 12 - sum(widths) / 2 + np.cumsum([0, *widths[:-1]])
            for node, x in zip(nodes, starts, strict=True):
                self._nodes[node].append(place := complex(x, key_top + _KEY_HEIGHT * (row + 0.5)))
                figure.text(
                    x + 8, place.imag, _MEANINGS[node], va="center", color=MUTED, transform=in_points(figure)
                )
        self._sketch.draw(figure)
        for (shape, state), places in self._nodes.items():
            size = self._size * {"o": 1, "s": 0.95, "D": 0.85}[shape]
            marks: list[tuple[Any, ...]] = [
                (shape, size, INK if state == 1 else "white", GREY if state is None else INK, 0.7)
            ]
            if state == 0:
                marks.append(("x", 0.48 * self._size, INK, INK, 0.7))
            elif isinstance(state, str):
                marks.append((_sign(state), (0.62 if state == "?" else 0.75) * self._size, INK, INK, 0.1))
            for marker, ms, mfc, mec, mew in marks:
                xs, ys = np.real(places), np.imag(places)
                figure.add_artist(
                    Line2D(
                        xs,
                        ys,
                        ls="",
                        marker=marker,
                        ms=ms,
                        mfc=mfc,
                        mec=mec,
                        mew=mew,
                        transform=in_points(figure),
                    )
                )

    def _world(self, nodes: Mapping[str, _Node], centre: complex) -> None:
        for edge, path in self._paths:
            # Setting a variable cuts the links into it.
            is_cut = nodes.get(edge.target, "o")[0] != "o"
            self._sketch.arrow(
                centre + path, FAINT if is_cut else MUTED, bar=edge.prevents, head=0.38 * self._size
            )
        for name, box in self._boxes.items():
            self._nodes[nodes.get(name, ("o", None))].append(centre + box.centre)


def key_height(queries: Iterable[Query]) -> float:
    return _KEY_HEIGHT * (1 + any(query[3] or query[4] for query in queries))


def _sign(text: str) -> Path:
    path = TextPath((0, 0), text, size=SMALL_TYPE)
    return path.transformed(Affine2D().translate(*-path.get_extents().get_points().mean(0)))
