"""The pairs of queries whose difference shows explaining away or a Markov violation, on any graph."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from causalrun.networks.graph import Graph
from causalrun.networks.query import Query


class Pair(NamedTuple):
    """Two places in a list of queries. The effect is the answer at `first` minus the answer at `second`."""

    first: int
    second: int
    variable: str
    """The one variable whose state differs between the two."""


def markov_pairs(graph: Graph, queries: Sequence[Query]) -> list[Pair]:
    """Pairs that differ only in a variable which is d-separated from the target, so that the norm is 0.

    The effect is positive if seeing that variable present makes the target seem more likely to be present.

    >>> fork = Graph("Y -> A, Y -> B")
    >>> markov_pairs(fork, [Query.parse("P(A | Y=1, B=0)"), Query.parse("P(A | Y=1, B=1)")])
    [Pair(first=1, second=0, variable='B')]
    """
    return [
        pair for pair, target, rest in _contrasts(queries) if graph.separated(target, pair.variable, rest)
    ]


def explaining_away_pairs(graph: Graph, queries: Sequence[Query]) -> list[Pair]:
    """Pairs that differ only in a rival cause, where nothing joins the two causes but a present effect.

    The effect is positive if the target seems more likely to be present when its rival is absent.
    Preventers, and causes that act only together, do not compete to explain an effect, and give no pair.

    >>> collider = Graph("A -> E, B -> E")
    >>> explaining_away_pairs(collider, [Query.parse("P(A | E=1, B=1)"), Query.parse("P(A | E=1, B=0)")])
    [Pair(first=1, second=0, variable='B')]
    """
    found = []
    for (first, second, rival), target, rest in _contrasts(queries):
        causes = {target, rival}
        effects = [name for name in rest if causes <= graph.ancestors(name)]
        above = graph.ancestors(*effects).union(effects)
        between = {name for name in above if name in causes or causes & graph.ancestors(name)}
        paths = [link for link in graph.links if link.cause in between and link.effect in between]
        if (
            not any(link.prevents or link.effect in graph.combine_all for link in paths)
            and all(rest[name] for name in effects)
            and graph.separated(target, rival, rest.keys() - effects)
            and not graph.separated(target, rival, rest)
        ):
            found.append(Pair(second, first, rival))
    return found


def _contrasts(queries: Sequence[Query]) -> Iterator[tuple[Pair, str, dict[str, int]]]:
    """Queries about seeing that differ in one state, with their target and what both of them see."""
    places = {
        (query.target, query.state, frozenset(query.seen)): place
        for place, query in enumerate(queries)
        if query.rung == "see"
    }
    for (target, state, seen), place in places.items():
        for name in sorted(name for name, present in seen if present):
            rest = seen - {(name, 1)}
            if (other := places.get((target, state, rest | {(name, 0)}))) is not None:
                yield Pair(place, other, name) if state else Pair(other, place, name), target, dict(rest)
