from collections import Counter
from random import Random

import numpy as np
import pytest

from causalrun.networks import FREE, Network, explaining_away_pairs, markov_pairs
from causalrun.networks.selection import choose_queries
from tests.networks.peers import random_network

NET = Network("A -> C, B -> C, C -> D, B -| D")
COUNTS = {"see": 20, "do": 10, "imagine": 10}


def test_the_choice_is_seeded_and_grows_without_changing():
    chosen = choose_queries(NET, COUNTS, 0)
    assert Counter(query.rung for query in set(chosen)) == COUNTS
    assert all(NET.query(str(query)) == query for query in chosen)
    assert chosen != choose_queries(NET, COUNTS, 1)
    assert set(chosen) < set(choose_queries(NET, {"see": 30, "do": 15, "imagine": 12}, 0))


@pytest.mark.parametrize("seed", range(8))
def test_as_many_queries_as_parameters_identify_them(seed):
    drawn = random_network(Random(seed))
    net = Network(drawn.links, variables=drawn.variables)
    for model in ("noisy-or", FREE):
        chosen = choose_queries(net, {"see": len(net.parameters(model))}, seed)
        assert net.unidentified(chosen, model) == []


def test_the_rungs_differ_and_the_biases_can_be_seen():
    chosen = choose_queries(NET, COUNTS, 0)
    assert explaining_away_pairs(NET, chosen)
    assert markov_pairs(NET, chosen)
    for query in chosen[20:]:
        right, *rivals = NET.predict(
            [query, *query.rivals().values()], {"b": 0.2, "m": 0.6, "p": 0.5, "v": 0.6}
        )
        assert min(abs(right - rival) for rival in rivals) > 0.03, query


def test_impossible_evidence_is_left_out():
    numbers = {"b_C": 0, "b_D": 0, "v_B_D": 1}
    chosen = choose_queries(NET, {"see": 60, "do": 30, "imagine": 30}, 0, numbers)
    assert np.isfinite(NET.predict(chosen, dict.fromkeys(NET.parameters(FREE), 0.5) | numbers, FREE)).all()
