import gadjid
import networkx as nx
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from causalrun.studies.discovery.distances import intervention_distance, is_acyclic


def bit_sets(matrix):
    return tuple(sum(1 << int(child) for child in np.flatnonzero(row)) for row in matrix)


def random_dag(random, size):
    order = random.permutation(size)
    edges = np.triu(random.random((size, size)) < random.random() ** 2, 1)
    return np.ascontiguousarray(edges[order][:, order], dtype=np.int8)


@settings(max_examples=500)
@given(st.integers(0, 2**32), st.integers(2, 9) | st.integers(2, 70), st.booleans())
def test_sid_agrees_with_gadjid(seed, size, similar):
    random = np.random.default_rng(seed)
    truth, predicted = random_dag(random, size), random_dag(random, size)
    if similar:
        truth, predicted = (truth * (random.random(truth.shape) < 0.85) for _ in range(2))
    _, expected = gadjid.sid(truth, predicted, edge_direction="from row to column")
    assert intervention_distance(bit_sets(truth), bit_sets(predicted)) == expected


@given(st.integers(0, 2**32), st.integers(2, 7))
def test_a_cycle_leaves_sid_undefined(seed, size):
    matrix = (np.random.default_rng(seed).random((size, size)) < 0.25) & ~np.eye(size, dtype=bool)
    acyclic = nx.is_directed_acyclic_graph(nx.DiGraph(matrix))
    assert is_acyclic(bit_sets(matrix)) == acyclic
    assert (intervention_distance((0,) * size, bit_sets(matrix)) is not None) == acyclic
