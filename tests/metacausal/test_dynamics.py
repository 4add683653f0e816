import math
from collections import Counter

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm

from causalrun.core.errors import InputError
from causalrun.metacausal import Dynamics, Model, lmcd, lmcd_observed, smcate
from causalrun.metacausal.states import distinct, tally


@st.composite
def chains(draw):
    states = draw(st.lists(st.sampled_from("abcdef"), min_size=1, unique=True))
    counts = draw(arrays(int, (len(states),) * 2, elements=st.integers(0, 9), fill=st.just(0)))
    return Dynamics(tuple(states), counts)


def markov(matrix):
    """A model whose one edge has the type of the chain's state."""
    cumulative = np.cumsum(matrix, axis=1)[:, :-1]
    return Model(
        {"x": lambda x_prev, luck: (luck[:, None] > cumulative[x_prev]).sum(axis=1)},
        noise={"luck": lambda rng, size: rng.random(size)},
        initial={"x": 0},
        identify={("x", "x"): lambda x: x},
        label=lambda state: str(state["x", "x"]),
    )


@given(chains())
def test_defined_rows_sum_to_one_and_others_are_undefined(chain):
    defined = chain.counts.any(axis=1)
    assert_allclose(chain.probabilities.sum(axis=1), np.where(defined, 1, np.nan))
    assert_allclose(chain.generator.sum(axis=1), np.where(defined, 0, np.nan), atol=1e-12)
    assert np.isnan(chain.probabilities[~defined]).all()


@given(chains(), chains())
def test_smcate_is_antisymmetric(first, second):
    forward, backward = smcate(first, second, resamples=20), smcate(second, first, resamples=0)
    order = [backward.states.index(state) for state in forward.states]
    assert_array_equal(forward.effect, -backward.effect[np.ix_(order, order)])
    assert_allclose(np.nansum(forward.effect, axis=1), 0, atol=1e-12)
    assert np.isnan(forward.low[np.isnan(forward.effect)]).all()


@settings(max_examples=10)
@given(st.integers(2, 5), st.integers(0, 1000))
def test_lmcd_recovers_a_known_chain(size, seed):
    matrix = np.random.default_rng(seed).dirichlet(np.full(size, 3), size)
    model = markov(matrix)
    assert_allclose(lmcd(model, {"x": np.arange(100_000) % size}, seed=seed).probabilities, matrix, atol=0.02)
    assert_allclose(
        lmcd_observed(model.simulate(2000, 50, seed=seed), model).probabilities, matrix, atol=0.03
    )


def test_lmcd_does_not_depend_on_threads():
    model, values = markov(np.full((3, 3), 1 / 3)), {"x": np.arange(200_000) % 3}
    assert_array_equal(lmcd(model, values, threads=1).counts, lmcd(model, values, threads=4).counts)
    assert not np.array_equal(lmcd(model, values).counts, lmcd(model, values, seed=1).counts)


@given(arrays(np.int8, st.tuples(st.integers(1, 6), st.integers(1, 30))), st.sampled_from([1, 3, 100]))
def test_rows_are_told_apart_whatever_their_range(columns, shrink):
    columns = columns // shrink
    rows, index = distinct(list(columns), columns.shape[1])
    assert [rows[position] for position in index] == columns.T.tolist()
    assert tally(list(columns), columns.shape[1]) == Counter(map(tuple, columns.T.tolist()))


@given(chains(), st.floats(0, 1000))
def test_the_exponential_is_scipys(chain, time):
    assert_allclose(
        chain.exponential(time, absorb=True), expm(time * np.nan_to_num(chain.generator)), atol=1e-10
    )


@given(chains())
def test_pathways_are_the_likeliest_simple_paths(chain):
    graph = nx.from_numpy_array(np.nan_to_num(chain.probabilities), create_using=nx.DiGraph)
    paths = nx.all_simple_paths(graph, 0, len(graph) - 1)
    chances = sorted(
        (math.prod(graph[u][v]["weight"] for u, v in nx.utils.pairwise(p)) for p in paths), reverse=True
    )
    found = chain.pathways(chain.states[0], chain.states[-1], most=8)
    assert [path.probability for path in found] == pytest.approx(chances[:8])
    assert len({path.states for path in found}) == len(found)


LINE = Dynamics(("a", "b", "c"), np.array([[1, 1, 0], [1, 0, 3], [0, 0, 0]]))


def test_reach_and_stability():
    assert LINE.reach("a", "b", 3) == pytest.approx(7 / 8)
    assert LINE.reach({"a": 0.5, "b": 0.5}, "c", 2) == pytest.approx((3 / 8 + 3 / 4) / 2)
    assert LINE.reach("a", "c", 10**12) == pytest.approx(1)
    assert LINE.distribution("a", 2) == pytest.approx({"a": 3 / 8, "b": 1 / 4, "c": 3 / 8})
    assert LINE.stability("a").mean_stay == 2 and math.isnan(LINE.stability("c").stay)
    assert LINE.pathways("a", "c", avoid=["b"]) == []


@pytest.mark.parametrize("ask", [LINE.exponential, lambda **choice: LINE.distribution("a", 3, **choice)])
def test_what_rests_on_an_undefined_row_needs_a_choice(ask):
    with pytest.raises(InputError, match='"c" was never seen as a source'):
        ask()
    ask(absorb=True)


def test_intervals_resample_whole_rollouts():
    """Each rollout always stays or always moves, so 20 rollouts are 20 observations, however long."""

    def observe(stayers):
        states = [
            ("a" if rollout < stayers or t % 2 == 0 else "b") for rollout in range(20) for t in range(41)
        ]
        return lmcd_observed(
            pl.DataFrame({"rollout": np.arange(820) // 41, "t": np.arange(820) % 41, "state": states})
        )

    first, second = observe(0), observe(10)
    clustered, naive = smcate(first, second, level=0.8), smcate(first, Dynamics(second.states, second.counts))
    rng = np.random.default_rng(1)
    stayers = rng.binomial(20, 0.5, 20_000)
    expected = np.quantile(40 * stayers / (40 * stayers + 20 * (20 - stayers)), [0.1, 0.9])
    assert_allclose([clustered.low[0, 0], clustered.high[0, 0]], expected, atol=0.01)
    assert naive.high[0, 0] - naive.low[0, 0] < 0.1


def test_bundled_rollouts_give_the_interval_of_independent_transitions():
    size = 20_000
    states = np.random.default_rng(0).choice(["a", "b"], (2, 2 * size))
    steps = {"rollout": np.arange(2 * size) // 2, "t": np.arange(2 * size) % 2}
    first, second = (lmcd_observed(pl.DataFrame(steps | {"state": each})) for each in states)
    contrast = smcate(first, second)
    assert_allclose(contrast.high - contrast.low, 2 * 1.96 * math.sqrt(2 * 0.25 / (size / 2)), rtol=0.1)


def test_one_rollout_gives_no_interval():
    chain = lmcd_observed(pl.DataFrame({"t": range(6), "state": list("aabbab")}))
    contrast = smcate(chain, chain)
    assert not contrast.effect.any() and np.isnan(contrast.low).all()
