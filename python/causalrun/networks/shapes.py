"""The three graphs of three variables and two generating links."""

from collections.abc import Sequence
from itertools import permutations
from typing import Literal, TypeAlias, get_args

from causalrun.fitting import triples
from causalrun.networks.graph import Graph

Shape: TypeAlias = Literal["collider", "fork", "chain"]

SHAPES: dict[Shape, tuple[tuple[int, int], ...]] = {
    shape: tuple(("E12".index(cause), "E12".index(effect)) for cause, effect in triples.LINKS[shape])
    for shape in get_args(Shape)
}
"""Their links, as (cause, effect). The middle variable is 0, and the outer ones are 1 and 2."""


def shape_of(graph: Graph, listed: Sequence[str]) -> tuple[Shape, tuple[str, ...]] | None:
    """A graph's shape, if any, and its variables by number. Of two alike, the first `listed` is 1."""
    if len(listed) != 3 or graph.combine_all:
        return None
    for shape, arrows in SHAPES.items():
        for names in permutations(listed):
            if set(graph.links) == {(names[cause], names[effect], False) for cause, effect in arrows}:
                return shape, names
    return None
