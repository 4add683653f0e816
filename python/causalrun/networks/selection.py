"""Choosing queries that pin down a network's parameters and tell the three rungs apart.

Any change to the choice makes new prompts, whose replies cost money.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, combinations, compress, islice, pairwise, permutations, product, zip_longest
from random import Random
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from causalrun.fitting import Circuit
from causalrun.networks.network import FREE, Network
from causalrun.networks.pairs import explaining_away_pairs, markov_pairs
from causalrun.networks.query import RUNGS, Query, Rung

T = TypeVar("T")

_FRAMES = {"see": 50, "do": 50, "imagine": 25}
"""How many combinations of variables and states the candidates are drawn from, at each length."""
_AT_ONCE = 60
_PAIRS = 6
_CONTROL_EVERY = 5
_TYPICAL = {"prior": 0.45, "leak": 0.15, "strength": 0.7, "prevention": 0.7}
_GAPS = (0.1, 0.02)
"""Two answers differ clearly, or at least noticeably, when they are this far apart."""


def choose_queries(
    network: Network, counts: Mapping[Rung, int], seed: int, *numbers: Mapping[str, float]
) -> list[Query]:
    """Up to `counts` queries of each rung: fewer only if the network has no more.

    First come those that say most about parameters not yet identified. Then come pairs that show explaining
    away and Markov violations, and the queries whose rival readings give the most distinct answers.
    Evidence is left out if any of `numbers`, which are values of `noisy-or-free`, makes it impossible.
    """
    circuit = network.circuit((), FREE)
    kinds = [role.kind for role in circuit.roles]
    # Unequal values, since equal ones can hide a difference between two queries.
    uneven = Random(0)
    typical = np.array([_TYPICAL[kind] + uneven.uniform(-0.05, 0.05) for kind in kinds])
    stated = [[given.get(name, 0.5) for name in circuit.parameters] for given in numbers]
    tied = np.array([[kind == shared for shared in _TYPICAL] for kind in kinds], float)

    chosen: list[Query] = []
    known = np.empty((0, len(kinds)))
    for rung in (rung for rung in RUNGS if counts.get(rung)):
        pool = _candidates(network, rung)
        Random(f"{seed} {rung}").shuffle(pool)
        readings = _readings(network, pool, np.vstack([typical, *stated])).round(6)
        possible = np.isfinite(readings.sum(axis=(0, 2)))
        answers = dict(compress(zip(pool, readings[0].tolist(), strict=True), possible))
        pool = list(answers)
        if not pool:
            continue
        if rung == "see":
            ranked, telling = [*_paired(network, pool), *pool], pool
        else:
            tiers = _by_gap(network, answers)
            ranked, telling = list(chain(*tiers)), next(filter(None, tiers))
            # Without some changes that do reach the target, ignoring every change would be right.
            if not any(_reaches(network, query) for query in telling):
                controls = [query for query in ranked if _reaches(network, query) and not query.seen]
                for place, query in enumerate(controls, 1):
                    ranked.insert(_CONTROL_EVERY * place - 1, query)
        slopes = _slopes(network, telling, typical)
        shared = list(_informative(slopes @ tied, known @ tied))
        free = _informative(slopes, np.vstack([known, slopes[shared]]))
        first = [telling[place] for place in (*shared, *free)]
        taken = list(dict.fromkeys([*first, *ranked]))[: counts[rung]]
        known = np.vstack([known, _slopes(network, taken, typical)])
        chosen += taken
    return chosen


def _candidates(network: Network, rung: Rung) -> list[Query]:
    """Queries that are short enough to read. They do not depend on the seed, and so nor does their number."""
    random, found = Random(rung), []
    for more in range(3 if rung == "see" else 2):
        # A target, the variable that is varied, set or supposed, and the states of some more.
        frames = [
            (target, name, tuple(zip(others, states, strict=True)))
            for target, name in permutations(network.variables, 2)
            for others in combinations(
                [other for other in network.variables if other not in (target, name)], more
            )
            for states in product((0, 1), repeat=more)
        ]
        for target, name, rest in random.sample(frames, min(len(frames), _FRAMES[rung])):
            for state in (0, 1):
                given, opposite = ((name, state),), ((name, 1 - state),)
                if rung == "see":
                    found.append(Query(target, seen=given + rest))
                elif rung == "do":
                    found.append(Query(target, seen=rest, done=given))
                else:
                    outcomes = (), ((target, 0),), ((target, 1),)
                    found += [Query(target, seen=opposite + rest + end, supposed=given) for end in outcomes]
    for effect in network.variables if rung == "see" else ():
        causes = network.parents(effect)
        for alone in (None, *causes):
            found.append(Query(effect, seen=tuple((cause, int(cause == alone)) for cause in causes)))
        for (cause, rival), state in product(pairwise(causes), (0, 1)):
            found.append(Query(cause, seen=((rival, state), (effect, 1))))
    return list(dict.fromkeys(query._replace(seen=network.ordered(query.seen)) for query in found))


def _readings(network: Network, pool: Sequence[Query], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """By row of `values` and by query of one rung: its answer, and then those of its rivals."""
    places: dict[Query, int] = {}
    columns = [
        [places.setdefault(one, len(places)) for one in (query, *query.rivals().values())] for query in pool
    ]
    answers = [circuit.predict(values, impossible="nan") for circuit in _circuits(network, list(places))]
    return np.hstack(answers)[:, columns]


def _circuits(network: Network, queries: Sequence[Query]) -> Iterator[Circuit]:
    """A few queries at a time, since all of a dense network's would be past the size of one circuit."""
    return (network.circuit(queries[at : at + _AT_ONCE], FREE) for at in range(0, len(queries), _AT_ONCE))


def _paired(network: Network, pool: Sequence[Query]) -> list[Query]:
    pairs = _in_turn([explaining_away_pairs(network, pool), markov_pairs(network, pool)])
    return [pool[place] for pair in islice(pairs, _PAIRS) for place in pair[:2]]


def _by_gap(network: Network, answers: Mapping[Query, list[float]]) -> list[list[Query]]:
    """The queries whose rivals differ clearly, those whose rivals differ noticeably, and the rest.

    Each list takes turns among kinds of query: whether the change reaches the target, and whether the
    rivals differ from each other too.
    """
    tiers: list[dict[tuple[bool, bool], list[Query]]] = [{} for _ in range(len(_GAPS) + 1)]
    for query, (right, *rivals) in answers.items():
        gap = min(abs(right - rival) for rival in rivals)
        if right in (0, 1):
            # Here any doubt at all moves a rating towards the rivals, and would pass for a confusion.
            gap = min(gap, _GAPS[-1])
        kind = not _reaches(network, query), max(rivals) - min(rivals) < _GAPS[-1]
        tiers[sum(gap < least for least in _GAPS)].setdefault(kind, []).append(query)
    return [list(_in_turn(kinds[kind] for kind in sorted(kinds))) for kinds in tiers]


def _reaches(network: Network, query: Query) -> bool:
    return (query.supposed or query.done)[0][0] in network.ancestors(query.target)


def _slopes(network: Network, queries: Sequence[Query], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """How each answer (a row) changes with each parameter."""
    return np.vstack([circuit.slopes(values[None])[0].T for circuit in _circuits(network, queries)])


def _informative(slopes: NDArray[np.float64], known: NDArray[np.float64]) -> Iterator[int]:
    """The rows that add most to what is known, one at a time, until none adds anything."""
    while True:
        left = slopes - slopes @ np.linalg.pinv(known, rtol=1e-6) @ known
        # Rounded, so that every machine breaks a tie alike.
        gains = np.linalg.norm(left, axis=1).round(3)
        if not gains.any():
            return
        yield (best := int(gains.argmax()))
        known = np.vstack([known, slopes[best]])


def _in_turn(lists: Iterable[Sequence[T]]) -> Iterator[T]:
    return (one for turn in zip_longest(*lists) for one in turn if one is not None)
