"""What follows from the numbers that a story states."""

from collections.abc import Mapping, Sequence
from random import Random

from causalrun.core.errors import InputError
from causalrun.networks import FREE, Network, Query


def truths(network: Network, numbers: Mapping[str, float], queries: Sequence[Query]) -> list[float | None]:
    """The right answer to each query, from 0 to 100, or None where it depends on a number that is not stated.

    Raises InputError for evidence that the numbers rule out.

    >>> network = Network("A -> B")
    >>> truths(network, {"b_B": 0.2, "m_A_B": 0.75}, [network.query("P(B | A)"), network.query("P(A | B)")])
    [80.0, None]
    """
    if not numbers:
        return [None] * len(queries)
    # An answer is a ratio of polynomials: if it is equal at a few random points, it is equal everywhere.
    random, names = Random(0), network.parameters(FREE)
    values = [[numbers.get(name, random.uniform(0.1, 0.9)) for name in names] for _ in range(3)]
    found: list[float | None] = []
    predicted = network.circuit(queries, FREE).predict(values, impossible="nan")
    for query, answers in zip(queries, predicted.T, strict=True):
        low, high = float(answers.min()), float(answers.max())
        if not low <= high:
            raise InputError(
                f'the evidence in "{query}" is impossible, since the stated numbers give it a chance of 0. '
                "Change the query or the numbers."
            )
        found.append(round(100 * low, 10) if high - low < 1e-11 else None)
    return found
