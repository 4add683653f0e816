"""How far a predicted graph is from the true one.

A graph is a tuple of bit sets, one a variable, each holding that variable's children.
"""

from typing import TypeAlias

Graph: TypeAlias = tuple[int, ...]


def is_acyclic(graph: Graph) -> bool:
    left = (1 << len(graph)) - 1
    while left and left != (reached := _step(graph, left)):
        left = reached
    return not left


def intervention_distance(truth: Graph, predicted: Graph) -> int | None:
    """The SID of Peters and Bühlmann (2015), or None if either graph has a cycle.

    It counts the ordered pairs (i, j) where adjusting for i's predicted parents gets its effect on j wrong.
    """
    if not (is_acyclic(predicted) and is_acyclic(truth)):
        return None
    parents = _reverse(truth)
    return sum(
        _misjudged(truth, parents, 1 << cause, adjusted).bit_count()
        for cause, adjusted in enumerate(_reverse(predicted))
    )


def _misjudged(children: Graph, parents: Graph, cause: int, adjusted: int) -> int:
    """The effects for which `adjusted` blocks a causal walk from `cause`, or leaves another walk open.

    Walks, unlike paths, may turn back at an adjusted variable, so one search finds every such effect.
    """
    descendants = _descend(children, cause, 0)
    blockers = _descend(children, cause, adjusted) & adjusted
    blocked = _descend(children, blockers, 0)
    # The variables that an open non-causal walk reaches against an edge, and along one.
    up = down = cause
    new_up, new_down = _step(parents, cause | blockers) & ~cause, 0
    while new_up or new_down:
        up, down = up | new_up, down | new_down
        new_up, new_down = (
            _step(parents, new_up & ~adjusted | new_down & adjusted) & ~up,
            _step(children, (new_up | new_down) & ~adjusted) & ~down,
        )
    # A predicted parent is taken to be unaffected, which is wrong only for a true descendant.
    return (blocked | up | down) & ~adjusted & ~cause | descendants & adjusted


def _descend(children: Graph, start: int, stops: int) -> int:
    """Everything below `start`, going no further than `stops`."""
    found = 0
    while start:
        new = _step(children, start) & ~found
        found |= new
        start = new & ~stops
    return found


def _step(graph: Graph, variables: int) -> int:
    reached = 0
    while variables:
        last = variables.bit_length() - 1
        reached |= graph[last]
        variables ^= 1 << last
    return reached


def _reverse(graph: Graph) -> Graph:
    return tuple(
        sum(1 << source for source, children in enumerate(graph) if children >> target & 1)
        for target in range(len(graph))
    )
